"""Decompresses a stream to its very end, or fails."""

import bz2
import io
import lzma
import re
from collections.abc import Callable
from typing import IO, Any

from xopen import xopen

_PACKED_BYTES = 1 << 16
_SKIPPABLE_ZSTD_FRAME = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")  # pzstd opens its files with one


class _Nameless(io.RawIOBase):
    """A stream without its name, so that xopen goes by its first bytes and leaves closing it to its owner."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _read(self, size: int) -> bytes:
        return self._stream.read(size)


class _Concatenated(_Nameless):
    """Every xz or bzip2 stream of a file. Python's own readers stop in silence at padding or damage between two."""

    def __init__(self, stream: IO[bytes], start: Callable[[], lzma.LZMADecompressor | bz2.BZ2Decompressor]) -> None:
        super().__init__(stream)
        self._start = start
        self._current = start()

    def _read(self, size: int) -> bytes:
        while True:
            packed = b""
            if self._current.eof:
                packed = self._current.unused_data
                while not (packed := packed.lstrip(b"\0")):
                    if not (packed := self._stream.read(_PACKED_BYTES)):
                        return b""
                self._current = self._start()
            elif self._current.needs_input and not (packed := self._stream.read(_PACKED_BYTES)):
                raise EOFError("its compressed data is cut short")
            if data := self._current.decompress(packed, size):
                return data


def decompressed(stream: IO[bytes]) -> IO[bytes]:
    """The content of a gzip, bzip2, xz or zstd stream. Any other passes through."""
    source = io.BufferedReader(_Nameless(stream))
    head = source.peek()
    for magic, start in ((b"\xfd7zXZ\0", lzma.LZMADecompressor), (b"BZh", bz2.BZ2Decompressor)):
        if head.startswith(magic):
            return io.BufferedReader(_Concatenated(source, start))
    return xopen(source, "rb", threads=0, format="zst" if _SKIPPABLE_ZSTD_FRAME.match(head) else None)
