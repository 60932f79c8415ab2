"""Gives a finished file its name in one step, so that a crash or a power cut leaves it whole or absent."""

import errno
import os
import sys
from contextlib import suppress

_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)


def publish(descriptor: int, draft: str, path: str) -> None:
    """Rename `draft`, which is open as `descriptor`, to `path`. An OSError means that `path` is as it was."""
    sync_file(descriptor)
    rename(draft, path)


def rename(draft: str, path: str) -> None:
    """The same for a draft that is synced already. Windows needs it closed first."""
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
