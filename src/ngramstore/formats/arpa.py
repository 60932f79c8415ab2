"""The ARPA back-off format, which speech and translation decoders read.

Each length is streamed in key order. An n-gram's probability needs its suffix's, which is kept from the length
before; its back-off weight comes from the next length, whose prefixes arrive in the same order.
"""

import tempfile
from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ngramstore.core.arrays import Array, find_sorted
from ngramstore.core.smoothing import adjusted_counts, interpolation
from ngramstore.core.vocabulary import BOS, UNKNOWN, Vocabulary
from ngramstore.db.connection import Row
from ngramstore.errors import damaged_counts
from ngramstore.query.trie import keys_of
from ngramstore.query.view import View
from ngramstore.text.tokens import arpa_spelling

_NEVER = 1e-99  # the format writes a probability of zero as -99
_BYTES_KEPT_PER_ROW = 16
_BLOCK_BYTES = 1 << 20


class _Page(NamedTuple):
    """The rows of whole prefixes."""

    rows: list[Row]
    prefixes: list[str]
    sizes: Array
    shares: Array
    backoffs: Array


def write_arpa(view: View, output: IO[bytes]) -> None:
    view.require_text()
    sizes = [totals.ngrams for totals in view.model.totals]
    sizes[0] += 2  # <s> and <unk>
    output.write(("\\data\\\n" + "".join(f"ngram {n}={size}\n" for n, size in enumerate(sizes, 1))).encode())
    estimate = _Estimate(view)
    for n in range(1, len(sizes) + 1):
        output.write(f"\n\\{n}-grams:\n".encode())
        backoffs = (
            pair for page in _pages(view, n + 1) for pair in zip(page.prefixes, page.backoffs.tolist(), strict=True)
        )
        prefix, backoff = next(backoffs, (None, 1.0))
        for ngrams, probabilities in estimate.unigrams() if n == 1 else estimate.ngrams(n):
            line, columns = "%.7g\t%s\n", [np.log10(probabilities).tolist(), ngrams]
            if n < len(sizes):
                weights = np.ones(len(ngrams))
                for index, ngram in enumerate(ngrams):
                    if ngram == prefix:
                        weights[index] = backoff
                        prefix, backoff = next(backoffs, (None, 1.0))
                line, columns = "%.7g\t%s\t%.7g\n", [*columns, np.log10(weights).tolist()]
            output.write(arpa_spelling("".join(map(line.__mod__, zip(*columns, strict=True)))).encode())
        if prefix is not None:
            raise damaged_counts(view.model.name)
    output.write(b"\n\\end\\\n")


def _pages(view: View, n: int) -> Iterator[_Page]:
    def page_of(rows: list[Row]) -> _Page:
        runs = [(prefix, len(list(run))) for prefix, run in groupby(rows, itemgetter(0))]
        sizes = np.fromiter(map(itemgetter(1), runs), np.intp)
        adjusted = adjusted_counts(*(np.fromiter(map(itemgetter(column), rows), np.int64) for column in (2, 3)))
        return _Page(
            rows, list(map(itemgetter(0), runs)), sizes, *interpolation(adjusted, sizes, view.model.totals[n - 1])
        )

    held: list[Row] = []
    for page in view.table.pages(n):
        unfinished = bisect_left(page, page[-1][0], key=itemgetter(0))
        if unfinished:
            yield page_of(held + page[:unfinished])
            held = []
        held += page[unfinished:]
    if held:
        yield page_of(held)


class _Estimate:
    """Kneser-Ney probabilities, a length at a time. An n-gram's number is its place among those of its length."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._vocabulary = Vocabulary()
        self._keys: list[Array] = []
        self._shorter: Array = np.zeros(0)
        self._on_disk = _BYTES_KEPT_PER_ROW * sum(totals.ngrams for totals in view.model.totals[:-1]) > view.memory // 2

    def unigrams(self) -> Iterator[tuple[list[str], Array]]:
        [page] = _pages(self._view, 1)
        words = [row[1] for row in page.rows]
        self._vocabulary = Vocabulary(sorted([*words, BOS, UNKNOWN]))
        self._shorter = np.full(len(self._vocabulary), page.backoffs[0] / self._view.model.outcomes)
        self._shorter[self._vocabulary.ids(words)] += page.shares
        self._shorter[self._vocabulary[BOS]] = _NEVER
        yield self._vocabulary.words, self._shorter

    def ngrams(self, n: int) -> Iterator[tuple[list[str], Array]]:
        model = self._view.model
        size, is_last = model.totals[n - 1].ngrams, n == model.settings.order
        keys, kept = (self._array(0 if is_last else size, dtype) for dtype in (np.int64, float))
        done = 0
        for page in _pages(self._view, n):
            ngrams = [f"{prefix} {word}" for prefix, word, _, _ in page.rows]
            tokens = self._vocabulary.ids_of_text(" ".join(ngrams)).reshape(-1, n).T
            inherited = self._shorter.take(self._numbers(tokens[1:]), mode="clip")
            probabilities = page.shares + page.backoffs.repeat(page.sizes) * inherited
            done += len(ngrams)
            if not is_last and done <= size:
                keys[done - len(ngrams) : done] = keys_of(self._numbers(tokens[:-1]), tokens[-1])
                kept[done - len(ngrams) : done] = probabilities
            yield ngrams, probabilities
        if done != size:
            raise damaged_counts(model.name)
        self._keys.append(keys)
        self._shorter = kept

    def _numbers(self, tokens: Array) -> Array:
        numbers: Array = tokens[0]
        for keys, words in zip(self._keys, tokens[1:], strict=False):
            numbers = find_sorted(keys, keys_of(numbers, words))
        return numbers

    def _array(self, size: int, dtype: DTypeLike) -> Array:
        if not (size and self._on_disk):
            return np.empty(size, dtype)
        with tempfile.TemporaryFile() as file:
            for _ in range(8 * size // _BLOCK_BYTES + 1):  # written out, so that a full disk is an error and no crash
                file.write(bytes(_BLOCK_BYTES))
            file.flush()
            return np.memmap(file, dtype, shape=size)
