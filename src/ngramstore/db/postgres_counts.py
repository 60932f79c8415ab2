"""Writes one model's rows of the count table on Postgres or Citus."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.rows import CountedRows, CountRows, NumberedRows
from ngramstore.core.threads import map_ahead
from ngramstore.db.connection import Connection
from ngramstore.db.count_writer import BATCHES_AHEAD, Batches, Planner
from ngramstore.db.postgres import LIST, PostgresConnection, any_of, lines


class PostgresCountWriter:
    def __init__(self, connection: Connection, model_id: int) -> None:
        assert isinstance(connection, PostgresConnection)
        self._connection = connection
        self._id = model_id

    def load(self, batches: Batches) -> None:
        def as_text(batch: CountRows | NumberedRows) -> str:
            n, prefixes, words, counts, continuations = batch.spelled()
            line = f"{self._id:d}\t{n:d}\t%s\t%s\t%d\t%d\n"
            rows = zip(prefixes, words, counts.tolist(), continuations.tolist(), strict=True)
            return "".join(map(line.__mod__, rows)).replace("\\", "\\\\")

        with self._connection.driver.cursor().copy("COPY ngramstore_ngrams FROM STDIN") as copy:
            for text in map_ahead(as_text, batches, 1, BATCHES_AHEAD):
                copy.write(text)

    def load_counted(self, rows: CountedRows, size: int) -> None:
        self.load(rows)

    def adding(self, stamp: int | None) -> AbstractContextManager[Planner]:
        return nullcontext(lambda rows: partial(self._add, rows))

    def _add(self, rows: CountRows) -> Array:
        changed = self._connection.rows(
            f"""INSERT INTO ngramstore_ngrams AS g
                SELECT {self._id:d}, {rows.n:d}, coalesce(prefix, ''), word, count, continuation
                FROM unnest({LIST}, {LIST}, ?::bigint[], ?::bigint[])
                    AS change (prefix, word, count, continuation)
                ON CONFLICT (model_id, n, prefix, word) DO UPDATE
                SET count = g.count + excluded.count, continuation = g.continuation + excluded.continuation
                RETURNING prefix, word, count, continuation""",
            [
                lines(rows.prefixes),
                lines(rows.words),
                _array(rows.counts.tolist()),
                _array(rows.continuations.tolist()),
            ],
        )
        if gone := [row for row in changed if not row[2]]:
            self._delete(rows.n, [row[0] for row in gone], [row[1] for row in gone])
        _, _, *numbers = zip(*sorted(changed), strict=True)
        return np.array(numbers)

    # With stale statistics the planner would scan a whole model for a batch of keys, so this asks for one
    # probe a key, in subqueries that it cannot rearrange. Citus cannot route those, and gets a plain list.

    def _delete(self, n: int, prefixes: list[str], words: list[str]) -> None:
        ours = f"FROM ngramstore_ngrams WHERE model_id = {self._id:d} AND n = {n:d}"
        if self._connection.has_citus:
            among = any_of(f"{LIST} || ''::text", len(prefixes))
            self._connection.rows(f"DELETE {ours} AND count = 0 AND prefix {among}", [lines(prefixes)])
            return
        self._connection.rows(
            f"""DELETE FROM ngramstore_ngrams WHERE ctid = ANY(ARRAY(
                    SELECT (SELECT ctid {ours} AND prefix = coalesce(gone.prefix, '') AND word = gone.word)
                    FROM unnest({LIST}, {LIST}) AS gone (prefix, word)))""",
            [lines(prefixes), lines(words)],
        )


def _array(numbers: list[int]) -> str:
    return "{" + str(numbers)[1:-1] + "}"
