"""Token ids for vectorised code. They live in memory only: the database is keyed by text."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from ngramstore.arrays import Array, with_room

BOS = "<s>"
EOS = "</s>"
UNKNOWN = "<unk>"


class Vocabulary(dict[str, int]):
    """Numbers tokens in the order in which they are first met."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words = list(words)
        super().__init__(zip(self.words, range(len(self.words)), strict=True))

    def __missing__(self, word: str) -> int:
        number = self[word] = len(self.words)
        self.words.append(word)
        return number

    def ids(self, tokens: Sequence[str]) -> Array:
        return np.fromiter(map(self.__getitem__, tokens), np.int32, len(tokens))

    def spell(self, ids: Array) -> list[str]:
        return list(map(self.words.__getitem__, ids.tolist()))


class PerWord:
    """A function of a word, applied to arrays of ids and computed once for each word."""

    def __init__(self, vocabulary: Vocabulary, function: Callable[[str], object], dtype: DTypeLike) -> None:
        self._vocabulary = vocabulary
        self._function = function
        self._values: Array = np.zeros(0, dtype)
        self._known: Array = np.zeros(0, bool)

    def __call__(self, ids: Array) -> Array:
        self._values = with_room(self._values, len(self._vocabulary))
        self._known = with_room(self._known, len(self._vocabulary))
        known = self._known[ids]
        if not known.all():
            new = np.unique(ids[~known])
            self._values[new] = [self._function(word) for word in self._vocabulary.spell(new)]
            self._known[new] = True
        values: Array = self._values[ids]
        return values
