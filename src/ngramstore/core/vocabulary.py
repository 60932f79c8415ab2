"""Token ids for vectorised code. They live in memory only: the database is keyed by text."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ngramstore.core.arrays import GOLDEN, Array, ranges

BOS = "<s>"
EOS = "</s>"
UNKNOWN = "<unk>"

LONG_TEXT = 20_000
"""From this many characters on, arrays number a text's words faster than a dict does."""
_WORTH_A_TABLE = 700_000
"""The characters, in all, that repay making the table for those arrays."""
_KEY_BYTES = 16
_SLOT_BITS = 19
_WORDS_PER_PART = 1 << 14
_LOW_MASKS = np.array([(1 << 8 * min(size, 8)) - 1 for size in range(_KEY_BYTES + 1)], np.uint64)
_HIGH_MASKS = np.array([(1 << 8 * max(size - 8, 0)) - 1 for size in range(_KEY_BYTES + 1)], np.uint64)


class Vocabulary(dict[str, int]):
    """Numbers tokens in the order in which they are first met."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words = list(words)
        super().__init__(zip(self.words, range(len(self.words)), strict=True))
        self._recent: _Recent | None = None
        self._characters = 0

    def __missing__(self, word: str) -> int:
        number = self[word] = len(self.words)
        self.words.append(word)
        return number

    def ids(self, tokens: Sequence[str]) -> Array:
        return np.fromiter(map(self.__getitem__, tokens), np.int32, len(tokens))

    def ids_of_text(self, text: str) -> Array:
        """The same as `ids(text.split(" "))`."""
        self._characters += len(text)
        if len(text) < LONG_TEXT or self._characters < _WORTH_A_TABLE:
            return self.ids(text.split(" "))
        self._recent = self._recent or _Recent()
        return self._recent.ids(text, self.ids)

    def drop_table(self) -> None:
        """Free what only long texts need."""
        self._recent, self._characters = None, 0

    def spell(self, ids: Array) -> list[str]:
        return list(map(self.words.__getitem__, ids.tolist()))


class _Recent:
    """The ids of recent short words, keyed by their very bytes, so that most need no string object at all."""

    def __init__(self) -> None:
        # A key is a word and the space after it, as two integers. No UTF-8 text has the empty slots' bytes.
        self._low = np.full(1 << _SLOT_BITS, _LOW_MASKS[8])
        self._high = np.zeros(1 << _SLOT_BITS, np.uint64)
        self._ids = np.zeros(1 << _SLOT_BITS, np.int32)

    def ids(self, text: str, look_up: Callable[[list[str]], Array]) -> Array:
        data = text.encode(errors="surrogatepass") + b" " + bytes(_KEY_BYTES)
        raw = np.frombuffer(data, np.uint8)
        at_every_byte = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
        bounds = np.append(0, (raw == ord(" ")).nonzero()[0] + 1)
        found = []
        # In parts, so that each learns from those before it, and its arrays stay in the CPU's cache.
        for first in range(0, len(bounds) - 1, _WORDS_PER_PART):
            part = bounds[first : first + _WORDS_PER_PART + 1]
            starts, sizes = part[:-1], part[1:] - part[:-1]
            low = at_every_byte[starts] & _LOW_MASKS.take(sizes, mode="clip")
            high = at_every_byte[starts + 8] & _HIGH_MASKS.take(sizes, mode="clip")
            slots = ((low + high * 0xBF58476D1CE4E5B9) * GOLDEN >> (64 - _SLOT_BITS)).view(np.int64)
            ids = self._ids.take(slots)
            missed = ((self._low.take(slots) != low) | (self._high.take(slots) != high)).nonzero()[0]
            words = raw[ranges(starts[missed], sizes[missed])].tobytes().decode(errors="surrogatepass")
            ids[missed] = look_up(words.split(" ")[:-1])
            short = missed[sizes[missed] <= _KEY_BYTES]
            vacated, firsts = np.unique(slots[short], return_index=True)
            short = short[firsts]
            self._low[vacated], self._high[vacated], self._ids[vacated] = low[short], high[short], ids[short]
            found.append(ids)
        return np.concatenate(found)
