"""Compiles kernels with Numba. Importing it is slow, so this module is loaded only once that has been decided."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from types import FunctionType
from typing import Any, get_args, get_origin

import numba
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import AttributeTemplate, infer_global

from ngramstore.core import kernel_cache
from ngramstore.core.kernels import COMPILABLE, Struct, Unsigned, prefetch, signed, unsigned

# Without Numba's runtime nothing counts references. With bounds checked, a damaged snapshot cannot crash the process.
_OPTIONS: dict[str, Any] = {"_nrt": False, "boundscheck": True, "no_cfunc_wrapper": True}
_WORD = ir.IntType(64)
_ONE_AT_A_TIME = threading.Lock()
# Machine code lives only as long as its dispatcher.
_CALLEES: list[Any] = []
_KERNELS: list[Any] = []


class StructType(types.Type):  # type: ignore[misc]
    def __init__(self, python_class: type[Struct]) -> None:
        self.python_class = python_class
        super().__init__(f"{python_class.__module__}.{python_class.__name__}")


@cache
def _type_of(annotation: Any) -> Any:
    if get_origin(annotation) is Sequence:
        return types.Array(_type_of(get_args(annotation)[0]), 1, "C")
    if annotation == Unsigned:
        return types.uint64
    if parts := get_args(annotation):
        return types.Array(getattr(types, parts[1]), len(parts) - 1, "C")
    if issubclass(annotation, Struct):
        return StructType(annotation.kernel_class)
    return {int: types.int64, bool: types.int64, float: types.float64}[annotation]


@extending.register_model(StructType)
class _StructModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@extending.unbox(StructType)
def _unbox(kind: Any, value: Any, call: Any) -> Any:
    number = call.pyapi.object_getattr_string(value, "address")
    address = call.pyapi.long_as_longlong(number)
    call.pyapi.decref(number)
    return extending.NativeValue(call.builder.inttoptr(address, _WORD.as_pointer()))


@extending.infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        return _type_of(kind.python_class.fields[name])


@extending.lower_getattr_generic(StructType)
def _load_field(context: Any, builder: Any, kind: StructType, words: Any, name: str) -> Any:
    annotation = kind.python_class.fields[name]
    field, place = _type_of(annotation), 2 * list(kind.python_class.fields).index(name)
    first, length = (builder.load(builder.gep(words, [_WORD(place + offset)])) for offset in (0, 1))
    if isinstance(field, StructType):
        return builder.inttoptr(first, _WORD.as_pointer())
    if not isinstance(field, types.Array):
        return builder.bitcast(first, context.get_value_type(field))
    item, columns = context.get_data_type(field.dtype), get_args(annotation)[2:]
    size = context.get_abi_sizeof(item)
    values = context.make_array(field)(context, builder)
    context.populate_array(
        values,
        data=builder.inttoptr(first, item.as_pointer()),
        shape=[length, *map(_WORD, columns)],
        strides=[*(_WORD(size * number) for number in columns), _WORD(size)],
        itemsize=size,
        meminfo=None,
    )
    return values._getvalue()


@extending.intrinsic
def _prefetch(_: Any, values: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        entries = context.make_array(values)(context, builder, arguments[0])
        offset = builder.mul(
            context.cast(builder, arguments[1], index, types.int64), builder.extract_value(entries.strides, 0)
        )
        address = cgutils.pointer_add(builder, entries.data, offset, cgutils.voidptr_t)
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        reading, keep, data = flag(0), flag(3), flag(1)
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, reading, keep, data]
        )
        return context.get_dummy_value()

    return types.void(values, index), generate


extending.overload(prefetch, jit_options=_OPTIONS)(lambda values, index: lambda values, index: _prefetch(values, index))
extending.overload(unsigned, jit_options=_OPTIONS)(lambda number: lambda number: numba.uint64(number))
extending.overload(signed, jit_options=_OPTIONS)(lambda number: lambda number: numba.int64(number))


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """Compiled for the numbers that it declares, and not once more for every width and constant that it is given."""

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        pairs = zip(_parameter_types(self.py_func), arguments, strict=True)
        return super().get_call_template([given if isinstance(own, types.Array) else own for own, given in pairs], {})


def _parameter_types(function: Callable[..., Any]) -> list[Any]:
    return [_type_of(annotation) for name, annotation in function.__annotations__.items() if name != "return"]


def compiled(function: Any, parallel: bool) -> Any:
    """The machine code's own entry point, which takes its arguments' types on trust and so costs little to call."""
    signature = tuple(
        types.MemoryView(kind.dtype, kind.ndim, "C") if isinstance(kind, types.Array) else kind
        for kind in _parameter_types(function)
    )
    named = FunctionType(function.__code__, function.__globals__)
    named.__qualname__ = f"{function.__name__}_{kernel_cache.version()}"
    with _ONE_AT_A_TIME:
        for callee in COMPILABLE[len(_CALLEES) :]:
            _CALLEES.append(_Callee(callee, targetoptions={**_OPTIONS, "nopython": True, "no_cpython_wrapper": True}))
            infer_global(callee, types.Dispatcher(_CALLEES[-1]))
        try:
            return _entry_point(named, signature, nogil=parallel, cache=True)
        except (RuntimeError, OSError):  # no folder is writable, or the disk is full
            return _entry_point(named, signature, nogil=parallel)


def _entry_point(function: Callable[..., Any], signature: Any, **options: bool) -> Any:
    _KERNELS.append(numba.njit(function, **_OPTIONS, **options))
    return _KERNELS[-1].compile(signature)
