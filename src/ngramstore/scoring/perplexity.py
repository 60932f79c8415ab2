"""The perplexity of files, streamed."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ngramstore.core.arrays import Array, run_starts
from ngramstore.errors import InputError, PerplexityError
from ngramstore.inputs.documents import opened
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.walk import Walk
from ngramstore.query.view import View
from ngramstore.results import Perplexity
from ngramstore.scoring.tokens import batch_chars, score_lines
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
        overall, known = _perplexity(log10, tokens), _perplexity(known_log10, tokens - unknown)
        return Perplexity(self.name, overall, known, log10, int(sentences), int(tokens), int(unknown))


def _perplexity(log10: float, tokens: float) -> float:
    if not tokens:
        return math.nan
    return 10 ** (-log10 / tokens) if -log10 / tokens < 308 else math.inf


class PerplexityRun:
    def __init__(self, view: View, smoothing: str, each: Callable[[Perplexity], None] | None) -> None:
        view.require_text()
        self._view = view
        self._smoothing = smoothing
        self._each = each
        self._total = _Document(None)
        self._open: deque[_Document] = deque()
        self._waiting: list[tuple[_Document, str]] = []

    def run(self, walk: Walk, options: ReadOptions) -> Perplexity:
        size = 0
        for document, text in self._texts(walk, options):
            self._waiting.append((document, text))
            size += len(text) + 100
            if size >= batch_chars(self._view):
                self._score()
                size = 0
        self._score()
        self._report(at_end=True)
        result = self._total.result()
        if walk.report.failures:
            raise PerplexityError(walk.report.failures, result)
        if not result.tokens:
            raise InputError("found no text to score; check the paths")
        return result

    def _texts(self, walk: Walk, options: ReadOptions) -> Iterator[tuple[_Document, str]]:
        for file in walk:
            try:
                with opened(file, options, self._view.tokenizer.kind) as reader:
                    if reader.has_records and self._each:
                        for record in reader.records():
                            yield from self._document(
                                f"{file.name}#{record.key}", text_blocks(record.texts, reader.split)
                            )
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

    def _score(self) -> None:
        if not self._waiting:
            return
        documents, texts = zip(*self._waiting, strict=True)
        self._waiting = []
        scored = score_lines(self._view, "\n".join(texts), self._smoothing)
        per_token = (scored.unknown, scored.log10, np.where(scored.unknown, 0, scored.log10))
        per_sentence = np.array([np.ones(len(scored.sizes)), scored.sizes, *map(scored.per_sentence, per_token)])
        per_sentence[:, scored.sizes == 1] = 0  # a blank line is no sentence
        starts = run_starts(np.array([text.count("\n") + 1 for text in texts]))
        for document, sums in zip(documents, np.add.reduceat(per_sentence, starts, axis=1).T, strict=True):
            document.sums += sums
        self._report(at_end=False)

    def _report(self, at_end: bool) -> None:
        """Close the documents that nothing more will come from. One that broke off counts for nothing."""
        while len(self._open) > (not at_end):
            document = self._open.popleft()
            if document.whole:
                self._total.sums += document.sums
                if self._each:
                    self._each(document.result())
