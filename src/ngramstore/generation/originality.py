"""Finds the candidates that repeat the corpus, by hashing runs of words and streaming the stored tokens."""

from collections.abc import Iterator

import numpy as np

from ngramstore.core.arrays import GOLDEN, Array, ranges, run_starts
from ngramstore.core.counting import joined
from ngramstore.core.stored_tokens import unpack
from ngramstore.core.vocabulary import EOS
from ngramstore.errors import CountsOnlyError
from ngramstore.query.view import View

MOST_WORDS = 15
MOST_SHARE = 0.7
_EDGE = np.uint64(1)
_PIECE_CHARS = 1 << 20
_KEPT_FOR_ONE_SENTENCE = 32 << 20


def word_hash(token: str, tokenizer: str) -> int:
    """0 for punctuation, which is not compared: a copy with its quotes repaired is still a copy."""
    if token == EOS:
        return int(_EDGE)
    return (hash(token) | 2) % (1 << 64) if tokenizer == "chars" or any(map(str.isalnum, token)) else 0


class _Hashes(dict[str, int]):
    def __init__(self, tokenizer: str) -> None:
        self._tokenizer = tokenizer

    def __missing__(self, token: str) -> int:
        value = self[token] = word_hash(token, self._tokenizer)
        return value


class _Corpus:
    """A model's words as hashes, in pieces of whole sentences. They are kept if they fit."""

    def __init__(self) -> None:
        self._kept: list[Array] | None = None
        self.nbytes = 0

    def pieces(self, view: View) -> Iterator[Array]:
        size = 8 * view.model.totals[0].total
        if self._kept is None and size <= min(
            view.memory // 3, view.memory if view.is_bulk else _KEPT_FOR_ONE_SENTENCE
        ):
            self._kept, self.nbytes = list(_read(view)), size
        return _read(view) if self._kept is None else iter(self._kept)


def _read(view: View) -> Iterator[Array]:
    hashes = _Hashes(view.tokenizer.kind)
    texts = ((1, unpack(data)) for data in view.table.stored_tokens())
    for _, text in joined(texts, min(_PIECE_CHARS, view.memory >> 6)):
        tokens = (f"{EOS} " + text.replace("\n", f" {EOS} ")).split()
        values = np.fromiter(map(hashes.__getitem__, tokens), np.uint64, len(tokens))
        yield values[values != 0]
        if len(hashes) > 200_000:
            hashes.clear()


def require_text(view: View) -> None:
    if view.model.counts_only:
        raise CountsOnlyError(view.model.name, "--original")


def copies(views: list[View], hashes: Array, sizes: Array, max_overlap: float | None) -> Array:
    """Which candidates, given as runs of `word_hash` values, are too close to a sentence of any of the models."""
    owners = np.arange(len(sizes)).repeat(sizes)[hashes != 0]
    words = np.bincount(owners, minlength=len(sizes))
    framed = np.full(len(owners) + 2 * len(sizes), _EDGE)
    starts = run_starts(words + 2)
    framed[ranges(starts + 1, words)] = hashes[hashes != 0]

    allowed = words if views[0].tokenizer.kind == "chars" else _longest_allowed(words, max_overlap)
    # A candidate has a window for each run that is one word too long, or else one for the whole of it.
    whole = allowed >= words
    windows = np.where(whole, 1, words - allowed)
    search = _Search(framed, ranges(starts + ~whole, windows), np.where(whole, words + 2, allowed + 1).repeat(windows))
    for view in views:
        for piece in view.derived("corpus", None, _Corpus).pieces(view):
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
