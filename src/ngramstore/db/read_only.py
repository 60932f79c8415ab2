"""Lets a process that cannot write a SQLite file read it beside the file's owner.

SQLite makes the side files if they are missing, and ones that a reader made would lock the owner out. The last writer
deletes them as it closes, unless someone holds the file's shared lock. So a reader takes that lock before it looks.
"""

import os
import sys
import threading
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from ngramstore.db.connection import Busy
from ngramstore.db.new_file import SIDE_SUFFIXES
from ngramstore.db.sqlite import SqliteConnection

if TYPE_CHECKING:
    from ngramstore.db.sqlite_backend import SqliteBackend

_SHARED_BYTES = (510, 0x40000002)  # their length and start, which are part of SQLite's file format

# A POSIX lock is the whole process's, and closing any descriptor of the file drops it.
TURN = threading.RLock()
_descriptors: dict[tuple[int, int], int] = {}
_holders: Counter[tuple[int, int]] = Counter()


class SharedLock:
    """Take it, release it, and open or close the file, only while holding TURN."""

    def __init__(self, path: str, label: str) -> None:
        status = os.stat(path)
        self._file = status.st_dev, status.st_ino
        if self._file not in _descriptors:
            _descriptors[self._file] = os.open(path, os.O_RDONLY)
        _holders[self._file] += 1
        if not self._take():
            self.release()
            raise Busy(label)

    def _take(self) -> bool:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # a medium without locks has no writers to keep in step with
                try:
                    fcntl.lockf(_descriptors[self._file], fcntl.LOCK_SH | fcntl.LOCK_NB, *_SHARED_BYTES)
                except (BlockingIOError, PermissionError):
                    return False
        return True

    def release(self) -> None:
        _holders[self._file] -= 1
        if _holders[self._file]:
            self._take()  # the connection that has just closed may have dropped it
        else:
            del _holders[self._file]
            os.close(_descriptors.pop(self._file))


class GuestConnection(SqliteConnection):
    """For a process that may not make the side files: it uses a writer's, or else reads the file alone."""

    def __init__(self, backend: "SqliteBackend", uri: str) -> None:
        path = backend.files[0]
        with TURN:
            self._lock = SharedLock(path, backend.label)
            try:
                wal, shm, journal = (os.path.exists(path + end) for end in SIDE_SUFFIXES)
                wal = wal and (shm or os.path.getsize(path + "-wal") > 0)
                self.reusable = wal
                self._modified = None if wal or journal else os.stat(path).st_mtime_ns
                if self._modified is not None:
                    mode = "ro&immutable=1"
                else:
                    mode = "rw" if os.access(path, os.W_OK) else "ro&readonly_shm=1"
                super().__init__(backend, f"{uri}?mode={mode}")
            except BaseException:
                self._lock.release()
                raise

    def is_stale(self) -> bool:
        return self._modified is not None and os.stat(self._backend.files[0]).st_mtime_ns != self._modified

    def close(self) -> None:
        with TURN:
            super().close()
            self._lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=TURN.acquire, after_in_parent=TURN.release, after_in_child=TURN.release)
