"""A model's text as one array of word ids, with each word's positions.

A `Corpus` never changes. Learning makes a new one that shares its arrays and only appends to them, and forgetting makes
one with a copy of the tokens in which the forgotten ones are blanked.
"""

import copy
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from ngramstore.core.arrays import Array, placed, ranges
from ngramstore.core.mapped import allocate, release
from ngramstore.core.memory import Budget
from ngramstore.core.stored_tokens import unpack
from ngramstore.core.vocabulary import EOS, Vocabulary
from ngramstore.db.stored_text import StoredChunk
from ngramstore.text.token_kinds import is_word

BOUNDARY = 0
"""Stands before and after each sentence, and in place of forgotten tokens."""
ID, DIGEST, TEXT_ID, START = range(4)
_BYTES_PER_TOKEN, _BYTES_PER_WORD = 9, 160
_WINDOW_BITS = 20
_SHORT_TAIL, _TAIL_SHARE = 8192, 128


class Corpus:
    def __init__(self, tokenizer: str, expected_tokens: int, memory: int) -> None:
        self._counts_marks = tokenizer == "chars"
        self._budget = Budget(memory)
        self.vocabulary = Vocabulary([EOS])
        self.is_word: Array = np.zeros(1, np.uint8)
        """By id: whether originality compares it. It skips punctuation, except in a chars model."""
        self.mapped = _BYTES_PER_TOKEN * expected_tokens > self._budget.corpus
        self._tokens = allocate((expected_tokens + expected_tokens // 8 + 1024,), "int32", self.mapped)
        self._chunks: Array = np.zeros((64, 4), np.int64)
        self.size, self._chunk_count, self._blanked = 1, 0, 0
        self.indexed = 0
        """Positions below this are in `positions`. The short tail after it is scanned."""
        self.positions: Array = np.zeros(0, np.int32)
        self.starts: Array = np.zeros(1, np.int64)
        """For each id, where its positions begin."""

    @property
    def tokens(self) -> Array:
        return self._tokens[: self.size]

    @property
    def chunks(self) -> Array:
        """The ID, DIGEST, TEXT_ID and START of each."""
        return self._chunks[: self._chunk_count]

    @property
    def nbytes(self) -> int:
        arrays = 0 if self.mapped else 4 * self.size + self.positions.nbytes
        return arrays + self._chunks.nbytes + _BYTES_PER_WORD * len(self.vocabulary)

    def with_chunks(self, chunks: Iterable[StoredChunk]) -> Self:
        """Only the latest corpus may be added to."""
        later = copy.copy(self)
        texts: list[str] = []
        keys: list[tuple[int, ...]] = []
        size, end = 0, self.size
        for chunk in chunks:
            texts.append(text := unpack(chunk.data))
            keys.append((*chunk[:3], end))
            size, end = size + len(text), end + text.count(" ") + 2 * text.count("\n")
            if size > self._budget.joined_text:
                later._append(texts, keys)
                texts, keys, size = [], [], 0
        if texts:
            later._append(texts, keys)
        later.vocabulary.drop_table()
        if later.size - later.indexed > max(_SHORT_TAIL, later.size // _TAIL_SHARE):
            later._index()
        return later

    def _append(self, texts: list[str], keys: list[tuple[int, ...]]) -> None:
        known = len(self.vocabulary)
        ids = self.vocabulary.ids_of_text("".join(texts).replace("\n", f" {EOS} ")[:-1])
        if new := self.vocabulary.words[known:]:
            self.is_word = placed(self.is_word, known, [self._counts_marks or is_word(word) for word in new])
        if self.size + len(ids) > len(self._tokens):
            self._move_tokens(self.size + len(ids) + self.size // 4)
        self._tokens[self.size : self.size + len(ids)] = ids
        if self._chunk_count + len(keys) > len(self._chunks):
            self._chunks = np.vstack([self.chunks, np.zeros((self._chunk_count // 2 + len(keys), 4), np.int64)])
        self._chunks[self._chunk_count : self._chunk_count + len(keys)] = keys
        self.size, self._chunk_count = self.size + len(ids), self._chunk_count + len(keys)

    def _move_tokens(self, room: int) -> None:
        self.mapped = _BYTES_PER_TOKEN * room > self._budget.corpus
        old, self._tokens = self.tokens, allocate((room,), "int32", self.mapped)
        self._tokens[: self.size] = old

    def _index(self) -> None:
        """A counting sort of the positions by word, a window at a time."""
        windows = [self.tokens[start : start + (1 << _WINDOW_BITS)] for start in range(0, self.size, 1 << _WINDOW_BITS)]
        words = len(self.vocabulary)
        self.starts = np.append(0, sum(np.bincount(window, minlength=words) for window in windows).cumsum())  # type: ignore[union-attr]
        self.positions, filled = allocate((self.size,), "int32", self.mapped), self.starts[:-1].copy()
        for number, window in enumerate(windows):
            keys = window.astype(np.int64) << _WINDOW_BITS | np.arange(len(window))
            keys.sort()
            counts = np.bincount(window, minlength=words)
            self.positions[ranges(filled, counts)] = (keys & (1 << _WINDOW_BITS) - 1) + (number << _WINDOW_BITS)
            filled += counts
            release(self._tokens, self.positions)
        self.indexed = self.size

    def with_only(self, keys: Array) -> Self | None:
        """Without the chunks whose (id, digest, text id) is not listed. None if starting afresh is better."""
        chunks = self.chunks
        places = np.minimum(keys[:, ID].searchsorted(chunks[:, ID]), len(keys) - 1)
        kept = (keys[places] == chunks[:, :START]).all(axis=1) if len(keys) else np.zeros(len(chunks), bool)
        sizes = self._chunk_sizes()
        blanked = self._blanked + int(sizes[~kept].sum())
        if 2 * blanked > self.size or not np.array_equal(keys[: kept.sum()], chunks[kept, :START]):
            return None
        if kept.all():
            return self
        later = copy.copy(self)
        later._move_tokens(len(self._tokens))
        for start, size in zip(chunks[~kept, START].tolist(), sizes[~kept].tolist(), strict=True):
            later._tokens[start : start + size] = BOUNDARY
        later._chunks, later._chunk_count, later._blanked = chunks[kept], int(kept.sum()), blanked
        return later

    def _chunk_sizes(self) -> Array:
        """Each with any blank stretch that follows it."""
        return np.diff(self.chunks[:, START], append=self.size)

    def ids(self, tokens: Iterable[str]) -> list[int]:
        """-1 for a word that was never there."""
        return [self.vocabulary.get(token, -1) for token in tokens]

    def frequency(self, word: int) -> int:
        """Roughly: it leaves out the tail, and includes what was forgotten."""
        return int(self.starts[word + 1] - self.starts[word]) if 0 <= word < len(self.starts) - 1 else 0

    def _occurrences(self, words: Sequence[int]) -> Array:
        tail = self.tokens[self.indexed :]
        found = [self.positions[self.starts[word] : self.starts[word + 1]] for word in words if self.frequency(word)]
        recent = np.flatnonzero(tail == words[0] if len(words) == 1 else np.isin(tail, words)) + self.indexed
        together = np.concatenate([*found, recent])
        return together if len(words) == 1 else np.sort(together)

    def matches(self, pattern: Sequence[Sequence[int] | None]) -> Array:
        """Where runs start whose tokens are each among the pattern's ids. None stands for any token."""
        costs = [(sum(map(self.frequency, ids)), offset) for offset, ids in enumerate(pattern) if ids is not None]
        anchor = min(costs)[1] if costs else 0
        ids, tokens = pattern[anchor], self.tokens
        starts = (np.flatnonzero(tokens) if ids is None else self._occurrences(ids)) - anchor
        starts = starts[starts.searchsorted(1) : starts.searchsorted(self.size - len(pattern), "right")]
        for offset, ids in sorted(enumerate(pattern), key=lambda pair: pair[0] == anchor):
            found = tokens[offset:].take(starts)
            starts = starts[
                found != BOUNDARY if ids is None else found == ids[0] if len(ids) == 1 else np.isin(found, ids)
            ]
        return starts

    def runs(self, length: int) -> int:
        """How many runs of that many tokens the sentences have."""
        return int(np.maximum(np.diff(np.flatnonzero(self.tokens == BOUNDARY)) - length, 0).sum())
