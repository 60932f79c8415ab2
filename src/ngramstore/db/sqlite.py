"""SQLite."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path, PurePath
from typing import Any

from ngramstore.db.connection import (
    PAGE_ROWS,
    VERSION_TABLE,
    Backend,
    Busy,
    Connection,
    CountRows,
    Row,
    wait_for,
)
from ngramstore.db.new_file import DRAFT_SUFFIX, SIDE_SUFFIXES, drafted
from ngramstore.db.read_only import TURN, SharedLock
from ngramstore.errors import DatabaseError, NotFoundError

WAL_LIMIT = 32 << 20
# A small cache stays in the CPU's own, and large pages mean fewer system calls. Both measured faster.
# Only macOS heeds fullfsync: its plain fsync stops at the drive's cache.
_SETTINGS = f"""
    PRAGMA secure_delete = ON; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
    PRAGMA journal_size_limit = {WAL_LIMIT}; PRAGMA page_size = 16384; PRAGMA cache_size = -4096
"""
_OLDEST = (3, 38)
_BUSY_SECONDS = 0.25
_WRITER_IS_OPENING = (sqlite3.SQLITE_READONLY_RECOVERY, sqlite3.SQLITE_READONLY_CANTINIT)
_ROWS_PER_LOAD = 4096
_ROWS_PER_UPSERT = 128  # few enough that their pages are still cached when the emptied rows are deleted
_UPSERT = """
    ON CONFLICT DO UPDATE SET count = count + excluded.count, continuation = continuation + excluded.continuation
    RETURNING prefix, word, count, continuation
