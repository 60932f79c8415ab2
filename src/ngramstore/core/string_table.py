"""Numbers the space-separated strings of a text straight from its bytes, so that a repeated one costs no object."""

from typing import Annotated

import numpy as np

from ngramstore.core.arrays import GOLDEN, Array, with_room
from ngramstore.core.kernels import (
    Bytes,
    Ints,
    Longs,
    Struct,
    compilable,
    expect,
    kernel,
    parallel_kernel,
    signed,
    unsigned,
    view,
    zeros,
)

LINE_BREAK = 0
"""The number that a line break gets. Strings are numbered from 1, in the order in which they are first met."""
SPACE, _NEWLINE = ord(" "), ord("\n")
_SHORT = 7
_LOW_BITS = (1 << 52) - 1
_KEY, _NUMBER = range(2)
STRINGS, READ, WRITTEN = range(3)
_WORTH_RELEASING = 1 << 16


class Strings(Struct):
    slots: Annotated["memoryview[int]", "int64", 2]
    letters: Bytes
    """The strings end to end, with a space after each."""
    ends: Longs
    progress: Longs


@compilable
def _slot_of(table: Strings, key: int) -> int:
    return signed(unsigned(unsigned(key) * GOLDEN) >> 32) & (len(table.slots) - 1)


@compilable
def _hash(text: Bytes, start: int, end: int) -> int:
    """It has a high bit, which no short string's key has."""
    key = 0
    for place in range(start, end):
        key = (key & _LOW_BITS) * 263 + text[place] + (key >> 52)
    return key | 1 << 62


@compilable
def _is_spelled(table: Strings, number: int, text: Bytes, start: int, end: int) -> bool:
    first = table.ends[number - 1]
    if table.ends[number] - 1 - first != end - start:
        return False
    offset = 0
    while start + offset < end and table.letters[first + offset] == text[start + offset]:
        offset += 1
    return start + offset == end


@compilable
def number_until_full(table: Strings, text: Bytes, numbers: Ints) -> int:
    """Go on from `progress`. Returns the length of the string that there was no room for, or 0 at the text's end."""
    slots, progress = table.slots, table.progress
    start, written, wanted = progress[READ], progress[WRITTEN], 0
    while start < len(text):
        end, key = start, 1
        while end < len(text) and (text[end] > SPACE or (text[end] != SPACE and text[end] != _NEWLINE)):
            key = (key & _LOW_BITS) << 8 | text[end]
            end += 1
        if end - start > _SHORT:  # a shorter string is its own key
            key = _hash(text, start, end)
        if end > start:
            slot = _slot_of(table, key)
            while slots[slot, _KEY] and not (
                slots[slot, _KEY] == key
                and (end - start <= _SHORT or _is_spelled(table, slots[slot, _NUMBER], text, start, end))
            ):
                slot = (slot + 1) & (len(slots) - 1)
            if not slots[slot, _KEY]:
                number = progress[STRINGS] + 1
                first = table.ends[number - 1]
                if number == len(table.ends) or first + end - start >= len(table.letters):
                    wanted = end - start
                    break
                for offset in range(end - start):
                    table.letters[first + offset] = text[start + offset]
                table.letters[first + end - start] = SPACE
                table.ends[number] = first + end - start + 1
                slots[slot, _KEY], slots[slot, _NUMBER], progress[STRINGS] = key, number, number
            numbers[written] = slots[slot, _NUMBER]
            written += 1
        if end < len(text) and text[end] == _NEWLINE:
            numbers[written] = LINE_BREAK
            written += 1
        start = end + 1
    progress[READ], progress[WRITTEN] = start, written
    return wanted


@kernel
def _number_little(table: Strings, text: Bytes, numbers: Ints) -> int:
    return number_until_full(table, text, numbers)


@parallel_kernel
def _number_much(table: Strings, text: Bytes, numbers: Ints) -> int:
    return number_until_full(table, text, numbers)


@kernel
def _rehash(table: Strings, old: Annotated["memoryview[int]", "int64", 2]) -> None:
    for place in range(len(old)):
        if old[place, _KEY]:
            slot = _slot_of(table, old[place, _KEY])
            while table.slots[slot, _KEY]:
                slot = (slot + 1) & (len(table.slots) - 1)
            table.slots[slot, _KEY], table.slots[slot, _NUMBER] = old[place, _KEY], old[place, _NUMBER]


class StringTable(Strings):
    def __init__(self) -> None:
        self.slots, self.ends = zeros((1024, 2), "int64"), zeros(512, "int64")
        self.letters, self.progress = zeros(4096, "uint8"), zeros(3, "int64")

    def __len__(self) -> int:
        return self.progress[STRINGS]

    @property
    def nbytes(self) -> int:
        return self.slots.nbytes + self.ends.nbytes + self.letters.nbytes

    def number_into(self, text: bytes, numbers: Ints) -> int:
        """Write the number of each string and line break, and return how many there are."""
        progress, number = self.progress, _number_little
        progress[READ] = progress[WRITTEN] = 0
        if len(text) > _WORTH_RELEASING:
            expect(len(text) / 2)
            number = _number_much
        while wanted := number.run(self, text, numbers):  # type: ignore[arg-type]
            self._grow(wanted)
        return progress[WRITTEN]

    def numbers(self, text: bytes) -> Array:
        numbers = np.empty(len(text) // 2 + 1 + text.count(b"\n"), np.int32)
        return numbers[: self.number_into(text, view(numbers))]

    def _grow(self, letters: int) -> None:
        self.letters = view(with_room(np.asarray(self.letters), self.ends[len(self)] + letters + 1))
        if len(self) + 1 == len(self.ends):
            self.ends = view(with_room(np.asarray(self.ends), 2 * len(self.ends)))
            old, self.slots = self.slots, zeros((2 * len(self.ends), 2), "int64")
            _rehash.run(self, old)

    def string(self, number: int) -> str:
        return str(self.letters[self.ends[number - 1] : self.ends[number] - 1], "utf-8", "surrogatepass")

    def strings(self) -> list[str]:
        spelled = self.letters[: self.ends[len(self)]]
        return str(spelled, "utf-8", "surrogatepass").split(" ")[:-1]
