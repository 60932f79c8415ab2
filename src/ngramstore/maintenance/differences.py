"""Compares a model's rows with a recount, in key order and in bounded memory."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import NamedTuple

from ngramstore.core.rows import NumberedRows
from ngramstore.core.threads import map_ahead
from ngramstore.db.connection import Row
from ngramstore.db.counts import CountTable

_BATCHES_AHEAD = 4


class Difference(NamedTuple):
    n: int
    prefix: str
    word: str
    found: tuple[int, ...] | None
    """The count and the continuation count, or None if there is no row."""
    right: tuple[int, ...] | None


def _as_rows(batch: NumberedRows) -> tuple[int, list[Row]]:
    n, prefixes, words, counts, continuations = batch.spelled()
    return n, list(zip(prefixes, words, counts.tolist(), continuations.tolist(), strict=True))


def differences(table: CountTable, recounted: Iterable[NumberedRows], order: int) -> Iterator[Difference]:
    unseen = set(range(1, order + 1))
    for n, batches in groupby(map_ahead(_as_rows, recounted, 1, _BATCHES_AHEAD), key=lambda batch: batch[0]):
        unseen.remove(n)
        yield from _of_length(n, chain.from_iterable(table.pages(n)), (rows for _, rows in batches))
    for n in sorted(unseen):
        yield from _of_length(n, chain.from_iterable(table.pages(n)), iter(()))


def _of_length(n: int, found: Iterator[Row], batches: Iterator[list[Row]]) -> Iterator[Difference]:
    ahead: list[Row] = []
    """Stored rows that were read, and sort after the last batch."""
    for right in batches:
        stored = ahead + list(islice(found, max(0, len(right) - len(ahead))))
        ahead = []
        if stored == right:
            continue
        wanted, last = {row[:2]: row[2:] for row in right}, right[-1][:2]
        rows = chain(stored, found)
        for place, row in enumerate(rows):
            if row[:2] > last:
                ahead = stored[place:] or [row]
                break
            if (numbers := wanted.pop(row[:2], None)) != row[2:]:
                yield Difference(n, row[0], row[1], row[2:], numbers)
        yield from (Difference(n, prefix, word, None, numbers) for (prefix, word), numbers in wanted.items())
    yield from (Difference(n, row[0], row[1], row[2:], None) for row in chain(ahead, found))
