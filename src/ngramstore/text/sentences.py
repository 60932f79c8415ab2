"""Where sentences end."""

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import regex

from ngramstore.text.scripts import ABBREVIATIONS, DEGREE, STOPS, WIDE_STOPS, is_spaceless

SPLITS = ("sentences", "prose", "lines")
OPENING_LINES = 1000

_BLANK_LINE = re.compile(r"\n\s*\n")
_CLOSERS = "\"'”’“‘»«›)\\]}_*」』）】》"
_ENDS_SENTENCE = re.compile(rf"[.!?…{STOPS}{WIDE_STOPS}][{_CLOSERS}]*(?:\s|$)")
# Scanning for a plain set of characters is many times faster than trying a whole rule at each position.
_ANY_STOP = re.compile(
    rf"([.!?…{STOPS}{WIDE_STOPS}][.!?…{STOPS}{WIDE_STOPS}]*)([{_CLOSERS}]*)(?=([^\S\n]*)_?([\s\S]?))"
)
_WORD = re.compile(r"\w*")
_DEGREE = re.compile(rf"\b{DEGREE}$")
_SPACED_LETTERS = re.compile(r"(?<![^\s(])([^\W\d])\.[^\S\n][^\W\d]\.")
_CONTEXT = 16


class Block(NamedTuple):
    """Normalised text that starts and ends at a sentence's edge, and how to read it."""

    text: str
    wrapped: bool
    """A single line break is a space."""
    punctuated: bool
    """Closing punctuation ends a sentence."""


def layout(opening: str, split: str) -> tuple[bool, bool]:
    """`Block.wrapped` and `Block.punctuated` for a text that opens so."""
    return split == "prose" or (split == "sentences" and is_hard_wrapped(opening)), split != "lines"


def is_hard_wrapped(text: str) -> bool:
    """Whether the opening lines were broken to fit a margin, and not by their writer."""
    lines = [line.rstrip() for line in text.lstrip("\n").split("\n", OPENING_LINES)[:OPENING_LINES]]
    breaks = [(line, following.split(None, 1)[0]) for line, following in pairwise(lines) if line and following]
    if not breaks:
        return False
    margin = sorted(len(line) for line, _ in breaks)[len(breaks) * 9 // 10]
    if not 30 <= margin <= 200:
        return False
    forced = [
        (line, word)
        for line, word in breaks
        if len(line) + 1 + len(word) > 0.85 * margin and not _ENDS_SENTENCE.search(line[-8:].split()[-1])
    ]
    return (
        2 * sum(len(line) for line, _ in forced) > sum(len(line) for line, _ in breaks)
        and 3 * sum(word[0].isalpha() and not word[0].isupper() for _, word in forced) >= len(forced)
        and 10 * sum(bool(_ENDS_SENTENCE.search(line)) for line in lines) >= len(forced)
    )


def split_sentences(block: Block) -> str:
    """The block's text with one sentence on each line."""
    text = block.text
    if block.wrapped:
        text = "\n".join([paragraph.replace("\n", " ") for paragraph in _BLANK_LINE.split(text)])
    if not block.punctuated:
        return text
    ends = sentence_ends(text)
    return "\n".join([text[start:end] for start, end in pairwise([0, *ends, len(text)])])


def sentence_ends(text: str) -> list[int]:
    """The offsets inside lines at which a sentence ends."""
    ends = [0]
    for match in _ANY_STOP.finditer(text):
        stop, closers, space, following = match.groups()
        end = match.end()
        if following in "\n":
            continue
        if stop[-1] in WIDE_STOPS or (not space and stop[-1] in "!?" and is_spaceless(following)):
            # After a quotation that is marked as one by a particle, the sentence goes on.
            if not (closers and following in "とっ、，"):
                ends.append(end - len(closers) + _closing(closers))
        elif not space or following in ",;:.)":
            continue
        elif stop == "." and not closers:
            before = text[max(0, end - _CONTEXT) : end - 1]
            if not (_is_abbreviation(before, following, end <= _CONTEXT) or _is_spaced_out(text, end, following)):
                ends.append(end)
        elif following in "—–" and stop != ".":
            # A dash after a question or a cry leads to the words that report it, unless a capital follows.
            if not text[end + len(space) + 1 : end + len(space) + _CONTEXT].lstrip()[:1].islower():
                ends.append(end)
        elif not _goes_on(text, ends[-1], match):
            ends.append(end)
    return ends[1:]


def _closing(marks: str) -> int:
    """How many of the marks after a stop close something, in scripts where no space shows it."""
    return next((index for index, mark in enumerate(marks) if mark in "“‘«"), len(marks))


@cache
def _short_form() -> regex.Pattern[str]:
    edge = r"(?<![\p{L}\p{N}\p{M}'’.\-/])"
    initial, dotted, list_number = r"[\p{Lu}--I]", r"(?:\p{L}\.)+\p{L}", r"\n[^\S\n]*\d{1,3}"
    return regex.compile(rf"(?r)(?:{edge}(?:{initial}|{dotted})|{list_number})", regex.V1)


def _is_abbreviation(before: str, following: str, opens_text: bool) -> bool:
    """Whether a full stop after `before` belongs to a title, an initial or a list's number."""
    backwards = _WORD.match(before[::-1])
    word = backwards[0][::-1].lstrip("_").lower() if backwards else ""
    if word in ABBREVIATIONS:
        return True
    if word == "etc" or ("." in before[-5:] and _DEGREE.search(before)):
        return not following.isupper()
    if word == "no":
        return following.isdigit()
    return (len(word) == 1 or word.isdigit()) and bool(_short_form().match("\n" * opens_text + before))


def _is_spaced_out(text: str, end: int, following: str) -> bool:
    """Whether the full stop before `end` is inside an abbreviation such as `z. B.`, or ends one in mid-sentence."""
    found = _SPACED_LETTERS.match(text, end - 2)
    if not found and following.islower():
        found = _SPACED_LETTERS.match(text, end - 5)
    return found is not None and found[1].islower()


def _goes_on(text: str, previous_end: int, match: re.Match[str]) -> bool:
    """Whether the sentence outlives this `!`, `?`, ellipsis or quoted stop."""
    stop, closers, _, following = match.groups()
    if not following.islower() or stop[-1] in STOPS:
        return False
    if closers or stop[-1] in ".…":
        return True
    # "Oh! how nice" is one sentence, but a writer who uses no capitals has just begun another.
    start = max(previous_end, text.rfind("\n", previous_end, match.start()))
    return next(filter(str.isalpha, text[start : min(match.start(), start + 80)]), "").isupper()
