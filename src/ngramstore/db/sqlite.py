"""A connection to SQLite: its transactions, its WAL and its vacuum."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from ngramstore.db.connection import PAGE_ROWS, VERSION_TABLE, Connection, Row, wait_for
from ngramstore.db.flusher import Flusher
from ngramstore.errors import DatabaseError, option

if TYPE_CHECKING:
    from ngramstore.db.sqlite_backend import SqliteBackend

WAL_LIMIT = 32 << 20
PAGE_BYTES = 16384
"""Large pages mean fewer system calls."""
# The cache holds the pages of one step of a merge and little more, so that it stays in the CPU's own.
# Only macOS heeds fullfsync: its plain fsync stops at the drive's cache.
_SETTINGS = f"""
    PRAGMA secure_delete = ON; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
    PRAGMA journal_size_limit = {WAL_LIMIT}; PRAGMA page_size = {PAGE_BYTES}; PRAGMA cache_size = -16384
"""
_BUSY_SECONDS = 0.25


class SqliteConnection(Connection):
    dialect = "sqlite"
    shared_between_hosts = False

    def __init__(self, backend: "SqliteBackend", uri: str) -> None:
        self.driver: sqlite3.Connection = sqlite3.connect(
            uri, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, cached_statements=512, uri=True
        )
        self._backend = backend
        self._flusher = Flusher()
        self.timeout = backend.timeout
        self._ready_to_write = self._writing = self._forgetting = False
        self._changes_before = 0
        try:
            self.driver.executescript(_SETTINGS)
            if (encoding := self.rows("PRAGMA encoding")[0][0]) != "UTF-8":  # any other sorts words differently
                raise DatabaseError(
                    f"{backend.label} is encoded in {encoding}; give {option('--db')} a UTF-8 database or a new file"
                )
            self.reads_at_once = self.rows("PRAGMA journal_mode") == [("wal",)]  # and it stays so while we are here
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

    @contextmanager
    def committed_view(self) -> Iterator["SqliteConnection | None"]:
        """A second connection, if one can read while this one writes."""
        if self.rows("PRAGMA journal_mode") != [("wal",)]:
            yield None
            return
        with closing(self._backend.connect(create=False)) as reader:
            reader.rows("PRAGMA cache_size = -512")  # it reads each page once
            reader.rows("BEGIN")
            yield reader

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

    def redrafted(self, model: str) -> AbstractContextManager[Connection | None]:
        from ngramstore.db.sqlite_drafts import redrafted

        return redrafted(self._backend, self, model)

    def expect_large_write(self) -> None:
        """Until the transaction ends."""
        [(path,)] = self.rows("SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE seq = 0")
        self._flusher.start(os.fsdecode(path or b""))

    def commit(self) -> None:
        self.driver.execute("COMMIT")
        self._writing = False
        if self._forgetting:
            self._backend.rows_forgotten += self.driver.total_changes - self._changes_before
        self.after_commit()

    def after_commit(self) -> None:
        # SQLite starts the WAL over only at a moment with no reader in it, and busy readers leave no such moment.
        with suppress(OSError, sqlite3.Error):  # the work is saved, whatever happens here
            if self._backend.files and os.path.getsize(self._backend.files[0] + "-wal") > WAL_LIMIT:
                self.empty_wal(attempts=3)
        self._flusher.stop()

    def rollback(self) -> None:
        self._writing = False
        self._flusher.stop()
        self.driver.rollback()

    def close(self) -> None:
        self._flusher.stop()
        super().close()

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

    def rows_among(self, sql: str, parameters: Sequence[Any], values: list[str] | list[int]) -> list[Row]:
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
        if self.size_on_disk() > WAL_LIMIT:
            self.expect_large_write()
        try:
            self._patiently(lambda: self.rows("VACUUM"))
            empty_wal()
        finally:
            self._flusher.stop()
        for debt in debts:
            self._patiently(partial(self.rows, "DELETE FROM ngramstore_vacuum_debts WHERE id = ?", debt))
