"""What tokenising, splitting and joining must agree on about writing systems."""

from functools import cache, lru_cache

import regex

SPACELESS = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
    "ーｰﾞﾟ〆〱-〵"
)
"""The inside of a character class: scripts that are written without spaces between words."""

WIDE_PUNCTUATION = "\u3001-\u303f・\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65"

LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}\u200c\u200d]--[{SPACELESS}]]"
"""A character of a word in a script that has spaces. Needs version 1 of the `regex` syntax."""

_TITLES = "mr mrs ms messrs mme mlle dr prof st mt jr sr sra capt col gen lt lieut sgt rev hon gov"
ABBREVIATIONS = frozenset([*_TITLES.split(), "vs", "viz", "cf", "vol", "pp"])
"""Their full stop belongs to them, in any letter case, and ends no sentence."""

DEGREE = r"(?:Ph\.D|Ed\.D|LL\.[BDM]|[BMD]\.(?:Sc|Ed|Eng|Phil))"
"""A pattern for academic degrees, whose last full stop belongs to them too."""

STOPS = "।॥؟۔։።፧។။།‼⁇⁈⁉"
"""Marks beside . ! and ? that end a sentence when a space follows."""

WIDE_STOPS = "。！？｡"
"""Marks that end a sentence with no space after them."""


@cache
def _spaceless() -> regex.Pattern[str]:
    return regex.compile(f"[{SPACELESS}]")


@lru_cache(maxsize=1 << 14)
def is_spaceless(character: str) -> bool:
    return character >= "\u0e00" and bool(_spaceless().match(character))
