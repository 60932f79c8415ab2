"""Connections and transactions: pooling, schema checks, retries and forks."""

import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TypeVar

from ngramstore.core.notices import log
from ngramstore.core.waiting import MAY_WAIT, before_waiting
from ngramstore.db.connection import SCHEMA_VERSIONS, VERSION_TABLE, Busy, Connection, Overtaken, TransientError
from ngramstore.db.erasure import Eraser
from ngramstore.db.sqlite_backend import SqliteBackend
from ngramstore.db.urls import backend_for
from ngramstore.errors import DatabaseError, NotFoundError, SchemaError, marked, option

T = TypeVar("T")
Work = Callable[[Connection], T]

RETRY_SECONDS = 30.0
_MOST_IDLE = 8
_STAMP = f"SELECT stamp, version_num FROM ngramstore_models, {VERSION_TABLE} WHERE name = ?"


def default_target() -> str:
    return os.environ.get("NGRAMSTORE_DB") or "ngrams.db"


def random_id() -> int:
    return int.from_bytes(os.urandom(8)) >> 1


class Database:
    def __init__(
        self, target: str, timeout: float | None = None, vacuum: bool = True, copy_of: "Database | None" = None
    ) -> None:
        """The target of a `copy_of` another has its timeout and, if it is a new file, is no more readable."""
        self.backend = backend = backend_for(target)
        backend.timeout = copy_of.backend.timeout if copy_of else timeout
        if copy_of and copy_of.backend.files:
            backend.original = copy_of.backend.files[0]
        self._eraser = Eraser(backend, vacuum) if isinstance(backend, SqliteBackend) and backend.files else None
        self._only: Connection | None = None
        self._idle: list[Connection] = []
        self._turn: AbstractContextManager[object] = nullcontext()
        if self.backend.single_connection:
            self._turn = threading.RLock()
        else:
            _POOLS.add(self)

    def close(self) -> None:
        try:
            if self._eraser:
                self._eraser.finish()
        finally:
            self._only = None
            self._disconnect()

    def _disconnect(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def read(self, work: Work[T], models: Sequence[str] = (), repeatable: bool = True) -> T:
        """Run `work` on one committed state of `models`. Work that has effects outside is not `repeatable`."""

        def attempt(connection: Connection) -> T:
            self._require_current(connection.begin_read(models))
            try:
                try:
                    result = work(connection)
                    connection.end_read()
                finally:
                    # Whatever came of such a read, an answer or an error, cannot be trusted.
                    if isinstance(sys.exception(), Exception | None) and connection.is_stale():
                        raise TransientError("the database changed while it was being read; try again")
            except Exception as error:
                if not repeatable and isinstance(lost := self._ours(error), TransientError):
                    raise DatabaseError(marked(lost)) from None
                raise
            return result

        return self._run(attempt, self._open)

    def stamp(self, model: str) -> int | None:
        """A model's stamp in one statement, or None if only `read` can tell."""

        def attempt(connection: Connection) -> int | None:
            rows = connection.rows(_STAMP, (model,))
            return rows[0][0] if rows and rows[0][1] == SCHEMA_VERSIONS[-1] and not connection.is_stale() else None

        if not MAY_WAIT.get():
            with suppress(Exception):  # `read` will meet it again, and can wait to retry
                if self._idle[-1].reads_at_once:
                    return self._once(attempt, self._open)
        return self._run(attempt, self._open)

    def write(
        self, model: str, work: Work[T], create: bool = False, keep_journal: bool = False, large_recount: bool = False
    ) -> T:
        """Run `work` under the model's write lock, and commit it exactly once.

        With `keep_journal`, a new SQLite file stays out of WAL mode, so that it can be read from any medium.
        `large_recount` says that `work` will probably count a large model afresh, and affects only the speed.
        """
        if create and (first := self._first_write(work)):
            if not keep_journal:
                with suppress(DatabaseError):  # the work is saved, and the next writer will do this
                    self.maintain(lambda connection: connection.prepare_for_writers())
            return first[0]
        receipt = random_id()
        in_doubt: list[T] = []

        def attempt(connection: Connection) -> T:
            connection.begin_write(model)
            # Holding the lock means that our last transaction has ended, one way or the other.
            if in_doubt and connection.has_receipt(receipt):
                connection.rollback()
                return in_doubt[0]
            in_doubt.clear()
            self._require_current(connection.schema_version())
            if large_recount:
                with connection.redrafted(model) as draft:
                    if draft:
                        return work(draft)
            result = work(connection)
            connection.leave_receipt(receipt)
            in_doubt.append(result)
            connection.commit()
            return result

        try:
            return self._run(attempt, lambda: self._open(create))
        except Overtaken:
            return self.write(model, work, create)
        except TransientError as error:
            if in_doubt:
                raise DatabaseError(
                    f"{marked(error)}; the change may have been saved, so look at the sources first"
                ) from None
            raise

    def _first_write(self, work: Work[T]) -> tuple[T] | None:
        try:
            with self.backend.new_database() as connection:
                if connection is None:
                    return None
                self._migrate(connection)
                return (work(connection),)
        except Exception as error:
            raise self._ours(error) from None

    def after_forget(self) -> None:
        """Call after every forget or drop, even one that matched nothing."""
        if self._eraser:
            self._eraser.after_forget()

    def maintain(self, work: Work[T]) -> T:
        """Run `work` outside any transaction."""
        return self._run(work, self._open)

    def change_schema(self, work: Work[T], create: bool = False) -> T:
        """Run `work` under the schema's lock, whatever the schema's version."""
        try:
            return self._run(lambda connection: _alone(connection, work), lambda: self.backend.connect(create))
        finally:
            if not self.backend.single_connection:
                self._disconnect()  # a connection in the pool is taken to have a schema

    def upgrade(self) -> tuple[str | None, str]:
        """Migrate to this release's schema. Returns the versions before and after."""
        return self.change_schema(self._migrate), SCHEMA_VERSIONS[-1]

    def _migrate(self, connection: Connection) -> str | None:
        version = connection.schema_version()
        if version in (None, *SCHEMA_VERSIONS[:-1]):
            from ngramstore.db.migrate import upgrade

            upgrade(connection)
        else:
            self._require_current(version)
        return version

    def _open(self, create: bool = False) -> Connection:
        connection = self.backend.connect(create)
        try:
            if (create or self.backend.single_connection) and connection.schema_version() is None:
                _alone(connection, lambda locked: locked.schema_version() or self._migrate(locked))
            self._require_current(connection.schema_version())
        except BaseException:
            connection.close()
            raise
        return connection

    def _require_current(self, version: str | None) -> None:
        label = self.backend.label
        if version is None:
            raise NotFoundError(f"{label} holds no models; check {option('--db')}, or make one with ingest")
        if version > SCHEMA_VERSIONS[-1]:
            raise SchemaError(f"{label} was written by a newer release (format {version}); upgrade ngramstore")
        if version != SCHEMA_VERSIONS[-1]:
            raise SchemaError(f"{label} has an older format ({version}); run: ngramstore db upgrade")

    def _ours(self, error: BaseException) -> BaseException:
        return self.backend.translate(error) or error

    def _run(self, attempt: Work[T], connect: Callable[[], Connection]) -> T:
        before_waiting()
        failures, start = 0, time.monotonic()
        while True:
            try:
                with self._turn:
                    return self._once(attempt, connect)
            except Exception as error:
                ours = self._ours(error)
                if ours is error and not isinstance(error, TransientError):
                    raise
                patience = self.backend.timeout if isinstance(ours, Busy) else None
                if patience is None:
                    patience = RETRY_SECONDS
                if not failures:
                    start = time.monotonic()
                if not isinstance(ours, TransientError) or time.monotonic() - start >= patience:
                    raise ours from None
            failures += 1
            if failures == 5:
                log.warning("%s is not answering; trying again for up to %g s", self.backend.label, patience)
            if not self.backend.single_connection:
                self._disconnect()  # whatever broke one connection has probably broken the rest
            time.sleep(min(0.02 * (2 ** min(failures - 1, 10) - 1), 1.0))

    def _once(self, attempt: Work[T], connect: Callable[[], Connection]) -> T:
        try:
            connection: Connection | None = self._idle.pop()
        except IndexError:
            connection = None
        if connection is None and self._only:
            # This call is inside another's callback. That one keeps its snapshot, and all later ones use a copy.
            connection = self._only.fork()
            self._only.reusable = False
        connection = connection or connect()
        if self.backend.single_connection:
            self._only = connection
        try:
            return attempt(connection)
        except BaseException:
            try:
                connection.rollback()
            except Exception:
                connection.reusable = False
            raise
        finally:
            if connection.reusable and len(self._idle) < _MOST_IDLE:
                self._idle.append(connection)
            else:
                if connection is self._only:
                    self._only = None
                connection.close()


def _alone(connection: Connection, work: Work[T]) -> T:
    connection.begin_write(None)
    result = work(connection)
    connection.commit()
    return result


_POOLS: weakref.WeakSet[Database] = weakref.WeakSet()
_INHERITED: list[Connection] = []


def _before_fork() -> None:
    # A child that inherits an open SQLite file believes that it holds the parent's locks, and takes none.
    for database in list(_POOLS):
        database._disconnect()


def _in_child() -> None:
    # Another thread may have returned a connection meanwhile. It is the parent's: never use or close it.
    for database in list(_POOLS):
        _INHERITED.extend(database._idle)
        database._idle.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
