"""Sends a large write to the disk while it is still being made, so that its commit has little left to wait for."""

import os
import subprocess
import sys
from contextlib import suppress

from ngramstore.core.threads import can_start_python

# It is a process, because closing one of SQLite's files would drop every lock that this one has on it.
_PROGRAM = """
import os, select, sys
parent = os.getppid()
while os.getppid() == parent and not select.select([0], [], [], 0.02)[0]:
    for path in sys.argv[1:]:
        try:
            with open(path, "rb") as file:
                os.fdatasync(file.fileno())
        except OSError:
            pass
"""


class Flusher:
    """Only speed depends on it: SQLite still syncs for itself."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, path: str) -> None:
        # Elsewhere only the first to sync may hear of a failed write, and that must be SQLite.
        if os.path.exists(path) and not self._process and sys.platform == "linux" and can_start_python():
            command = [sys.executable, "-I", "-S", "-c", _PROGRAM, f"{path}-wal", path]
            with suppress(OSError):
                self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def stop(self) -> None:
        """If this process dies first, the other stops by itself."""
        if process := self._process:
            self._process = None
            with process:
                process.kill()
