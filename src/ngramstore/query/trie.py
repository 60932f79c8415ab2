"""A model's rows as arrays, so that many prefixes and words can be looked up at once.

A *node* is a prefix, and its *rows* are the words seen after it, in code-point order. Node 0 is any prefix
that the model lacks and row 0 any n-gram that it lacks; their values make the formulas hold without a branch.

A *state* is a column of nodes: for each k from 0, the prefix made of the last k tokens.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ngramstore.core.arrays import Array, placed, ranges, run_starts, with_room
from ngramstore.core.smoothing import adjusted_counts, interpolation, unigram_interpolation
from ngramstore.core.vocabulary import BOS, EOS, UNKNOWN, Vocabulary
from ngramstore.db.models import ModelState

ROOT = 1


def keys_of(nodes: Array, words: Array) -> Array:
    keys: Array = nodes.astype(np.int64) << 32 | words
    return keys


class Trie(ABC):
    def __init__(self, model: ModelState, vocabulary: Vocabulary, nodes: int = 2, rows: int = 1) -> None:
        self.model = model
        self.vocabulary = vocabulary
        self.bos, self.eos, self.unknown = vocabulary[BOS], vocabulary[EOS], vocabulary[UNKNOWN]
        self.nodes, self.rows = 2, 1
        self.first: Array = np.zeros(nodes, np.int32)
        self.size: Array = np.zeros(nodes, np.int32)
        self.total: Array = np.zeros(nodes, np.int64)
        self.backoff: Array = np.ones(nodes)
        self.word: Array = np.zeros(rows, np.int32)
        self.count: Array = np.zeros(rows, np.int64)
        self.share: Array = np.zeros(rows)
        self.total[ROOT], self.size[ROOT] = model.totals[0].total, model.totals[0].ngrams
        self.backoff[ROOT] = unigram_interpolation(np.zeros(0, int), model.totals[0])[1]

    @property
    def nbytes(self) -> int:
        arrays = sum(value.nbytes for value in vars(self).values() if isinstance(value, np.ndarray))
        return arrays + self.vocabulary.nbytes

    @abstractmethod
    def load(self, nodes: Array, n: int) -> None:
        """Make the values of these prefixes of n-grams readable."""

    @abstractmethod
    def load_vocabulary(self) -> None:
        """Make the root's rows readable as a run. Its other values always are."""

    @abstractmethod
    def find(self, nodes: Array, words: Array, n: int) -> Array:
        """The row of each word after each loaded prefix of an n-gram."""

    @abstractmethod
    def extend(self, nodes: Array, words: Array, n: int, rows: Array | None = None) -> Array:
        """The node of each prefix with a word added. `rows` is `find`'s answer, if the caller has it."""

    def start(self, context: Sequence[str], depth: int) -> Array:
        """The state after some tokens, as a single column with `depth` + 1 rows."""
        states = np.zeros((depth + 1, 1), np.int32)
        states[0] = ROOT
        for word in self.vocabulary.ids(context[max(0, len(context) - depth) :]):
            states = self.advance(states, word[None])
        return states

    def advance(self, states: Array, words: Array) -> Array:
        following = np.empty_like(states)
        following[0] = ROOT
        for n in range(1, len(states)):
            following[n] = self.extend(states[n - 1], words, n)
        return following

    def longest(self, states: Array) -> Array:
        """For each state, the length of its longest prefix that the model has. Shorter ones are not loaded."""
        lengths = np.zeros(states.shape[1], np.intp)
        pending = np.arange(states.shape[1])
        for length in range(len(states) - 1, 0, -1):
            nodes = states[length][pending]
            self.load(nodes, length + 1)
            seen = self.size[nodes] > 0
            lengths[pending[seen]] = length
            if not len(pending := pending[~seen]):
                break
        return lengths

    def rows_of(self, nodes: Array) -> tuple[Array, Array]:
        """The rows of loaded nodes, end to end, and how many each has."""
        sizes = self.size[nodes].astype(np.intp)
        return ranges(self.first[nodes].astype(np.intp), sizes), sizes

    def unigram_rows(self) -> Array:
        """The rows of the whole vocabulary, which this loads."""
        self.load_vocabulary()
        return self.rows_of(np.array([ROOT]))[0]

    def _reserve_nodes(self, more: int) -> int:
        self.nodes += more
        self.first, self.size = with_room(self.first, self.nodes), with_room(self.size, self.nodes)
        self.total, self.backoff = with_room(self.total, self.nodes), with_room(self.backoff, self.nodes)
        self.backoff[self.nodes - more : self.nodes] = 1
        return self.nodes - more

    def _add_rows(self, words: Array, counts: Array, shares: Array) -> int:
        first = self.rows
        self.word, self.count = placed(self.word, first, words), placed(self.count, first, counts)
        self.share = placed(self.share, first, shares)
        self.rows += len(words)
        return first

    def _add_unigrams(self, words: Array, counts: Array, continuations: Array) -> int:
        shares, _ = unigram_interpolation(adjusted_counts(counts, continuations), self.model.totals[0])
        return self._add_rows(words, counts, shares)

    def _fill(self, nodes: Array, sizes: Array, words: Array, counts: Array, continuations: Array, n: int) -> int:
        """Give each node its run of rows. Returns the first row."""
        shares, self.backoff[nodes] = interpolation(
            adjusted_counts(counts, continuations), sizes, self.model.totals[n - 1]
        )
        starts = run_starts(sizes)
        first = self._add_rows(words, counts, shares)
        self.first[nodes], self.size[nodes] = first + starts, sizes
        self.total[nodes] = np.add.reduceat(counts, starts)
        return first
