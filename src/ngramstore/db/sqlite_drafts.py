"""Drafts: SQLite files that nobody else can see, so that they need no journal and can take pages of our own making."""

import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ngramstore.core.mapped import no_temporary_space
from ngramstore.core.rows import CountedRows, NumberedRows
from ngramstore.db.connection import PAGE_ROWS, Overtaken, Row
from ngramstore.db.sqlite import PAGE_BYTES, SqliteConnection

if TYPE_CHECKING:
    from ngramstore.db.sqlite_backend import SqliteBackend

_JOURNAL_FORMAT_OFFSET, _NO_WAL = 18, b"\1\1"
_PAGES_PER_STEP = 256
"""Few enough to stay in the cache, since starting the WAL over would look like another writer's commit."""
# Our pages would update no index or trigger on the table, and keep none of auto_vacuum's maps.
_IS_PLAIN = f"""
    SELECT page_size = {PAGE_BYTES} AND auto_vacuum = 0
        AND (SELECT count(*) FROM sqlite_master WHERE tbl_name = 'ngramstore_ngrams' COLLATE NOCASE) = 1
    FROM pragma_page_size, pragma_auto_vacuum
"""


def _is_plain(connection: SqliteConnection) -> bool:
    return bool(connection.rows(_IS_PLAIN)[0][0])


class Draft(SqliteConnection):
    def __init__(self, backend: "SqliteBackend", uri: str, descriptor: int) -> None:
        """`descriptor` is open on the same file."""
        super().__init__(backend, f"{uri}?nolock=1")
        self._descriptor = descriptor
        self._open_cursors = 0
        self.rows("PRAGMA journal_mode = OFF")

    def begin_write(self, model: str | None) -> None:
        self.rows("BEGIN")

    def after_commit(self) -> None:
        self._flusher.stop()  # a draft has no WAL to empty

    def pages(self, sql: str, parameters: Sequence[Any] = (), size: int = PAGE_ROWS) -> Iterator[list[Row]]:
        """The same, but counted for `fill_counts`."""
        self._open_cursors += 1
        yield from super().pages(sql, parameters, size)
        self._open_cursors -= 1

    def fill_counts(self, model: int, rows: CountedRows) -> Iterable[NumberedRows]:
        """Write the count table's pages ourselves, if it is empty. Returns the rows that are still to be inserted."""
        # While a cursor is open, SQLite goes on trusting its cache of the file.
        if self._open_cursors or not _is_plain(self) or self.rows("SELECT 1 FROM ngramstore_ngrams LIMIT 1"):
            return rows
        from ngramstore.db.sqlite_tree import Tree

        self.rows("COMMIT")
        if self.rows("PRAGMA freelist_count") != [(0,)]:  # the old counts' pages
            self.rows("VACUUM")
        [(root,)] = self.rows("SELECT rootpage FROM sqlite_master WHERE name = 'ngramstore_ngrams'")
        tree = Tree(self._descriptor, root)
        tree.fill(model, rows.interleaved())
        self.rows("BEGIN")
        assert self.size_on_disk() == os.fstat(self._descriptor).st_size
        return tree.leftovers


@contextmanager
def redrafted(backend: "SqliteBackend", live: SqliteConnection, model: str) -> Iterator[Draft | None]:
    """A copy of the database, which replaces its contents in one transaction when the block ends well.

    `live` holds the write lock, and has changed nothing. None if the database holds more than this one model.
    """
    has_others = live.has_other_tables() or live.rows("SELECT 1 FROM ngramstore_models WHERE name <> ?", [model])
    with live.committed_view() as original:
        # Windows cannot take the name from an open file.
        if original is None or has_others or not _is_plain(live) or os.name == "nt":
            yield None
            return
        version = original.rows("PRAGMA data_version")
        with _copy_of(backend, original) as draft:
            original.end_read()
            with _blaming_temporary_space():
                draft.begin_write(model)
                yield draft
                draft.commit()
            _publish(draft, live, lambda: original.rows("PRAGMA data_version") == version)


@contextmanager
def _copy_of(backend: "SqliteBackend", original: SqliteConnection) -> Iterator[Draft]:
    """In a file with no name, so that nothing is left however the process ends."""
    with ExitStack() as stack:
        with _blaming_temporary_space():
            try:
                descriptor, path = tempfile.mkstemp(prefix="ngramstore-")
            except OSError as error:
                raise no_temporary_space(error) from None
            stack.callback(os.close, descriptor)
            try:
                # The first would go on believing the copied header, which asks for a WAL.
                target, draft = [
                    stack.enter_context(closing(Draft(backend, Path(path).as_uri(), descriptor))) for _ in range(2)
                ]
            finally:
                os.remove(path)
            for connection in (target, draft):
                connection.rows("PRAGMA synchronous = OFF")
            # Ctrl-C is heard only in the callback.
            original.driver.backup(target.driver, pages=_PAGES_PER_STEP, progress=lambda *_: None)
        os.pwrite(descriptor, _NO_WAL, _JOURNAL_FORMAT_OFFSET)
        yield draft


@contextmanager
def _blaming_temporary_space() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", None) not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
            raise
        raise no_temporary_space(OSError(None, str(error))) from None


def _publish(draft: Draft, live: SqliteConnection, is_unchanged: Callable[[], bool]) -> None:
    """SQLite's backup takes the write lock itself, so another writer may get in between ours and that."""
    is_first_step = True

    def after_step(status: int, remaining: int, total: int) -> None:
        nonlocal is_first_step
        if is_first_step and not (status == sqlite3.SQLITE_OK and is_unchanged()):
            raise Overtaken  # which rolls the backup back
        is_first_step = False

    step = min(_PAGES_PER_STEP, draft.size_on_disk() // PAGE_BYTES // 2)  # the last step commits, so it cannot be first
    live.rollback()
    live.expect_large_write()
    draft.driver.backup(live.driver, pages=step, progress=after_step)
    live.after_commit()
