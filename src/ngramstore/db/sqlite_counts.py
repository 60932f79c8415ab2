"""Writes one model's rows of the count table on SQLite."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.rows import CountedRows, CountRows, NumberedRows
from ngramstore.core.threads import map_ahead
from ngramstore.db.connection import Connection
from ngramstore.db.count_writer import BATCHES_AHEAD, LARGE_RECOUNT, Batches, Planner
from ngramstore.db.sqlite import SqliteConnection
from ngramstore.db.sqlite_drafts import Draft

_ROWS_PER_INSERT = _WORTH_FLUSHING = 4096
_ROWS_PER_STEP = 512  # few enough that their pages stay cached from one of the step's statements to the next
# Without the limit, an older SQLite expects so many keys that, after an ANALYZE, it filters the whole table first.
_KEYS = f"(SELECT * FROM (VALUES {{}}) LIMIT {_ROWS_PER_STEP})"
# OR FAIL spares SQLite a copy of each page for each statement; an error rolls the transaction back anyway.
# An upsert would be shorter, but cannot do without those copies.
_INSERT = "INSERT OR FAIL INTO ngramstore_ngrams VALUES {}"
_UPDATE = f"""
    UPDATE OR FAIL ngramstore_ngrams SET count = count + column4, continuation = continuation + column5
    FROM {_KEYS} WHERE model_id = ? AND n = ? AND prefix = column2 AND word = column3
"""
_DELETE = """
    DELETE FROM ngramstore_ngrams
    WHERE (prefix, word) IN (SELECT column2, column3 FROM (VALUES {})) AND model_id = ? AND n = ?
"""
_LOOK_UP = f"""
    SELECT column1, count, continuation FROM {_KEYS} CROSS JOIN ngramstore_ngrams
    WHERE model_id = ? AND n = ? AND prefix = column2 AND word = column3
"""
_FIRST_ROW = "(SELECT 1 FROM ngramstore_ngrams WHERE model_id = ? AND n = ?)"

Statement = tuple[str, list[Any]]
Step = tuple[list[Statement], Array]
"""The statements that change a few rows, and the counts and continuations that those then have."""


@lru_cache(maxsize=512)
def _repeated(sql: str, row: str, size: int) -> str:
    return sql.format(",".join(row.format(place=place) for place in range(size)))


def _row_by_row(columns: Sequence[list[Any]], start: int, size: int) -> list[Any]:
    """The values of `size` rows. Those past the columns' end are NULL, which equals no key."""
    width = len(columns)
    values: list[Any] = [None] * (width * size)
    for offset, column in enumerate(columns):
        some = column[start : start + size]
        values[offset : width * len(some) : width] = some
    return values


class SqliteCountWriter:
    """Statements take many rows, which is thrice as fast as executemany, in powers of two, so that few are prepared."""

    def __init__(self, connection: Connection, model_id: int) -> None:
        assert isinstance(connection, SqliteConnection)
        self._connection = connection
        self._id = model_id

    def _inserts(self, rows: CountRows) -> Iterator[Statement]:
        columns: list[list[Any]] = [rows.prefixes, rows.words, rows.counts.tolist()]
        if continued := rows.continuations.any():
            columns.append(rows.continuations.tolist())
        row = f"({self._id:d},{rows.n:d},?,?,?,{'?' if continued else 0})"
        start = 0
        while left := len(rows.words) - start:
            size = min(1 << (left.bit_length() - 1), _ROWS_PER_INSERT)
            yield _repeated(_INSERT, row, size), _row_by_row(columns, start, size)
            start += size

    def _by_key(self, sql: str, rows: CountRows, *numbers: Array) -> Statement:
        """Its VALUES are each row's place, prefix, word and `numbers`."""
        columns = [rows.prefixes, rows.words, *(each.tolist() for each in numbers)]
        row, size = "({place}" + ",?" * len(columns) + ")", 1 << (len(rows.words) - 1).bit_length()
        return _repeated(sql, row, size), [*_row_by_row(columns, 0, size), self._id, rows.n]

    def load(self, batches: Batches) -> None:
        def prepared(rows: CountRows | NumberedRows) -> list[Statement]:
            return list(self._inserts(rows.spelled()))

        for statements in map_ahead(prepared, batches, 1, BATCHES_AHEAD):
            for statement in statements:
                self._connection.driver.execute(*statement)

    def load_counted(self, rows: CountedRows, size: int) -> None:
        batches: Batches = rows
        if size >= LARGE_RECOUNT:
            self._connection.expect_large_write()
            if isinstance(self._connection, Draft):
                batches = self._connection.fill_counts(self._id, rows)
        self.load(batches)

    @contextmanager
    def adding(self, stamp: int | None) -> Iterator[Planner]:
        if stamp is not None:
            with self._connection.committed_view() as reader:
                if reader and reader.rows("SELECT stamp FROM ngramstore_models WHERE id = ?", [self._id]) == [(stamp,)]:
                    yield lambda rows: partial(self._add, rows, list(self._steps(reader, rows)))
                    return
        # Our own connection looks up each step's rows just before it changes them.
        yield lambda rows: partial(self._add, rows, self._steps(self._connection, rows))

    def _steps(self, reader: Connection, rows: CountRows) -> Iterator[Step]:
        for start in range(0, len(rows.words), _ROWS_PER_STEP):
            some = rows.part(slice(start, start + _ROWS_PER_STEP))
            after, exists = np.array([some.counts, some.continuations], np.int64), np.zeros(len(some.words), bool)
            if found := reader.rows(*self._by_key(_LOOK_UP, some)):
                places, *before = np.array(list(zip(*found, strict=True)))
                after[:, places] += before
                exists[places] = True
            yield list(self._changes(some, exists, after[0] != 0)), after

    def _changes(self, rows: CountRows, exists: Array, will_exist: Array) -> Iterator[Statement]:
        if (changing := exists & will_exist).any():
            changed = rows.where(changing)
            yield self._by_key(_UPDATE, changed, changed.counts, changed.continuations)
        if (going := exists & ~will_exist).any():
            yield self._by_key(_DELETE, rows.where(going))
        if (coming := ~exists & will_exist).any():
            yield from self._inserts(rows.where(coming))

    def _add(self, rows: CountRows, steps: Iterable[Step]) -> Array:
        if len(rows.words) >= _WORTH_FLUSHING:
            self._connection.expect_large_write()
        results = []
        for statements, after in steps:
            if len(rows.words) > _ROWS_PER_STEP:
                self._keep_seams_cached(rows.n)
            for statement in statements:
                self._connection.rows(*statement)
            results.append(after)
        return np.concatenate(results, axis=1)

    def _keep_seams_cached(self, n: int) -> None:
        """Touch the pages that this length shares with its neighbours, which are changed again much later.

        If a page goes to the WAL twice in one transaction, the commit must rewrite the checksum of every page since.
        """
        self._connection.rows(f"SELECT {_FIRST_ROW}, {_FIRST_ROW}", (self._id, n, self._id, n + 1))
