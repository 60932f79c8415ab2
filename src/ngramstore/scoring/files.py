"""Streams the sentences of files through one state of a model or a mixture."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

from ngramstore.errors import InputError
from ngramstore.index.index import Index
from ngramstore.index.source import Indexes
from ngramstore.inputs.documents import opened
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.walk import Walk
from ngramstore.scoring.mixed import MixedScores, scorer_of
from ngramstore.scoring.sentences import BATCH_CHARS, CHARS_PER_TOKEN
from ngramstore.scoring.tokens import Scores
from ngramstore.text.blocks import text_blocks
from ngramstore.text.sentences import Block, split_sentences

T = TypeVar("T")
NO_TEXT = "found no text to score; check the paths"


@dataclass(eq=False)
class Document:
    name: str
    whole: bool = False
    """Whether it was read to its end."""


Batch = list[tuple[Document, str]]
Summary = Callable[[Batch, Scores | MixedScores, int], T]
"""Takes what is wanted from the scores of a batch's lines, of which it is told the number, before they are reused."""


class FileScorer:
    def __init__(self, source: Indexes, names: Sequence[str], weights: Sequence[float], smoothing: str) -> None:
        self._source, self._names, self._weights, self._smoothing = source, names, weights, smoothing
        self.begun: deque[Document] = deque()
        """Each file or record, empty ones too, as it is begun. The caller may take them away."""

    def summaries(
        self, walk: Walk, options: ReadOptions, by_record: bool, summary: Summary[T]
    ) -> Iterator[tuple[Batch, T]]:
        """Input is held until it ends, or proves large enough to pin the index for."""

        def scored(indexes: list[Index], batches: Iterable[Batch], shared: bool) -> Iterator[tuple[Batch, T]]:
            texts = ((batch, "\n".join([text for _, text in batch])) for batch in batches)
            for batch, scores, size in scorer_of(indexes, self._weights, shared).score_each(texts, self._smoothing):
                yield batch, summary(batch, scores, size)

        batches = _batches(self._texts(walk, options, by_record))
        held: list[Batch] = []
        tokens = 0
        for batch in batches:
            held.append(batch)
            tokens += sum(len(text) for _, text in batch) // CHARS_PER_TOKEN
            if self._source.is_bulk(self._names, tokens):
                with self._source.pinned(self._names) as indexes:
                    yield from scored(indexes, chain(held, batches), shared=False)
                return
        yield from self._source.read(self._names, lambda indexes: list(scored(indexes, held, shared=True)), tokens)

    def _texts(self, walk: Walk, options: ReadOptions, by_record: bool) -> Iterator[tuple[Document, str]]:
        tokenizer = self._source.read(self._names, lambda indexes: indexes[0].tokenizer.kind)
        for file in walk:
            try:
                with opened(file, options, tokenizer) as reader:
                    if reader.has_records and by_record:
                        for record in reader.records():
                            blocks = text_blocks(record.texts, reader.split)
                            yield from self._document(f"{file.name}#{record.key}", blocks)
                    else:
                        yield from self._document(file.name, reader.blocks())
            except (OSError, InputError) as error:
                walk.report.fail_file(file, error)

    def _document(self, name: str, blocks: Iterable[Block]) -> Iterator[tuple[Document, str]]:
        document = Document(name)
        self.begun.append(document)
        for block in blocks:
            yield document, split_sentences(block)
        document.whole = True


def _batches(texts: Iterable[tuple[Document, str]]) -> Iterator[Batch]:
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
