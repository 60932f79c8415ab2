"""Reads the members of tar and zip archives in place."""

import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, cast

from ngramstore.errors import InputError
from ngramstore.inputs.streams import READ_BYTES, decompressed


def members(stream: IO[bytes], zipped: bool) -> Iterator[tuple[str, Callable[[], IO[bytes]]]]:
    """Each regular file's path inside the archive, and a way to open it."""
    if zipped:
        with zipfile.ZipFile(stream) as folder:
            for item in folder.infolist():
                if not item.is_dir():
                    yield item.filename.replace("\\", "/"), partial(_open_zipped, folder, item)
        return
    content = decompressed(stream)
    with tarfile.open(fileobj=content, mode="r|", bufsize=1 << 16) as tape:
        for member in tape:
            if member.isfile():
                yield member.name, cast(Callable[[], IO[bytes]], partial(tape.extractfile, member))
    while content.read(READ_BYTES):  # a compressed stream's checksum comes last
        pass


def _open_zipped(folder: zipfile.ZipFile, item: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return folder.open(item)
    except (RuntimeError, NotImplementedError):
        raise InputError("is encrypted, or packed in a way that Python cannot read; unpack it first") from None
