"""Makes a SQLite file appear whole or not at all."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ngramstore.core.publishing import allowed_mode, rename
from ngramstore.db.connection import Backend, wait_for
from ngramstore.errors import DatabaseError, option

DRAFT_SUFFIX = ".ngramstore-draft"
SIDE_SUFFIXES = ("-wal", "-shm", "-journal")


@contextmanager
def drafted(backend: Backend) -> Iterator[tuple[str, int] | None]:
    """The path and descriptor of a file that becomes the database.

    None if it must be made in place, or another process has made it.
    """
    if sys.platform == "win32":  # which cannot rename an open file
        yield None
        return
    path = backend.files[0]
    draft = path + DRAFT_SUFFIX
    callers_error = None
    try:
        original = os.stat(backend.original) if backend.original else None
        mode = 0o644 & allowed_mode(original, original.st_gid if original else 0)
        with _opened(draft, mode, backend.timeout) as (descriptor, locked):
            try:
                if original:
                    _narrow(descriptor, original)
                if not locked:
                    with suppress(FileExistsError):
                        os.close(os.open(path, os.O_CREAT | os.O_EXCL, os.fstat(descriptor).st_mode & 0o777))
                if os.path.exists(path):
                    yield None
                    return
                os.ftruncate(descriptor, 0)  # a killed process may have left its draft
                try:
                    yield draft, descriptor
                except OSError as error:
                    callers_error = error
                    raise
                for suffix in SIDE_SUFFIXES:  # those of a deleted database would corrupt this one
                    with suppress(FileNotFoundError):
                        os.remove(path + suffix)
                rename(draft, path)
            finally:
                if _is_at(descriptor, draft):
                    with suppress(FileNotFoundError):
                        os.remove(draft)
    except OSError as error:
        if error is callers_error:
            raise
        raise DatabaseError(
            f"cannot make {backend.label}: {error.strerror}; check {option('--db')} and its folder"
        ) from None


def _narrow(descriptor: int, original: os.stat_result) -> None:
    ours = os.fstat(descriptor)
    allowed = 0o644 & allowed_mode(original, ours.st_gid)
    if ours.st_mode & 0o777 & ~allowed:
        with suppress(PermissionError):  # as on FAT, which has no permissions
            os.fchmod(descriptor, ours.st_mode & allowed)


@contextmanager
def _opened(path: str, mode: int, timeout: float | None) -> Iterator[tuple[int, bool]]:
    """The file at `path`, and whether its file system could lock it.

    Whoever held it before may have renamed it, so each attempt opens it anew.
    """
    import fcntl

    held: list[int] = []

    def attempt() -> bool:
        held.append(os.open(path, os.O_RDWR | os.O_CREAT, mode))
        for _ in range(25):
            with suppress(BlockingIOError):
                fcntl.flock(held[0], fcntl.LOCK_EX | fcntl.LOCK_NB)
                if _is_at(held[0], path):
                    return True
                break
            time.sleep(0.01)
        os.close(held.pop())
        return False

    try:
        locked = True
        try:
            wait_for(attempt, "another writer", timeout)
        except OSError:
            if not held:
                raise
            locked = False
        yield held[0], locked
    finally:
        for descriptor in held:
            os.close(descriptor)


def _is_at(descriptor: int, path: str) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except FileNotFoundError:
        return False
