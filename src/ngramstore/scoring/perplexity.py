"""The perplexity of files, streamed."""

import math
from collections.abc import Callable

import numpy as np

from ngramstore.core.arrays import Array, run_starts
from ngramstore.errors import InputError, PerplexityError
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.walk import Walk
from ngramstore.results import Perplexity
from ngramstore.scoring.files import NO_TEXT, Batch, Document, FileScorer
from ngramstore.scoring.mixed import MixedScores
from ngramstore.scoring.tokens import TOKENS, Scores

_NOTHING = np.zeros(5)
"""Sentences, tokens, unknown words, log10, and log10 of the known tokens alone."""


def perplexity_of(log10: float, tokens: float) -> float:
    if not tokens:
        return math.nan
    return 10 ** (-log10 / tokens) if -log10 / tokens < 308 else math.inf


def _result(name: str | None, sums: Array) -> Perplexity:
    sentences, tokens, unknown, log10, known_log10 = sums.tolist()
    overall, known = perplexity_of(log10, tokens), perplexity_of(known_log10, tokens - unknown)
    return Perplexity(name, overall, known, log10, int(sentences), int(tokens), int(unknown))


def _sums_by_text(batch: Batch, scores: Scores | MixedScores, size: int) -> Array:
    counts = np.asarray(scores.line_counts)[:size]
    per_sentence = np.column_stack([np.ones(size), counts, np.asarray(scores.line_sums)[:size]])
    per_sentence[counts[:, TOKENS] == 1] = 0  # a blank line is no sentence
    starts = run_starts(np.array([text.count("\n") + 1 for _, text in batch[:-1]] + [0]))
    return np.add.reduceat(per_sentence, starts)


def perplexity(
    files: FileScorer, walk: Walk, options: ReadOptions, each: Callable[[Perplexity], None] | None
) -> Perplexity:
    total = _NOTHING.copy()
    sums: dict[Document, Array] = {}

    def close_documents(until: Document | None) -> None:
        """One that broke off counts for nothing."""
        while files.begun and files.begun[0] is not until:
            document = files.begun.popleft()
            own = sums.pop(document, _NOTHING)
            if document.whole:
                total[:] += own
                if each:
                    each(_result(document.name, own))

    for batch, by_text in files.summaries(walk, options, each is not None, _sums_by_text):
        for (document, _), own in zip(batch, by_text, strict=True):
            sums[document] = sums.get(document, _NOTHING) + own
        close_documents(until=batch[-1][0])
    close_documents(until=None)
    result = _result(None, total)
    if walk.report.failures:
        raise PerplexityError(walk.report.failures, result)
    if not result.tokens:
        raise InputError(NO_TEXT)
    return result
