"""A trie that holds a whole model, read in a few large queries. Bulk jobs use it when it fits."""

import numpy as np

from ngramstore.core.arrays import GOLDEN, Array, find_sorted
from ngramstore.core.vocabulary import BOS, Vocabulary
from ngramstore.db.counts import CountTable
from ngramstore.db.models import ModelState
from ngramstore.errors import damaged_counts
from ngramstore.query.trie import ROOT, Trie, keys_of


def peak_bytes(model: ModelState) -> int:
    """About the most that it takes while it is being read."""
    return 100 * model.ngrams + 150 * model.outcomes + (12 << 20)


class _Index:
    """Finds sorted keys through a hash table with one entry a slot, and bisects for those that lost theirs."""

    def __init__(self, keys: Array, first_row: int) -> None:
        self._keys = keys
        self._first_row = first_row
        self._bits = (2 * len(keys)).bit_length()
        # Each entry is a key's place, doubled, plus 1 if other keys hash there too.
        self._table = np.zeros(1 << self._bits, np.uint32)
        slots, entries = self._slots(keys), np.arange(0, 2 * len(keys), 2, dtype=np.uint32)
        self._table[slots] = entries
        self._table[slots[self._table.take(slots) != entries]] |= 1
        self.nbytes = keys.nbytes + self._table.nbytes

    def _slots(self, keys: Array) -> Array:
        slots: Array = (keys.view(np.uint64) * GOLDEN >> (64 - self._bits)).view(np.int64)
        return slots

    def rows(self, wanted: Array) -> Array:
        entries = self._table.take(self._slots(wanted))
        places = (entries >> 1).astype(np.intp)
        found = self._keys.take(places) == wanted
        if len(unsure := ((entries & 1) > found).nonzero()[0]):
            places[unsure] = searched = find_sorted(self._keys, wanted[unsure])
            found[unsure] = self._keys.take(searched, mode="clip") == wanted[unsure]
        rows: Array = (places + self._first_row) * found
        return rows


class WholeTrie(Trie):
    """Word ids are in text order, so rows are in key order, and a unigram's row is its id plus 1."""

    def __init__(self, model: ModelState, table: CountTable) -> None:
        spellings, counts, continuations = table.columns(1)
        vocabulary = Vocabulary(spellings.split(" "))
        self._known = len(vocabulary)
        shorter = sum(totals.ngrams for totals in model.totals[:-1])
        super().__init__(model, vocabulary, nodes=shorter + 3, rows=model.ngrams + 1)
        words = np.arange(self._known)
        self.first[ROOT] = self._add_unigrams(words, counts, continuations)
        self._child = np.zeros(shorter + 1, np.int32)
        self._indexes: dict[int, _Index] = {}
        self._opening = 0

        # The prefixes need not be read. In key order they are the shorter n-grams that do not end a sentence,
        # and the counts after each add up to its own.
        parents = np.flatnonzero(words != self.eos) + 1
        place = sum(word < BOS for word in vocabulary.spell(parents - 1))
        parents, totals = np.insert(parents, place, 0), np.insert(self.count[parents], place, model.sentences)
        for n in range(2, model.settings.order + 1):
            spellings, counts, continuations = table.columns(n)
            if not len(counts):
                break
            words = vocabulary.ids_of_text(spellings)
            running, expected = counts.cumsum(), totals.cumsum()
            ends = np.minimum(running.searchsorted(expected), len(counts) - 1)
            if len(counts) != model.totals[n - 1].ngrams or not np.array_equal(running[ends], expected):
                raise damaged_counts(model.name)
            sizes = np.diff(ends, prepend=-1)
            nodes = self._child[parents] = self._reserve_nodes(len(sizes)) + np.arange(len(sizes))
            self._opening = self._opening or int(nodes[place])
            first = self._fill(nodes, sizes, words, counts, continuations, n)
            self._indexes[n] = _Index(keys_of(nodes.repeat(sizes), words), first)
            parents = np.flatnonzero(words != self.eos) + first
            totals = self.count[parents]
        self._child[0] = 0

    @property
    def nbytes(self) -> int:
        return super().nbytes + sum(index.nbytes for index in self._indexes.values())

    def load(self, nodes: Array, n: int) -> None:
        pass

    def load_vocabulary(self) -> None:
        pass

    def find(self, nodes: Array, words: Array, n: int) -> Array:
        if n == 1:
            unigrams: Array = (words + 1) * (words < self._known)
            return unigrams
        rows = np.zeros(len(nodes), np.int32)
        if n in self._indexes:
            live = nodes.nonzero()[0]
            rows[live] = self._indexes[n].rows(keys_of(nodes.take(live), words.take(live)))
        return rows

    def extend(self, nodes: Array, words: Array, n: int, rows: Array | None = None) -> Array:
        children: Array = self._child.take(self.find(nodes, words, n) if rows is None else rows)
        if n == 1:
            children[words == self.bos] = self._opening
        return children
