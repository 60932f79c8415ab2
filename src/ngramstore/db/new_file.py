"""Makes a SQLite file appear whole or not at all."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ngramstore.db.connection import wait_for
from ngramstore.errors import DatabaseError

DRAFT_SUFFIX = ".ngramstore-draft"
SIDE_SUFFIXES = ("-wal", "-shm", "-journal")


@contextmanager
def drafted(path: str, label: str) -> Iterator[str | None]:
    """A path to build at, which becomes `path`. None if another process got there first."""
    if sys.platform == "win32":  # which cannot rename an open file: there the database is made in place
        yield None
        return
    draft = path + DRAFT_SUFFIX
    try:
        with _locked(draft) as descriptor:
            try:
                if os.path.exists(path):
                    yield None
                    return
                os.ftruncate(descriptor, 0)  # a killed process may have left its draft
                yield draft
                for suffix in SIDE_SUFFIXES:  # those of a deleted database would corrupt this one
                    with suppress(FileNotFoundError):
                        os.remove(path + suffix)
                os.rename(draft, path)
                _sync_folder(os.path.dirname(path))
            finally:
                if _is_at(descriptor, draft):
                    os.remove(draft)
    except OSError as error:
        raise DatabaseError(f"cannot make {label}: {error.strerror}; check --db and its folder") from None


@contextmanager
def _locked(path: str) -> Iterator[int]:
    """The file at `path`, locked. Whoever held it before may have renamed it, so each attempt opens it anew."""
    import fcntl

    held: list[int] = []

    def attempt() -> bool:
        held.append(os.open(path, os.O_RDWR | os.O_CREAT, 0o644))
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
        wait_for(attempt, "another writer")
        yield held[0]
    finally:
        for descriptor in held:
            os.close(descriptor)


def _is_at(descriptor: int, path: str) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except FileNotFoundError:
        return False


def _sync_folder(path: str) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
