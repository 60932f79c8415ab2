"""Fills an empty count table with pages of our own making, which is far faster than inserting its rows."""

import os
import sqlite3
import tempfile
from collections.abc import Iterable
from contextlib import closing

from ngramstore.core.mapped import no_temporary_space
from ngramstore.core.rows import NumberedRows
from ngramstore.db.sqlite import PAGE_BYTES, DraftConnection, SqliteConnection
from ngramstore.db.sqlite_tree import Tree
from ngramstore.results import Progress

_TABLE = "FROM sqlite_master WHERE name = 'ngramstore_ngrams'"
_SCRATCH_ROOT = 2
_ROWS_PER_REPORT, _INSTRUCTIONS_PER_ROW = 1 << 16, 3


def fill(
    connection: SqliteConnection, model: int, batches: Iterable[NumberedRows], progress: Progress | None
) -> list[NumberedRows]:
    """The batches share their spellings. Returns the few rows that no page could take."""
    if isinstance(connection, DraftConnection) and not connection.is_reading:
        [(root,)] = connection.rows(f"SELECT rootpage {_TABLE}")
        with connection.lend_file() as descriptor:
            tree = Tree(descriptor, root)
            tree.fill(model, batches)
        return tree.left
    return _fill_from_scratch_file(connection, model, batches, progress)


def _fill_from_scratch_file(
    connection: SqliteConnection, model: int, batches: Iterable[NumberedRows], progress: Progress | None
) -> list[NumberedRows]:
    """Only SQLite itself writes to a database that others can see, so it copies the pages' rows."""
    [(definition,)] = connection.rows(f"SELECT sql {_TABLE}")
    with closing(sqlite3.connect(":memory:")) as blank:
        blank.executescript(f"PRAGMA page_size = {PAGE_BYTES}; {definition}")
        empty = blank.serialize()
    descriptor, path = tempfile.mkstemp(prefix="ngramstore-")
    try:
        try:
            os.pwrite(descriptor, empty, 0)
            schema = connection.attach(path)
        finally:
            os.remove(path)
        try:
            tree = Tree(descriptor, _SCRATCH_ROOT)
            tree.fill(model, batches)
            _copy(connection.driver, schema, tree.rows, progress)
        finally:  # it cannot be detached until the transaction ends
            os.ftruncate(descriptor, len(empty))
            os.pwrite(descriptor, empty, 0)
    except OSError as error:
        raise no_temporary_space(error) from None
    finally:
        os.close(descriptor)
    return tree.left


def _copy(driver: sqlite3.Connection, schema: str, total: int, progress: Progress | None) -> None:
    """Only one statement for all rows takes SQLite's short cut, so progress and Ctrl-C come through its handler."""
    done = 0
    stopped_by: BaseException = KeyboardInterrupt()

    def must_stop() -> bool:
        nonlocal done, stopped_by
        done += _ROWS_PER_REPORT
        try:
            if progress:
                progress("storing", min(done, total), total)
        except BaseException as error:  # the driver would swallow it
            stopped_by = error
            return True
        return False

    driver.set_progress_handler(must_stop, _ROWS_PER_REPORT * _INSTRUCTIONS_PER_ROW)
    try:
        driver.execute(f"INSERT OR FAIL INTO main.ngramstore_ngrams SELECT * FROM {schema}.ngramstore_ngrams")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
            raise stopped_by from None
        raise
    finally:
        driver.set_progress_handler(None, 0)
    if progress:
        progress("storing", total, total)
