"""Opening a SQLite file, and saying what its errors mean."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath

from ngramstore.db.connection import Backend, Busy, Connection
from ngramstore.db.new_file import DRAFT_SUFFIX, SIDE_SUFFIXES, drafted
from ngramstore.db.read_only import GuestConnection
from ngramstore.db.sqlite import SqliteConnection
from ngramstore.db.sqlite_drafts import Draft
from ngramstore.errors import DatabaseError, NotFoundError, option

_OLDEST = (3, 38)
_WRITER_IS_OPENING = (sqlite3.SQLITE_READONLY_RECOVERY, sqlite3.SQLITE_READONLY_CANTINIT)


def file_uri(path: PurePath) -> str:
    """SQLite takes no host in a URI, so the server of a UNC path goes in the URI's path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file:", "file://", 1)


class SqliteBackend(Backend):
    wal_pinned_at: int | None = None
    """How much of the WAL had been copied when a reader last outlasted our wait to empty it."""
    rows_forgotten = 0
    """The rows changed by writes that removed text, since the eraser last looked."""

    def __init__(self, path: str | None) -> None:
        """With no path, a database that lives in an unnamed temporary file until it is closed."""
        self._path = path and os.path.abspath(os.path.expanduser(path))
        self.label = path or "the temporary database"
        self.single_connection = path is None
        if self._path:
            self.files = tuple(os.path.realpath(self._path) + end for end in ("", *SIDE_SUFFIXES, DRAFT_SUFFIX))

    def connect(self, create: bool) -> SqliteConnection:
        if sqlite3.sqlite_version_info < _OLDEST:
            raise DatabaseError(f"this Python has SQLite {sqlite3.sqlite_version}; use one with 3.38 or later")
        if not self._path:
            return SqliteConnection(self, "")
        if os.path.isdir(self._path):
            raise DatabaseError(f"{self.label} is a folder; give {option('--db')} the path of a file")
        if not (create or os.path.exists(self._path)):
            raise NotFoundError(
                f"there is no database at {self.label}; check {option('--db')}, or make one with ingest"
            )
        path, uri = self.files[0], file_uri(Path(self._path))
        if not os.path.exists(path) or (os.access(path, os.W_OK) and os.access(os.path.dirname(path), os.W_OK)):
            return SqliteConnection(self, f"{uri}?mode={'rwc' if create else 'rw'}")
        try:
            return GuestConnection(self, uri)
        except OSError as error:
            raise DatabaseError(f"{self.label} cannot be opened ({error.strerror}); check its permissions") from None

    @contextmanager
    def new_database(self) -> Iterator[Connection | None]:
        if not self._path or os.path.exists(self._path):
            yield None
            return
        with drafted(self) as draft:
            if draft is None:
                yield None
                return
            path, descriptor = draft
            with closing(Draft(self, file_uri(Path(path)), descriptor)) as connection:
                connection.begin_write(None)
                yield connection
                connection.commit()

    def translate(self, error: BaseException) -> DatabaseError | None:
        if not isinstance(error, sqlite3.Error) or getattr(error, "backend", self) is not self:
            return None
        extended = getattr(error, "sqlite_errorcode", 0)
        code = extended & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL) or extended in _WRITER_IS_OPENING:
            return Busy(self.label)
        advice = {
            sqlite3.SQLITE_NOTADB: f"is not a SQLite database; check {option('--db')}",
            sqlite3.SQLITE_CORRUPT: "is damaged; restore it from a backup",
            sqlite3.SQLITE_READONLY: "is read-only; make it and its folder writable, or work on a copy",
            sqlite3.SQLITE_CANTOPEN: "cannot be opened; check its permissions and its folder's",
            sqlite3.SQLITE_FULL: "cannot grow: the disk is full; free some space and run this again",
            sqlite3.SQLITE_IOERR: "met a disk error; check the disk's free space and run this again",
        }
        return DatabaseError(f"{self.label} {advice.get(code, f'refused the request: {error}')}")
