"""A scratch SQLite file of n-grams, which is attached to a connection and has no name from then on."""

import os
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import IO

from ngramstore.core.arrays import Array
from ngramstore.core.kernels import expect
from ngramstore.core.mapped import no_temporary_space
from ngramstore.core.rows import NumberedRows
from ngramstore.core.threads import map_ahead, thread_count
from ngramstore.db.sqlite import SqliteConnection
from ngramstore.db.sqlite_pages import CELL_COUNT_OFFSET, PAGE_BYTES, Child, Spellings, families, interior, leaves
from ngramstore.results import Progress

LOCK_PAGE = (1 << 30) // PAGE_BYTES + 1
"""SQLite keeps this page for its locks."""
_ROOT_PAGE = 2
_PAGE_COUNT_OFFSET = 28
_ROWS_PER_REPORT, _INSTRUCTIONS_PER_ROW = 1 << 16, 3


class _Tree:
    def __init__(self, file: IO[bytes], definition: str) -> None:
        self._file = file
        with closing(sqlite3.connect(":memory:")) as empty:
            empty.executescript(f"PRAGMA page_size = {PAGE_BYTES}; {definition}")
            self._empty = empty.serialize()
        self._next_page = _ROOT_PAGE + 1
        self._leaves: dict[int, list[Child]] = {}
        self.clear()

    def clear(self) -> None:
        self._file.truncate(len(self._empty))
        self._write(0, self._empty)

    def _write(self, offset: int, data: bytes | bytearray | Array) -> None:
        rest = memoryview(data)  # type: ignore[arg-type]
        try:
            while rest:
                written = os.pwrite(self._file.fileno(), rest, offset)
                rest, offset = rest[written:], offset + written
        except OSError as error:
            raise no_temporary_space(error) from None

    def _append(self, pages: bytearray | Array) -> int:
        """Returns the number of the first."""
        count = len(pages) // PAGE_BYTES
        first = LOCK_PAGE + 1 if self._next_page <= LOCK_PAGE < self._next_page + count else self._next_page
        self._write((first - 1) * PAGE_BYTES, pages)
        self._next_page = first + count
        return first

    def add(self, n: int, pages: Array, dividers: list[bytes]) -> None:
        self._leaves.setdefault(n, []).extend(map(Child._make, enumerate(dividers, self._append(pages))))

    def finish(self) -> None:
        level = [leaf for n in sorted(self._leaves) for leaf in self._leaves[n]]
        if not level:
            return
        # Nothing follows the last leaf, so its divider is a row of its own.
        offset = (level[-1].page - 1) * PAGE_BYTES + CELL_COUNT_OFFSET
        self._write(offset, (int.from_bytes(os.pread(self._file.fileno(), 2, offset)) + 1).to_bytes(2))
        while len(level) > 1:
            level = [Child(self._append(interior(children)), children[-1].divider) for children in families(level)]
        top = os.pread(self._file.fileno(), PAGE_BYTES, (level[0].page - 1) * PAGE_BYTES)
        self._write((_ROOT_PAGE - 1) * PAGE_BYTES, top)
        # A change to the header also tells SQLite that what it read on attaching is stale.
        self._write(_PAGE_COUNT_OFFSET, (self._next_page - 1).to_bytes(4))


def fill(
    connection: SqliteConnection, model: int, batches: Iterable[NumberedRows], progress: Progress | None
) -> list[NumberedRows]:
    """Fill the empty count table with rows that share their spellings. Returns the few that no page could take."""
    left: list[NumberedRows] = []
    total = 0

    def jobs() -> Iterator[tuple[Spellings, NumberedRows]]:
        nonlocal total
        words = None
        for rows in batches:
            words, total = words or Spellings(rows.spellings), total + len(rows.counts)
            if len(rows.counts) > 1:
                yield words, rows
            else:
                left.append(rows)

    def laid_out(job: tuple[Spellings, NumberedRows]) -> tuple[int, Array, list[bytes]]:
        return len(job[1].tokens), *leaves(job[0], model, job[1])

    [(definition,)] = connection.rows("SELECT sql FROM sqlite_master WHERE name = 'ngramstore_ngrams'")
    descriptor, path = tempfile.mkstemp(prefix="ngramstore-")
    with open(descriptor, "r+b", buffering=0) as file:
        try:
            tree = _Tree(file, definition)
            schema = connection.attach(path)
        finally:
            os.remove(path)
        try:
            expect(1 << 30)
            threads = thread_count()
            for some in map_ahead(laid_out, jobs(), threads, 4 * threads):
                tree.add(*some)
            tree.finish()
            _copy(connection.driver, schema, total, progress)
        finally:
            tree.clear()  # it cannot be detached until the transaction ends
    return left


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
