"""A trie that fetches prefixes as they are asked for, so that small jobs stay small."""

from collections.abc import Sequence

import numpy as np

from ngramstore.core.arrays import Array, find_sorted, placed, with_room
from ngramstore.core.vocabulary import Vocabulary
from ngramstore.db.counts import Columns, CountTable
from ngramstore.db.models import ModelState
from ngramstore.query.trie import ROOT, Trie, keys_of

_KEYS_PER_QUERY = 500
_BYTES_PER_NODE = 220


class PartialTrie(Trie):
    table: CountTable
    """Each call lends it the connection that it reads through."""

    def __init__(self, model: ModelState) -> None:
        super().__init__(model, Vocabulary())
        self._children: dict[int, int] = {}
        self._texts = ["", ""]
        self._loaded: Array = np.ones(2, bool)
        self._unigram: Array = np.zeros(0, np.int32)  # each word's row plus 1, or 0 until it is fetched
        # Rows are found by bisecting keys, which stay sorted because each node's are appended under its turn.
        self._turn: Array = np.zeros(2, np.int32)
        self._turns = 0
        self._keys: Array = np.full(1, -1, np.int64)
        self._key_rows: Array = np.zeros(1, np.int32)
        self._key_count = 1

    @property
    def nbytes(self) -> int:
        return super().nbytes + _BYTES_PER_NODE * self.nodes

    def extend(self, nodes: Array, words: Array, n: int, rows: Array | None = None) -> Array:
        children, texts, spelling = self._children, self._texts, self.vocabulary.words
        keys = keys_of(nodes, words) * (nodes > 0 if rows is None else (rows > 0) | ((words == self.bos) & (n == 1)))
        children[0] = 0
        listed = keys.tolist()
        for key in dict.fromkeys(listed):
            if key not in children:
                children[key] = len(texts)
                word = spelling[key & 0xFFFFFFFF]
                texts.append(f"{texts[key >> 32]} {word}" if n > 1 else word)
        if len(texts) > self.nodes:
            self._reserve_nodes(len(texts) - self.nodes)
            self._loaded, self._turn = with_room(self._loaded, self.nodes), with_room(self._turn, self.nodes)
        return np.fromiter(map(children.__getitem__, listed), np.int32, len(listed))

    def load(self, nodes: Array, n: int) -> None:
        missing = nodes[~self._loaded[nodes]]
        if not len(missing):
            return
        by_text = {self._texts[node]: node for node in missing.tolist()}
        texts = sorted(by_text)
        for start in range(0, len(texts), _KEYS_PER_QUERY):
            if found := self.table.after_each(texts[start : start + _KEYS_PER_QUERY], n):
                self._take(np.array([by_text[prefix] for prefix in found[0]]), found[1], found[2], n)
        self._loaded[missing] = True

    def _take(self, nodes: Array, sizes: Array, columns: Columns, n: int) -> None:
        words = self.vocabulary.ids_of_text(columns.words)
        first = self._fill(nodes, sizes, words, columns.counts, columns.continuations, n)
        turns = self._turn[nodes] = np.arange(self._turns + 1, self._turns + 1 + len(nodes))
        self._turns += len(nodes)
        keys = keys_of(turns.repeat(sizes), words)
        order = keys.argsort()
        self._keys = placed(self._keys, self._key_count, keys[order])
        self._key_rows = placed(self._key_rows, self._key_count, first + order)
        self._key_count += len(keys)

    def load_vocabulary(self) -> None:
        if not self.first[ROOT]:
            spellings, counts, continuations = self.table.columns(1)
            self.first[ROOT] = self._take_unigrams(spellings.split(" "), counts, continuations)

    def _take_unigrams(self, spellings: Sequence[str], counts: Array, continuations: Array) -> int:
        words = self.vocabulary.ids(spellings)
        first = self._add_unigrams(words, counts, continuations)
        self._unigram = with_room(self._unigram, len(self.vocabulary))
        self._unigram[words] = np.arange(first + 1, first + 1 + len(words))
        return first

    def find(self, nodes: Array, words: Array, n: int) -> Array:
        if n == 1:
            return self._find_unigrams(words)
        keys = keys_of(self._turn[nodes], words)
        places = np.minimum(find_sorted(self._keys[: self._key_count], keys), self._key_count - 1)
        rows: Array = self._key_rows[places] * (self._keys[places] == keys)
        return rows

    def _find_unigrams(self, words: Array) -> Array:
        self._unigram = with_room(self._unigram, len(self.vocabulary))
        missing = words[self._unigram[words] == 0]
        self._unigram[missing] = 1
        if len(missing) and not self.first[ROOT]:
            spellings = sorted(set(self.vocabulary.spell(missing)))
            for start in range(0, len(spellings), _KEYS_PER_QUERY):
                if rows := self.table.among("", 1, spellings[start : start + _KEYS_PER_QUERY]):
                    seen, *numbers = zip(*rows, strict=True)
                    self._take_unigrams(seen, *np.array(numbers))
        found: Array = self._unigram[words] - 1
        return found
