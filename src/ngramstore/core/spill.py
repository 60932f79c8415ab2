"""Bytes that are set aside to be read later: in memory at first, and then in a file with no name."""

import os
import pickle
import tempfile
import threading
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.mapped import no_temporary_space

_MOST_READ_AT_ONCE = 1 << 30


class Extent(NamedTuple):
    offset: int
    size: int


class Spill:
    """Threads may share one. However the process ends, nothing is left behind."""

    def __init__(self, in_memory: int) -> None:
        self._file = tempfile.SpooledTemporaryFile(max_size=max(1, in_memory))  # noqa: SIM115
        self._in_memory = in_memory
        self._lock = threading.Lock()
        self._size = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with suppress(OSError):  # on a full disk, closing tries the failed write again
            self._file.close()

    def clear(self) -> None:
        with self._lock:
            self._size = self._file.truncate(0) or 0

    def put(self, data: bytes | Array) -> Extent:
        raw = data if isinstance(data, bytes) else np.ascontiguousarray(data).reshape(-1).view(np.uint8).data
        with self._lock:
            try:
                if self._size + len(raw) > self._in_memory:
                    self._file.rollover()
                self._file.seek(self._size)
                self._file.write(raw)
                self._file.flush()
            except OSError as error:
                raise no_temporary_space(error) from None
            self._size += len(raw)
            return Extent(self._size - len(raw), len(raw))

    def get(self, extent: Extent) -> bytes:
        # A large count makes very many small reads, and its threads should not take turns at them.
        if self._size > self._in_memory and extent.size < _MOST_READ_AT_ONCE and hasattr(os, "pread"):
            return os.pread(self._file.fileno(), extent.size, extent.offset)
        with self._lock:
            self._file.seek(extent.offset)
            return self._file.read(extent.size)

    def ints(self, extent: Extent) -> Array:
        return np.frombuffer(self.get(extent), np.int32)

    def put_object(self, value: object) -> Extent:
        return self.put(pickle.dumps(value))

    def get_object(self, extent: Extent) -> Any:
        return pickle.loads(self.get(extent))
