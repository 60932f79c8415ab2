"""Reads SRILM's counts: on each line an n-gram, and then how often it occurs."""

from array import array
from collections.abc import Iterable

import numpy as np

from ngramstore.core.settings import MAX_ORDER
from ngramstore.core.vocabulary import BOS, EOS, Vocabulary
from ngramstore.errors import InputError
from ngramstore.formats.ngram_table import ForeignCounts, NgramTable
from ngramstore.index.layout import MOST_TOKENS

_MOST_DIGITS = len(str(MOST_TOKENS))


def read_counts(lines: Iterable[str]) -> ForeignCounts:
    vocabulary = Vocabulary((BOS, EOS))
    id_of = vocabulary.__getitem__
    columns = [(array("i"), array("q"), array("q")) for _ in range(MAX_ORDER)]
    for number, line in enumerate(lines, 1):
        # Only spaces and tabs part SRILM's words, so a word may hold any other kind of space.
        *words, count = [*filter(None, line.rstrip("\n").replace("\t", " ").split(" "))] or [""]
        if not (0 < len(words) <= MAX_ORDER and count.isascii() and count.isdigit() and len(count) <= _MOST_DIGITS):
            if line.strip():
                raise InputError(f"line {number} {_fault(words, count)}")
        elif value := int(count):  # SRILM lists the unseen words of its vocabulary with 0
            ids, counts, places = columns[len(words) - 1]
            ids.extend(map(id_of, words))
            counts.append(value)
            places.append(number)
    while columns and not columns[-1][0]:
        columns.pop()
    if not columns:
        raise InputError("holds no counts; check that it is the right file")
    tables = [
        NgramTable(np.asarray(ids).reshape(-1, n).T, np.asarray(counts), np.asarray(places))
        for n, (ids, counts, places) in enumerate(columns, 1)
    ]
    return ForeignCounts(vocabulary.words, tables, "line")


def _fault(words: list[str], count: str) -> str:
    if not (words and count.isascii() and count.isdigit()):
        return (
            f"is not an n-gram and a whole count ({' '.join([*words, count])[:60]!r}); mend it, "
            "or if the file is text to learn from, use ingest"
        )
    if len(words) > MAX_ORDER:
        return f"has {len(words)} words, and the highest order is {MAX_ORDER}; count again at a lower order"
    return f"has a count of over {MOST_TOKENS:,}; import less"
