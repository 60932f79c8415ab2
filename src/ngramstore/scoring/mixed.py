"""Scores lines under a mixture, from what each member gives every token."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from ngramstore.core.arrays import Array, run_starts
from ngramstore.core.kernels import Bytes, Floats, Ints, expect, kernel, view
from ngramstore.index.index import Index
from ngramstore.index.layout import Counts, counted, length_of
from ngramstore.index.smoothing import CODES
from ngramstore.index.vocabulary import NO_WORD
from ngramstore.query.blend import require_alike
from ngramstore.query.mixing import has_a_say, log_add, takes_part
from ngramstore.scoring.lines import LineScorer, line_scorer
from ngramstore.scoring.tokens import LN_10, MATCHED, NODE, TOKENS, Scores, token_log10

T = TypeVar("T")
_STEPS_PER_CHARACTER = 10


@kernel
def _each_token(index: Counts, scores: Scores, smoothing: int, bos: bool, log10: Floats, prefixes: Ints) -> None:
    for token in range(len(log10)):
        log10[token] = token_log10(index, scores, token, smoothing, bos)
        prefixes[token] = length_of(index, counted(index, scores.lookups[token, NODE]))


@kernel
def _mix(by_member: Floats, prefixes: Ints, known: Bytes, log_weights: Floats, smoothing: int, log10: Floats) -> None:
    """The first three have a line of all tokens for each member. What does not count is struck from `by_member`."""
    tokens = len(log10)
    for token in range(tokens):
        longest, any_knows = 0, False
        for at in range(token, len(by_member), tokens):
            longest, any_knows = max(longest, prefixes[at]), any_knows or known[at] != 0
        score = log_weight = -math.inf
        for member in range(len(log_weights)):
            at = member * tokens + token
            is_in = takes_part(smoothing, prefixes[at], longest)
            if is_in:
                log_weight = log_add(log_weight, log_weights[member])
            if not (is_in and has_a_say(known[at] != 0, any_knows)):
                by_member[at] = -math.inf
            score = log_add(score, log_weights[member] + by_member[at] * LN_10)
        log10[token] = (score - log_weight) / LN_10


class MixedScores:
    """Has the `line_counts` and `line_sums` of `Scores`."""

    def __init__(self, by_member: Array, log10: Array, matched: Array, sizes: Array, eos: bool) -> None:
        self.by_member = by_member
        """A line of log10 probabilities for each. Those that take no part in a token give minus infinity."""
        self.log10, self.matched = log10, matched
        starts, log10, is_unknown = run_starts(sizes), self.log10.copy(), matched == 0
        if not eos:
            log10[starts + sizes - 1] = 0
        self.line_counts = np.column_stack([sizes - (not eos), np.add.reduceat(is_unknown.astype(int), starts)])
        self.line_sums = np.add.reduceat(np.column_stack([log10, np.where(is_unknown, 0, log10)]), starts)


class MixedScorer:
    """Does for several models what `LineScorer` does for one."""

    def __init__(self, members: Sequence[LineScorer], weights: Sequence[float]) -> None:
        require_alike([member.index for member in members])
        self._members, self._log_weights = members, view(np.log(weights))
        self.index = members[0].index

    def score(self, text: str, smoothing: str, bos: bool, eos: bool) -> int:
        expect(_STEPS_PER_CHARACTER * len(text) * len(self._members))
        columns = []
        for member in self._members:
            lines = member.score(text, smoothing, bos, True)
            sizes = np.asarray(member.scores.line_counts)[:lines, TOKENS].astype(np.intp)
            log10, prefixes = np.empty(sizes.sum()), np.empty(sizes.sum(), np.int32)
            _each_token.run(member.index, member.scores, CODES[smoothing], bos, view(log10), view(prefixes))
            is_known = np.asarray(member.scores.words)[: len(log10)] != NO_WORD
            matched = np.asarray(member.scores.lookups)[: len(log10), MATCHED] * is_known
            columns.append((log10, prefixes, is_known, matched))
        by_member, prefixes, is_known, matched = map(np.array, zip(*columns, strict=True))
        log10 = np.empty(sizes.sum())
        scores, lengths, known = (view(each.reshape(-1)) for each in (by_member, prefixes, is_known.view(np.uint8)))
        _mix.run(scores, lengths, known, self._log_weights, CODES[smoothing], view(log10))
        self.scores = MixedScores(by_member, log10, matched.max(axis=0), sizes, eos)
        return lines

    def score_each(
        self, batches: Iterable[tuple[T, str]], smoothing: str, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[T, MixedScores, int]]:
        for label, text in batches:
            lines = self.score(text, smoothing, bos, eos)
            yield label, self.scores, lines


AnyScorer = LineScorer | MixedScorer


def scorer_of(indexes: list[Index], weights: Sequence[float], shared: bool) -> AnyScorer:
    """Only a call that holds the models' locks may use those that are `shared` between calls."""
    members = list(map(line_scorer if shared else LineScorer, indexes))
    return MixedScorer(members, weights) if len(members) > 1 else members[0]
