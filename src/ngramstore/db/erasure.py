"""Clears the bytes of forgotten text out of a SQLite database's files."""

import atexit
import os
import sqlite3
import threading
import time
from contextlib import closing, suppress

from ngramstore.core.notices import log
from ngramstore.db.sqlite_backend import SqliteBackend
from ngramstore.errors import DatabaseError, NotFoundError

# Emptying the WAL costs as much as a small forget, so such a one leaves it to a thread, and a burst shares the work.
_FEW_ROWS = 1000
PAUSE_SECONDS = 1.0
CLOSING_SECONDS = 5.0

_UNFINISHED: set["Eraser"] = set()


class Eraser:
    """Empties the WAL soon after each forget, and pays the vacuum that they owe when it finishes."""

    def __init__(self, backend: SqliteBackend, vacuum: bool) -> None:
        self._backend = backend
        self._vacuum = vacuum
        self.reset()

    def reset(self) -> None:
        self.lock = threading.RLock()
        self._timer: threading.Timer | None = None
        self._not_before = 0.0

    def after_forget(self) -> None:
        with self.lock:
            _UNFINISHED.add(self)
            changed, self._backend.rows_forgotten = self._backend.rows_forgotten, 0
            emptied = changed > _FEW_ROWS and self._empty_wal()
            if not emptied and self._timer is None:
                self._try_later()

    def _try_later(self) -> None:
        # Never at once, or the thread would compete with the call that is about to return.
        self._timer = threading.Timer(max(self._not_before - time.monotonic(), 0.01), self._try_again)
        self._timer.daemon = True
        with suppress(RuntimeError):  # no thread starts once Python is exiting, and `finish` is then near
            self._timer.start()

    def _try_again(self) -> None:
        with self.lock:
            if self._timer is threading.current_thread():
                self._timer = None
                if not self._empty_wal():
                    self._try_later()

    def _empty_wal(self) -> bool:
        """Whether there is nothing more to try. The forget is saved, so no failure here is an error."""
        try:
            with closing(self._backend.connect(False)) as connection:
                return connection.empty_wal(attempts=1)
        except (sqlite3.Error, DatabaseError) as error:
            return isinstance(error, NotFoundError)
        finally:
            self._not_before = time.monotonic() + PAUSE_SECONDS

    def finish(self) -> None:
        with self.lock:
            if self not in _UNFINISHED:
                return
            _UNFINISHED.remove(self)
            if self._timer:
                self._timer.cancel()
                self._timer = None
                self._empty_wal()
            try:
                if self._vacuum:
                    self._pay()
            except NotFoundError:
                pass  # the file is gone, and its text with it
            except (sqlite3.Error, DatabaseError) as error:
                self._postpone(str(self._backend.translate(error) or error).partition(";")[0])

    def _pay(self) -> None:
        with closing(self._backend.connect(False)) as connection:
            if not connection.vacuum_debts():
                return
            if connection.has_other_tables():
                self._postpone("it holds another program's tables, whose rowids a vacuum may renumber")
                return
            connection.timeout = min(limit for limit in (connection.timeout, CLOSING_SECONDS) if limit is not None)
            connection.vacuum()

    def _postpone(self, reason: str) -> None:
        log.warning(
            "%s was not vacuumed (%s), so traces of forgotten text may remain; run: ngramstore db vacuum",
            self._backend.label,
            reason,
        )


@atexit.register
def _finish_all() -> None:
    for eraser in list(_UNFINISHED):
        eraser.finish()


_PAUSED: list[Eraser] = []


def _pause() -> None:
    # A timer must not have the file open at a fork: the child would believe that it holds those locks.
    for eraser in sorted(_UNFINISHED, key=id):
        eraser.lock.acquire()
        _PAUSED.append(eraser)


def _resume() -> None:
    while _PAUSED:
        _PAUSED.pop().lock.release()


def _disown() -> None:
    for eraser in {*_PAUSED, *_UNFINISHED}:
        eraser.reset()
    _PAUSED.clear()
    _UNFINISHED.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause, after_in_parent=_resume, after_in_child=_disown)
