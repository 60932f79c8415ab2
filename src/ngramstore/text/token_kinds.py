"""What a token's spelling says about how to join it to its neighbours, as bit flags."""

from functools import cache

import regex

from ngramstore.text.scripts import SPACELESS, STOPS, WIDE_PUNCTUATION

# What a token's spelling says about the spaces around it.
HUGS_LEFT, HUGS_RIGHT, DASH, SPACED_DASHES, CURRENCY, DIGIT = (1 << bit for bit in range(6))
# What it says about a quote beside it.
WORD, LOWER, ELIDES, PAUSE, STOP, INTRODUCES, REPORTS = (1 << bit for bit in range(6, 13))
_OF_WORDS = DIGIT | REPORTS | WORD | LOWER | ELIDES


@cache
def _patterns(for_plain_word: bool) -> list[tuple[int, regex.Pattern[str]]]:
    rules = {
        HUGS_LEFT | HUGS_RIGHT: rf"[{SPACELESS}{WIDE_PUNCTUATION}]",
        HUGS_LEFT | PAUSE: rf"(?:[.,;:!?،؛{STOPS}]|\.+|…+)$",
        STOP: rf"[.!?{STOPS}]$",
        HUGS_LEFT: r"(?:[%‰™®]|°[CF]?)$",
        HUGS_RIGHT: r"[¿¡]$",
        CURRENCY: r"\p{Sc}$",
        DIGIT: r"\.?\d",
        INTRODUCES: r"[:;]$",
        REPORTS: r"(?:s?he|said|says|asked|replied|answered|cried|continued|returned)$",
        DASH: r"(?:-{2,}|—+)$",
        WORD: r"['’]?[\p{L}\p{N}]",
        LOWER: r"\p{Ll}",
        ELIDES: r"(?i)(?:\w{2,}s|\w{2,}in|o|ol|an|wi|th|ha|i)$",
        SPACED_DASHES: rf"[\p{{L}}--[\p{{Latin}}{SPACELESS}]]",
    }
    return [
        (flags, regex.compile(rule, regex.V1))
        for flags, rule in rules.items()
        if flags & _OF_WORDS or not for_plain_word
    ]


def classify(token: str) -> int:
    kind = 0
    for flags, pattern in _patterns(token.isascii() and token[0].isalnum()):
        if pattern.match(token):
            kind |= flags
    return kind


def is_word(token: str) -> bool:
    """Whether it has a letter or a digit, and so is not just punctuation."""
    return any(map(str.isalnum, token))
