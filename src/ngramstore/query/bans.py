"""Words and patterns that must not be said."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import regex

from ngramstore.core.arrays import Array
from ngramstore.core.vocabulary import EOS
from ngramstore.errors import ArgumentError, option
from ngramstore.query.spelling import fold
from ngramstore.text.characters import clean
from ngramstore.text.scripts import LETTER
from ngramstore.text.tokens import literal

# Each search earns far more time than a sound pattern needs. Together they may overdraw that by a few seconds.
_SPARE_SECONDS = 2.0
_SECONDS_PER_SEARCH = 1e-4
_SECONDS_PER_CHARACTER = 1e-5
_SECONDS_BETWEEN_CHECKS = 0.01
_MOST_REPEATS = 100_000


@dataclass(eq=False)
class Bans:
    """Equal requests share one, so that it can key a cache."""

    words: regex.Pattern[str] | None
    patterns: tuple[regex.Pattern[str], ...]
    tokenizer: str
    _overdrawn: float = 0.0

    def judge(self, tokens: Sequence[str]) -> Array:
        """For each token, whether it is banned."""
        banned = np.zeros(len(tokens), bool)
        if self.tokenizer == "chars":  # its tokens are letters, so only whole texts can be judged
            return banned
        texts = [literal(token, self.tokenizer) for token in tokens]
        if self.words:
            lines = fold("\n".join(texts))
            ends = np.cumsum([len(line) + 1 for line in lines.split("\n")])
            banned[ends.searchsorted([match.start() for match in self.words.finditer(lines)], "right")] = True
        for pattern in self.patterns:
            banned |= np.array(self._match_in_time(pattern, texts, 0), bool)
        if EOS in tokens:
            banned[tokens.index(EOS)] = False
        return banned

    def occur_in(self, text: str, start: int = 0) -> bool:
        """Whether something banned ends after `start`. This also catches what spans tokens, such as phrases."""
        if self.words:
            folded_start = len(fold(text[:start]))
            if any(match.end() > folded_start for match in self.words.finditer(fold(text), overlapped=True)):
                return True
        return any(self._match_in_time(pattern, [text], start)[0] for pattern in self.patterns)

    def _match_in_time(self, pattern: regex.Pattern[str], texts: Sequence[str], start: int) -> list[bool]:
        found: list[bool] = []
        with suppress(TimeoutError):
            while self._overdrawn <= _SPARE_SECONDS:
                if len(found) == len(texts):
                    return found
                # The thread's own clock is slow to read, so the wall clock says when to look at it.
                began, pause, earned = time.thread_time(), time.monotonic() + _SECONDS_BETWEEN_CHECKS, 0.0
                for place in range(len(found), len(texts)):
                    allowance = _SECONDS_PER_SEARCH + _SECONDS_PER_CHARACTER * len(texts[place])
                    found.append(self._matches(pattern, texts[place], start, allowance + _SPARE_SECONDS))
                    earned += allowance
                    if time.monotonic() > pause:
                        break
                self._overdrawn = max(0.0, self._overdrawn + time.thread_time() - began - earned)
        _compiled.cache_clear()  # what was half built under this key is then never used
        raise ArgumentError(
            f"{option('--ban-pattern')} {pattern.pattern[:60]!r} takes too long to match; "
            "simplify it, so that no repeated part can match the same text in several ways"
        )

    def _matches(self, pattern: regex.Pattern[str], text: str, start: int, timeout: float) -> bool:
        for match in pattern.finditer(text, timeout=timeout):
            if match.end() > start and not match[0].isspace():
                return True
        return self.tokenizer == "chars" and any(pattern.search(word, timeout=timeout) for word in text[start:].split())


def bans(words: Sequence[str], patterns: Sequence[str], tokenizer: str) -> Bans | None:
    listed = [(values,) if isinstance(values, str) else tuple(values or ()) for values in (words, patterns)]
    if not all(isinstance(value, str) for values in listed for value in values):
        raise ArgumentError("every ban and ban pattern must be a str")
    return _compiled(listed[0], listed[1], tokenizer) if any(listed) else None


@lru_cache(maxsize=16)
def _compiled(words: tuple[str, ...], patterns: tuple[str, ...], tokenizer: str) -> Bans:
    folded = [" ".join(fold(clean(word)).split()) for word in words]
    if "" in folded or "" in patterns:
        raise ArgumentError(f"{option('--ban')} and {option('--ban-pattern')} must not be empty")
    # A match may not start or end in the middle of a word, in the scripts that show where words end.
    edge = rf"(?:(?<!{LETTER})|(?!{LETTER}))"
    any_word = regex.compile(rf"{edge}\L<words>{edge}", regex.V1, words=folded) if folded else None
    return Bans(any_word, tuple(map(_pattern, patterns)), tokenizer)


def _pattern(text: str) -> regex.Pattern[str]:
    # Compiling writes out each counted repeat, and those of nested groups multiply.
    counts = regex.findall(r"(\)?)\s*\{0*([1-9]\d{0,9})\d*[,}]", text)
    longest = max((int(count) for group, count in counts if not group), default=1)
    if longest * math.prod(int(count) for group, count in counts if group) > _MOST_REPEATS:
        raise ArgumentError(
            f"{option('--ban-pattern')} asks for over {_MOST_REPEATS:,} repeats; use + or smaller counts"
        )
    try:
        return regex.compile(text)
    except RecursionError:
        raise ArgumentError(f"{option('--ban-pattern')} is nested too deeply; use fewer brackets") from None
    except (regex.error, ValueError, KeyError, OverflowError) as error:  # flags that clash raise the others
        raise ArgumentError(f"{option('--ban-pattern')} is not a valid regular expression: {error}") from None
