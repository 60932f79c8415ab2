"""Draws words from one model, with wheels that are built in bulk and only as large as their prefix's rows.

Under smoothing every word is possible, but a wheel holds only what its prefix *adds* to the words it has
seen, and one slice that means "spin the shorter prefix's wheel". With b = 1/T and P(w|h) = s + g P(w|h'),

    P(w|h)^b = (P(w|h)^b - (g P(w|h'))^b) + g^b P(w|h')^b

and the first term is zero for a word that the prefix never had. So the layers are exact at any temperature.
"""

from collections.abc import Sequence

import numpy as np

from ngramstore.core.arrays import Array, placed, with_room
from ngramstore.core.sampling import Wheels, exponent
from ngramstore.core.vocabulary import PerWord
from ngramstore.generation.draws import Draw
from ngramstore.query.bans import Bans
from ngramstore.query.probability import kneser_ney, rows_after
from ngramstore.query.trie import Trie

_SHORTER = -2


class LayeredSampler:
    def __init__(
        self,
        trie: Trie,
        smoothing: str,
        temperature: float,
        cut: tuple[int | None, float | None],
        bans: Bans | None,
    ) -> None:
        """`cut` is top-k and top-p, which can apply here only without smoothing."""
        self.vocabulary, self.eos = trie.vocabulary, trie.eos
        self._trie = trie
        self._smoothing = smoothing
        self._beta = exponent(temperature)
        self._cut = cut
        self._banned = PerWord(trie.vocabulary, bans, bool) if bans else None
        self._wheels = Wheels()
        self._wheel_of: Array = np.zeros(0, np.int32)
        self._log_mass: Array = np.zeros(0)
        if smoothing == "softmax":
            rows = trie.unigram_rows()
            words = trie.word[rows]
            self._uniform = self._add(words, np.zeros(len(words)), np.array([len(words)]))

    @property
    def nbytes(self) -> int:
        return self._wheels.nbytes + self._wheel_of.nbytes + self._log_mass.nbytes

    def start(self, context: Sequence[str], depth: int) -> Array:
        return self._trie.start(context, depth)

    def advance(self, states: Array, words: Array) -> Array:
        return self._trie.advance(states, words)

    def choose(self, states: Array, draw: Draw) -> Array:
        self._wheel_of = with_room(self._wheel_of, self._trie.nodes)
        lengths = self._trie.longest(states)
        nodes = states[lengths, np.arange(len(lengths))]
        wheels = self._wheel_of[nodes]
        if not wheels.all():
            for length in np.unique(lengths[wheels == 0]).tolist():
                self._build(states[: length + 1, (lengths == length) & (wheels == 0)])
            wheels = self._wheel_of[nodes]
        words = self._wheels.spin(wheels, draw(0, slice(None)))
        spin = 0
        while self._smoothing != "none" and len(again := (words == _SHORTER).nonzero()[0]):
            spin += 1
            if self._smoothing == "softmax":
                wheels = self._uniform.repeat(len(again))
            else:
                wheels = self._wheel_of[states[lengths[again] - spin, again]]
            words[again] = self._wheels.spin(wheels, draw(spin, again))
        return words

    def _build(self, states: Array) -> None:
        """Make the wheel of each state's longest prefix, and those that it leads to."""
        trie = self._trie
        nodes, firsts = np.unique(states[-1], return_index=True)
        new = self._wheel_of[nodes] == 0
        if not new.any():
            return
        nodes, states = nodes[new], states[:, firsts[new]]
        trie.load(nodes, len(states))
        if len(states) == 1:
            trie.load_vocabulary()
        rows, sizes = trie.rows_of(nodes)
        words = trie.word[rows]
        onward = None
        if self._smoothing == "none":
            scores = self._beta * np.log(trie.count[rows])
        elif self._smoothing == "softmax":
            raised = self._beta * trie.count[rows]
            scores, onward = (
                raised + np.log(-np.expm1(-raised)),
                self._log_mass[self._uniform].repeat(len(nodes)),
            )
        elif len(states) == 1:
            scores = self._beta * np.log(kneser_ney(trie, states.repeat(sizes, axis=1), [rows]))
        else:
            self._build(states[:-1])
            scores = self._added(states, rows, words, sizes)
            onward = self._beta * np.log(trie.backoff[nodes]) + self._log_mass[self._wheel_of[states[-2]]]
        self._wheel_of[nodes] = self._add(words, scores, sizes, onward)

    def _added(self, states: Array, rows: Array, words: Array, sizes: Array) -> Array:
        """log(P^b - (g P')^b) for each row."""
        trie, shares = self._trie, self._trie.share[rows]
        with np.errstate(divide="ignore"):
            if self._beta == 1:
                return np.log(shares)
            shorter = states[:-1].repeat(sizes, axis=1)
            inherited = trie.backoff[states[-1]].repeat(sizes) * kneser_ney(
                trie, shorter, rows_after(trie, shorter, words)
            )
            gain = self._beta * np.log1p(shares / inherited)
            added: Array = self._beta * np.log(inherited) + gain + np.log(-np.expm1(-gain))
            return added

    def _add(self, words: Array, scores: Array, sizes: Array, onward: Array | None = None) -> Array:
        if self._banned:
            scores[self._banned(words)] = -np.inf
        if onward is not None:
            ends = sizes.cumsum()
            words, scores, sizes = (
                np.insert(words, ends, _SHORTER),
                np.insert(scores, ends, onward),
                sizes + 1,
            )
        wheels, log_mass = self._wheels.add(words, scores, sizes, *self._cut)
        self._log_mass = placed(self._log_mass, int(wheels[0]), log_mass)
        return wheels
