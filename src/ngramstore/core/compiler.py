"""Compiles kernels with Numba. Importing it is slow, so this module is loaded only once that has been decided."""

import os
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import infer_global

from ngramstore.core import kernel_cache
from ngramstore.core.compiled_types import type_of
from ngramstore.core.kernels import COMPILABLE

_OPTIONS: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
_SHORT_BYTECODE = 300
_ONE_AT_A_TIME = threading.Lock()
# Machine code lives only as long as its dispatcher.
_CALLEES: list[Any] = []
_KERNELS: list[Any] = []

if hasattr(os, "register_at_fork"):
    # A child that was forked in the middle of another thread's compilation would wait for that thread for ever.
    os.register_at_fork(
        before=_ONE_AT_A_TIME.acquire, after_in_parent=_ONE_AT_A_TIME.release, after_in_child=_ONE_AT_A_TIME.release
    )


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """Compiled for the types that it declares, and not once more for every constant that it is given."""

    def __init__(self, function: Any) -> None:
        inlined = len(function.__code__.co_code) < _SHORT_BYTECODE
        options = {**_OPTIONS, "nopython": True, "no_cpython_wrapper": True, "forceinline": inlined}
        super().__init__(function, targetoptions=options)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        return super().get_call_template(_parameter_types(self.py_func), {})


class _Cache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without first importing all that Numba can compile, which takes several times as long."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        return self._load_overload(signature, context)


def _parameter_types(function: Callable[..., Any]) -> tuple[Any, ...]:
    return tuple(type_of(annotation) for name, annotation in function.__annotations__.items() if name != "return")


def compiled(function: Any, parallel: bool) -> Any:
    """The machine code's own entry point, which takes its arguments' types on trust and so costs little to call."""
    named = FunctionType(function.__code__, function.__globals__)
    named.__qualname__ = f"{function.__name__}_{kernel_cache.version()}"
    with _ONE_AT_A_TIME:
        for callee in COMPILABLE[len(_CALLEES) :]:
            _CALLEES.append(_Callee(callee))
            infer_global(callee, numba.types.Dispatcher(_CALLEES[-1]))
        try:
            return _entry_point(named, _parameter_types(function), nogil=parallel, cache=True)
        except (RuntimeError, OSError):  # no folder is writable, or the disk is full
            return _entry_point(named, _parameter_types(function), nogil=parallel)


def _entry_point(function: Callable[..., Any], signature: Any, nogil: bool, cache: bool = False) -> Any:
    _KERNELS.append(numba.njit(function, nogil=nogil, **_OPTIONS))
    if cache:
        _KERNELS[-1]._cache = _Cache(function)
    return _KERNELS[-1].compile(signature)
