"""Lays n-grams out as the pages of the count table, as https://sqlite.org/fileformat2.html describes them."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.kernels import Bytes, Ints, Longs, Struct, compilable, parallel_kernel, view
from ngramstore.core.rows import NumberedRows
from ngramstore.core.settings import MAX_ORDER
from ngramstore.db.sqlite import PAGE_BYTES
from ngramstore.text.tokens import MAX_TOKEN_BYTES

_SPARE_BYTES = 512
"""Left free on each page, so that the next few rows that it gets do not split it."""
_SPARE_INTERIOR_BYTES = 4096
_CELL_COUNT_OFFSET = 3
_LEAF, _INTERIOR = 0x0A, 0x02
_LEAF_HEADER, _INTERIOR_HEADER = 8, 12
_POINTER_BYTES, _CHILD_BYTES = 2, 4
_ZERO_TYPE, _TEXT_TYPE = 8, 13
_MOST_FIXED_BYTES = 32
_MOST_CELL_BYTES = MAX_ORDER * (MAX_TOKEN_BYTES + 1) + _MOST_FIXED_BYTES
"""Under a quarter of a page, so no row overflows."""


class Spellings(Struct):
    letters: Bytes
    """The words end to end, with a space after each."""
    starts: Longs

    def __init__(self, words: Array) -> None:
        letters = np.frombuffer(" ".join([*words.tolist(), ""]).encode(), np.uint8)
        starts = np.append(0, np.flatnonzero(letters == ord(" ")) + 1)
        self.letters, self.starts, self.sizes = view(letters), view(starts), np.diff(starts).astype(np.int16)


class Child(NamedTuple):
    page: int
    divider: bytes
    """The row after all of the page's, which is kept in a page above."""


@compilable
def _put_integer(out: Bytes, at: int, value: int, width: int) -> int:
    for place in range(width):
        out[at + place] = value >> 8 * (width - 1 - place) & 0xFF
    return at + width


@compilable
def _width(value: int) -> int:
    """An integer's bytes. 0 and 1 are types of their own, and take none."""
    return (value > 1) + (value >= 1 << 7) + (value >= 1 << 15) + (value >= 1 << 23)


@compilable
def _put_integer_type(out: Bytes, at: int, value: int) -> int:
    out[at] = _width(value) if value > 1 else _ZERO_TYPE + value
    return at + 1


@compilable
def _varint_width(value: int) -> int:
    return 1 + (value > 0x7F)


@compilable
def _put_varint(out: Bytes, at: int, value: int) -> int:
    width = _varint_width(value)
    if width == 2:
        out[at] = value >> 7 | 0x80
    out[at + width - 1] = value & 0x7F
    return at + width


@compilable
def _size(words: Spellings, word: int) -> int:
    return words.starts[word + 1] - words.starts[word]


@compilable
def _put_word(out: Bytes, at: int, words: Spellings, word: int, with_space: bool) -> int:
    start, size = words.starts[word], _size(words, word) - 1 + with_space
    for offset in range(size):
        out[at + offset] = words.letters[start + offset]
    return at + size


