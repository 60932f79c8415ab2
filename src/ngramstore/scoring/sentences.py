"""Scores strings, each as one sentence."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from ngramstore.core.vocabulary import EOS
from ngramstore.errors import ArgumentError
from ngramstore.query.view import View
from ngramstore.results import Score, TokenScore
from ngramstore.scoring.tokens import batch_chars, score_lines
from ngramstore.text.characters import normalise
from ngramstore.text.tokens import arpa_spelling


def score(view: View, texts: Sequence[str], smoothing: str, bos: bool, eos: bool, explain: bool) -> list[Score]:
    scores: list[Score] = []
    for batch in _batches(texts, batch_chars(view)):
        text = _one_line_each(batch)
        scored = score_lines(view, text, smoothing, bos, eos)
        sizes = scored.sizes.tolist()
        unknown = scored.per_sentence(scored.unknown).astype(int).tolist()
        steps: list[tuple[TokenScore, ...]] = [()] * len(batch)
        if explain:
            tokens = arpa_spelling(view.tokenizer.lines(text)).replace("\n", f" {EOS} " if eos else " ").split()
            each = map(TokenScore, tokens, scored.log10.tolist(), scored.matched_lengths().tolist())
            steps = [tuple(islice(each, size)) for size in sizes]
        scores += map(Score, batch, scored.per_sentence(scored.log10).tolist(), sizes, unknown, steps)
    return scores


def _one_line_each(texts: Sequence[str]) -> str:
    joined = normalise(" \n".join(texts))
    if joined.count("\n") >= len(texts):
        return "\n".join([normalise(text).replace("\n", " ") for text in texts])
    return joined


def _batches(texts: Sequence[str], chars: int) -> Iterator[Sequence[str]]:
    if not all(isinstance(text, str) for text in texts):
        raise ArgumentError("every text to score must be a str")
    ends = (np.fromiter(map(len, texts), np.int64, len(texts)) + 8).cumsum()
    start = 0
    while start < len(texts):
        end = max(start + 1, int(ends.searchsorted(ends[start] + chars)))
        yield texts[start:end]
        start = end
