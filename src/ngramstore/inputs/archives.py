"""Reads the members of tar and zip archives in place."""

import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Self, cast

from ngramstore.errors import InputError
from ngramstore.inputs.compression import decompressed
from ngramstore.inputs.streams import READ_BYTES


class _Header(tarfile.TarInfo):
    """tarfile takes a damaged or missing header for the archive's end, as if the later members had been deleted."""

    @classmethod
    def fromtarfile(cls, tape: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(tape)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":  # the block of zeros that marks the end
                raise
            raise tarfile.ReadError(f"it is damaged or cut short at byte {tape.offset:,}: {error}") from None


def members(stream: IO[bytes], zipped: bool) -> Iterator[tuple[str, Callable[[], IO[bytes]]]]:
    """Each regular file's path inside the archive, and a way to open it."""
    if zipped:
        with zipfile.ZipFile(stream) as folder:
            for item in folder.infolist():
                if not (item.is_dir() or stat.S_ISLNK(item.external_attr >> 16)):
                    yield item.filename.replace("\\", "/"), partial(_open_zipped, folder, item)
        return
    with tarfile.open(fileobj=decompressed(stream), mode="r|", bufsize=1 << 16, tarinfo=_Header) as tape:
        for member in tape:
            if member.isfile():
                yield member.name, cast(Callable[[], IO[bytes]], partial(tape.extractfile, member))
        # A header that was wiped looks like the end too, and a compressed stream's checksum comes last.
        while rest := cast(IO[bytes], tape.fileobj).read(READ_BYTES):
            if rest.strip(b"\0"):
                raise tarfile.ReadError(f"more data follows its end at byte {tape.offset:,}")


def _open_zipped(folder: zipfile.ZipFile, item: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return folder.open(item)
    except (RuntimeError, NotImplementedError):
        raise InputError("is encrypted, or packed in a way that Python cannot read; unpack it first") from None
