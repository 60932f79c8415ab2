"""The form in which a source's tokens are kept: tokenised text as UTF-8, in zstd frames."""

import sys

from ngramstore.errors import DatabaseError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_DAMAGED = "a source's stored tokens are damaged; restore the database from a backup"


class Packer:
    """Not safe to share between threads."""

    def __init__(self) -> None:
        self._compressor = zstd.ZstdCompressor(level=1)

    def pack(self, tokenised: str) -> bytes:
        return self._compressor.compress(tokenised.encode(), zstd.ZstdCompressor.FLUSH_FRAME)


def unpack_bytes(data: bytes) -> bytes:
    try:
        return zstd.decompress(data)
    except zstd.ZstdError:
        raise DatabaseError(_DAMAGED) from None


def unpack(data: bytes) -> str:
    try:
        return unpack_bytes(data).decode()
    except UnicodeError:
        raise DatabaseError(_DAMAGED) from None
