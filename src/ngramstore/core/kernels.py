"""Plain loops over flat arrays, which the interpreter runs until there is enough work to pay for compiling them.

A *kernel* is such a loop that the rest of the package calls, and a *compilable* function is one that kernels call.
Both take only numbers, flat arrays and `Struct`s, and allocate nothing. Compiled or not, they give the same results.
"""

import time
from array import array
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, Generic, ParamSpec, Self, TypeVar, cast, get_args, get_origin

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.kernel_cache import is_filled

P = ParamSpec("P")
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

Unsigned = Annotated[int, "uint64"]
Bytes = Annotated["memoryview[int]", "uint8"]
Ints = Annotated["memoryview[int]", "int32"]
Longs = Annotated["memoryview[int]", "int64"]
Floats = Annotated["memoryview[float]", "float64"]
"""A table is annotated likewise, with its number of columns as one more item."""

UNCHECKED = False
"""A last item, after the columns, for an array whose indices a kernel counts for itself. Compiled code trusts those."""

SECONDS_PER_STEP = 1e-6
"""About what the interpreter takes for one turn of a kernel's loop."""
_SECONDS_TO_LOAD, _SECONDS_TO_COMPILE = 0.25, 1.5

COMPILABLE: list[Callable[..., Any]] = []
KERNELS: list["Kernel[Any, Any]"] = []


def view(values: Array) -> Any:
    """An array as kernels take it. The interpreter indexes this twice as fast as the array itself."""
    return values.data


def zeros(shape: int | tuple[int, int], dtype: str) -> Any:
    return view(np.zeros(shape, dtype))


def scratch(shape: int | tuple[int, int], dtype: str) -> Any:
    """Takes memory only where it is written to."""
    return view(np.empty(shape, dtype))


class Struct:
    """Named arrays and numbers, which a compiled kernel reaches through one pointer, and may not replace.

    The annotated attributes of each direct subclass are its fields. A subclass of that may add ordinary attributes.
    """

    fields: ClassVar[dict[str, Any]]
    kernel_class: ClassVar[type["Struct"]]
    _places: ClassVar[dict[str, int]]
    address: int
    _words: "array[int]"

    def __init_subclass__(cls) -> None:
        if Struct in cls.__bases__:
            cls.kernel_class, cls.fields = cls, dict(cls.__annotations__)
            cls._places = {name: 2 * place for place, name in enumerate(cls.fields)}

    def __new__(cls, *_: Any, **__: Any) -> Self:
        self = super().__new__(cls)
        self._words = array("q", bytes(16 * len(cls.fields)))  # for each field, a number or an address, and a length
        self.address = self._words.buffer_info()[0]
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        if (place := self._places.get(name)) is not None:
            kind, stored = self.fields[name], value
            if get_origin(kind) is Sequence:
                stored = vars(self)[f"_{name}_addresses"] = view(np.array([each.address for each in value], np.int64))
            if isinstance(stored, memoryview):
                assert stored is not value or np.dtype(stored.format) == get_args(kind)[1], name
                self._words[place], self._words[place + 1] = np.asarray(stored).ctypes.data, len(stored)
            elif kind is float:
                memoryview(self._words).cast("B").cast("d")[place] = value
            else:
                self._words[place] = value.address if isinstance(value, Struct) else value
        super().__setattr__(name, value)


def compilable(function: F) -> F:
    COMPILABLE.append(function)
    return function


class Kernel(Generic[P, T]):
    """Call `run`. It is an attribute so that, once compiled, nothing stands between the caller and the machine code."""

    spent: ClassVar[float] = 0.0
    compiling: ClassVar[bool] = False
    seconds_compiling: ClassVar[float] = 0.0

    def __init__(self, function: Callable[P, T], parallel: bool) -> None:
        self.function = function
        self.parallel = parallel
        self.run: Callable[P, T] = self._decide
        KERNELS.append(self)

    def _decide(self, *arguments: P.args, **keywords: P.kwargs) -> T:
        start = time.perf_counter()
        if Kernel.compiling:
            from ngramstore.core.compiler import compiled

            self.run = compiled(self.function, self.parallel)
            Kernel.seconds_compiling += time.perf_counter() - start
            return cast(T, self.run(*arguments, **keywords))
        result = self.function(*arguments, **keywords)
        Kernel.spent += time.perf_counter() - start
        expect(0)
        return result


def kernel(function: Callable[P, T]) -> Kernel[P, T]:
    return Kernel(function, parallel=False)


def parallel_kernel(function: Callable[P, T]) -> Kernel[P, T]:
    """One that runs for long, and so lets other threads run meanwhile."""
    return Kernel(function, parallel=True)


def expect(steps: float) -> None:
    """Say that kernels are about to take this many steps, so that they are compiled first if that is quicker."""
    seconds = Kernel.spent + steps * SECONDS_PER_STEP
    if seconds > _SECONDS_TO_LOAD and not Kernel.compiling:
        Kernel.compiling = seconds > _SECONDS_TO_COMPILE or is_filled()


def unsigned(number: int) -> int:
    """The lowest 64 bits. Python's integers never wrap, and compiled ones would otherwise have a sign."""
    return number & 0xFFFFFFFFFFFFFFFF


def signed(number: int) -> int:
    """For compiled code, which makes a float of an unsigned and a signed number together."""
    return number


def prefetch(values: "memoryview[Any]", index: int) -> None:
    """Have the processor start fetching an entry. Overlapping such waits is what makes lookups fast."""
