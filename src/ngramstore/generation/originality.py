"""Finds the candidates that repeat the corpus, by hashing runs of words and streaming the stored tokens."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from ngramstore.core.arrays import GOLDEN, Array, ranges, run_starts
from ngramstore.core.counting import joined
from ngramstore.core.stored_tokens import unpack
from ngramstore.core.vocabulary import EOS
from ngramstore.errors import CountsOnlyError, option
from ngramstore.index.index import Index
from ngramstore.query.blend import Blend
from ngramstore.text.token_kinds import is_word

MOST_WORDS = 15
MOST_SHARE = 0.7
_EDGE = np.uint64(1)
_PIECE_CHARS = 1 << 20


def word_hash(token: str, tokenizer: str) -> int:
    """0 for punctuation, which is not compared: a copy with its quotes repaired is still a copy."""
    if token == EOS:
        return int(_EDGE)
    return (hash(token) | 2) % (1 << 64) if tokenizer == "chars" or is_word(token) else 0


class _Hashes(dict[str, int]):
    def __init__(self, tokenizer: str) -> None:
        self._tokenizer = tokenizer

    def __missing__(self, token: str) -> int:
        value = self[token] = word_hash(token, self._tokenizer)
        return value


class _Corpus:
    """A model's words as hashes, in pieces of whole sentences. They are kept if they fit."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._kept: list[Array] = []
        self._chunks = self.nbytes = 0

    def pieces(self) -> Iterator[Array]:
        index, chunks = self._index, self._index.text or []
        if (size := 8 * index.state.totals[0].total) > index.memory // 3:
            return _read(index, chunks)
        if self._chunks < len(chunks):
            self._kept = self._kept + list(_read(index, chunks[self._chunks :]))
            self._chunks, self.nbytes = len(chunks), size
        return iter(self._kept)


def _read(index: Index, chunks: Sequence[bytes]) -> Iterator[Array]:
    hashes = _Hashes(index.tokenizer.kind)
    for _, text in joined(((1, unpack(data)) for data in chunks), min(_PIECE_CHARS, index.memory >> 6)):
        tokens = (f"{EOS} " + text.replace("\n", f" {EOS} ")).split()
        values = np.fromiter(map(hashes.__getitem__, tokens), np.uint64, len(tokens))
        yield values[values != 0]
        if len(hashes) > 200_000:
            hashes.clear()


def require_text(blend: Blend) -> None:
    for index in blend.indexes:
        if index.state.counts_only:
            raise CountsOnlyError(index.state.name, option("--original", True))


def copies(blend: Blend, sentences: list[list[str]], max_overlap: float | None) -> Array:
    """Which candidates are too close to a sentence of any of the models."""
    sizes = np.array(list(map(len, sentences)))
    hashes = np.fromiter(map(_Hashes(blend.tokenizer.kind).__getitem__, chain(*sentences)), np.uint64)
    owners = np.arange(len(sizes)).repeat(sizes)[hashes != 0]
    words = np.bincount(owners, minlength=len(sizes))
    framed = np.full(len(owners) + 2 * len(sizes), _EDGE)
    starts = run_starts(words + 2)
    framed[ranges(starts + 1, words)] = hashes[hashes != 0]

    allowed = words if blend.tokenizer.kind == "chars" else _longest_allowed(words, max_overlap)
    # A candidate has a window for each run that is one word too long, or else one for the whole of it.
    whole = allowed >= words
    windows = np.where(whole, 1, words - allowed)
    search = _Search(framed, ranges(starts + ~whole, windows), np.where(whole, words + 2, allowed + 1).repeat(windows))
    for index in blend.indexes:
        for piece in index.derived("corpus", partial(_Corpus, index)).pieces():
            search.scan(piece)
    copied = np.zeros(len(sizes), bool)
    copied[np.arange(len(sizes)).repeat(windows)[search.found]] = True
    return copied


def _longest_allowed(words: Array, max_overlap: float | None) -> Array:
    if max_overlap is not None and max_overlap >= 1:
        return np.minimum(words, int(min(max_overlap, 1 << 30)))
    share = (words * (max_overlap or MOST_SHARE) + 1e-9).astype(np.intp)
    return share if max_overlap else np.minimum(share, MOST_WORDS)


class _Search:
    """Looks for many windows of words at once. Corpus positions drop out as soon as no window starts like them."""

    def __init__(self, words: Array, starts: Array, lengths: Array) -> None:
        self.found = np.zeros(len(starts), bool)
        bits = min(max(int(lengths.sum()).bit_length() + 4, 16), 25)
        self._shift = np.uint64(64 - bits)
        self._sieve = np.zeros(1 << bits, bool)
        self._ending: list[tuple[Array, Array]] = []
        windows, running = np.arange(len(starts)), np.zeros(len(starts), np.uint64)
        while len(windows):
            running = (running + words[starts[windows] + len(self._ending)]) * GOLDEN
            self._sieve[running >> self._shift] = True
            ends = lengths[windows] == len(self._ending) + 1
            self._ending.append((windows[ends], running[ends]))
            windows, running = windows[~ends], running[~ends]

    def scan(self, corpus: Array) -> None:
        positions, running = np.arange(len(corpus)), corpus * GOLDEN
        for offset, (windows, wanted) in enumerate(self._ending, 1):
            alive = self._sieve.take((running >> self._shift).view(np.int64)).nonzero()[0]
            if not len(alive):
                return
            positions, running = positions[alive], running[alive]
            if len(windows):
                present = np.sort(running)
                self.found[windows] |= present.take(present.searchsorted(wanted), mode="clip") == wanted
            running = (running + corpus.take(positions + offset, mode="clip")) * GOLDEN
