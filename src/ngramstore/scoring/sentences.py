"""Scores strings, each as one sentence."""

from collections.abc import Iterator, Sequence
from itertools import repeat, starmap
from typing import Any

import numpy as np

from ngramstore.core.vocabulary import EOS
from ngramstore.errors import ArgumentError
from ngramstore.index.index import Index
from ngramstore.index.smoothing import CODES
from ngramstore.index.vocabulary import NO_WORD
from ngramstore.results import Score, TokenScore
from ngramstore.scoring.lines import LineScorer
from ngramstore.scoring.mixed import AnyScorer, MixedScores
from ngramstore.scoring.tokens import LOG10, MATCHED, TOKENS, UNKNOWN, Scores, token_log10
from ngramstore.text.tokens import arpa_spelling

BATCH_CHARS = 1 << 17
CHARS_PER_TOKEN = 4
_FEW = 200
_NOT_TEXT = "every text to score must be a str"


class _Draft:
    """Becomes a `Score` once it is filled in: a frozen dataclass's constructor takes longer than the scoring does."""

    __slots__ = Score.__slots__


def _score(text: str, log10: float, tokens: int, unknown: int, steps: tuple[TokenScore, ...]) -> Score:
    score: Any = _Draft()
    score.text = text
    score.log10 = log10
    score.tokens = tokens
    score.unknown = unknown
    score.steps = steps
    score.__class__ = Score
    return score  # type: ignore[no-any-return]


def size_of(texts: Sequence[str]) -> int:
    """In characters."""
    try:
        return sum(map(len, texts)) + len(texts)
    except TypeError:
        raise ArgumentError(_NOT_TEXT) from None


def score_one(lines: LineScorer, text: str, smoothing: str, bos: bool, eos: bool) -> Score:
    lines.score(text.replace("\n", " "), smoothing, bos, eos)
    counts = lines.scores.line_counts
    return _score(text, lines.scores.line_sums[0, LOG10], counts[0, TOKENS], counts[0, UNKNOWN], ())


def score_many(
    lines: AnyScorer, texts: Sequence[str], smoothing: str, bos: bool, eos: bool, explain: bool
) -> list[Score]:
    results: list[Score] = []
    for batch, scores, size in _scored(lines, texts, smoothing, bos, eos):
        tokens, unknown = np.asarray(scores.line_counts)[:size].T.tolist()
        log10 = np.asarray(scores.line_sums)[:size, LOG10].tolist()
        steps = _steps(lines.index, scores, batch, CODES[smoothing], bos, eos) if explain else repeat(())
        results += map(_score, batch, log10, tokens, unknown, steps)
    return results


def _scored(
    lines: AnyScorer, texts: Sequence[str], smoothing: str, bos: bool, eos: bool
) -> Iterator[tuple[Sequence[str], Scores | MixedScores, int]]:
    if len(texts) > _FEW or sum(map(len, texts)) > BATCH_CHARS // 16:
        yield from lines.score_each(((batch, _one_line_each(batch)) for batch in _batches(texts)), smoothing, bos, eos)
    elif texts:
        size = lines.score(_one_line_each(texts), smoothing, bos, eos)
        yield texts, lines.scores, size


def _one_line_each(texts: Sequence[str]) -> str:
    try:
        has_breaks = "\n" in "".join(texts)
    except TypeError:
        raise ArgumentError(_NOT_TEXT) from None
    return "\n".join([text.replace("\n", " ") for text in texts] if has_breaks else texts)


def _steps(
    index: Index, scores: Scores | MixedScores, texts: Sequence[str], smoothing: int, bos: bool, eos: bool
) -> Iterator[tuple[TokenScore, ...]]:
    def step(at: int, token: str) -> TokenScore:
        if isinstance(scores, MixedScores):
            return TokenScore(token, float(scores.log10[at]), int(scores.matched[at]))
        length = 0 if scores.words[at] == NO_WORD else scores.lookups[at, MATCHED]
        return TokenScore(token, token_log10(index, scores, at, smoothing, bos), length)

    start = 0
    for text in texts:
        tokens = [*map(arpa_spelling, index.tokenizer.tokens(text)), EOS]
        scored = enumerate(tokens if eos else tokens[:-1], start)
        yield tuple(starmap(step, scored))
        start += len(tokens)


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    ends = (np.fromiter(map(len, texts), np.int64, len(texts)) + 1).cumsum()
    start = 0
    while start < len(texts):
        end = max(start + 1, int(ends.searchsorted(ends[start] + BATCH_CHARS)))
        yield texts[start:end]
        start = end