"""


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

    def connect(self, create: bool) -> "SqliteConnection":
        if sqlite3.sqlite_version_info < _OLDEST:
            raise DatabaseError(f"this Python has SQLite {sqlite3.sqlite_version}; use one with 3.38 or later")
        if not self._path:
            return SqliteConnection(self, "")
        if os.path.isdir(self._path):
            raise DatabaseError(f"{self.label} is a folder; give --db the path of a file")
        if not (create or os.path.exists(self._path)):
            raise NotFoundError(f"there is no database at {self.label}; check --db, or make one with ingest")
        path, uri = self.files[0], file_uri(Path(self._path))
        if not os.path.exists(path) or (os.access(path, os.W_OK) and os.access(os.path.dirname(path), os.W_OK)):
            return SqliteConnection(self, f"{uri}?mode={'rwc' if create else 'rw'}")
        try:
            return GuestConnection(self, uri)
        except OSError as error:
            raise DatabaseError(f"{self.label} cannot be opened ({error.strerror}); check its permissions") from None

    @contextmanager
    def new_database(self) -> Iterator[Connection | None]:
        """A file that nobody else can see needs no journal, which halves what a first ingest writes."""
        if not self._path or os.path.exists(self._path):
            yield None
            return
        with drafted(self) as draft:
            if draft is None:
                yield None
                return
            with closing(SqliteConnection(self, f"{file_uri(Path(draft))}?nolock=1")) as connection:
                connection.rows("PRAGMA journal_mode = OFF")
                connection.rows("BEGIN")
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

    def __init__(self, backend: SqliteBackend, uri: str) -> None:
        self.driver: sqlite3.Connection = sqlite3.connect(
            uri, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, cached_statements=512, uri=True
        )
        self._backend = backend
        self.timeout = backend.timeout
        self._ready_to_write = self._writing = self._forgetting = False
        self._changes_before = 0
        try:
            self.driver.executescript(_SETTINGS)
            if (encoding := self.rows("PRAGMA encoding")[0][0]) != "UTF-8":  # any other sorts words differently
                raise DatabaseError(
                    f"{backend.label} is encoded in {encoding}; give --db a UTF-8 database or a new file"
                )
        except BaseException:
            self.driver.close()
            raise

    def rows(self, sql: str, parameters: Any = ()) -> list[Row]:
        try:
            return self.driver.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            self.claim(error)
            raise

    def pages(self, sql: str, parameters: Sequence[Any] = (), size: int = PAGE_ROWS) -> Iterator[list[Row]]:
        try:
            cursor = self.driver.execute(sql, parameters)
            while page := cursor.fetchmany(size):
                yield page
        except sqlite3.Error as error:
            self.claim(error)
            raise

    def claim(self, error: Exception) -> None:
        """A check or a copy reads one database inside another's transaction, and must blame the right one."""
        vars(error)["backend"] = self._backend

    def fork(self) -> Connection:
        if self._writing:
            raise DatabaseError("a :memory: store cannot be used from inside one of its own writes; use a file")
        copy = SqliteConnection(self._backend, "")
        self.driver.backup(copy.driver)
        return copy

    def bulk_insert(self, table: str, rows: Sequence[Row]) -> None:
        self.driver.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)

    def schema_version(self) -> str | None:
        exists = self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", [VERSION_TABLE])
        versions = exists and self.rows(f"SELECT version_num FROM {VERSION_TABLE}")
        return versions[0][0] if versions else None

    def begin_read(self, models: Sequence[str]) -> str | None:
        self.driver.execute("BEGIN")
        versions = self.rows(f"SELECT version_num FROM {VERSION_TABLE}")
        return versions[0][0] if versions else None

    def end_read(self) -> None:
        self.driver.execute("COMMIT")

    def prepare_for_writers(self) -> None:
        if not self._ready_to_write:
            self._patiently(lambda: self.rows("PRAGMA journal_mode = WAL"))
            self._ready_to_write = True

    def begin_write(self, model: str | None) -> None:
        if model is not None:  # an upgrade leaves a copy that was handed out in its journal mode
            self.prepare_for_writers()
        self._patiently(lambda: self.rows("BEGIN IMMEDIATE"))
        self._writing, self._forgetting, self._changes_before = True, False, self.driver.total_changes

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

        wait_for(attempt, what, self.timeout)

    def commit(self) -> None:
        self.driver.execute("COMMIT")
        self._writing = False
        if self._forgetting:
            self._backend.rows_forgotten += self.driver.total_changes - self._changes_before
        # SQLite starts the WAL over only at a moment with no reader in it, and busy readers leave no such moment.
        with suppress(OSError, sqlite3.Error):  # the work is saved, whatever happens here
            if self._backend.files and os.path.getsize(self._backend.files[0] + "-wal") > WAL_LIMIT:
                self.empty_wal(attempts=3)

    def rollback(self) -> None:
        self._writing = False
        self.driver.rollback()

    def empty_wal(self, attempts: int) -> bool:
        """Each attempt holds up writers for a moment, so none is made while a reader that outlasted them is there."""
        _, frames, copied = self._checkpoint("PASSIVE")
        if copied < frames and copied == self._backend.wal_pinned_at:
            return False
        for _ in range(attempts):
            busy, _, copied = self._checkpoint("TRUNCATE")
            if not busy:
                break
        self._backend.wal_pinned_at = copied if busy else None
        return not busy

    def _checkpoint(self, mode: str) -> Row:
        """Whether it was held up, the frames in the WAL, and how many of them are now in the file."""
        return self.rows(f"PRAGMA wal_checkpoint({mode})")[0]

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
        # An ORDER BY would cost a sort for each GROUP BY. Naming the key rules out any index that a user has added.
        table = "FROM ngramstore_ngrams"
        return f"({select.replace(table, f'{table} INDEXED BY sqlite_autoindex_ngramstore_ngrams_1')})"

    def size_on_disk(self) -> int:
        return int(self.rows("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0])

    def owe_vacuum(self) -> None:
        # Always a new id, so that a vacuum that began before this write cannot clear it.
        self.rows("DELETE FROM ngramstore_vacuum_debts")
        self.rows("INSERT INTO ngramstore_vacuum_debts VALUES (random())")
        self._forgetting = True

    def vacuum_debts(self) -> list[Row]:
        return self.rows("SELECT id FROM ngramstore_vacuum_debts")

    def has_other_tables(self) -> bool:
        names = self.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
        return not all(name.startswith(("ngramstore_", "sqlite_")) for (name,) in names)

    def vacuum(self) -> None:
        def empty_wal() -> None:
            self._patiently(lambda: not self._checkpoint("TRUNCATE")[0], "the other readers and writers")

        debts = self.vacuum_debts()
        empty_wal()  # first, or a long reader would leave us a second copy of the database in the WAL
        self._patiently(lambda: self.rows("VACUUM"))
        empty_wal()
        for debt in debts:
            self._patiently(partial(self.rows, "DELETE FROM ngramstore_vacuum_debts WHERE id = ?", debt))


class GuestConnection(SqliteConnection):
    """For a process that may not make the side files: it uses a writer's, or else reads the file alone."""

    def __init__(self, backend: SqliteBackend, uri: str) -> None:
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
