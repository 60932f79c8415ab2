"""Counts what some added and subtracted text changes, with arrays. Pure: it knows tokens and signs, and no database.

Every position of the text is sorted once, by the tokens that start there. The occurrences of an n-gram of
any length are then neighbours, and come in the order of the table's key.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.memory import Budget
from ngramstore.core.rows import ROWS_PER_BATCH, NumberedRows
from ngramstore.core.sorting import sort_by_tokens
from ngramstore.core.vocabulary import BOS, EOS, Vocabulary

# What a segment holds in memory for each of its tokens, each distinct word, and each position being sorted.
_BYTES_PER_TOKEN = 12
BYTES_PER_WORD = 200
_BYTES_PER_SORTED = 32
_SORT_RANGE = 1 << 18
_WINDOW = 1 << 17


class Changes(NamedTuple):
    rows: NumberedRows
    marked: Array
    positions: Array
    """Where in the segment one occurrence of each n-gram starts."""
    reached: int
    """How many of the segment's positions have been read."""


def sentence_ids(vocabulary: Vocabulary, tokenised: str) -> Array:
    """With each sentence between its markers."""
    return vocabulary.ids_of_text(f"{BOS} " + tokenised[:-1].replace("\n", f" {EOS} {BOS} ") + f" {EOS}")


def in_text_order(words: list[str]) -> tuple[Array, Array]:
    """The words sorted, and each one's place among them."""
    # No token holds a character that sorts before the space, so ids in text order give keys in text order.
    by_text = sorted(range(len(words)), key=words.__getitem__)
    ranks = np.empty(len(words), np.int32)
    ranks[by_text] = np.arange(len(words))
    return np.array(words, object)[by_text], ranks


def segments(texts: Iterable[tuple[int, str]], order: int, memory: int) -> Iterator["Segment"]:
    """Gather signed, tokenised texts into as few segments as fit the memory budget one at a time."""
    budget = Budget(memory)
    pending = joined(texts, budget.joined_text)
    room = budget.first_segment
    while True:
        vocabulary = Vocabulary((BOS, EOS))
        ids = bytearray()  # it grows in place, where a list of arrays would have to be copied once more
        runs: list[tuple[int, int]] = []
        cost = 0
        for sign, text in pending:
            known = len(vocabulary)
            part = sentence_ids(vocabulary, text)
            ids += part.data
            runs.append((sign, len(part)))
            # All occurrences of a token are sorted together, so a very common one needs room of its own.
            cost += len(part) * _BYTES_PER_TOKEN + int(np.bincount(part).max()) * _BYTES_PER_SORTED
            cost += sum(BYTES_PER_WORD + 2 * len(word) for word in vocabulary.words[known:])
            if cost > room:
                break
        if not runs:
            return
        ids += bytes(4 * order)
        words = vocabulary.words
        del vocabulary
        yield Segment(np.frombuffer(ids, np.int32), runs, words, order)
        room = budget.later_segment


def joined(texts: Iterable[tuple[int, str]], size: int) -> Iterator[tuple[int, str]]:
    """Join short texts of the same sign, so that each array is worth its overhead."""
    held: dict[int, list[str]] = {}
    length = 0
    for sign, text in texts:
        held.setdefault(sign, []).append(text)
        length += len(text)
        if length >= size:
            yield from ((sign, "".join(group)) for sign, group in held.items())
            held, length = {}, 0
    yield from ((sign, "".join(group)) for sign, group in held.items())


class Segment:
    """Sentences to add or subtract, sorted so that their n-grams can be read off."""

    def __init__(self, ids: Array, runs: list[tuple[int, int]], words: list[str], order: int) -> None:
        """`ids` has `order` spare entries at its end, and is renumbered in place. `runs` are signs and sizes."""
        self._words, rank = in_text_order(words)
        self._bos, self._eos = int(rank[0]), int(rank[1])
        self._order = order

        signs, sizes = zip(*runs, strict=True)
        self.size = sum(sizes)
        self._signs = np.array(signs, np.int8).repeat(sizes) if min(signs) < 0 else None
        self._ids = ids
        frequencies = np.zeros(len(words), np.int64)
        for start in range(0, self.size, _SORT_RANGE):
            part = ids[start : min(start + _SORT_RANGE, self.size)]
            part[:] = rank.take(part)
            frequencies += np.bincount(part, minlength=len(words))

        self._positions = np.empty(self.size, np.int32)
        # For each sorted position, the number of leading tokens that it shares with the one before it.
        self._shared = np.zeros(self.size, np.int8)
        if self.size <= _SORT_RANGE:
            self._sort(0, len(words), 0)
            return
        offsets = np.append(0, frequencies.cumsum())
        cuts = offsets.searchsorted(np.arange(0, self.size, max(_SORT_RANGE, self.size // 48)))
        bounds = np.unique(np.append(cuts, len(words))).tolist()
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(lambda span: self._sort(span[0], span[1], offsets[span[0]]), pairwise(bounds)))

    def _sort(self, low: int, high: int, offset: int) -> None:
        """Sort the positions whose first token's id is in [low, high), into their place from `offset` on."""
        positions = np.concatenate(
            [
                np.flatnonzero((ids >= low) & (ids < high)).astype(np.int32) + start
                for start in range(0, self.size, _WINDOW)
                for ids in [self._ids[start : min(start + _WINDOW, self.size)]]
            ]
        )
        place, bits = slice(offset, offset + len(positions)), len(self._words).bit_length()
        self._positions[place], self._shared[place] = sort_by_tokens(
            lambda step, at: self._ids[step:].take(at), positions, self._order, bits
        )

    def changes(self, n: int, appeared: Array | None) -> Iterator[Changes]:
        """Batches of the n-grams that change.

        `appeared` is +1 or -1 at one position of each (n+1)-gram that appears or vanishes, which moves the
        continuation count of the n-gram that starts one position later.
        """
        start = 0
        while start < self.size:
            end = self._next_ngram(min(start + _WINDOW, self.size), n)
            yield from self._count(slice(start, end), n, appeared)
            start = end

    def _next_ngram(self, index: int, n: int) -> int:
        while index < self.size:
            opens = self._shared[index : index + _WINDOW] < n
            if opens.any():
                return index + int(opens.argmax())
            index += _WINDOW
        return self.size

    def _count(self, window: slice, n: int, appeared: Array | None) -> Iterator[Changes]:
        occurrences = self._positions[window]
        starts = (self._shared[window] < n).nonzero()[0]
        if self._signs is None:
            counts = np.append(starts[1:], len(occurrences)) - starts
        else:
            counts = np.add.reduceat(self._signs[occurrences], starts, dtype=np.int64)
        positions = occurrences[starts]
        tokens = self._ids.take(positions + np.arange(n)[:, None])
        opens = tokens[0] == self._bos
        continuations = np.zeros(len(starts), np.int64)
        if appeared is not None:
            continuations = np.add.reduceat(appeared.take(occurrences - 1), starts, dtype=np.int64) * ~opens
        inside = ~opens if n == 1 else (tokens[:-1] != self._eos).all(axis=0)
        changed = (inside & ((counts | continuations) != 0)).nonzero()[0]
        marked = opens | (tokens[-1] == self._eos)
        for first in range(0, len(changed), ROWS_PER_BATCH):
            rows = changed[first : first + ROWS_PER_BATCH]
            numbered = NumberedRows(tokens.take(rows, axis=1), counts[rows], continuations[rows], self._words)
            yield Changes(numbered, marked[rows], positions[rows], window.stop)
