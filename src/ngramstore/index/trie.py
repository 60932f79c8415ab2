"""Makes the index of a back-off model, whose probabilities are given and do not follow from counts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ngramstore.core.arrays import Array, run_starts
from ngramstore.core.kernels import view
from ngramstore.core.smoothing import Totals
from ngramstore.core.vocabulary import EOS
from ngramstore.db.models import ModelState
from ngramstore.index.building import SLOTS_PER_ROW, fill_slots
from ngramstore.index.index import Index
from ngramstore.index.layout import COUNT, FEW_ROWS, FIRST, LENGTH_BITS, NEXT, NO_NODE, ROOT, SHAPE, SHORTER, WORD
from ngramstore.index.vocabulary import NO_WORD, Vocabulary

ADDED = -1
"""The origin of an n-gram that is there only because a longer one begins or ends with it."""
_WORD_BITS = 32


class Level(NamedTuple):
    """The n-grams of one length, in key order."""

    keys: Array
    suffixes: Array
    """The place, in the level below, of each one less its first token."""
    origins: Array
    """Where each one is in the table that was given."""

    @property
    def prefixes(self) -> Array:
        return self.keys >> _WORD_BITS

    @property
    def words(self) -> Array:
        return self.keys & (1 << _WORD_BITS) - 1


class Trie:
    """N-grams with all their prefixes and suffixes. Id 0 is the unknown word, then come the words, and last <s>."""

    def __init__(self, words: list[str], tables: Sequence[Array]) -> None:
        """`words` are in code-point order. There is a table for each length from 2, with a line of ids an n-gram."""
        self.words, self.bos, self.eos = words, len(words) + 1, words.index(EOS) + 1
        ids = np.arange(self.bos + 1)
        self.levels = [Level(ids, np.zeros_like(ids), ids)]
        given, complete = list(map(len, tables)), list(tables)
        while (n := len(self.levels) + 1) <= len(tables) + 1:
            if len(missing := self._add_level(complete[n - 2], given[n - 2])):
                complete[n - 3] = np.concatenate([complete[n - 3], missing])
                self.levels.pop()

    def _places(self, level: Level, prefixes: Array, words: Array) -> Array:
        """-1 for those that are missing."""
        keys = prefixes.astype(np.int64) << _WORD_BITS | words
        if not len(level.keys):
            return np.full(len(keys), -1)
        order, places = keys.argsort(), np.empty(len(keys), np.int32)  # in order, the searches stay in the cache
        keys = keys[order]
        found = level.keys.searchsorted(keys)
        places[order] = np.where(level.keys.take(found, mode="clip") == keys, found, -1)
        return places

    def _add_level(self, table: Array, given: int) -> Array:
        """Returns the shorter n-grams that the last level lacks, which must be added to it before trying again."""
        prefixes = table[:, 0]
        for column, level in enumerate(self.levels[1:], 1):
            prefixes = self._places(level, prefixes, table[:, column])
        keys = prefixes.astype(np.int64) << _WORD_BITS | table[:, -1]
        order = keys.argsort()
        if len(order):  # of equal n-grams, the first stays
            order = np.minimum.reduceat(order, np.flatnonzero(np.append(True, np.diff(keys[order]) != 0)))
        level, below = Level(keys[order], order, np.where(order < given, order, ADDED)), self.levels[-1]
        if len(lacking := table[prefixes < 0, :-1]):
            return lacking
        if len(self.levels) == 1:
            suffixes = level.words
        else:
            suffixes = self._places(below, below.suffixes[level.prefixes], level.words)
        if (suffixes >= 0).all():
            self.levels.append(level._replace(suffixes=suffixes.astype(np.int32)))
        return table[order[suffixes < 0], 1:]

    def index(
        self,
        state: ModelState,
        probabilities: Sequence[Array],
        backoffs: Sequence[Array],
        counts: Sequence[Array] | None,
        memory: int,
    ) -> Index:
        """Each sequence has an array for each level; the last needs no back-offs."""
        sizes = np.array([len(level.keys) for level in self.levels])
        first_rows = (run_starts(sizes) + 1).tolist()
        rows = np.zeros((sizes.sum() + 1, 4), np.int32)
        nodes = np.zeros((first_rows[-1] + 1, 6), np.int32)  # a row's node is the next number, after the root's
        rows[1:, COUNT] = 1 if counts is None else np.concatenate(counts)
        slots = [0, 0]
        for n, (level, first) in enumerate(zip(self.levels, first_rows, strict=True), 1):
            own = slice(first, first + len(level.keys))
            shorter = level.suffixes + first_rows[n - 2] + 1 if n > 1 else ROOT
            if n < len(self.levels):
                rows[own, NEXT] = np.arange(own.start, own.stop) + 1
                followers = np.bincount(self.levels[n].prefixes, minlength=len(level.keys))
                theirs = nodes[own.start + 1 : own.stop + 1]
                theirs[:, FIRST], theirs[:, SHORTER] = run_starts(followers) + first_rows[n], shorter
                theirs[:, SHAPE] = followers << LENGTH_BITS | n
                slots.append(slots[-1] + int(followers[followers > FEW_ROWS].sum() * SLOTS_PER_ROW) + 1)
            else:
                rows[own, NEXT] = shorter
            rows[own, WORD] = level.words
            rows[own, NEXT][level.words == self.eos] = NO_NODE
        unknown_row = first_rows[0] + NO_WORD
        nodes[ROOT, FIRST], nodes[ROOT, SHAPE] = unknown_row + 1, len(self.words) << LENGTH_BITS
        rows[unknown_row, COUNT] = 0

        totals = [each._replace(ngrams=int(size)) for each, size in zip(state.totals, sizes, strict=True)]
        total = 0 if counts is None else int(counts[0][1:-1].sum())
        totals[0] = Totals(len(self.words), total, total and total - int(rows[unknown_row + self.eos, COUNT]))
        words = Vocabulary.of_sorted(" ".join([*self.words, ""]).encode())
        index = Index(replace(state, counts_only=True, totals=totals), words, view(rows), view(nodes), memory)
        index.probabilities = view(np.concatenate([[0.0], *probabilities]))
        index.backoffs = view(np.concatenate([[1.0, 1.0], *backoffs[: len(self.levels) - 1]]))
        index.has_counts, index.unknown_row, index.eos = counts is not None, unknown_row, self.eos
        index.opening = int(rows[unknown_row + self.bos, NEXT])
        index.used_rows, index.slotted_rows, index.used_nodes = len(rows), len(rows), len(nodes)
        index.slots, index.slot_starts = view(np.zeros(slots[-1] + 1, np.int32)), view(np.array(slots, np.int32))
        fill_slots.run(index, ROOT + 1, len(nodes))
        return index
