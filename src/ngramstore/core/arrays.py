"""Operations on flat arrays that hold many variable-length runs end to end."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
GOLDEN = 0x9E3779B97F4A7C15
"""2^64 over the golden ratio. Multiplying by it spreads a number's bits into the top ones."""


def run_starts(sizes: Array) -> Array:
    starts: Array = sizes.cumsum() - sizes
    return starts


def ranges(starts: Array, sizes: Array) -> Array:
    """Every index from each start up to start + size, in order."""
    indices: Array = (starts - run_starts(sizes)).repeat(sizes)
    indices += np.arange(len(indices))
    return indices


def with_room(array: Array, size: int) -> Array:
    """`array`, or a zero-padded copy if it is shorter than `size`. Doubling keeps appends cheap."""
    if size <= len(array):
        return array
    larger = np.zeros(max(size, 2 * len(array)), array.dtype)
    larger[: len(array)] = array
    return larger


def placed(array: Array, start: int, values: Array | list[Any]) -> Array:
    """`array` with `values` written from `start` on, grown if need be."""
    array = with_room(array, start + len(values))
    array[start : start + len(values)] = values
    return array
