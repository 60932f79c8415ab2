"""Gives a finished file its name in one step, so that a crash or a power cut leaves it whole or absent."""

import errno
import os
import shutil
import sys
from contextlib import suppress
from typing import IO

_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)
# Linux then caches the file in pages of this size, in which a mapped snapshot's lookups are faster.
_HUGE_PAGE = 2 << 20


def allowed_mode(original: os.stat_result | None, group: int) -> int:
    """The permissions with which a file of this group lets in nobody who cannot read the original."""
    readers = original.st_mode & 0o044 if original else 0o044
    if original and original.st_gid != group and readers != 0o044:
        readers = 0  # the same bits would let in other people
    return 0o700 | (0o070 if readers & 0o040 else 0) | (0o007 if readers & 0o004 else 0)


def publish(content: IO[bytes], path: str, original: os.stat_result | None = None) -> None:
    """Put the rest of an open file, from the same folder, at `path`. An OSError means that `path` is as it was."""
    allowed = allowed_mode(original, os.fstat(content.fileno()).st_gid)
    draft = os.path.join(os.path.dirname(path), f".ngramstore-{os.urandom(6).hex()}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o666 & allowed)) as copy:
            with suppress(FileNotFoundError):
                os.chmod(draft, os.stat(path).st_mode & allowed)
            shutil.copyfileobj(content, copy, _HUGE_PAGE)
            copy.flush()
            sync_file(copy.fileno())
        rename(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)


def rename(draft: str, path: str) -> None:
    """Give its name to a file that is synced already. Windows needs it closed first."""
    os.replace(draft, path)
    sync_folder(os.path.dirname(path))


def sync_file(descriptor: int) -> None:
    """Put a file's bytes on the disk, if its file system offers that. A write that failed is still an error."""
    if sys.platform == "darwin":  # where fsync stops at the drive's cache
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise


def sync_folder(path: str) -> None:
    """Make a folder's new names last. It never fails, since the work that it follows is already saved."""
    with suppress(OSError):
        descriptor = os.open(path or os.curdir, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)