@parallel_kernel
def _fill_leaves(
    words: Spellings, table: Ints, model: int, n: int, page_bytes: int, usable: int, out: Bytes, dividers: Longs
) -> int:
    """`table` has a row's n words, its count and its continuation side by side. Returns the number of pages.

    A page's last row is written but not counted, since it is the divider. `dividers` gets where each starts and ends.
    """
    pages = page = cells = free = 0
    for row in range(0, len(table), n + 2):
        prefix_size = -1 if n > 1 else 0
        for place in range(n - 1):
            prefix_size += _size(words, table[row + place])
        word_size, count, continuation = _size(words, table[row + n - 1]) - 1, table[row + n], table[row + n + 1]
        prefix_type, word_type = _TEXT_TYPE + 2 * prefix_size, _TEXT_TYPE + 2 * word_size
        header = 5 + _varint_width(prefix_type) + _varint_width(word_type)
        record = header + _width(model) + _width(n) + prefix_size + word_size + _width(count) + _width(continuation)
        cell = _varint_width(record) + record
        # No page may be left with only a divider, so the last two rows stay together.
        reserved = _MOST_CELL_BYTES if row + 2 * (n + 2) == len(table) else 0
        if free - cell - reserved < _LEAF_HEADER + _POINTER_BYTES * (cells + 1) + _SPARE_BYTES:
            pages, page, cells, free = pages + 1, pages * page_bytes, 0, usable
            out[page] = _LEAF
        _put_integer(out, page + _CELL_COUNT_OFFSET, cells << 16 | free, 4)
        free -= cell
        _put_integer(out, page + _LEAF_HEADER + _POINTER_BYTES * cells, free, _POINTER_BYTES)
        cells += 1

        at = _put_varint(out, _put_varint(out, page + free, record), header)
        at = _put_integer_type(out, _put_integer_type(out, at, model), n)
        at = _put_varint(out, _put_varint(out, at, prefix_type), word_type)
        at = _put_integer_type(out, _put_integer_type(out, at, count), continuation)
        at = _put_integer(out, _put_integer(out, at, model, _width(model)), n, _width(n))
        for place in range(n):
            at = _put_word(out, at, words, table[row + place], place < n - 2)
        at = _put_integer(out, _put_integer(out, at, count, _width(count)), continuation, _width(continuation))
        dividers[2 * pages - 2], dividers[2 * pages - 1] = page + free, at
    return pages


def leaves(words: Spellings, model: int, rows: NumberedRows, usable: int) -> tuple[Array, list[bytes]]:
    """The pages of two or more rows, and each page's divider. `usable` is how much of a page is for rows."""
    table = np.empty((len(rows.counts), len(rows.tokens) + 2), np.int32)
    table[:, :-2], table[:, -2], table[:, -1] = rows.tokens.T, rows.counts, rows.continuations
    size = int(words.sizes.take(rows.tokens).sum()) + _MOST_FIXED_BYTES * len(table)
    most = size // (usable - _SPARE_BYTES - _MOST_CELL_BYTES - _LEAF_HEADER) + 2
    pages, spans = np.zeros(most * PAGE_BYTES, np.uint8), np.zeros(2 * most, np.int64)
    used = _fill_leaves.run(
        words, view(table.reshape(-1)), model, len(rows.tokens), PAGE_BYTES, usable, view(pages), view(spans)
    )
    dividers = []
    for start, end in spans.reshape(-1, 2)[:used].tolist():
        dividers.append(pages[start:end].tobytes())
        pages[start:end] = 0  # or this copy would outlast a forget
    return pages[: used * PAGE_BYTES], dividers


def add_row(leaf: bytes, cell: bytes) -> bytearray:
    """After its others."""
    page = bytearray(leaf)
    cells, free = struct.unpack_from(">HH", page, _CELL_COUNT_OFFSET)
    page[free - len(cell) : free] = cell
    struct.pack_into(">HH", page, _CELL_COUNT_OFFSET, cells + 1, free - len(cell))
    struct.pack_into(">H", page, _LEAF_HEADER + _POINTER_BYTES * cells, free - len(cell))
    return page


def families(level: Sequence[Child], usable: int) -> list[list[Child]]:
    """Runs of two or more that each fit under one page."""
    runs: list[list[Child]] = []
    free = 0
    for child in level:
        size = _POINTER_BYTES + _CHILD_BYTES + len(child.divider)
        if size > free:
            runs.append([])
            free = usable - _INTERIOR_HEADER - _SPARE_INTERIOR_BYTES
        runs[-1].append(child)
        free -= size
    if len(runs[-1]) == 1:
        runs[-1].insert(0, runs[-2].pop())
    return runs


def interior(children: Sequence[Child], usable: int) -> bytearray:
    page, free = bytearray(PAGE_BYTES), usable
    for place, child in enumerate(children[:-1]):
        cell = child.page.to_bytes(_CHILD_BYTES) + child.divider
        free -= len(cell)
        page[free : free + len(cell)] = cell
        struct.pack_into(">H", page, _INTERIOR_HEADER + _POINTER_BYTES * place, free)
    struct.pack_into(">BHHHBI", page, 0, _INTERIOR, 0, len(children) - 1, free, 0, children[-1].page)
    return page
