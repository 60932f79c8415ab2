"""Joins tokens back into prose: spacing by script, and quotes and brackets that balance."""

from functools import cache
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np
import regex

from ngramstore.arrays import Array, run_starts
from ngramstore.text.scripts import SPACELESS, STOPS, WIDE_PUNCTUATION
from ngramstore.text.tokens import literal
from ngramstore.vocabulary import PerWord, Vocabulary

# What a token's spelling says about the spaces around it.
HUGS_LEFT, HUGS_RIGHT, PAIRED, WORD, LOWER, ELIDES, PAUSE, STOP, DASH, SPACED_DASHES = (1 << bit for bit in range(10))

_BRACKETS = dict(zip("([{（［｛【《〈〔", ")]}）］｝】》〉〕", strict=True))
_QUOTES = {"“": "”", "‘": "’", "„": "“", "‚": "‘", "«": "»", "»": "«", "‹": "›", "「": "」", "『": "』"}
_QUOTES |= {mark: mark for mark in ('"', "'", "_", "__", "**", "`")}
_CLOSER_OF = _BRACKETS | _QUOTES
_OPENER_OF = {closer: opener for opener, closer in _QUOTES.items() if opener not in "„‚"}
_MARKS = {*_CLOSER_OF, *_CLOSER_OF.values()}
# These open or close according to their place. The others do only one of the two.
_TWO_FACED = {'"', "'", "_", "__", "**", "`", "»"}


@cache
def _patterns() -> list[tuple[int, regex.Pattern[str]]]:
    rules = {
        HUGS_LEFT | HUGS_RIGHT: rf"[{SPACELESS}{WIDE_PUNCTUATION}]|/$",
        HUGS_LEFT | PAUSE: rf"(?:[.,;:!?،؛{STOPS}]|\.+|…+)$",
        STOP: rf"[.!?{STOPS}]$",
        HUGS_LEFT: r"[%‰°™®]$",
        HUGS_RIGHT: r"[\p{Sc}¿¡]$",
        DASH: r"(?:-{2,}|—+)$",
        WORD: r"['’]?[\p{L}\p{N}]",
        LOWER: r"\p{Ll}",
        ELIDES: r"(?i)(?:\w{2,}s|\w{2,}in|o|an|wi|th|ha|i)$",
        SPACED_DASHES: rf"[\p{{L}}--[\p{{Latin}}{SPACELESS}]]",
    }
    return [(flags, regex.compile(rule, regex.V1)) for flags, rule in rules.items()]


def _classify(token: str) -> int:
    kind = PAIRED if token in _MARKS else 0
    for flags, pattern in _patterns():
        if pattern.match(token):
            kind |= flags
    return kind


