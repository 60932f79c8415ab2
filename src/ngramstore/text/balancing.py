"""Decides which quotes and brackets open and close, and mends those that do not pair up."""

import re

from ngramstore.text.token_kinds import (
    CURRENCY,
    DASH,
    ELIDES,
    HUGS_RIGHT,
    INTRODUCES,
    LOWER,
    PAUSE,
    REPORTS,
    SPACED_DASHES,
    STOP,
    WORD,
    classify,
)

_BRACKETS = dict(zip("([{（［｛【《〈〔", ")]}）］｝】》〉〕", strict=True))
_QUOTES = {"“": "”", "‘": "’", "„": "“", "‚": "‘", "«": "»", "»": "«", "‹": "›", "「": "」", "『": "』"}
_QUOTES |= {mark: mark for mark in ('"', "'", "_", "__", "**", "`")}
CLOSER_OF = _BRACKETS | _QUOTES
_OPENER_OF = {closer: opener for opener, closer in _QUOTES.items() if opener not in "„‚"}
MARKS = {*CLOSER_OF, *CLOSER_OF.values()}
# These open or close according to their place. The others do only one of the two.
_TWO_FACED = {'"', "'", "_", "__", "**", "`", "»"}
# Inside a token, a mark opens only before a word and closes only after one, which leaves out faces such as :).
_INNER_MARK = re.compile(r"""(?P<opens>(?:[(\[{“«]|(?<!\w)")(?=[\w$*]))|(?<=[\w.,!?*%+…])[)\]}”»"]""")


def has_inner_marks(token: str) -> bool:
    return _INNER_MARK.search(token) is not None


class Balance:
    """The quotes and brackets that are open at one point of a sentence."""

    __slots__ = ("hugs_next", "open", "quoted", "supplied")

    def __init__(self) -> None:
        self.open: list[str] = []
        self.quoted = False
        self.hugs_next = False
        self.supplied: str | None = ""
        """A quote to open the sentence with. None where nothing may go before it, as before a prompt."""

    @classmethod
    def after(cls, text: str, tokens: list[str]) -> "Balance":
        balance = cls()
        balance.supplied = None if tokens else ""
        kinds = [0, *map(classify, tokens), WORD]
        position = 0
        for index, token in enumerate(tokens, 1):
            is_mark = token in MARKS
            if token in _TWO_FACED and (found := text.find(token, position)) >= 0:
                # Typed right after a letter or a digit, it opens nothing: it is an apostrophe, or inches.
                is_mark, position = token in balance.open or not text[found - 1 : found].isalnum(), found + len(token)
            balance.pass_over(token)
            opens = is_mark and balance.meet(token, kinds[index - 1], kinds[index + 1])[0]
            tight_dash = kinds[index] & DASH and not kinds[index - 1] & SPACED_DASHES
            balance.hugs_next = bool(opens or tight_dash or kinds[index] & (HUGS_RIGHT | CURRENCY))
        return balance

    def copy(self) -> "Balance":
        other = Balance()
        other.open, other.quoted, other.supplied = self.open[:], self.quoted, self.supplied
        return other

    def closing(self) -> str:
        return "".join(reversed(self.open))

    def pass_over(self, token: str) -> None:
        """Take note of the marks inside a token, such as `2)`, which is written as it is whatever they do."""
        for found in _INNER_MARK.finditer(token):
            if self.open[-1:] == [found[0]]:
                self.open.pop()
            elif found["opens"]:
                self.open.append(CLOSER_OF[found[0]])

    def meet(self, mark: str, before: int, after: int, unpaired: bool = False) -> tuple[bool, str]:
        """Whether the mark opens a pair and, if not, what to write for it.

        `after` is -1 at the end. `unpaired` is whether the sentence has an odd number of this mark.
        """
        if mark in self.open:
            closed = ""
            while closed[-len(mark) :] != mark:
                closed += self.open.pop()
            return False, closed
        if mark in "'’" and before & ELIDES and (after < 0 or after & (WORD | PAUSE) or mark == "’"):
            return False, mark  # an apostrophe, as in "the dogs' tails"
        after_speech = before & PAUSE and after > 0 and not self.quoted and mark in _OPENER_OF and mark[0] not in "_*"
        if before & STOP:
            looks_closing = unpaired or after & LOWER or not after & WORD
        else:
            looks_closing = after & REPORTS or (unpaired and after & LOWER and not before & INTRODUCES)
        if after_speech and (mark not in CLOSER_OF or (mark in _TWO_FACED and looks_closing)):
            # It closes a quotation that began in an earlier sentence, as in: Stop," he said.
            self.quoted = True
            if self.open or self.supplied is None:
                return False, ""
            self.supplied = _OPENER_OF[mark]
            return False, mark
        if mark not in CLOSER_OF or after < 0 or (after & PAUSE and mark in _QUOTES):
            return False, ""
        if mark in "\"'" and before & PAUSE and after & REPORTS:
            return False, ""  # the end of a second quotation that never opened
        if mark in _QUOTES and _QUOTES[mark] in self.open:
            return False, ""
        self.quoted |= mark in _QUOTES and mark[0] not in "_*"
        self.open.append(CLOSER_OF[mark])
        return True, mark
