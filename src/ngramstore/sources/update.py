"""Applies signed text to a model's counts, continuation counts and totals."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.counting import Rows, Segment, segments
from ngramstore.core.smoothing import Totals, tally
from ngramstore.db.connection import Connection
from ngramstore.db.count_writer import CountRows
from ngramstore.db.counts import CountTable
from ngramstore.db.models import ModelState
from ngramstore.errors import damaged_counts
from ngramstore.results import Progress

T = TypeVar("T")
_WORTH_A_THREAD = 20_000
_WORTH_ANALYSING = 50_000
_BATCHES_AHEAD = 6


def apply(
    connection: Connection,
    state: ModelState,
    texts: Iterable[tuple[int, str]],
    size: int,
    memory: int,
    progress: Progress | None,
) -> None:
    """Add (+1) or subtract (-1) each tokenised text. `size` is their tokens and markers, for `progress`."""
    order = state.settings.order
    before, done = state.ngrams, 0

    def advance(positions: int) -> None:
        nonlocal done
        done += positions
        if progress:
            progress("counting", done // order, size)

    for segment in segments(texts, order, memory):
        update = _Update(connection, state, segment, advance)
        if state.ngrams or segment.subtracts:
            update.merge()
        else:
            update.load()
        del segment, update  # before the next is gathered
    if state.ngrams > max(2 * before, _WORTH_ANALYSING):
        connection.after_load()


class _Update:
    def __init__(
        self, connection: Connection, state: ModelState, segment: Segment, advance: Callable[[int], None]
    ) -> None:
        self._table = CountTable(connection, state.id)
        self._state = state
        self._segment = segment
        self._advance = advance

    def load(self) -> None:
        """Into an empty model every n-gram is new, so the rows can simply be appended in key order."""
        order = self._state.settings.order

        def batches(n: int) -> Iterator[CountRows]:
            for rows in self._rows(n, self._segment.first_occurrences(n + 1) if n < order else None):
                self._tally(n, tally(rows.counts, rows.continuations, rows.marked))
                yield self._keyed(n, rows)

        self._table.load(rows for n in range(1, order + 1) for rows in batches(n))

    def merge(self) -> None:
        """Longest first: only the database knows which n-grams appear or vanish, and that moves shorter ones."""
        appeared = None
        for n in range(self._state.settings.order, 0, -1):
            longer, appeared = appeared, np.zeros(self._segment.size, np.int8)
            for rows in self._rows(n, longer):
                appeared[rows.positions] = self._add(n, rows)

    def _add(self, n: int, rows: Rows) -> Array:
        """Returns +1 for each row that appeared and -1 for each that vanished."""
        _, _, *numbers = zip(*sorted(self._table.add(self._keyed(n, rows))), strict=True)
        counts, continuations = np.array(numbers)
        if counts.min() < 0 or continuations.min() < 0:
            raise damaged_counts(self._state.name)
        old_counts = counts - rows.counts
        old = tally(old_counts, continuations - rows.continuations, rows.marked)
        self._tally(n, tally(counts, continuations, rows.marked) - old)
        change: Array = np.sign(counts) - np.sign(old_counts)
        return change

    def _keyed(self, n: int, rows: Rows) -> CountRows:
        return CountRows(n, rows.prefixes, rows.words, rows.counts, rows.continuations)

    def _tally(self, n: int, change: Array) -> None:
        self._state.totals[n - 1] = Totals(*(change + self._state.totals[n - 1]).tolist())

    def _rows(self, n: int, appeared: Array | None) -> Iterator[Rows]:
        counted = self._segment.rows(n, appeared)
        done = 0
        for rows, reached in _ahead(counted) if self._segment.size > _WORTH_A_THREAD else counted:
            yield rows
            self._advance(reached - done)
            done = reached
        self._advance(self._segment.size - done)


def _ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, made on another thread while the database is busy with the last."""
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(_BATCHES_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item
