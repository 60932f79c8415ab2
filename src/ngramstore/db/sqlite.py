"""SQLite."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from ngramstore.db.connection import (
    PAGE_ROWS,
    VERSION_TABLE,
    Backend,
    Connection,
    CountRows,
    Interrupted,
    Row,
    wait_for,
)
from ngramstore.db.new_file import DRAFT_SUFFIX, SIDE_SUFFIXES, drafted
from ngramstore.errors import DatabaseError, NotFoundError

# A small cache stays in the CPU's own, and large pages mean fewer system calls. Both measured faster.
_SETTINGS = """
    PRAGMA secure_delete = ON; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 33554432;
    PRAGMA page_size = 16384; PRAGMA cache_size = -4096
"""
_OLDEST = (3, 38)
_BUSY_SECONDS = 0.25
_ROWS_PER_LOAD = 4096
_ROWS_PER_UPSERT = 128  # few enough that their pages are still cached when the emptied rows are deleted
_UPSERT = """
    ON CONFLICT DO UPDATE SET count = count + excluded.count, continuation = continuation + excluded.continuation
    RETURNING prefix, word, count, continuation
"""


class SqliteBackend(Backend):
    def __init__(self, path: str | None) -> None:
        """With no path, a database that lives in an unnamed temporary file until it is closed."""
        self._path = path and os.path.abspath(os.path.expanduser(path))
        self.label = path or "the temporary database"
        self.single_connection = path is None
        if self._path:
            self.files = tuple(os.path.realpath(self._path) + end for end in ("", *SIDE_SUFFIXES, DRAFT_SUFFIX))

    def connect(self, create: bool) -> Connection:
        if sqlite3.sqlite_version_info < _OLDEST:
            raise DatabaseError(f"this Python has SQLite {sqlite3.sqlite_version}; use one with 3.38 or later")
        if not self._path:
            return SqliteConnection("")
        if os.path.isdir(self._path):
            raise DatabaseError(f"{self.label} is a folder; give --db the path of a file")
        if not (create or os.path.exists(self._path)):
            raise NotFoundError(f"there is no database at {self.label}; check --db, or make one with ingest")
        uri = Path(self._path).as_uri()
        if not self._is_sealed():
            return SqliteConnection(f"{uri}?mode={'rwc' if create else 'rw'}", self.timeout)
        return SqliteConnection(f"{uri}?mode=ro&immutable=1", watched=self.files[0])

    @contextmanager
    def unborn(self) -> Iterator[Connection | None]:
        """A file that nobody else can see needs no journal, which halves what a first ingest writes."""
        if not self._path or os.path.exists(self._path):
            yield None
            return
        with drafted(self.files[0], self.label) as draft:
            if draft is None:
                yield None
                return
            with closing(SqliteConnection(f"{Path(draft).as_uri()}?nolock=1")) as connection:
                connection.rows("PRAGMA journal_mode = OFF")
                connection.rows("BEGIN")
                yield connection
                connection.commit()

    def _is_sealed(self) -> bool:
        """Whether we can neither make the side files that SQLite's locking needs nor use another's."""
        path = self.files[0]
        writable = os.access(path, os.W_OK) and os.access(os.path.dirname(path), os.W_OK)
        return not writable and os.path.exists(path) and not any(os.path.exists(path + end) for end in SIDE_SUFFIXES)

    def translate(self, error: BaseException) -> DatabaseError | None:
        if not isinstance(error, sqlite3.Error):
            return None
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL):
            return Interrupted(f"{self.label} is locked by another program; try again when that is done")
        advice = {
            sqlite3.SQLITE_NOTADB: "is not a SQLite database; check --db",
            sqlite3.SQLITE_CORRUPT: "is damaged; restore it from a backup",
            sqlite3.SQLITE_READONLY: "is read-only; make it and its folder writable, or work on a copy",
            sqlite3.SQLITE_CANTOPEN: "cannot be opened; check its permissions and its folder's",
            sqlite3.SQLITE_FULL: "cannot grow: the disk is full; free some space and run this again",
            sqlite3.SQLITE_IOERR: "met a disk error; check the disk's free space and run this again",
        }
        return DatabaseError(f"{self.label} {advice.get(code, f'refused the request: {error}')}")


@lru_cache(maxsize=512)
def _insert(row: str, size: int, tail: str) -> str:
    # OR FAIL spares SQLite a journal for each statement; an error rolls the transaction back anyway.
    return f"INSERT OR FAIL INTO ngramstore_ngrams VALUES {','.join([row] * size)} {tail}"


class SqliteConnection(Connection):
    dialect = "sqlite"
    shared_between_hosts = False

    def __init__(self, uri: str, timeout: float | None = None, watched: str | None = None) -> None:
        """`watched` is a file that is read without locks, and must be checked for changes instead."""
        self.driver: sqlite3.Connection = sqlite3.connect(
            uri, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, cached_statements=512, uri=True
        )
        self._watched = watched and (watched, os.stat(watched).st_mtime_ns)
        self._timeout = timeout
        self.reusable = watched is None
        self._ready_to_write = False
        try:
            self.driver.executescript(_SETTINGS)
        except BaseException:
            self.driver.close()
            raise

    def rows(self, sql: str, parameters: Any = ()) -> list[Row]:
        return self.driver.execute(sql, parameters).fetchall()

    compiled_rows = rows

    def pages(self, sql: str, parameters: Sequence[Any] = (), size: int = PAGE_ROWS) -> Iterator[list[Row]]:
        cursor = self.driver.execute(sql, parameters)
        while page := cursor.fetchmany(size):
            yield page

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        if rows:
            self.driver.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)

    def schema_version(self) -> str | None:
        exists = self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", [VERSION_TABLE])
        versions = exists and self.rows(f"SELECT version_num FROM {VERSION_TABLE}")
        return versions[0][0] if versions else None

    def begin_read(self, models: Sequence[str]) -> None:
        self.driver.execute("BEGIN")

    def end_read(self) -> None:
        self.driver.execute("COMMIT")
        if self._watched and os.stat(self._watched[0]).st_mtime_ns != self._watched[1]:
            raise Interrupted("the database changed while it was being read; try again")

    def prepare_for_writers(self) -> None:
        if not self._ready_to_write:
            self._patiently(lambda: self.rows("PRAGMA journal_mode = WAL"))
            self._ready_to_write = True

    def begin_write(self, model: str | None) -> None:
        self.prepare_for_writers()
        self._patiently(lambda: self.rows("BEGIN IMMEDIATE"))

    def _patiently(self, action: Callable[[], object], what: str = "another writer") -> None:
        """Repeat `action` while the database is busy, or it returns False."""

        def attempt() -> bool:
            try:
                return action() is not False
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
                time.sleep(0.01)  # a switch to WAL reports busy without waiting
                return False

        wait_for(attempt, what, self._timeout)

    def owe_vacuum(self) -> None:
        self.rows("INSERT INTO ngramstore_vacuum_debts VALUES (NULL)")

    def commit(self) -> None:
        self.driver.execute("COMMIT")

    def rollback(self) -> None:
        self.driver.rollback()

    def _statements(self, rows: CountRows, most: int, tail: str = "") -> Iterator[tuple[str, list[Any]]]:
        """Inserts of many rows each, which are thrice as fast as executemany, with their parameters."""
        columns: list[list[Any]] = [rows.prefixes, rows.words, rows.counts.tolist()]
        if continued := rows.continuations.any():
            columns.append(rows.continuations.tolist())
        row = f"({rows.model_id:d},{rows.n:d},?,?,?,{'?' if continued else 0})"
        width, total, start = len(columns), len(rows.words), 0
        while start < total:
            # Sizes are powers of two so that a few prepared statements serve every batch.
            size = min(1 << ((total - start).bit_length() - 1), most)
            values: list[Any] = [None] * (width * size)
            for offset, column in enumerate(columns):
                values[offset::width] = column if size == total else column[start : start + size]
            yield _insert(row, size, tail), values
            start += size

    def load_counts(self, batches: Iterable[CountRows]) -> None:
        for rows in batches:
            for statement in self._statements(rows, _ROWS_PER_LOAD):
                self.driver.execute(*statement)

    def add_counts(self, rows: CountRows) -> list[Row]:
        key = f"model_id = {rows.model_id:d} AND n = {rows.n:d} AND prefix = ? AND word = ?"
        returned: list[Row] = []
        for statement in self._statements(rows, _ROWS_PER_UPSERT, _UPSERT):
            changed = self.rows(*statement)
            if gone := [row[:2] for row in changed if not row[2]]:
                self.driver.executemany(f"DELETE FROM ngramstore_ngrams WHERE {key}", gone)
            returned += changed
        return returned

    def rows_among(self, sql: str, parameters: Sequence[Any], values: list[str]) -> list[Row]:
        if len(values) == 1:
            return self.rows(sql.format(among="= ?"), [*parameters, *values])
        among = sql.format(among="IN (SELECT value FROM json_each(?))")
        return self.rows(among, [*parameters, json.dumps(values, ensure_ascii=False)])

    def joined(self, column: str) -> str:
        return f"group_concat({column}, ' ')"

    def in_key_order(self, select: str) -> str:
        return f"({select})"  # the table is its key, so there is no other order to read it in

    def size_on_disk(self) -> int:
        return int(self.rows("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0])

    def vacuum(self) -> None:
        self._patiently(lambda: self.rows("VACUUM"))
        self._patiently(lambda: not self.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0], "the readers")
