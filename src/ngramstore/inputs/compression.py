"""Decompresses a stream to its very end, or fails."""

import bz2
import lzma
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

from xopen import xopen

from ngramstore.inputs.streams import READ_BYTES, stream_of

_PACKED_BYTES = 1 << 16
_SKIPPABLE_ZSTD_FRAME = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")  # pzstd opens its files with one


def _concatenated(
    stream: IO[bytes], start: Callable[[], lzma.LZMADecompressor | bz2.BZ2Decompressor]
) -> Iterator[bytes]:
    """Every xz or bzip2 stream of a file. Python's own readers stop in silence at padding or damage between two."""
    current = start()
    while True:
        packed = b""
        if current.eof:
            packed = current.unused_data
            while not (packed := packed.lstrip(b"\0")):
                if not (packed := stream.read(_PACKED_BYTES)):
                    return
            current = start()
        elif current.needs_input and not (packed := stream.read(_PACKED_BYTES)):
            raise EOFError("its compressed data is cut short")
        if data := current.decompress(packed, READ_BYTES):
            yield data


def decompressed(stream: IO[bytes]) -> IO[bytes]:
    """The content of a gzip, bzip2, xz or zstd stream. Any other passes through."""
    # This has no name, so that xopen goes by its first bytes and leaves closing the stream to its owner.
    source = stream_of(iter(partial(stream.read, _PACKED_BYTES), b""))
    head = source.peek()
    for magic, start in ((b"\xfd7zXZ\0", lzma.LZMADecompressor), (b"BZh", bz2.BZ2Decompressor)):
        if head.startswith(magic):
            return stream_of(_concatenated(source, start))
    return xopen(source, "rb", threads=0, format="zst" if _SKIPPABLE_ZSTD_FRAME.match(head) else None)
