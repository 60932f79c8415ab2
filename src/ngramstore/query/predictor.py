"""A `Distribution` with the arrays that it works in, kept in step with its models."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ngramstore.core.kernels import Kernel, expect, kernel, scratch, view, zeros
from ngramstore.core.sampling import exponent
from ngramstore.core.settings import MAX_ORDER
from ngramstore.errors import option
from ngramstore.index.index import Index
from ngramstore.index.layout import COUNT, ROOT, find, length_of, size_of
from ngramstore.index.smoothing import CODES, KNESER_NEY, NONE, Normalisers, total_after
from ngramstore.index.vocabulary import NO_WORD
from ngramstore.query.bans import Bans
from ngramstore.query.blend import Blend
from ngramstore.query.distribution import (
    STATE,
    Distribution,
    Heap,
    Member,
    Wheels,
    longest_prefix,
    own_id,
    prefix_of,
    set_levels,
    word_score,
)
from ngramstore.query.mixing import log_add
from ngramstore.query.ranking import log_allowed, rank, rank_survivors
from ngramstore.query.wheels import BUCKETS, ENTRIES, GENERATION, WHEELS, clear, set_wheels

_BYTES_PER_ENTRY, _BYTES_PER_WHEEL = 44, 80
_MOST_ENTRIES = 1 << 21
_STEPS_PER_WORD = 5


class Recipe(NamedTuple):
    smoothing: str
    temperature: float = 1.0
    top_k: int | None = None
    top_p: float | None = None
    depth: int = MAX_ORDER
    bans: Bans | None = None


class Ranking(NamedTuple):
    prefix: Sequence[str]
    total: int | None
    words: list[str]
    counts: list[int | None]
    probabilities: list[float]


@kernel
def _clear(wheels: Wheels) -> None:
    clear(wheels)


@kernel
def _rank(d: Distribution, limit: int, with_unknown: bool) -> tuple[int, float]:
    """The number of words ranked, and the log of the sum that their tempered probabilities are shares of."""
    set_levels(d)
    set_wheels(d)
    if d.top_k or d.top_p < 1:
        count, whole = rank_survivors(d), -math.inf
        for place in range(count):
            whole = log_add(whole, d.power * d.ranked_scores[place])
        return min(count, limit), whole
    whole = log_allowed(d)
    if with_unknown and d.smoothing != NONE:
        whole = log_add(whole, d.power * word_score(d, NO_WORD))
    return rank(d, limit, 0.0, 1.0), whole


@kernel
def _score(d: Distribution, word: int) -> float:
    return word_score(d, word)


@kernel
def _count(d: Distribution, word: int) -> int:
    """A word's count after the longest prefix, in the members that have that. For NO_WORD, all words' counts."""
    count, longest = 0, longest_prefix(d)
    for number in range(len(d.members)):
        member = d.members[number]
        index, node = member.index, prefix_of(d, member)
        if length_of(index, node) == longest:
            count += index.rows[find(index, node, own_id(d, member, word)), COUNT] if word else total_after(index, node)
    return count


def _member(index: Index, number: int, weight: float) -> Member:
    member = Member()
    member.index, member.number, member.log_weight = index, number, math.log(weight)
    member.levels, member.place = zeros((MAX_ORDER, 4), "int32"), zeros(2, "int32")
    member.normalisers, member.lowest = Normalisers(), zeros(2, "float64")
    return member


class Predictor(Distribution):
    """One call at a time may use it."""

    def __init__(self, blend: Blend, recipe: Recipe) -> None:
        for index in blend.indexes if recipe.smoothing != "kneser-ney" else ():
            index.require_counts(option("--smoothing", recipe.smoothing))
        self.blend, self.recipe = blend, recipe
        self.members = [
            _member(index, *pair) for index, pair in zip(blend.indexes, enumerate(blend.weights), strict=True)
        ]
        self.words, self.smoothing, self.power = blend.words, CODES[recipe.smoothing], exponent(recipe.temperature)
        self.top_k, self.top_p, self.depth = recipe.top_k or 0, float(recipe.top_p or 1), recipe.depth
        self.wheels, self.heap = Wheels(), Heap()
        self.wheels.used, self.wheels.buckets = zeros(3, "int64"), zeros(BUCKETS, "int32")
        self.wheels.used[GENERATION] = 1
        self.heap.size = zeros(1, "int32")
        self.banned, self.met = zeros(0, "uint8"), zeros(0, "int64")
        self._edits = -1
        self._states: list[object] = []
        self._most_entries = min(_MOST_ENTRIES, blend.indexes[0].memory // (8 * _BYTES_PER_ENTRY))

    @property
    def nbytes(self) -> int:
        used = self.wheels.used
        return _BYTES_PER_ENTRY * used[ENTRIES] + _BYTES_PER_WHEEL * used[WHEELS] + self.met.nbytes

    def refresh(self) -> None:
        """Catch up with whatever the members have fetched or learned."""
        blend = self.blend
        if blend.edits == self._edits:
            return
        blend.share_words()
        if blend.words.size >= len(self.met):
            self._make_room()
        if self.recipe.bans:
            self.banned = view(blend.banned(self.recipe.bans))
        if blend.is_mixture:
            for member, own, shared in zip(self.members, blend.own_ids, blend.shared_ids, strict=True):
                member.own_ids, member.shared_ids = view(own), view(shared)
        states = [index.state for index in blend.indexes]
        if any(new is not old for new, old in zip(states, self._states or [None] * len(states), strict=True)):
            _clear.run(self.wheels)
            for member in self.members:
                member.normalisers.clear()
            self._states, self.eos = list(states), blend.eos
        self._edits = blend.edits

    def _make_room(self) -> None:
        words, wheels = 2 * self.blend.words.size + 1024, self.wheels
        self.met = zeros(words, "int64")
        self.heap.words, self.heap.scores = scratch(words, "int32"), scratch(words, "float64")
        self.ranked_words, self.ranked_scores = scratch(words, "int32"), scratch(words, "float64")
        self.sums = scratch(words, "float64")
        # One step's wheels must fit, whatever the budget.
        least = words * (1 + sum(max(2, index.order) for index in self.blend.indexes))
        entries = max(least, min(16 * words, self._most_entries))
        wheels.entries, wheels.ends = scratch(entries, "int32"), scratch(entries, "float64")
        wheels.slices = scratch((entries, 4), "float64")
        places = 1 << max(entries // 16, 32 * MAX_ORDER * len(self.members)).bit_length()
        wheels.directory, wheels.sizes = zeros((places, 3), "int64"), scratch((places, 3), "float64")
        _clear.run(wheels)

    def locate(self, contexts: Sequence[Sequence[str]], every_word: bool = True) -> list[list[int]]:
        """For each member, the node of each context. Without `every_word`, only chosen words can be scored."""
        smoothing, indexes = self.smoothing, self.blend.indexes
        if self.depth < self.blend.order - 1:
            contexts = [context[max(0, len(context) - self.depth) :] for context in contexts]
        nodes = [index.locate(contexts, with_shorter=smoothing == KNESER_NEY) for index in indexes]
        if every_word and smoothing != NONE and not (self.blend.is_whole and Kernel.compiling):
            for index in indexes:
                index.load_vocabulary()
                expect(_STEPS_PER_WORD * size_of(index, ROOT))
        self.refresh()
        return nodes

    def set_context(self, context: Sequence[str], every_word: bool = True) -> None:
        for member, [node] in zip(self.members, self.locate([context], every_word), strict=True):
            member.place[STATE] = node

    def leading(self, limit: int | None, with_unknown: bool = True) -> tuple[int, float]:
        """Fill `ranked_words` and `ranked_scores` for the context that is set. Returns what `_rank` does."""
        return _rank.run(self, limit or len(self.met), with_unknown)

    def ranking(self, context: Sequence[str], limit: int | None, with_unknown: bool = True) -> Ranking:
        """The likeliest words after a context. Banned words are left out, and the rest renormalised."""
        self.set_context(context)
        count, self._log_whole = self.leading(limit, with_unknown)
        words = self.ranked_words[:count].tolist()
        return Ranking(
            context[len(context) - longest_prefix(self) :],
            _count.run(self, NO_WORD) if self.blend.has_counts else None,
            self.blend.words.spell(words),
            [_count.run(self, word) if self.blend.has_counts else None for word in words],
            list(map(self._probability, self.ranked_scores[:count])),
        )

    def _probability(self, score: float) -> float:
        return math.exp(min(0.0, self.power * score - self._log_whole))

    def probability(self, word: int) -> float:
        """Under the last ranking, of a word that it allows."""
        return self._probability(_score.run(self, word))


def predictor(blend: Blend, recipe: Recipe) -> Predictor:
    """The one that is kept with the first model, for calls that hold its lock."""
    return blend.indexes[0].derived((recipe, id(blend)), lambda: Predictor(blend, recipe))
