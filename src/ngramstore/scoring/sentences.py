"""Scores strings, each as one sentence."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np

from ngramstore.core.vocabulary import EOS
from ngramstore.errors import ArgumentError
from ngramstore.results import Score, TokenScore
from ngramstore.scoring.lines import LineScorer
from ngramstore.scoring.tokens import LOG10, MATCHED, TOKENS, UNKNOWN
from ngramstore.text.tokens import arpa_spelling

BATCH_CHARS = 1 << 17
CHARS_PER_TOKEN = 4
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
    score = object.__new__(Score)
    _set_text(score, text)
    _set_log10(score, lines.line_sums[0, LOG10])
    _set_tokens(score, lines.line_counts[0, TOKENS])
    _set_unknown(score, lines.line_counts[0, UNKNOWN])
    _set_steps(score, ())
    return score


def score_many(
    lines: LineScorer, texts: Sequence[str], smoothing: str, bos: bool, eos: bool, explain: bool
) -> list[Score]:
    scores: list[Score] = []
    for batch in _batches(texts):
        text = "\n".join(batch)
        if text.count("\n") >= len(batch):
            text = "\n".join([each.replace("\n", " ") for each in batch])
        size = lines.score(text, smoothing, bos, eos)
        tokens, unknown = np.asarray(lines.line_counts)[:size].T.tolist()
        log10 = np.asarray(lines.line_sums)[:size, LOG10].tolist()
        steps = _steps(lines, batch, eos) if explain else repeat(())
        made = list(map(object.__new__, repeat(Score, size)))
        for setter, values in zip(_SETTERS, (batch, log10, tokens, unknown, steps), strict=True):
            deque(map(setter, made, values), maxlen=0)
        scores += made
    return scores


def _steps(lines: LineScorer, texts: Sequence[str], eos: bool) -> Iterator[tuple[TokenScore, ...]]:
    start = 0
    for text in texts:
        tokens = [*map(arpa_spelling, lines.index.tokenizer.tokens(text)), EOS]
        scored = enumerate(tokens if eos else tokens[:-1], start)
        yield tuple(TokenScore(token, lines.token_log10[at], lines.lookups[at, MATCHED]) for at, token in scored)
        start += len(tokens)


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    ends = (np.fromiter(map(len, texts), np.int64, len(texts)) + 1).cumsum()
    start = 0
    while start < len(texts):
        end = max(start + 1, int(ends.searchsorted(ends[start] + BATCH_CHARS)))
        yield texts[start:end]
        start = end
