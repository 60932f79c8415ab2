"""Keeps a full count's records from when they are dealt into parts until each part is counted."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.spill import Extent, Spill

_MOST_FILES = 16


class Runs:
    """Neighbouring parts share a file, so that the disk and the file cache get their space back as the count goes."""

    def __init__(self, parts: int, width: int, in_memory: int) -> None:
        """A record is `width` ids."""
        self.parts, self._width = parts, width
        self._parts_per_file = -(-parts // _MOST_FILES)
        self._firsts = [*range(0, parts, self._parts_per_file), parts]
        self._files = [Spill(in_memory // (len(self._firsts) - 1)) for _ in self._firsts[1:]]
        self._runs: list[Array] = []

    def put(self, records: Array, sizes: Array) -> None:
        """One run, in order of part, and each part's number of records. Threads may call it at once."""
        edges, record_bytes = np.append(0, sizes.cumsum()), 4 * self._width
        offsets = edges[:-1] * record_bytes
        for file, (first, end) in zip(self._files, pairwise(self._firsts), strict=True):
            offsets[first:end] += file.put(records[edges[first] : edges[end]]).offset - offsets[first]
        self._runs.append(np.column_stack([offsets, sizes * record_bytes]))

    def records_of(self, part: int) -> Iterator[Array]:
        file = self._files[part // self._parts_per_file]
        for run in self._runs:
            if (extent := Extent(*run[part].tolist())).size:
                yield file.ints(extent).reshape(-1, self._width)

    def discard_before(self, part: int) -> None:
        for file in self._files[: part // self._parts_per_file]:
            file.close()

    def close(self) -> None:
        for file in self._files:
            file.close()
