"""Lets a process that cannot write a SQLite file read it beside the file's owner.

SQLite makes the side files if they are missing, and ones that a reader made would lock the owner out. The last writer
deletes them as it closes, unless someone holds the file's shared lock. So a reader takes that lock before it looks.
"""

import os
import sys
import threading
from collections import Counter
from contextlib import suppress

from ngramstore.db.connection import Busy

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


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=TURN.acquire, after_in_parent=TURN.release, after_in_child=TURN.release)
