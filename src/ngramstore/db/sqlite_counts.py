"""Writes one model's rows of the count table on SQLite."""

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from ngramstore.core.rows import CountRows, NumberedRows
from ngramstore.core.threads import map_ahead
from ngramstore.db.connection import Connection, Row
from ngramstore.db.count_writer import BATCHES_AHEAD, Batches
from ngramstore.db.sqlite import SqliteConnection
from ngramstore.results import Progress

WORTH_FILLING = 800_000
"""In tokens."""
_MOST_ATTACHMENTS = 8
_ROWS_PER_LOAD = _WORTH_FLUSHING = 4096
_ROWS_PER_UPSERT = 128  # few enough that their pages are still cached when the emptied rows are deleted
_UPSERT = """
    ON CONFLICT DO UPDATE SET count = count + excluded.count, continuation = continuation + excluded.continuation
    RETURNING prefix, word, count, continuation
"""


@lru_cache(maxsize=512)
def _insert(row: str, size: int, tail: str) -> str:
    # OR FAIL spares SQLite a journal for each statement; an error rolls the transaction back anyway.
    return f"INSERT OR FAIL INTO ngramstore_ngrams VALUES {','.join([row] * size)} {tail}"


class SqliteCountWriter:
    def __init__(self, connection: Connection, model_id: int) -> None:
        assert isinstance(connection, SqliteConnection)
        self._connection = connection
        self._id = model_id

    def _statements(self, rows: CountRows, most: int, tail: str = "") -> Iterator[tuple[str, list[Any]]]:
        """Inserts of many rows each, which are thrice as fast as executemany, with their parameters."""
        columns: list[list[Any]] = [rows.prefixes, rows.words, rows.counts.tolist()]
        if continued := rows.continuations.any():
            columns.append(rows.continuations.tolist())
        row = f"({self._id:d},{rows.n:d},?,?,?,{'?' if continued else 0})"
        width, total, start = len(columns), len(rows.words), 0
        while start < total:
            # Sizes are powers of two so that a few prepared statements serve every batch.
            size = min(1 << ((total - start).bit_length() - 1), most)
            values: list[Any] = [None] * (width * size)
            for offset, column in enumerate(columns):
                values[offset::width] = column if size == total else column[start : start + size]
            yield _insert(row, size, tail), values
            start += size

    def load(self, batches: Batches) -> None:
        def prepared(rows: CountRows | NumberedRows) -> list[tuple[str, list[Any]]]:
            return list(self._statements(rows.spelled(), _ROWS_PER_LOAD))

        for statements in map_ahead(prepared, batches, 1, BATCHES_AHEAD):
            for statement in statements:
                self._connection.driver.execute(*statement)

    def load_counted(self, batches: Iterable[NumberedRows], size: int, progress: Progress | None) -> None:
        connection = self._connection
        if size >= WORTH_FILLING:
            connection.expect_large_write()
        # Windows cannot take the name from an open file.
        may_fill = size >= WORTH_FILLING and os.name != "nt" and connection.attachments < _MOST_ATTACHMENTS
        if may_fill and not connection.rows("SELECT 1 FROM ngramstore_ngrams LIMIT 1"):
            from ngramstore.db.sqlite_filling import fill

            batches = fill(connection, self._id, batches, progress)
        self.load(batches)

    def add(self, rows: CountRows) -> list[Row]:
        key = f"model_id = {self._id:d} AND n = {rows.n:d} AND prefix = ? AND word = ?"
        returned: list[Row] = []
        if len(rows.words) >= _WORTH_FLUSHING:
            self._connection.expect_large_write()
        for statement in self._statements(rows, _ROWS_PER_UPSERT, _UPSERT):
            changed = self._connection.rows(*statement)
            if gone := [row[:2] for row in changed if not row[2]]:
                self._connection.driver.executemany(f"DELETE FROM ngramstore_ngrams WHERE {key}", gone)
            returned += changed
        return returned
