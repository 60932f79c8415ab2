"""Writes the B-tree of an empty count table into a SQLite file that SQLite is not using."""

import errno
import os
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.kernels import expect
from ngramstore.core.rows import NumberedRows
from ngramstore.core.threads import map_ahead, thread_count
from ngramstore.db.sqlite import PAGE_BYTES
from ngramstore.db.sqlite_pages import Child, Spellings, add_row, families, interior, leaves

LOCK_PAGE = (1 << 30) // PAGE_BYTES + 1
"""SQLite keeps this page for its locks."""
_BATCHES_PER_JOB = 4
"""A job's last page is half empty, so they should be few."""
_RESERVED_BYTES, _CHANGE_COUNTER, _PAGE_COUNT, _VALID_FOR = 20, 24, 28, 92
"""Offsets in the file's header."""


def _gathered(batches: Iterable[NumberedRows]) -> Iterator[NumberedRows]:
    for _, of_one_length in groupby(batches, key=lambda rows: len(rows.tokens)):
        while some := list(islice(of_one_length, _BATCHES_PER_JOB)):
            tokens, counts, continuations, spellings = zip(*some, strict=True)
            yield NumberedRows(np.hstack(tokens), np.hstack(counts), np.hstack(continuations), spellings[0])


def _as_sqlites(error: OSError) -> sqlite3.Error:
    """A failed write to the file gets the same advice, whether it was SQLite's or ours."""
    failure = sqlite3.OperationalError(error.strerror)
    failure.sqlite_errorcode = sqlite3.SQLITE_FULL if error.errno == errno.ENOSPC else sqlite3.SQLITE_IOERR_WRITE
    return failure


class Tree:
    def __init__(self, descriptor: int, root: int) -> None:
        self._descriptor, self._root = descriptor, root
        self._last_page = self._header(_PAGE_COUNT)
        self._usable = PAGE_BYTES - os.pread(descriptor, 1, _RESERVED_BYTES)[0]  # some builds keep a page's end
        self.leftovers: list[NumberedRows] = []
        """The few rows that no page could take."""

    def fill(self, model: int, batches: Iterable[NumberedRows]) -> None:
        """The batches share their spellings, and those of one length are in key order."""

        def laid_out(job: tuple[Spellings, NumberedRows]) -> tuple[int, Array, list[bytes]]:
            words, rows = job
            return len(rows.tokens), *leaves(words, model, rows, self._usable)

        expect(1 << 30)
        threads = thread_count()
        by_length: dict[int, list[Child]] = {}
        for n, pages, dividers in map_ahead(laid_out, self._jobs(batches), threads, 4 * threads):
            by_length.setdefault(n, []).extend(map(Child, self._append(pages), dividers))
        if by_length:
            self._join([leaf for n in sorted(by_length) for leaf in by_length[n]])

    def _jobs(self, batches: Iterable[NumberedRows]) -> Iterator[tuple[Spellings, NumberedRows]]:
        words = None
        for rows in _gathered(batches):
            words = words or Spellings(rows.spellings)
            if len(rows.counts) > 1:
                yield words, rows
            else:
                self.leftovers.append(rows)

    def _join(self, level: list[Child]) -> None:
        """Put pages above the leaves, up to the root."""
        # Nothing follows the last leaf, so its divider is a row of its own.
        last = level[-1]
        top = add_row(os.pread(self._descriptor, PAGE_BYTES, (last.page - 1) * PAGE_BYTES), last.divider)
        if len(level) == 1:
            self._last_page -= 1
        else:
            self._write_pages(last.page, top)
            while len(runs := families(level, self._usable)) > 1:
                level = [Child(self._append(interior(run, self._usable))[0], run[-1].divider) for run in runs]
            top = interior(level, self._usable)
        self._write_pages(self._root, top)
        if self._last_page == LOCK_PAGE:
            self._last_page -= 1
        os.ftruncate(self._descriptor, self._last_page * PAGE_BYTES)
        # The counter tells SQLite that the pages in its cache are stale.
        changes = self._header(_CHANGE_COUNTER) + 1
        for offset, value in ((_CHANGE_COUNTER, changes), (_VALID_FOR, changes), (_PAGE_COUNT, self._last_page)):
            self._write(offset, value.to_bytes(4))

    def _append(self, pages: bytearray | Array) -> list[int]:
        """Returns their numbers."""
        first, count = self._last_page + 1, len(pages) // PAGE_BYTES
        numbers = [page for page in range(first, first + count + 1) if page != LOCK_PAGE][:count]
        before_lock = LOCK_PAGE - first if first <= LOCK_PAGE else count
        self._write_pages(first, pages[: before_lock * PAGE_BYTES])
        self._write_pages(LOCK_PAGE + 1, pages[before_lock * PAGE_BYTES :])
        self._last_page = numbers[-1]
        return numbers

    def _header(self, offset: int) -> int:
        return int.from_bytes(os.pread(self._descriptor, 4, offset))

    def _write_pages(self, first: int, pages: bytearray | Array) -> None:
        self._write((first - 1) * PAGE_BYTES, pages)

    def _write(self, offset: int, data: bytes | bytearray | Array) -> None:
        rest = memoryview(data)  # type: ignore[arg-type]
        while rest:
            try:
                written = os.pwrite(self._descriptor, rest, offset)
            except OSError as error:
                raise _as_sqlites(error) from None
            rest, offset = rest[written:], offset + written
