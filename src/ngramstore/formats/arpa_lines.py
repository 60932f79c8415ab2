"""Parses the lines of one section of an ARPA file."""

import math
from typing import NamedTuple

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.kernels import Bytes, Floats, Ints, compilable, parallel_kernel, view

_TAB, _NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E, _I = b"\t\n +-.09ei"
_LOWER_CASE = 0x20
_MOST_EXPONENT = 300
LEAST_LOG10 = -200.0
"""Anything lower, minus infinity too, counts as this."""


class Entries(NamedTuple):
    words: bytes
    """Each entry's, with a space after every one."""
    numbers: Array
    """Each entry's log10 probability and back-off."""
    lines: Array
    """Each entry's line, counted from 0."""
    broken: int | None
    """The first line that is no entry. The rest was not read."""


@compilable
def _number(text: Bytes, at: int, end: int) -> float:
    """NaN if it is none."""
    sign = -1.0 if text[at] == _MINUS else 1.0
    at += text[at] == _MINUS or text[at] == _PLUS
    if sign < 0 and end - at in (3, 8) and text[at] | _LOWER_CASE == _I:
        return LEAST_LOG10
    value, digits, exponent, is_fraction = 0.0, 0, 0, False
    while (
        at < end
        and digits < _MOST_EXPONENT
        and (_ZERO <= text[at] <= _NINE or (text[at] == _POINT and not is_fraction))
    ):
        if text[at] == _POINT:
            is_fraction = True
        else:
            value, digits, exponent = 10 * value + (text[at] - _ZERO), digits + 1, exponent - is_fraction
        at += 1
    if at + 1 < end and text[at] | _LOWER_CASE == _E:
        is_negative, written = text[at + 1] == _MINUS, 0
        at += 1 + ((is_negative or text[at + 1] == _PLUS) and at + 2 < end)
        while at < end and _ZERO <= text[at] <= _NINE:
            written, at = min(10 * written + text[at] - _ZERO, _MOST_EXPONENT), at + 1
        exponent += -written if is_negative else written
    if at < end or not digits:
        return math.nan
    return max(sign * value * 10.0 ** max(exponent, -_MOST_EXPONENT), LEAST_LOG10)


@parallel_kernel
def _parse(text: Bytes, n: int, words: Bytes, numbers: Floats, lines: Ints) -> tuple[int, int, int]:
    """Returns the number of entries, the size of their words, and the first broken line or -1."""
    entries = size = line = field = start = 0
    for at in range(len(text)):
        letter = text[at]
        if letter > _SPACE:
            continue
        if letter not in (_SPACE, _TAB, _NEWLINE):
            return entries, size, line
        if at > start:
            if 0 < field <= n:
                for place in range(start, at):
                    words[size + place - start] = text[place]
                size += at - start + 1
                words[size - 1] = _SPACE
            else:
                value = _number(text, start, at)
                if field > n + 1 or not value <= (-LEAST_LOG10 if field else 1e-6):
                    return entries, size, line
                numbers[2 * entries + (field > 0)] = value
            field += 1
        start = at + 1
        if letter == _NEWLINE:
            if 0 < field <= n:
                return entries, size, line
            lines[entries] = line
            entries, line, field = entries + (field > 0), line + 1, 0
    return entries, size, -1


def entries_of(text: bytes, n: int) -> Entries:
    """`text` is whole lines, each of which is blank or an n-gram's."""
    most = text.count(b"\n") + 1
    words, numbers, lines = np.empty(len(text), np.uint8), np.zeros(2 * most), np.empty(most, np.int32)
    count, size, broken = _parse.run(text, n, view(words), view(numbers), view(lines))  # type: ignore[arg-type]
    pairs = numbers[: 2 * count].reshape(-1, 2).astype(np.float32)
    return Entries(words[:size].tobytes(), pairs, lines[:count], None if broken < 0 else broken)
