"""The index: what the reading jobs know of a model, whether it comes from a database or a snapshot."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from ngramstore.core.kernels import Ints, expect, view, zeros
from ngramstore.core.mapped import allocate
from ngramstore.core.smoothing import discounts
from ngramstore.core.vocabulary import BOS
from ngramstore.corpus.corpus import Corpus
from ngramstore.db.models import ModelState
from ngramstore.errors import ArgumentError, DatabaseError, NotFoundError
from ngramstore.index.layout import (
    ADJUSTED,
    COUNT,
    FIRST,
    LENGTH_BITS,
    MOST_TOKENS,
    NEXT,
    NO_ROW,
    ONES,
    ROOT,
    SHAPE,
    SHORTER,
    SUM,
    TWOS,
    WORD,
    Counts,
    Nodes,
    Rows,
    find_place,
    find_row,
    find_word,
    length_of,
    look_up,
    ngram_count,
    node_after,
    size_of,
    tally,
)
from ngramstore.index.vocabulary import Vocabulary
from ngramstore.text.tokens import Tokenizer

T = TypeVar("T")
_MOST_DERIVED = 12
_STEPS_PER_LOOKUP = 25
_BYTES_PER_MOVED_NODE = 80


class Index(Counts):
    """This one holds a whole model. `PartialIndex` fetches what its `load` methods and `locate` ask for."""

    words: Vocabulary
    is_whole = True

    def __init__(self, state: ModelState, words: Vocabulary, rows: Rows, nodes: Nodes, memory: int) -> None:
        if not state.ngrams:
            raise NotFoundError(f"model {state.name!r} is empty; give it text with ingest or learn")
        self.order, self.words, self.rows, self.nodes = state.settings.order, words, rows, nodes
        self.slots, self.slot_starts, self.slotted_rows = zeros(0, "int32"), zeros(self.order + 1, "int32"), 0
        self.opening, self.eos, self.unigram_rows = ROOT, 0, zeros(0, "int32")
        self.used_rows, self.used_nodes = NO_ROW + 1, ROOT + 1
        self.probabilities = self.backoffs = zeros(0, "float64")
        self.unknown_row, self.has_counts = NO_ROW, True
        self.memory = memory
        self.mapped = False
        self.tokenizer = Tokenizer(state.settings.tokenizer, state.settings.lowercase, memory // 16)
        self.corpus: Corpus | None = None
        """The model's text at the same state, once a call has asked for it."""
        self.pins: set[object] = set()
        """While anyone holds one, the index stays as it is, and writes are followed in a copy."""
        self.edits = 0
        self._room: dict[int, int] = {}
        self._derived: dict[Hashable, Any] = {}
        self.set_state(state)

    def set_state(self, state: ModelState) -> None:
        totals = state.totals[0]
        if totals.total > MOST_TOKENS:
            raise DatabaseError(f"model {state.name!r} has over {MOST_TOKENS:,} tokens; split it, and mix the parts")
        self.state, self.corpus = state, None
        self.unigrams, self.tokens, self.sentences = totals.ngrams, state.tokens, state.sentences
        self.discounts = view(np.array([(0, *discounts(each)) for each in state.totals], float))
        self.edits += 1
        self.set_root_sums()

    def set_root_sums(self) -> None:
        """They come from the stored totals, so that one word's probability needs no other word's row."""
        totals = self.state.totals[0]
        if not self.nodes.readonly:
            self.nodes[ROOT, SUM], self.nodes[ROOT, ONES], self.nodes[ROOT, TWOS] = (
                totals.adjusted,
                totals.t1,
                totals.t2,
            )

    @property
    def nbytes(self) -> int:
        arrays = 0 if self.mapped else self.rows[: self.used_rows].nbytes + self.nodes[: self.used_nodes].nbytes
        slots = 0 if self.mapped else 4 * self.slot_starts[self.order]
        derived = sum(getattr(each, "nbytes", 0) for each in list(self._derived.values()))
        moved = _BYTES_PER_MOVED_NODE * len(self._room)
        return arrays + slots + moved + self.words.nbytes + self.tokenizer.nbytes + derived

    def derived(self, key: Hashable, make: Callable[[], T], is_right: Callable[[T], bool] | None = None) -> T:
        """Something that is computed from the index, and worth keeping with it."""
        value: T | None = self._derived.get(key)
        if value is None or (is_right and not is_right(value)):
            if len(self._derived) >= _MOST_DERIVED:  # the first few are those that all calls share
                del self._derived[list(self._derived)[_MOST_DERIVED // 3]]
            value = self._derived[key] = make()
        return value

    def drop_derived(self) -> None:
        self._derived = {}
        self.words.spelled.clear()

    def require_counts(self, action: str) -> None:
        if not self.has_counts:
            raise ArgumentError(
                f"model {self.state.name!r} was imported or mixed, so it has probabilities and no counts, "
                f"which {action} needs; use the kneser-ney smoothing, or a model that has counts"
            )

    def load_vocabulary(self) -> None:
        """Make every word's id and unigram available."""

    def load_words(self, words: Iterable[str]) -> None:
        """The same for these words."""

    def load_words_starting(self, letters: Sequence[str]) -> None:
        """The same for the words that start with one of these."""

    def load_sentences(self, texts: Sequence[str], bos: bool) -> None:
        """Make all that is needed to score these available."""

    def locate(self, contexts: Sequence[Sequence[str]], with_shorter: bool) -> list[int]:
        """The longest prefix that the model has at the end of each context, and with it the shorter ones if asked."""
        return [
            node_after.run(self, *self._start_and_words(context[max(0, len(context) - self.order + 1) :]))
            for context in contexts
        ]

    def count(self, tokens: Sequence[str]) -> int:
        """How often an n-gram occurs."""
        return ngram_count.run(self, *self._start_and_words(tokens)) if len(tokens) <= self.order else 0

    def _start_and_words(self, tokens: Sequence[str]) -> tuple[int, Any]:
        if tokens and tokens[0] == BOS:
            return self.opening, " ".join([*tokens[1:], ""]).encode()
        return ROOT, " ".join([*tokens, ""]).encode()

    def id_of(self, token: str) -> int:
        return find_word.run(self, f"{token} ".encode())  # type: ignore[arg-type]

    def ids(self, tokens: Sequence[str]) -> Ints:
        ids: Ints = zeros(len(tokens), "int32")
        expect(_STEPS_PER_LOOKUP * len(tokens))
        look_up.run(self, " ".join([*tokens, ""]).encode(), ids, 0)  # type: ignore[arg-type]
        return ids

    def length(self, node: int) -> int:
        return length_of(self, node)

    def span(self, node: int) -> slice:
        """Where a node's rows are."""
        first = self.nodes[node, FIRST]
        return slice(first, first + size_of(self, node))

    def add_node(self, length: int, shorter: int) -> int:
        if self.used_nodes == len(self.nodes):
            self.nodes = self._grown(self.nodes, self.used_nodes + 1)
        node, self.used_nodes = self.used_nodes, self.used_nodes + 1
        self.nodes[node, SHAPE], self.nodes[node, SHORTER] = length, shorter
        return node

    def reserve_rows(self, number: int) -> int:
        first = self.used_rows
        if first + number > len(self.rows):
            self.rows = self._grown(self.rows, first + number)
        self.used_rows += number
        return first

    def row_for(self, node: int, word: int) -> int:
        """The row of a word after a node, which is made, with counts of zero, if there is none."""
        if row := find_row.run(self, node, word):
            return row
        first, size = self.nodes[node, FIRST], size_of(self, node)
        place = find_place.run(self, node, word) - first if size else 0
        if size == self._room.get(node, size):
            room = self._room[node] = size + size // 4 + 2
            old, first = first, self.reserve_rows(room)
            self.nodes[node, FIRST] = first
            self._move_rows(old, first, size)
        row = first + place
        self._move_rows(row, row + 1, size - place)
        rows = self.rows
        rows[row, WORD], rows[row, COUNT], rows[row, ADJUSTED], rows[row, NEXT] = word, 0, 0, 0
        self.nodes[node, SHAPE] += 1 << LENGTH_BITS
        return row

    def _move_rows(self, source: int, target: int, number: int) -> None:
        if number:
            flat, width = self.rows.cast("B"), self.rows.strides[0]  # type: ignore[index]
            flat[target * width : (target + number) * width] = flat[source * width : (source + number) * width]

    def set_counts(self, node: int, row: int, count: int, adjusted: int) -> None:
        if node != ROOT and adjusted != self.rows[row, ADJUSTED]:
            tally(self, node, self.rows[row, ADJUSTED], -1)
            tally(self, node, adjusted, 1)
        self.rows[row, COUNT], self.rows[row, ADJUSTED] = count, adjusted

    def _grown(self, table: "memoryview[int]", least: int) -> Any:
        values = np.asarray(table)
        larger = allocate((least + least // (8 if self.is_whole else 1), *values.shape[1:]), "int32", self.mapped)
        larger[: len(values)] = values
        return view(larger)

    def copy(self) -> "Index":
        rows, nodes = (
            self._grown(self.rows[: self.used_rows], self.used_rows),
            self._grown(self.nodes[: self.used_nodes], self.used_nodes),
        )
        other = Index(self.state, self.words.copy(), rows, nodes, self.memory)
        for name in ("slots", "slot_starts", "slotted_rows", "opening", "eos", "used_rows", "used_nodes", "mapped"):
            setattr(other, name, getattr(self, name))
        other._room, other.unigram_rows = dict(self._room), self.unigram_rows
        return other
