"""Counts a whole text of any size, within the memory budget, so that each n-gram comes out once and in key order.

1. *Numbering* turns the text into word ids.
2. *Sorting* makes a *record* of each place in it: the token before, and the next N. A window of records at a time is
   dealt by its first two tokens into *parts*, and spilled as a run.
3. Each part is gathered from all runs and sorted. The records of an n-gram are then neighbours: their number is its
   count, and their distinct tokens before are its continuation count.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Self

import numpy as np

from ngramstore.core.arrays import Array, with_room
from ngramstore.core.counting import BYTES_PER_WORD, in_text_order, joined, sentence_ids
from ngramstore.core.memory import Budget
from ngramstore.core.rows import CountedRows, NumberedRows
from ngramstore.core.runs import Runs
from ngramstore.core.smoothing import Totals, tally
from ngramstore.core.sorting import sort_by_tokens
from ngramstore.core.spill import Extent, Spill
from ngramstore.core.threads import map_ahead, thread_count
from ngramstore.core.vocabulary import BOS, EOS, Vocabulary
from ngramstore.results import Progress

_PART_RECORDS = 1 << 17  # these stay in the processor's cache while they are sorted
_MOST_PARTS = 400
"""Each part is read from every run, so with ever more of both the reads would grow as the square."""
_RUN_RECORDS = 1 << 20
_SAMPLES_PER_PART = 16


class FullCount:
    """Use it as a context manager, and take all of `rows`. Then `totals` is complete."""

    def __init__(self, texts: Iterable[str], size: int, order: int, memory: int, progress: Progress | None) -> None:
        """`size` is about how many tokens and markers the tokenised texts have."""
        self._budget, self._order, self._size = Budget(memory), order, size
        self._progress: Progress = progress or (lambda stage, done, total: None)
        self._texts = (text for _, text in joined(((1, text) for text in texts), self._budget.joined_text))
        self._threads = thread_count()
        # Each thread has a run or a part in hand, and all its working copies come to about six times that.
        self._most_records = max(64, self._budget.sorting // (self._threads * 6 * 4 * (order + 2)))
        self._part_records = min(self._most_records // 2, max(_PART_RECORDS, size // _MOST_PARTS))
        self._stack = ExitStack()
        self.totals = [Totals()] * order
        self.uncounted: Iterator[str] = iter(())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _spill(self) -> Spill:
        return self._stack.enter_context(Spill(self._budget.spool))

    def rows(self, bounded: bool = False) -> CountedRows:
        """Reads all the text at once. The rows are counted as they are taken.

        If `bounded`, it stops reading when the vocabulary outgrows the budget, and leaves the rest `uncounted`.
        """
        ids = self._spill()
        windows, samples = self._number(ids, self._budget.vocabulary if bounded else math.inf)
        runs = self._deal(ids, windows, self._bounds(samples)) if self._order > 1 and windows else None
        ids.close()
        return CountedRows(partial(self._counted, runs))

    def _number(self, ids: Spill, room: float) -> tuple[list[Extent], Array]:
        """Returns where each window of whole sentences is, and some of the text's bigrams."""
        vocabulary, frequencies = Vocabulary((BOS, EOS)), np.zeros(2, np.int64)
        windows: list[Extent] = []
        samples = [np.zeros((2, 0), np.int32)]
        stride, cost, done = max(1, self._part_records // _SAMPLES_PER_PART), 0, 0
        for text in self._texts:
            known = len(vocabulary)
            numbers = sentence_ids(vocabulary, text)
            extent = ids.put(numbers)
            if windows and windows[-1].size + extent.size <= 4 * min(_RUN_RECORDS, self._most_records):
                extent = Extent(windows[-1].offset, windows.pop().size + extent.size)
            windows.append(extent)
            chosen = np.arange(-done % stride, len(numbers) - 1, stride)
            samples.append(np.array([numbers[chosen], numbers[chosen + 1]]))
            frequencies = with_room(frequencies, len(vocabulary))
            np.add.at(frequencies, numbers, 1)
            done += len(numbers)
            self._progress("numbering", done, self._size)
            cost += sum(BYTES_PER_WORD + 2 * len(word) for word in vocabulary.words[known:])
            if cost > room:
                self.uncounted = self._texts
                break
        self._size = done
        self._spellings, self._ranks = in_text_order(vocabulary.words)
        self._bos, self._eos = self._ranks[:2].tolist()
        self._bits = len(self._ranks).bit_length()
        self._frequencies = np.zeros(len(self._ranks), np.int64)
        self._frequencies[self._ranks] = frequencies[: len(self._ranks)]
        return windows, self._ranks.take(np.concatenate(samples, axis=1))

    def _bounds(self, samples: Array) -> Array:
        """The bigrams at which the parts begin, after the first."""
        keys = np.sort(_bigram_keys(*samples[:, samples[0] != self._eos]))
        return np.unique(keys[_SAMPLES_PER_PART::_SAMPLES_PER_PART])

    def _deal(self, ids: Spill, windows: list[Extent], bounds: Array) -> Runs:
        width = self._order + 1
        runs = self._stack.enter_context(closing(Runs(len(bounds) + 1, width, self._budget.spool)))
        # Most first tokens lie in one part, and need no search.
        firsts = np.arange(len(self._ranks) + 1, dtype=np.int64) << 32
        part_of = bounds.searchsorted(firsts, side="right").astype(np.uint16 if len(bounds) < 1 << 16 else np.int32)
        is_split = part_of[:-1] != bounds.searchsorted(firsts[1:] - 1, side="right")

        def deal(window: Extent) -> Extent:
            tokens = np.concatenate(
                [[self._eos], self._ranks.take(ids.ints(window)), [self._eos] * width], dtype=np.int32
            )
            places = np.flatnonzero(tokens[1:] != self._eos)
            parts = part_of.take(tokens[1:].take(places))
            split = np.flatnonzero(is_split.take(tokens[1:].take(places)))
            parts[split] = bounds.searchsorted(
                _bigram_keys(tokens[1:][places[split]], tokens[2:][places[split]]), "right"
            )
            as_one = np.ndarray(len(tokens) - width, f"V{4 * width}", tokens, strides=(4,))
            runs.put(as_one[places.take(parts.argsort(kind="stable"))], np.bincount(parts, minlength=runs.parts))
            return window

        for window in map_ahead(deal, windows, self._threads, self._threads + 1):
            self._progress("sorting", (window.offset + window.size) // 4, self._size)
        return runs

    def _counted(self, runs: Runs | None, by_length: bool) -> Iterator[NumberedRows]:
        """Bigrams go out as each part is sorted. With `by_length`, longer n-grams wait their turn in a spill."""
        continuations = np.zeros(len(self._ranks), np.int64)
        longer, waiting = self._spill(), []

        def count_part(part: int) -> tuple[list[NumberedRows], list[tuple[int, Extent]], list[Array]]:
            assert runs
            found = self._count(*self._gather(runs.records_of(part)))
            ready, later = (found[:1], found[1:]) if by_length else (found, [])
            tables = [np.vstack([rows.tokens, rows.counts, rows.continuations], dtype=np.int32) for rows in later]
            return ready, [(len(table), longer.put(table)) for table in tables], list(map(self._tally, found))

        parts = range(runs.parts if runs else 0)
        counted = map_ahead(count_part, parts, self._threads if len(parts) > 1 else 0, 2 * self._threads)
        for part, (ready, extents, tallies) in enumerate(counted, 1):
            assert runs
            runs.discard_before(part)
            waiting += extents
            np.add.at(continuations, ready[0].tokens[1], 1)
            for n, change in enumerate(tallies, 2):
                self.totals[n - 1] = Totals(*(change + self.totals[n - 1]).tolist())
            self._progress("counting", part, len(parts))
            for rows in ready:
                yield from rows.batches()
        if runs:
            runs.close()

        words = np.flatnonzero((self._frequencies > 0) & (np.arange(len(self._ranks)) != self._bos))
        unigrams = NumberedRows(words[None], self._frequencies[words], continuations[words], self._spellings)
        self.totals[0] = Totals(*self._tally(unigrams).tolist())
        tables = (
            longer.ints(extent).reshape(lines, -1)
            for lines, extent in sorted(waiting, key=itemgetter(0))
            if extent.size
        )
        rest = (NumberedRows(table[:-2], table[-2], table[-1], self._spellings) for table in tables)
        done, total = 0, sum(totals.ngrams for totals in self.totals[2:] if by_length) + len(words)
        for rows in chain(rest, [unigrams]):
            for batch in rows.batches():
                done += len(batch.counts)
                self._progress("writing" if runs else "counting", done, total)
                yield batch

    def _tally(self, rows: NumberedRows) -> Array:
        return tally(rows.counts, rows.continuations, (rows.tokens[0] == self._bos) | (rows.tokens[-1] == self._eos))

    def _gather(self, pieces: Iterator[Array]) -> tuple[Array, Array | None]:
        """A part's records and, if so many were alike that they had to be merged on the way, how often each occurs."""
        held: list[Array] = [np.zeros((0, self._order + 1), np.int32)]
        weights: Array | None = None
        size, limit = 0, self._most_records
        for piece in pieces:
            held.append(piece)
            size += len(piece)
            if size > limit:
                merged, weights = self._merge(np.concatenate(held), weights)
                held, size, limit = [merged], len(merged), max(limit, 2 * len(merged))
        records = np.concatenate(held)
        return records, None if weights is None else np.append(weights, np.ones(size - len(weights), np.int64))

    def _merge(self, records: Array, weights: Array | None) -> tuple[Array, Array]:
        all_weights = np.ones(len(records), np.int64)
        if weights is not None:
            all_weights[: len(weights)] = weights
        for column in range(2, self._order):  # what follows a sentence's end is of no account
            records[records[:, column] == self._eos, column + 1] = self._eos
        columns = records.T.copy()
        order, shared = sort_by_tokens(
            lambda k, at: columns[k].take(at), np.arange(len(records)), len(columns), self._bits
        )
        starts = np.flatnonzero(shared < len(columns))
        return records[order[starts]], np.add.reduceat(all_weights[order], starts)

    def _count(self, records: Array, weights: Array | None) -> list[NumberedRows]:
        """The n-grams of one part, for each length from 2."""
        before, *columns = records.T.copy()
        order, shared = sort_by_tokens(
            lambda k, at: columns[k].take(at), np.arange(len(records)), self._order, self._bits
        )
        before, found = before.take(order), []
        running = None if weights is None else np.append(0, weights.take(order).cumsum())
        for n in range(2, self._order + 1):
            is_first = shared < n
            edges = np.append(np.flatnonzero(is_first), len(order))
            starts = order.take(edges[:-1])
            tokens = np.array([column.take(starts) for column in columns[:n]])
            counts = np.diff(edges if running is None else running[edges])
            continuations = np.zeros(len(starts), np.int64)
            if n < self._order and len(starts):
                pairs = is_first.cumsum() << self._bits | before
                pairs.sort()
                repeats = np.flatnonzero(pairs[1:] == pairs[:-1])
                continuations = np.diff(edges) - np.bincount((pairs[repeats] >> self._bits) - 1, minlength=len(starts))
                continuations *= tokens[0] != self._bos
            inside = np.flatnonzero((tokens[1:-1] != self._eos).all(axis=0))
            found.append(
                NumberedRows(tokens.take(inside, axis=1), counts[inside], continuations[inside], self._spellings)
            )
        return found


def _bigram_keys(first: Array, second: Array) -> Array:
    keys: Array = first.astype(np.int64) << 32 | second
    return keys
