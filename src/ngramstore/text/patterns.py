"""Users' regular expressions, which are refused if they take too long to compile or to match."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import regex

from ngramstore.errors import ArgumentError, option

# Each search earns far more time than a sound pattern needs. Together they may overdraw that by a few seconds.
_SPARE_SECONDS = 2.0
_SECONDS_PER_SEARCH = 1e-4
_SECONDS_PER_CHARACTER = 1e-5
_SECONDS_BETWEEN_CHECKS = 0.01
_MOST_REPEATS = 100_000

Search = Callable[[regex.Pattern[str], str, float], bool]
"""Whether a pattern matches a text, found within a number of seconds."""


class SlowPattern(ArgumentError):
    """The fault is the pattern's, and not that of the text in hand."""


def _anywhere(pattern: regex.Pattern[str], text: str, timeout: float) -> bool:
    return pattern.search(text, timeout=timeout) is not None


class Patterns:
    """The patterns given to one option, with one allowance of time between them."""

    def __init__(self, flag: str, patterns: Sequence[str]) -> None:
        self._flag = flag
        self._patterns = [_compiled(flag, pattern) for pattern in patterns]
        self._overdrawn = 0.0

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def match(self, texts: Sequence[str], search: Search = _anywhere) -> list[bool]:
        """For each text, whether any of them matches it."""
        each = [self._match_in_time(pattern, texts, search) for pattern in self._patterns]
        return list(map(any, zip(*each, strict=True))) if each else [False] * len(texts)

    def _match_in_time(self, pattern: regex.Pattern[str], texts: Sequence[str], search: Search) -> list[bool]:
        found: list[bool] = []
        with suppress(TimeoutError):
            while self._overdrawn <= _SPARE_SECONDS:
                if len(found) == len(texts):
                    return found
                # The thread's own clock is slow to read, so the wall clock says when to look at it.
                began, pause, earned = time.thread_time(), time.monotonic() + _SECONDS_BETWEEN_CHECKS, 0.0
                for place in range(len(found), len(texts)):
                    allowance = _SECONDS_PER_SEARCH + _SECONDS_PER_CHARACTER * len(texts[place])
                    found.append(search(pattern, texts[place], allowance + _SPARE_SECONDS))
                    earned += allowance
                    if time.monotonic() > pause:
                        break
                self._overdrawn = max(0.0, self._overdrawn + time.thread_time() - began - earned)
        raise SlowPattern(
            f"{option(self._flag)} {pattern.pattern[:60]!r} takes too long to match; "
            "simplify it, so that no repeated part can match the same text in several ways"
        )


def _compiled(flag: str, text: str) -> regex.Pattern[str]:
    # Compiling writes out each counted repeat, and those of nested groups multiply.
    counts = regex.findall(r"(\)?)\s*\{0*([1-9]\d{0,9})\d*[,}]", text)
    longest = max((int(count) for group, count in counts if not group), default=1)
    if longest * math.prod(int(count) for group, count in counts if group) > _MOST_REPEATS:
        raise ArgumentError(f"{option(flag)} asks for over {_MOST_REPEATS:,} repeats; use + or smaller counts")
    try:
        return regex.compile(text)
    except RecursionError:
        raise ArgumentError(f"{option(flag)} is nested too deeply; use fewer brackets") from None
    except (regex.error, ValueError, KeyError, OverflowError) as error:  # flags that clash raise the others
        raise ArgumentError(f"{option(flag)} is not a valid regular expression: {error}") from None
