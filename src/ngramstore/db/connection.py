"""What the rest of the package may ask of a connection, whichever database is behind it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from ngramstore.core.notices import log
from ngramstore.errors import DatabaseError, option

if TYPE_CHECKING:
    import sqlalchemy

VERSION_TABLE = "ngramstore_version"
SCHEMA_VERSIONS = ("0001", "0002")
PAGE_ROWS = 8192

Row = tuple[Any, ...]


class TransientError(DatabaseError):
    """The connection broke or the server was busy; the same call may work in a moment."""


class Busy(TransientError):
    def __init__(self, label: str) -> None:
        super().__init__(
            f"{label} is locked by another program; try again when that is done, or raise {option('--timeout')}"
        )


class Overtaken(Exception):
    """Another writer came between a draft and its publication, and the draft is dropped."""


def wait_for(attempt: Callable[[], bool], what: str, timeout: float | None = None) -> None:
    """Repeat an attempt that blocks only briefly, so that Ctrl-C is heard. Say so if it takes a while."""
    failures, start = 0, time.monotonic()
    while not attempt():
        if timeout is not None and time.monotonic() - start >= timeout:
            raise DatabaseError(
                f"gave up waiting for {what} after {timeout:g} s; try again, or raise {option('--timeout')}"
            )
        failures += 1
        if failures == 2:
            log.warning("waiting for %s to finish", what)


class Connection(ABC):
    dialect: ClassVar[str]
    """SQLAlchemy's name for the database and driver."""
    engine_options: ClassVar[dict[str, Any]] = {}
    shared_between_hosts: ClassVar[bool]
    driver: Any
    reusable = True
    reads_at_once = False
    """Whether a read waits for no writer and no network."""

    @abstractmethod
    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        """Run SQL that marks its parameters with `?`."""

    @cached_property
    def alchemy(self) -> "sqlalchemy.Connection":
        """SQLAlchemy's connection, which shares the driver's and its transaction."""
        from ngramstore.db.alchemy import connect

        with self.driver_errors():
            return connect(self.dialect, self.driver, self.engine_options)

    def execute(self, statement: "sqlalchemy.Executable", parameters: Any) -> Sequence[Any]:
        """Run one of SQLAlchemy's statements, and return its rows if it has any."""
        with self.driver_errors():
            result = self.alchemy.execute(statement, parameters)
            return result.all() if result.returns_rows else ()

    @contextmanager
    def driver_errors(self) -> Iterator[None]:
        """Raise the driver's error in place of SQLAlchemy's, so that the backend has one kind to translate."""
        try:
            yield
        except Exception as error:
            original = getattr(error, "orig", None) or error
            self.claim(original)
            raise original from None

    def claim(self, error: Exception) -> None:  # noqa: B027
        """Note on an error which database it came from, where the driver's errors do not tell."""

    @abstractmethod
    def pages(self, sql: str, parameters: Sequence[Any] = (), size: int = PAGE_ROWS) -> Iterator[list[Row]]:
        """Like `rows`, in bounded memory."""

    @abstractmethod
    def bulk_insert(self, table: str, rows: Sequence[Row]) -> None:
        """Insert many rows in the driver's fastest way."""

    @abstractmethod
    def schema_version(self) -> str | None: ...

    @abstractmethod
    def begin_read(self, models: Sequence[str]) -> str | None:
        """Start a snapshot, and return the version of the schema, which must exist."""

    def end_read(self) -> None:
        self.commit()

    @abstractmethod
    def begin_write(self, model: str | None) -> None:
        """Start a transaction that holds the write lock of a model, or of the schema."""

    @abstractmethod
    def commit(self) -> None: ...

    @abstractmethod
    def rollback(self) -> None: ...

    def redrafted(self, model: str) -> AbstractContextManager["Connection | None"]:
        """After `begin_write`: a copy to work on instead, if that makes a recount faster. Its end is the commit."""
        return nullcontext()

    def is_stale(self) -> bool:
        """Whether this read may have mixed two states, which only one without locks can."""
        return False

    def fork(self) -> "Connection":
        """A private copy of a database that has a single connection, which is in use."""
        raise NotImplementedError

    def leave_receipt(self, receipt: int) -> None:  # noqa: B027
        """Record this write, where a commit's answer can get lost."""

    def has_receipt(self, receipt: int) -> bool:
        return False

    def owe_vacuum(self) -> None:  # noqa: B027
        """Record that this write removes text, where stale bytes of it can stay in the file."""

    def close(self) -> None:
        self.driver.close()

    def after_load(self) -> None:  # noqa: B027
        """Let the planner catch up with a bulk load."""

    def prepare_for_writers(self) -> None:  # noqa: B027
        """Make sure that writing will not hold up readers."""

    def distribute(self) -> int:
        """Shard the count table by prefix, unless it is already. Returns the number of shards."""
        raise DatabaseError("only Postgres with Citus can be distributed; copy the model there first")

    @abstractmethod
    def rows_among(self, sql: str, parameters: Sequence[Any], values: list[str] | list[int]) -> list[Row]:
        """Like `rows`, for SQL with `{among}` as its last condition: that a column is one of `values`."""

    @abstractmethod
    def joined(self, column: str) -> str:
        """SQL that aggregates a column into one string, with spaces between its values."""

    @abstractmethod
    def in_key_order(self, select: str) -> str:
        """SQL for a FROM clause that feeds a selection of one length's n-grams to `joined` in key order."""

    @abstractmethod
    def size_on_disk(self) -> int: ...

    @abstractmethod
    def vacuum(self) -> None: ...


class Backend(ABC):
    """Where a database is, and how to reach it."""

    label: str
    """Safe to show: it holds no password."""
    files: tuple[str, ...] = ()
    single_connection = False
    timeout: float | None = None
    """The longest wait for a lock, in seconds; None is no limit."""
    original: str | None = None
    """A file that a new database must be no more readable than."""

    @abstractmethod
    def connect(self, create: bool) -> Connection: ...

    def new_database(self) -> AbstractContextManager[Connection | None]:
        """If the database does not exist, a private one that takes its place when the block ends well."""
        return nullcontext()

    @abstractmethod
    def translate(self, error: BaseException) -> DatabaseError | None:
        """Our error for one of the driver's; None for any other."""
