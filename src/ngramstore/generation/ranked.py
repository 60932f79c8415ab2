"""Draws words where a context's whole ranking is needed: for mixtures, and for top-k or top-p with smoothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.sampling import NO_WORD, Wheels, survivors
from ngramstore.core.vocabulary import EOS, Vocabulary
from ngramstore.generation.draws import Draw
from ngramstore.query.ranking import Members, Question, Ranking, rank

Cut = tuple[int | None, float | None]
_BYTES_PER_CONTEXT = 250


def allowed(members: Members, context: Sequence[str], question: Question, cut: Cut) -> Ranking:
    """The words that may be drawn after a context, with probabilities that sum to 1."""
    top_k, top_p = cut
    leading = top_k or (256 if top_p and len(members) == 1 else None)
    while True:
        ranking = rank(members, context, replace(question, leading=leading))
        probabilities = ranking.probabilities
        if top_k or not top_p or not leading or len(probabilities) != leading or probabilities.sum() >= top_p:
            break
        leading *= 8
    if not len(probabilities):
        return ranking
    # Top-p is a share of everything that top-k left, which without top-k includes the words not listed.
    share = top_p if top_k or not top_p else min(1.0, top_p / probabilities.sum())
    size = int(survivors(probabilities, np.array([len(probabilities)]), top_k, share).sum())
    kept = probabilities[:size]
    return ranking._replace(words=ranking.words[:size], counts=ranking.counts[:size], probabilities=kept / kept.sum())


class RankedSampler:
    """Its state is the last words themselves, oldest first, with -1 where there are fewer."""

    def __init__(self, members: Members, question: Question, cut: Cut) -> None:
        self.vocabulary = Vocabulary([EOS])
        self.eos = 0
        self._members = members
        self._question = question
        self._cut = cut
        self._wheels = Wheels()
        self._wheel_of: dict[tuple[int, ...], int] = {}

    def start(self, context: Sequence[str], depth: int) -> Array:
        recent = self.vocabulary.ids(context[max(0, len(context) - depth) :])
        return np.append(np.full(depth + 1 - len(recent), -1, np.int32), recent)[:, None]

    def advance(self, states: Array, words: Array) -> Array:
        following = np.vstack([states[1:], words])
        following[0] = -1
        return following

    def choose(self, states: Array, draw: Draw) -> Array:
        contexts = list(map(tuple, states.T.tolist()))
        draws = draw(0, slice(None))
        words = np.empty(len(contexts), np.int32)
        wheels: list[int] = []
        done = 0
        for index, context in enumerate(contexts, 1):
            wheels.append(self._wheel_of.get(context) or self._build(context))
            full = self._wheels.nbytes + _BYTES_PER_CONTEXT * len(self._wheel_of) > self._members[0][0].memory // 8
            if full or index == len(contexts):
                words[done:index] = self._wheels.spin(np.array(wheels), draws[done:index])
                wheels, done = [], index
            if full:
                self._wheels, self._wheel_of = Wheels(), {}
        return words

    def _build(self, context: tuple[int, ...]) -> int:
        tokens = [self.vocabulary.words[word] for word in context if word >= 0]
        ranking = allowed(self._members, tokens, self._question, self._cut)
        words, scores = self.vocabulary.ids(ranking.words), np.log(ranking.probabilities)
        if not len(words):
            words, scores = np.array([NO_WORD]), np.zeros(1)
        wheel = self._wheel_of[context] = int(self._wheels.add(words, scores, np.array([len(words)]))[0][0])
        return wheel
