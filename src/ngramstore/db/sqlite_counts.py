"""Writes one model's rows of the count table on SQLite."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.rows import CountRows, NumberedRows
from ngramstore.core.threads import map_ahead
from ngramstore.db.connection import Connection
from ngramstore.db.count_writer import BATCHES_AHEAD, LARGE_RECOUNT, Batches, Planner
from ngramstore.db.sqlite import SqliteConnection
from ngramstore.db.sqlite_drafts import Draft

_ROWS_PER_LOAD = _WORTH_FLUSHING = 4096
_ROWS_PER_STEP = 512  # few enough that their pages stay cached from one of the step's statements to the next
_UPSERT = (
    "ON CONFLICT DO UPDATE SET count = count + excluded.count, continuation = continuation + excluded.continuation"
)
_LOOK_UP = """
    SELECT column1, count, continuation FROM ({keys}) CROSS JOIN ngramstore_ngrams
    WHERE model_id = ? AND n = ? AND prefix = column2 AND word = column3
"""
_DELETE = """
    DELETE FROM ngramstore_ngrams
    WHERE (prefix, word) IN (SELECT column2, column3 FROM ({keys})) AND model_id = ? AND n = ?
"""
_FIRST_ROW = "(SELECT 1 FROM ngramstore_ngrams WHERE model_id = ? AND n = ?)"

Statement = tuple[str, list[Any]]
Step = tuple[list[Statement], Array]
"""The statements that change a few rows, and the counts and continuations that those then have."""


@lru_cache(maxsize=512)
def _insert(row: str, size: int, tail: str) -> str:
    # OR FAIL spares SQLite a journal for each statement; an error rolls the transaction back anyway.
    return f"INSERT OR FAIL INTO ngramstore_ngrams VALUES {','.join([row] * size)} {tail}"


@lru_cache(maxsize=512)
def _with_keys(sql: str, size: int) -> str:
    """`{keys}` becomes rows of a place, a prefix and a word."""
    return sql.format(keys="VALUES " + ",".join(f"({place},?,?)" for place in range(size)))


class SqliteCountWriter:
    """Statements take many rows, which is thrice as fast as executemany, in powers of two, so that few are prepared."""

    def __init__(self, connection: Connection, model_id: int) -> None:
        assert isinstance(connection, SqliteConnection)
        self._connection = connection
        self._id = model_id

    def _inserts(self, rows: CountRows, most: int, tail: str = "") -> Iterator[Statement]:
        columns: list[list[Any]] = [rows.prefixes, rows.words, rows.counts.tolist()]
        if continued := rows.continuations.any():
            columns.append(rows.continuations.tolist())
        row = f"({self._id:d},{rows.n:d},?,?,?,{'?' if continued else 0})"
        width, total, start = len(columns), len(rows.words), 0
        while start < total:
            size = min(1 << ((total - start).bit_length() - 1), most)
            values: list[Any] = [None] * (width * size)
            for offset, column in enumerate(columns):
                values[offset::width] = column if size == total else column[start : start + size]
            yield _insert(row, size, tail), values
            start += size

    def _for_keys(self, sql: str, rows: CountRows) -> Statement:
        size = 1 << (len(rows.words) - 1).bit_length()
        keys: list[Any] = [None] * (2 * len(rows.words))
        keys[0::2], keys[1::2] = rows.prefixes, rows.words
        padding = [None] * (2 * size - len(keys))  # NULL equals nothing
        return _with_keys(sql, size), [*keys, *padding, self._id, rows.n]

    def load(self, batches: Batches) -> None:
        def prepared(rows: CountRows | NumberedRows) -> list[Statement]:
            return list(self._inserts(rows.spelled(), _ROWS_PER_LOAD))

        for statements in map_ahead(prepared, batches, 1, BATCHES_AHEAD):
            for statement in statements:
                self._connection.driver.execute(*statement)

    def load_counted(self, batches: Iterable[NumberedRows], size: int) -> None:
        if size >= LARGE_RECOUNT:
            self._connection.expect_large_write()
            if isinstance(self._connection, Draft):
                batches = self._connection.fill_counts(self._id, batches)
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
            after = np.array([some.counts, some.continuations], np.int64)
            if found := reader.rows(*self._for_keys(_LOOK_UP, some)):
                places, *before = zip(*found, strict=True)
                after[:, places] += before
            if after[0].all():
                yield list(self._inserts(some, _ROWS_PER_STEP, _UPSERT)), after
            else:
                staying, gone = some.where(after[0] != 0), some.where(after[0] == 0)
                yield [*self._inserts(staying, _ROWS_PER_STEP, _UPSERT), self._for_keys(_DELETE, gone)], after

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
