"""An index's rows as n-grams again, for exports, and so that a snapshot answers what a count table does."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ngramstore.core.arrays import Array, ranges
from ngramstore.core.mapped import release
from ngramstore.core.vocabulary import BOS
from ngramstore.db.connection import PAGE_ROWS, Row
from ngramstore.index.index import Index
from ngramstore.index.layout import COUNT, FIRST, LENGTH_BITS, MOST_TOKENS, NEXT, NO_ROW, ROOT, SHAPE, WORD
from ngramstore.index.vocabulary import NO_WORD

_PAGES_BETWEEN_RELEASES = 64


class Page(NamedTuple):
    """N-grams of one length, in key order."""

    nodes: Array
    rows: Array
    tokens: Array
    """A line of word ids for each. <s> has no id, and stands here as NO_WORD."""


def pages(index: Index, n: int, size: int = PAGE_ROWS) -> Iterator[Page]:
    """Every n-gram of one length. The unigrams include <s>, at its place in the order, with no row."""
    rows, nodes = np.asarray(index.rows), np.asarray(index.nodes)
    if n == 1:
        span = index.span(ROOT)
        place = sum(word < BOS for word in index.words.after(0))
        unigrams = np.insert(np.arange(span.start, span.stop), place, NO_ROW)
        for some in np.split(unigrams, range(size, len(unigrams), size)):
            yield Page(np.full(len(some), ROOT), some, rows[some, WORD][:, None])
        return
    for number, shorter in enumerate(pages(index, n - 1, size)):
        prefixes = np.where(shorter.rows == NO_ROW, index.opening, rows[shorter.rows, NEXT])
        sizes = (nodes[prefixes, SHAPE] >> LENGTH_BITS).astype(np.intp)
        if sizes.sum() > len(rows):
            raise IndexError  # in a damaged snapshot, and before memory is taken for them
        owners = np.arange(len(sizes)).repeat(sizes)
        following = ranges(nodes[prefixes, FIRST].astype(np.intp), sizes)
        for start in range(0, len(owners), size):
            some, parents = following[start : start + size], owners[start : start + size]
            yield Page(prefixes[parents], some, np.column_stack([shorter.tokens[parents], rows[some, WORD]]))
        if number % _PAGES_BETWEEN_RELEASES == 0:
            release(rows, nodes)


class IndexRows:
    """Has the reading methods of `CountTable` that `NgramRows` names."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._rows = np.asarray(index.rows)

    def _node(self, prefix: str, n: int) -> int | None:
        [node] = self._index.locate([prefix.split()], with_shorter=False)
        return node if self._index.length(node) == n - 1 else None

    def after(self, prefix: str, n: int) -> list[Row]:
        rows = self._rows[self._index.span(node)] if (node := self._node(prefix, n)) else self._rows[:0]
        return list(zip(self._index.words.spell(rows[:, WORD].tolist()), rows[:, COUNT].tolist(), strict=True))

    def count(self, prefix: str, n: int, word: str) -> int:
        return self._index.count([*prefix.split(), word])

    def _spelled(self, spellings: Array, tokens: Array, counts: Array) -> list[Row]:
        *prefixes, words = spellings[tokens.T].tolist()
        texts = map(" ".join, zip(*prefixes, strict=True)) if prefixes else [""] * len(words)
        return list(zip(texts, words, counts.tolist(), strict=True))

    def _spellings(self) -> Array:
        return np.array([BOS, *self._index.words.after(0)], object)

    def pages(self, n: int, min_count: int | None = None) -> Iterator[list[Row]]:
        spellings = self._spellings()
        for page in pages(self._index, n):
            counts = self._rows[page.rows, COUNT]
            if (kept := counts >= min(min_count or 1, MOST_TOKENS)).any():
                yield self._spelled(spellings, page.tokens[kept], counts[kept])

    def commonest(self, n: int, limit: int, markers: bool) -> list[Row]:
        tokens, counts = [np.zeros((0, n), np.int32)], [np.zeros(0, np.int32)]
        least, held = 1, 0

        def best() -> tuple[Array, Array]:
            joined = np.concatenate(counts)
            order = np.argsort(-joined, kind="stable")[:limit]
            return np.concatenate(tokens)[order], joined[order]

        for page in pages(self._index, n):
            own = self._rows[page.rows, COUNT]
            kept = own >= least
            if not markers:
                kept &= (page.tokens[:, 0] != NO_WORD) & (page.tokens[:, -1] != self._index.eos)
            tokens.append(page.tokens[kept])
            counts.append(own[kept])
            held += len(counts[-1])
            if held > 2 * limit:
                tokens[:], counts[:] = ([each] for each in best())
                least, held = int(counts[0][-1]) + 1, limit
        return self._spelled(self._spellings(), *best())
