"""Reads and writes the count table. These are the hot statements, so they are plain SQL on the driver's connection."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple

from ngramstore.core.rows import CountedRows
from ngramstore.db.connection import Connection, Row
from ngramstore.db.count_writer import Batches, CountWriter, Planner
from ngramstore.db.sqlite_counts import SqliteCountWriter

_OF_LENGTH = "FROM ngramstore_ngrams WHERE model_id = ? AND n = ?"
# Only n-grams of full order and those that open a sentence have no token counted before them.
_ADJUSTED = "CASE WHEN continuation > 0 THEN continuation ELSE count END"
_LAST_CHARACTER = "\U0010ffff"


class JoinedRows(NamedTuple):
    """Many rows as three texts with spaces between the values, which is several times faster than a tuple for each."""

    words: bytes
    counts: bytes
    adjusted: bytes


class CountTable:
    """One model's rows. Words always come in code-point order."""

    def __init__(self, connection: Connection, model_id: int) -> None:
        self._connection = connection
        self._id = model_id

    def after(self, prefix: str, n: int) -> list[Row]:
        """(word, count) for every word seen after a prefix."""
        return self._connection.rows(
            f"SELECT word, count {_OF_LENGTH} AND prefix = ? ORDER BY word", (self._id, n, prefix)
        )

    def count(self, prefix: str, n: int, word: str) -> int:
        rows = self._connection.rows(
            f"SELECT count {_OF_LENGTH} AND prefix = ? AND word = ?", (self._id, n, prefix, word)
        )
        return rows[0][0] if rows else 0

    def followers(self, prefixes: list[str], n: int) -> list[Row]:
        """(prefix, word, count, adjusted count) for every word after each prefix, one prefix after another."""
        sql = f"SELECT prefix, word, count, {_ADJUSTED} {_OF_LENGTH} AND prefix {{among}} ORDER BY prefix, word"
        return self._connection.rows_among(sql, (self._id, n), prefixes)

    def followers_among(self, prefix: str, n: int, words: list[str]) -> list[Row]:
        """(word, count, adjusted count) for those of the words that were seen after a prefix."""
        sql = f"SELECT word, count, {_ADJUSTED} {_OF_LENGTH} AND prefix = ? AND word {{among}}"
        return self._connection.rows_among(sql, (self._id, n, prefix), words)

    def unigrams_starting(self, stems: list[str]) -> list[Row]:
        """(word, count, adjusted count), in no promised order. Key ranges find them: LIKE has wildcards."""
        one = f"SELECT word, count, {_ADJUSTED} {_OF_LENGTH} AND prefix = '' AND word >= ? AND word <= ?"
        bounds = [value for stem in stems for value in (self._id, 1, stem, stem + _LAST_CHARACTER * 64)]
        return self._connection.rows(" UNION ALL ".join([one] * len(stems)), bounds)

    def joined_rows(self, n: int, is_longest: bool, low: str | None = None, high: str | None = None) -> JoinedRows:
        """The n-grams whose prefixes are from `low` up to, but not including, `high`, in key order."""
        bounds = {
            condition: value for condition, value in ((" AND prefix >= ?", low), (" AND prefix < ?", high)) if value
        }
        rows = self._connection.in_key_order(f"SELECT prefix, word, count, continuation {_OF_LENGTH}{''.join(bounds)}")
        columns = ", ".join(map(self._connection.joined, ["word", "count"] + [f"({_ADJUSTED})"] * (not is_longest)))
        [texts] = self._connection.rows(f"SELECT {columns} FROM {rows}", (self._id, n, *bounds.values()))
        words, *numbers = ((text or "").encode() for text in texts)
        return JoinedRows(words, numbers[0], numbers[-1])

    def pages(self, n: int, min_count: int | None = None) -> Iterator[list[Row]]:
        """(prefix, word, count, continuation) for every n-gram of one length, in key order."""
        enough = "" if min_count is None else f"AND count >= {min(min_count, 1 << 62):d}"
        sql = f"SELECT prefix, word, count, continuation {_OF_LENGTH} {enough} ORDER BY prefix, word"
        return self._connection.pages(sql, (self._id, n))

    def commonest(self, n: int, limit: int, markers: bool) -> list[Row]:
        """(prefix, word, count), commonest first."""
        plain = "" if markers else "AND word <> '</s>' AND (prefix < '<s>' OR prefix >= '<s>!')"
        sql = f"SELECT prefix, word, count {_OF_LENGTH} {plain} ORDER BY count DESC, prefix, word LIMIT ?"
        return self._connection.rows(sql, (self._id, n, min(limit, 1 << 62)))

    def load(self, batches: Batches) -> None:
        """Insert rows that are known to be new. Making the batches must not use this connection."""
        self._writer().load(batches)

    def load_counted(self, rows: CountedRows, size: int) -> None:
        """The same for the rows of one full count of `size` tokens."""
        self._writer().load_counted(rows, size)

    def adding(self, stamp: int | None = None) -> AbstractContextManager[Planner]:
        """For additions that have no row in common.

        Give the model's `stamp` if they are many, and this transaction has not changed its counts. Their rows can then
        be looked up ahead, in what is committed.
        """
        return self._writer().adding(stamp)

    def _writer(self) -> CountWriter:
        if self._connection.dialect == "sqlite":
            return SqliteCountWriter(self._connection, self._id)
        from ngramstore.db.postgres_counts import PostgresCountWriter  # its driver is optional

        return PostgresCountWriter(self._connection, self._id)

    def clear(self, longer_than: int = 0) -> None:
        self._connection.rows("DELETE FROM ngramstore_ngrams WHERE model_id = ? AND n > ?", (self._id, longer_than))

    def stored_size(self) -> int:
        """The tokens and markers of the model's text."""
        sql = "SELECT sum(tokens + 2 * sentences) FROM ngramstore_chunks WHERE model_id = ?"
        return int(self._connection.rows(sql, (self._id,))[0][0] or 0)