class Joiner:
    def __init__(self, kind: str, vocabulary: Vocabulary) -> None:
        self._kind = kind
        self._bare = PerWord(vocabulary, lambda token: literal(token, kind), object)
        self._spaced = PerWord(vocabulary, lambda token: " " + literal(token, kind), object)
        self._kinds = PerWord(vocabulary, _classify, np.int16)
        self.least_chars = PerWord(
            vocabulary, lambda token: 0 if token in _MARKS else len(literal(token, kind).strip()), np.int32
        )
        """A length that each token is sure to add to its sentence."""

    def join(self, ids: Array, sizes: Array, prompt: str, prompt_tokens: list[str]) -> list[str]:
        """Sentences from runs of ids, each after the prompt, which stays as it was typed."""
        starts = run_starts(sizes)
        repairs: dict[int, tuple[str, str]] = {}
        if self._kind == "words":
            pieces = self._prose(ids, starts, sizes, prompt_tokens, repairs)
        else:
            pieces = self._bare(ids) if self._kind == "chars" else self._spaced(ids)
        listed = pieces.tolist()
        texts = [prompt + "".join(listed[start:end]) for start, end in pairwise([*starts.tolist(), len(ids)])]
        for sentence, (opening, ending) in repairs.items():
            texts[sentence] = opening + texts[sentence].lstrip() + ending
        return list(map(str.strip, texts))

    def _prose(
        self, ids: Array, starts: Array, sizes: Array, prompt: list[str], repairs: dict[int, tuple[str, str]]
    ) -> Array:
        """Each token with the space before it, if any. `repairs` gets what to put around each sentence."""
        filled = sizes > 0
        firsts, lasts = starts[filled], (starts + sizes - 1)[filled]
        opening = _Balance.after(prompt)
        kinds = self._kinds(ids)
        before, after = np.roll(kinds, 1), np.roll(kinds, -1)
        before[firsts] = _classify(prompt[-1]) if prompt else 0
        after[lasts] = -1
        spaced_dashes = (before | np.maximum(after, 0)) & SPACED_DASHES != 0
        tight_dashes = (kinds & DASH != 0) & ~spaced_dashes
        hugs_left = (kinds & HUGS_LEFT != 0) | tight_dashes
        hugs_right = (kinds & HUGS_RIGHT != 0) | tight_dashes

        if opening.open:
            repairs.update(dict.fromkeys(range(len(sizes)), ("", opening.closing())))
        marks = (kinds & PAIRED).nonzero()[0]
        owners = starts.searchsorted(marks, side="right") - 1
        columns = (owners, marks, self._bare(ids[marks]), before[marks], after[marks])
        openers, closers, spellings = [], [], []
        for sentence, group in groupby(zip(*(column.tolist() for column in columns), strict=True), itemgetter(0)):
            balance = opening.copy()
            for _, index, mark, previous, following in group:
                opens, spelling = balance.meet(mark, previous, following)
                if opens:
                    openers.append(index)
                else:
                    closers.append(index)
                    spellings.append(spelling)
            repairs[sentence] = balance.supplied or "", balance.closing()
        hugs_right[openers] = True

        follows_hug = np.roll(hugs_right, 1)
        follows_hug[firsts] = opening.hugs_next
        tight = hugs_left | follows_hug
        pieces = self._spaced(ids)
        pieces[tight] = self._bare(ids[tight])
        pieces[closers] = spellings
        return pieces


class _Balance:
    """The quotes and brackets that are open at one point of a sentence."""

    __slots__ = ("hugs_next", "open", "quoted", "supplied")

    def __init__(self) -> None:
        self.open: list[str] = []
        self.quoted = False
        self.hugs_next = False
        self.supplied: str | None = ""
        """A quote to open the sentence with. None where nothing may go before it, as before a prompt."""

    @classmethod
    def after(cls, tokens: list[str]) -> "_Balance":
        balance = cls()
        balance.supplied = None if tokens else ""
        kinds = [0, *map(_classify, tokens), WORD]
        for index, token in enumerate(tokens, 1):
            opens = token in _MARKS and balance.meet(token, kinds[index - 1], kinds[index + 1])[0]
            tight_dash = kinds[index] & DASH and not kinds[index - 1] & SPACED_DASHES
            balance.hugs_next = bool(opens or tight_dash or kinds[index] & HUGS_RIGHT)
        return balance

    def copy(self) -> "_Balance":
        other = _Balance()
        other.open, other.quoted, other.supplied = self.open[:], self.quoted, self.supplied
        return other

    def closing(self) -> str:
        return "".join(reversed(self.open))

    def meet(self, mark: str, before: int, after: int) -> tuple[bool, str]:
        """Whether the mark opens a pair and, if not, what to write for it. `after` is -1 at the end."""
        if mark in self.open:
            closed = ""
            while closed[-len(mark) :] != mark:
                closed += self.open.pop()
            return False, closed
        if mark in "'’" and before & ELIDES and after > 0 and after & WORD:
            return False, mark  # an apostrophe, as in "the dogs' tails"
        after_speech = before & PAUSE and after > 0 and not self.quoted and mark in _OPENER_OF and mark[0] not in "_*"
        if after_speech and (mark not in _CLOSER_OF or (mark in _TWO_FACED and (after & LOWER or before & STOP))):
            # It closes a quotation that began in an earlier sentence, as in: Stop," he said.
            self.quoted = True
            if self.open or self.supplied is None:
                return False, ""
            self.supplied = _OPENER_OF[mark]
            return False, mark
        if mark not in _CLOSER_OF or after < 0 or (after & PAUSE and mark in _QUOTES):
            return False, ""
        if mark in _QUOTES and _QUOTES[mark] in self.open:
            return False, ""
        self.quoted |= mark in _QUOTES
        self.open.append(_CLOSER_OF[mark])
        return True, mark
