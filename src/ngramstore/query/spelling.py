"""Finds words whatever their letter case, apostrophes and accents."""

import re
import unicodedata
from bisect import bisect_left, insort
from collections import defaultdict
from functools import cache
from itertools import chain

import numpy as np

from ngramstore.core.arrays import Array, placed
from ngramstore.core.vocabulary import EOS
from ngramstore.index.vocabulary import Vocabulary

APOSTROPHES = "'’"
_ACCENTS = re.compile("(?<=.)[\u0300-\u036f]")  # one that starts a word is on no letter, and stays
# Where the characters are whose bare form is more than a change of case away.
_ACCENTED = (
    range(0xA0, 0x590),
    range(0x1C80, 0x1C90),
    range(0x1E00, 0x2300),
    range(0xFB00, 0xFB18),
    range(0x105C0, 0x10600),
)
_LAST_CHARACTER = "\U0010ffff"
_BYTES_PER_WORD = 260
_FEW = 50


def fold(word: str) -> str:
    """Keyboards type one apostrophe, and books print another."""
    return word.casefold().replace("’", "'")


def bare(word: str) -> str:
    """As people type in a hurry: with no capitals, apostrophes or accents."""
    folded = fold(word).replace("'", "")
    return (
        folded
        if folded.isascii()
        else unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", folded)))
    )


@cache
def _letters_by_bare_form() -> dict[str, list[str]]:
    letters = list(map(chr, chain(*_ACCENTED)))
    found = defaultdict(list)
    for letter, form in zip(letters, bare("\n".join(letters)).split("\n"), strict=True):
        found[form[:1]].append(letter)
    return found


@cache
def _initials(letter: str) -> list[str]:
    form = bare(letter)[:1]
    cases = {case[0] for each in (letter, form) for case in (each, each.lower(), each.upper(), each.title()) if case}
    return sorted({*cases, *APOSTROPHES, *_letters_by_bare_form().get(form, ())})


def initials(stem: str) -> list[str]:
    """The characters that a word which matches this stem can start with."""
    return _initials((stem.lstrip(APOSTROPHES) or stem)[0])


class Spellings:
    """The words of a vocabulary in *groups*, each of the spellings that differ only in case or apostrophe."""

    def __init__(self, words: Vocabulary) -> None:
        self._words = words
        self._known = 0
        self._groups: dict[str, list[int]] = {}
        self.next_in_group: Array = np.zeros(1, np.int32)
        """For each word, the next of its group, so that each group is a ring in code-point order."""
        self.largest_group = 1
        # By first letter, (bare form, word) for each group. A letter's are sorted when a stem first needs them.
        self._unsorted: dict[str, list[tuple[str, int]]] = defaultdict(list)
        self._sorted: dict[str, tuple[list[tuple[str, int]], Array]] = {}

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_WORD * self._known

    def refresh(self) -> None:
        if self._known == self._words.size:
            return
        spellings = self._words.after(self._known)
        text = "\n".join(spellings)
        numbers = range(self._known + 1, self._words.size + 1)
        ring = self.next_in_group = placed(self.next_in_group, numbers[0], np.array(numbers))
        forms = fold(text).split("\n"), bare(text).split("\n")
        for word, spelling, folded, form in zip(numbers, spellings, *forms, strict=True):
            if group := self._groups.get(folded):
                place = bisect_left(group, spelling, key=self._words.spelled.__getitem__)
                ring[group[place - 1]], ring[word] = word, group[place % len(group)]
                group.insert(place, word)
                self.largest_group = max(self.largest_group, len(group))
            else:
                self._groups[folded] = [word]
                self._unsorted[form[:1]].append((form, word))
                if folded[0] == "'":
                    self._unsorted["'"].append((folded, word))
        self._known = self._words.size

    def variants(self, token: str) -> list[str]:
        self.refresh()
        spellings = self._words.spell(self._groups.get(fold(token), ()))
        return [each for each in spellings if each != EOS] if token[0] == "<" else spellings  # nobody types the marker

    def starting(self, stem: str) -> Array:
        """One word of each group that matches the stem."""
        self.refresh()
        form = bare(stem) or fold(stem)
        forms, words = self._sorted.get(form[0], ([], np.zeros(0, np.int32)))
        if new := self._unsorted.pop(form[0], None):
            if len(new) < _FEW:
                for entry in new:
                    words = np.insert(words, bisect_left(forms, entry), entry[1])
                    insort(forms, entry)
            else:
                forms = sorted(forms + new)
                words = np.array([word for _, word in forms], np.int32)
            self._sorted[form[0]] = forms, words
        return words[bisect_left(forms, (form,)) : bisect_left(forms, (form + _LAST_CHARACTER,))]
