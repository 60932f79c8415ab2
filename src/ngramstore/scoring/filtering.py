"""Passes on the lines or records of a file whose perplexity is within bounds, as they are."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO

from ngramstore.errors import ArgumentError, InputError, option
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.verbatim import Item, items
from ngramstore.inputs.walk import File, Walk
from ngramstore.results import FilterReport, Score
from ngramstore.scoring.perplexity import perplexity_of
from ngramstore.text.blocks import text_blocks
from ngramstore.text.sentences import split_sentences

_BATCH_BYTES = 1 << 21
_BYTES_PER_ITEM = 100


@dataclass(frozen=True)
class Filter:
    score_many: Callable[[list[str]], list[Score]]
    least: float | None
    most: float | None

    def __post_init__(self) -> None:
        least, most = option("--min-perplexity"), option("--max-perplexity")
        if self.least is None and self.most is None:
            raise ArgumentError(f"say what passes, with {most}, {least} or both")
        for flag, bound in ((least, self.least), (most, self.most)):
            if bound is not None and not bound > 0:
                raise ArgumentError(f"{flag} must be a number above 0, not {bound}")
        if (self.least or 0) > (self.most or math.inf):
            raise ArgumentError(f"{least} is above {most}, so nothing could pass; swap them")

    def run(self, walk: Walk, options: ReadOptions, tokenizer: str, output: IO[bytes]) -> FilterReport:
        split = options.split_for(tokenizer)
        least, most = self.least or 0, self.most or math.inf
        kept = seen = 0
        for batch in _batches(walk, options, tokenizer):
            passing = []
            for item, perplexity in zip(batch, self._perplexities(batch, split), strict=True):
                # With no text the perplexity is NaN, which is within no bounds.
                if item.texts is None or least <= perplexity <= most:
                    passing.append(item.data)
                    kept += item.texts is not None
                seen += item.texts is not None
            output.write(b"".join(passing))
            output.flush()
        return FilterReport(kept, seen - kept)

    def _perplexities(self, batch: list[Item], split: str) -> Iterator[float]:
        documents = [_sentences(item.texts or [], split) for item in batch]
        scores = iter(self.score_many([sentence for document in documents for sentence in document]))
        for document in documents:
            log10, tokens = 0.0, 0
            for score in islice(scores, len(document)):
                if score.tokens > 1:  # a blank line is no sentence
                    log10 += score.log10
                    tokens += score.tokens
            yield perplexity_of(log10, tokens)


def _sentences(texts: list[str], split: str) -> list[str]:
    blocks = text_blocks([text.rstrip("\n") for text in texts], split)
    return [sentence for block in blocks for sentence in split_sentences(block).split("\n")]


def _only_file(walk: Walk) -> File:
    if len(walk.found) != 1 or not walk.found[0].named or walk.found[0].is_archive:
        raise InputError(f"{walk.roots[0]!r} is a folder, an archive or the database; name one file, or - for a pipe")
    return walk.found[0]


def _batches(walk: Walk, options: ReadOptions, tokenizer: str) -> Iterator[list[Item]]:
    file = _only_file(walk)
    batch: list[Item] = []
    size = 0
    try:
        for item in items(file, options, tokenizer):
            batch.append(item)
            size += len(item.data) + _BYTES_PER_ITEM
            if size >= _BATCH_BYTES:
                yield batch
                batch, size = [], 0
    except (OSError, InputError) as error:
        walk.report.fail_file(file, error)
        raise InputError(walk.report.failures[-1]) from None
    yield batch
