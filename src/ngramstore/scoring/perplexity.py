"""The perplexity of files, streamed."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from ngramstore.core.arrays import Array, run_starts
from ngramstore.errors import InputError, PerplexityError
from ngramstore.index.source import Indexes
from ngramstore.inputs.documents import opened
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.walk import Walk
from ngramstore.results import Perplexity
from ngramstore.scoring.mixed import AnyScorer, MixedScores, scorer_of
from ngramstore.scoring.sentences import BATCH_CHARS, CHARS_PER_TOKEN
from ngramstore.scoring.tokens import TOKENS
from ngramstore.text.blocks import text_blocks
from ngramstore.text.sentences import Block, split_sentences


@dataclass
class _Document:
    name: str | None
    sums: Array = field(default_factory=lambda: np.zeros(5))
    """Sentences, tokens, unknown words, log10, and log10 of the known tokens alone."""
    whole: bool = False

    def result(self) -> Perplexity:
        sentences, tokens, unknown, log10, known_log10 = self.sums.tolist()
        overall, known = perplexity_of(log10, tokens), perplexity_of(known_log10, tokens - unknown)
        return Perplexity(self.name, overall, known, log10, int(sentences), int(tokens), int(unknown))


Batch = list[tuple[_Document, str]]


def perplexity_of(log10: float, tokens: float) -> float:
    if not tokens:
        return math.nan
    return 10 ** (-log10 / tokens) if -log10 / tokens < 308 else math.inf


class PerplexityRun:
    def __init__(
        self,
        source: Indexes,
        names: Sequence[str],
        weights: Sequence[float],
        smoothing: str,
        each: Callable[[Perplexity], None] | None,
    ) -> None:
        self._source = source
        self._names, self._weights = names, weights
        self.by_member: list[Array] | None = None
        """Set it to a list to collect what each member gives each token."""
        self._smoothing = smoothing
        self._each = each
        self._total = _Document(None)
        self._open: deque[_Document] = deque()

    def run(self, walk: Walk, options: ReadOptions) -> Perplexity:
        tokenizer = self._source.read(self._names, lambda indexes: indexes[0].tokenizer.kind)
        for batch, sums in self._scored(_batches(self._texts(walk, options, tokenizer))):
            for (document, _), own in zip(batch, sums, strict=True):
                document.sums += own
            self._report(until=batch[-1][0])
        self._report(until=None)
        result = self._total.result()
        if walk.report.failures:
            raise PerplexityError(walk.report.failures, result)
        if not result.tokens:
            raise InputError("found no text to score; check the paths")
        return result

    def _scored(self, batches: Iterator[Batch]) -> Iterator[tuple[Batch, Array]]:
        """All from one state of the model. Input is held until it ends, or proves large enough to pin the index for."""
        held: list[Batch] = []
        tokens = 0
        for batch in batches:
            held.append(batch)
            tokens += sum(len(text) for _, text in batch) // CHARS_PER_TOKEN
            if self._source.is_bulk(self._names, tokens):
                with self._source.pinned(self._names) as indexes:
                    yield from self._sums(scorer_of(indexes, self._weights, shared=False), chain(held, batches))
                return
        yield from self._source.read(
            self._names, lambda indexes: list(self._sums(scorer_of(indexes, self._weights, shared=True), held)), tokens
        )

    def _sums(self, lines: AnyScorer, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Array]]:
        if self.by_member is not None:
            self.by_member.clear()  # a read may be run again
        texts = ((batch, "\n".join([text for _, text in batch])) for batch in batches)
        for batch, scores, size in lines.score_each(texts, self._smoothing):
            counts = np.asarray(scores.line_counts)[:size]
            if self.by_member is not None and isinstance(scores, MixedScores):
                self.by_member.append(scores.by_member[:, (counts[:, TOKENS] > 1).repeat(counts[:, TOKENS])])
            per_sentence = np.column_stack([np.ones(size), counts, np.asarray(scores.line_sums)[:size]])
            per_sentence[counts[:, TOKENS] == 1] = 0  # a blank line is no sentence
            starts = run_starts(np.array([text.count("\n") + 1 for _, text in batch[:-1]] + [0]))
            yield batch, np.add.reduceat(per_sentence, starts)

    def _texts(self, walk: Walk, options: ReadOptions, tokenizer: str) -> Iterator[tuple[_Document, str]]:
        for file in walk:
            try:
                with opened(file, options, tokenizer) as reader:
                    if reader.has_records and self._each:
                        for record in reader.records():
                            blocks = text_blocks(record.texts, reader.split)
                            yield from self._document(f"{file.name}#{record.key}", blocks)
                    else:
                        yield from self._document(file.name, reader.blocks())
            except (OSError, InputError) as error:
                walk.report.fail_file(file, error)

    def _document(self, name: str, blocks: Iterable[Block]) -> Iterator[tuple[_Document, str]]:
        document = _Document(name)
        self._open.append(document)
        for block in blocks:
            yield document, split_sentences(block)
        document.whole = True

    def _report(self, until: _Document | None) -> None:
        """Close the documents that nothing more will come from. One that broke off counts for nothing."""
        while self._open and self._open[0] is not until:
            document = self._open.popleft()
            if document.whole:
                self._total.sums += document.sums
                if self._each:
                    self._each(document.result())


def _batches(texts: Iterable[tuple[_Document, str]]) -> Iterator[Batch]:
    batch: Batch = []
    size = 0
    for document, text in texts:
        batch.append((document, text))
        size += len(text) + 100
        if size >= BATCH_CHARS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
