"""Words and their ids, as flat arrays. Ids live in an index only: the database is keyed by text."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Self

import numpy as np

from ngramstore.core.arrays import with_room
from ngramstore.core.kernels import Bytes, Longs, Struct, compilable, view
from ngramstore.core.string_table import SPACE

NO_WORD = 0
"""The id of every word that a model lacks."""


class Words(Struct):
    letters: Bytes
    """The words end to end, as UTF-8, each with a space after it. No token has a byte that sorts before that."""
    ends: Longs
    in_order: int
    """The ids up to this one are in code-point order. Later ones are in the order in which they came."""


@compilable
def compare(words: Words, word: int, text: Bytes, start: int) -> int:
    """Below, at or above 0, as a word sorts before, with or after the one in `text` that ends at the next space."""
    own = words.ends[word - 1]
    while words.letters[own] == text[start] and text[start] != SPACE:
        own += 1
        start += 1
    return -1 if words.letters[own] < text[start] else 1 if words.letters[own] > text[start] else 0


@compilable
def precedes(words: Words, word: int, other: int) -> bool:
    if word <= words.in_order and other <= words.in_order:
        return word < other
    return compare(words, word, words.letters, words.ends[other - 1]) < 0


class Spelled(dict[int, str]):
    """The word of each id, decoded when it is first asked for."""

    def __init__(self, words: Words) -> None:
        self.letters, self.ends = words.letters, words.ends

    def __missing__(self, word: int) -> str:
        spelling = self[word] = str(self.letters[self.ends[word - 1] : self.ends[word] - 1], "utf-8")
        return spelling


class Vocabulary(Words):
    def __init__(self, letters: Bytes, ends: Longs, size: int, in_order: int) -> None:
        self.letters, self.ends, self.size, self.in_order = letters, ends, size, in_order
        self.spelled = Spelled(self)

    @classmethod
    def of_sorted(cls, words: bytes) -> Self:
        """From words in code-point order, each with a space after it."""
        letters = np.frombuffer(words, np.uint8).copy()
        ends = np.append(0, np.flatnonzero(letters == SPACE) + 1)
        return cls(view(letters), view(ends), len(ends) - 1, len(ends) - 1)

    def copy(self) -> "Vocabulary":
        return Vocabulary(view(np.array(self.letters)), view(np.array(self.ends)), self.size, self.in_order)

    @property
    def nbytes(self) -> int:
        return self.letters.nbytes + self.ends.nbytes + 150 * len(self.spelled)

    def add(self, words: Sequence[str]) -> range:
        """Give ids to words that have none."""
        encoded = [f"{word} ".encode() for word in words]
        first, start = self.size + 1, self.ends[self.size]
        ends = list(accumulate(map(len, encoded), initial=start))
        if ends[-1] > len(self.letters):
            self.letters = self.spelled.letters = view(with_room(np.asarray(self.letters), ends[-1] + 4096))
        if first + len(words) > len(self.ends):
            self.ends = self.spelled.ends = view(with_room(np.asarray(self.ends), first + len(words) + 512))
        self.letters[start : ends[-1]] = b"".join(encoded)
        np.asarray(self.ends)[first - 1 : first + len(words)] = ends
        self.size += len(words)
        return range(first, first + len(words))

    def spell(self, ids: Iterable[int]) -> list[str]:
        return list(map(self.spelled.__getitem__, ids))

    def after(self, word: int) -> list[str]:
        """The words of all later ids."""
        return str(self.letters[self.ends[word] : self.ends[self.size]], "utf-8").split(" ")[:-1]
