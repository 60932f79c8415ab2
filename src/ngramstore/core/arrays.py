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


def running_totals(values: Array, sizes: Array) -> Array:
    """Cumulative sums that restart with each run. Exact for integers, even if the grand total wraps."""
    totals = values.cumsum()
    starts = run_starts(sizes)
    restarted: Array = totals - (totals[starts] - values[starts]).repeat(sizes)
    return restarted


def run_sums(values: Array, sizes: Array) -> Array:
    """The sum of each run; runs may be empty."""
    return np.bincount(np.arange(len(sizes)).repeat(sizes), weights=values, minlength=len(sizes))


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


def find_sorted(haystack: Array, needles: Array) -> Array:
    """Where each needle goes in a sorted array. Many are looked up in order, which the CPU's cache favours."""
    if len(needles) < 2048:
        return haystack.searchsorted(needles)
    order = needles.argsort()
    places = np.empty(len(needles), np.intp)
    places[order] = haystack.searchsorted(needles[order])
    return places


def distinct_ids(ids: Array, limit: int) -> tuple[Array, Array]:
    """The distinct ids, all below `limit`, and each id's place among them. Many are not sorted for this."""
    if len(ids) < limit // 8:
        return np.unique(ids, return_inverse=True)
    places = np.zeros(limit, np.intp)
    places[ids] = 1
    distinct = places.nonzero()[0]
    places[distinct] = np.arange(len(distinct))
    return distinct, places.take(ids)
