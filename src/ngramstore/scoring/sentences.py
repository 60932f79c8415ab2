"""Scores strings, each as one sentence."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import repeat, starmap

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
# A frozen dataclass's constructor takes longer than scoring a sentence does, so its slots are filled directly.
_SETTERS = _set_text, _set_log10, _set_tokens, _set_unknown, _set_steps = [
    vars(Score)[name].__set__ for name in ("text", "log10", "tokens", "unknown", "steps")
]


def size_of(texts: Sequence[str]) -> int:
    """In characters."""
    if not set(map(type, texts)) <= {str} and not all(isinstance(text, str) for text in texts):
        raise ArgumentError("every text to score must be a str")
    return sum(map(len, texts)) + len(texts)


def score_one(lines: LineScorer, text: str, smoothing: str, bos: bool, eos: bool) -> Score:
    lines.score(text.replace("\n", " "), smoothing, bos, eos)
    scores, score = lines.scores, object.__new__(Score)
    _set_text(score, text)
    _set_log10(score, scores.line_sums[0, LOG10])
    _set_tokens(score, scores.line_counts[0, TOKENS])
    _set_unknown(score, scores.line_counts[0, UNKNOWN])
    _set_steps(score, ())
    return score


def score_many(
    lines: AnyScorer, texts: Sequence[str], smoothing: str, bos: bool, eos: bool, explain: bool
) -> list[Score]:
    results: list[Score] = []
    for batch, scores, size in _scored(lines, texts, smoothing, bos, eos):
        tokens, unknown = np.asarray(scores.line_counts)[:size].T.tolist()
        log10 = np.asarray(scores.line_sums)[:size, LOG10].tolist()
        steps = _steps(lines.index, scores, batch, CODES[smoothing], bos, eos) if explain else repeat(())
        made = list(map(object.__new__, repeat(Score, size)))
        for setter, values in zip(_SETTERS, (batch, log10, tokens, unknown, steps), strict=True):
            deque(map(setter, made, values), maxlen=0)
        results += made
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
    joined = "\n".join(texts)
    return joined if joined.count("\n") < len(texts) else "\n".join([text.replace("\n", " ") for text in texts])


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
