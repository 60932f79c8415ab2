"""Decides what an export writes, and refuses the options that do not go with it."""

import os
from collections.abc import Sequence
from typing import IO

from ngramstore.core.vocabulary import EOS
from ngramstore.errors import ArgumentError, InputError, at_least, one_of, option
from ngramstore.formats import counts
from ngramstore.formats.arpa import write_arpa
from ngramstore.formats.interpolation import interpolated
from ngramstore.formats.pruning import pruned
from ngramstore.formats.target import Output, Vocab, endings, writing
from ngramstore.index.index import Index
from ngramstore.index.snapshot import write_snapshot
from ngramstore.index.source import Indexes, IndexSource
from ngramstore.inputs.one_file import text_of_file
from ngramstore.query.blend import require_alike
from ngramstore.text.characters import clean

FORMATS = ("arpa", "counts", "csv", "parquet", "snapshot")
_ROW_WRITERS = {"counts": counts.write_counts, "csv": counts.write_csv, "parquet": counts.write_parquet}


class Export:
    def __init__(
        self,
        output: Output,
        format: str | None,
        min_count: int | None = None,
        prune: Sequence[int] = (),
        vocab: Vocab | None = None,
    ) -> None:
        ending, compression = endings(output)
        self._format = format or (ending if ending in FORMATS else "counts")
        self._output, self._min_count, self._prune, self._vocab = output, min_count, prune, vocab
        one_of("--format", self._format, FORMATS)
        at_least("--min-count", min_count, 1)
        if self._format in _ROW_WRITERS and (prune or vocab is not None):
            raise ArgumentError(
                f"{option('--prune' if prune else '--vocab')} is for an ARPA file or a snapshot; "
                f"choose one with {option('--format')}, or leave out rare counts with {option('--min-count')}"
            )
        if self._format not in _ROW_WRITERS and min_count not in (None, 1):
            raise ArgumentError(
                f"without its rare n-grams the model would not sum to 1; drop {option('--min-count')}, "
                f"or use {option('--prune')}"
            )
        if self._format == "snapshot" and compression:
            raise ArgumentError("a snapshot is mapped as it is; drop the compression's ending")

    def of_model(self, source: IndexSource, name: str) -> None:
        listed = self._listed_words()
        with writing(self._output, source.files) as stream:
            if write := _ROW_WRITERS.get(self._format):
                source.read_rows(name, lambda state, rows: write(state, rows, stream, self._min_count), False)
                return
            with source.as_built(name) as index:
                if listed is not None:
                    listed = _words_of(index, listed)
                if self._prune or listed is not None:
                    index = pruned(index, self._prune, listed)
                elif self._format == "arpa" and not index.has_counts:
                    index = interpolated([index], [1])  # which leaves out any n-grams of the unknown word
                self._write(index, stream)

    def of_mixture(self, source: Indexes, names: Sequence[str], weights: Sequence[float]) -> None:
        if self._format in _ROW_WRITERS:
            raise ArgumentError(f"a mixture has no counts; choose arpa or snapshot with {option('--format')}")
        with writing(self._output, source.files) as stream, source.pinned(names) as indexes:
            require_alike(indexes)
            self._write(interpolated(indexes, weights), stream)

    def _write(self, index: Index, stream: IO[bytes]) -> None:
        (write_snapshot if self._format == "snapshot" else write_arpa)(index, stream)

    def _listed_words(self) -> set[str] | None:
        if isinstance(self._vocab, str | os.PathLike):
            with text_of_file(self._vocab) as pieces:
                return set("".join(pieces).split())
        return None if self._vocab is None else set(self._vocab)


def _words_of(index: Index, listed: set[str]) -> set[str]:
    """Those of the model's words that are listed, however the list composes their accents."""
    spellings = listed | {clean(word.lower() if index.tokenizer.lowercase else word) for word in listed}
    if not (words := spellings.intersection(index.words.after(0)) - {EOS}):
        raise InputError(
            f"{option('--vocab')} lists none of the model's words; give them with spaces or line ends between them"
        )
    return words
