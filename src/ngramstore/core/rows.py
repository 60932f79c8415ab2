"""N-grams on their way to the count table."""

from collections.abc import Callable, Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from ngramstore.core.arrays import Array

ROWS_PER_BATCH = 8192


class CountRows(NamedTuple):
    """Rows of the count table that share a length, in key order."""

    n: int
    prefixes: list[str]
    words: list[str]
    counts: Array
    continuations: Array

    def spelled(self) -> "CountRows":
        return self

    def part(self, some: slice) -> "CountRows":
        return CountRows(self.n, self.prefixes[some], self.words[some], self.counts[some], self.continuations[some])

    def where(self, chosen: Array) -> "CountRows":
        flags = chosen.tolist()
        prefixes, words = list(compress(self.prefixes, flags)), list(compress(self.words, flags))
        return CountRows(self.n, prefixes, words, self.counts[chosen], self.continuations[chosen])


class NumberedRows(NamedTuple):
    """The same with ids for words, which is far smaller, and quicker to make."""

    tokens: Array
    """A line of ids for each place in the n-gram."""
    counts: Array
    continuations: Array
    spellings: Array

    def batches(self, size: int = ROWS_PER_BATCH) -> Iterator["NumberedRows"]:
        for start in range(0, len(self.counts), size):
            some = slice(start, start + size)
            yield NumberedRows(self.tokens[:, some], self.counts[some], self.continuations[some], self.spellings)

    def spelled(self) -> CountRows:
        words = self.spellings.take(self.tokens[-1]).tolist()
        return CountRows(len(self.tokens), self._prefixes(), words, self.counts, self.continuations)

    def _prefixes(self) -> list[str]:
        """Neighbours that are equal share one string."""
        tokens = self.tokens[:-1]
        if len(tokens) < 2:
            return self.spellings.take(tokens[0]).tolist() if len(tokens) else [""] * len(self.counts)
        new = np.ones(tokens.shape[1], bool)
        new[1:] = (tokens[:, 1:] != tokens[:, :-1]).any(axis=0)
        distinct = map(" ".join, zip(*self.spellings.take(tokens[:, new]).tolist(), strict=True))
        prefixes: list[str] = np.fromiter(distinct, object).take(new.cumsum() - 1).tolist()
        return prefixes


class CountedRows:
    """The rows of a full count, which can be taken once. Those of one length always come in key order."""

    def __init__(self, count: Callable[[bool], Iterator[NumberedRows]]) -> None:
        self._count = count

    def __iter__(self) -> Iterator[NumberedRows]:
        """The bigrams, then each longer length, and last the unigrams."""
        return self._count(True)

    def interleaved(self) -> Iterator[NumberedRows]:
        """The lengths take turns, which spares the longer ones a temporary file."""
        return self._count(False)
