"""The ARPA back-off format, which speech and translation decoders read. Its numbers come from the code that scores."""

import math
from typing import IO

import numpy as np

from ngramstore.core.kernels import Bytes, Ints, compilable, expect, parallel_kernel, view
from ngramstore.core.threads import map_ahead
from ngramstore.core.vocabulary import BOS, UNKNOWN
from ngramstore.index.index import Index
from ngramstore.index.layout import NEXT, NO_NODE, NO_ROW, ROOT, WORD, Counts
from ngramstore.index.rows import Page, pages
from ngramstore.index.smoothing import backoff, kneser_ney
from ngramstore.index.vocabulary import NO_WORD, Vocabulary, Words
from ngramstore.text.tokens import arpa_spelling

_NEVER = -99.0  # how the format writes a probability of zero
_DIGITS = 7
_MOST_DECIMALS = 15
_NUMBER_BYTES = _MOST_DECIMALS + 6
_PAGE_ROWS, _PAGES_AHEAD = 1 << 15, 4
_STEPS_PER_LINE = 80
_TAB, _NEWLINE, _MINUS, _POINT, _ZERO = b"\t\n-.0"


@compilable
def _write_number(text: Bytes, end: int, number: float) -> int:
    """With seven significant digits, and return where it ends."""
    size, decimals, scale = abs(number), 0, 1
    while decimals < _MOST_DECIMALS and size * scale < 10 ** (_DIGITS - 1):
        decimals, scale = decimals + 1, scale * 10
    digits = int(size * scale + 0.5)
    while decimals and digits % 10 == 0:
        decimals, digits = decimals - 1, digits // 10
    if number < 0 and digits:
        text[end] = _MINUS
        end += 1
    length, rest = 1, digits // 10
    while rest or length <= decimals:
        length, rest = length + 1, rest // 10
    end += length + (decimals > 0)
    for place in range(length):
        text[end - 1 - place - (0 < decimals <= place)] = _ZERO + digits % 10
        digits //= 10
    if decimals:
        text[end - 1 - decimals] = _POINT
    return end


@parallel_kernel
def _write_lines(index: Counts, spellings: Words, n: int, nodes: Ints, rows: Ints, tokens: Ints, text: Bytes) -> int:
    """`spellings` has <s> first, and so each word one id later. Returns where the text ends."""
    end = 0
    for line in range(len(rows)):
        row = rows[line]
        log10 = _NEVER if row == NO_ROW else math.log10(kneser_ney(index, nodes[line], index.rows[row, WORD]))
        end = _write_number(text, end, log10)
        text[end] = _TAB
        for token in range(line * n, (line + 1) * n):
            for letter in range(spellings.ends[tokens[token]], spellings.ends[tokens[token] + 1]):
                end += 1
                text[end] = spellings.letters[letter]
        if n < index.order:
            text[end] = _TAB
            node = index.opening if row == NO_ROW else index.rows[row, NEXT]
            end = _write_number(text, end + 1, 0.0 if node == NO_NODE else math.log10(backoff(index, node)))
        text[end] = _NEWLINE
        end += 1
    return end


def write_arpa(index: Index, output: IO[bytes]) -> None:
    sizes = [totals.ngrams for totals in index.state.totals]
    sizes[0] += 2  # <s> and <unk>
    expect(_STEPS_PER_LINE * sum(sizes))
    spellings = Vocabulary.of_sorted(arpa_spelling(" ".join([BOS, *index.words.after(0), ""])).encode())
    lengths = np.diff(np.asarray(spellings.ends))

    def lines(page: Page) -> "memoryview[int]":
        text = np.empty(int(lengths[page.tokens].sum()) + 2 * _NUMBER_BYTES * len(page.rows), np.uint8)
        nodes, rows, tokens = (view(each.astype(np.int32).ravel()) for each in page)
        return text[: _write_lines.run(index, spellings, page.tokens.shape[1], nodes, rows, tokens, view(text))].data

    output.write(("\\data\\\n" + "".join(f"ngram {n}={size}\n" for n, size in enumerate(sizes, 1))).encode())
    for n in range(1, index.order + 1):
        output.write(f"\n\\{n}-grams:\n".encode())
        if n == 1:
            unknown = f"{math.log10(kneser_ney(index, ROOT, NO_WORD)):.7g}\t{UNKNOWN}"
            output.write((unknown + "\t0" * (index.order > 1) + "\n").encode())
        for text in map_ahead(lines, pages(index, n, _PAGE_ROWS), 2, _PAGES_AHEAD):
            output.write(text)
    output.write(b"\n\\end\\\n")
