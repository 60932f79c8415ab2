"""Brings a whole index up to date with learned sentences, at a cost that follows their length.

Only a new word costs more: the unigrams after it move up, which takes a few nanoseconds each.
"""

from collections.abc import Iterable

import numpy as np

from ngramstore.core.kernels import view, zeros
from ngramstore.core.vocabulary import EOS
from ngramstore.index.index import Index
from ngramstore.index.layout import ADJUSTED, COUNT, NEXT, NO_NODE, ROOT, WORD


def learn_sentences(index: Index, sentences: Iterable[list[str]]) -> None:
    for sentence in sentences:
        tokens = [*sentence, EOS]
        ids = dict(zip(tokens, index.ids(tokens), strict=True))
        new = [token for token, word in ids.items() if not word]
        if new:  # they move other words' rows
            index.unigram_rows = zeros(0, "int32")
        ids.update(zip(new, index.words.add(new), strict=True))
        prefixes = [ROOT, index.opening][: index.order]
        for token in tokens:
            prefixes = _learn_word(index, prefixes, ids[token])
    if index.words.size > index.words.in_order and not len(index.unigram_rows):
        span, rows = index.span(ROOT), np.zeros(index.words.size + 1, np.int32)
        rows[np.asarray(index.rows)[span, WORD]] = np.arange(span.start, span.stop, dtype=np.int32)
        index.unigram_rows = view(rows)


def _learn_word(index: Index, prefixes: list[int], word: int) -> list[int]:
    """Count a word after each of its prefixes, which are listed shortest first. Returns the next word's."""
    rows = [index.row_for(node, word) for node in prefixes]
    # The longest n-gram has no token counted before it. A shorter one gains one when the longer is new.
    gains = True
    for node, row in zip(reversed(prefixes), reversed(rows), strict=True):
        count = index.rows[row, COUNT]
        index.set_counts(node, row, count + 1, index.rows[row, ADJUSTED] + gains)
        gains = not count
    following = [ROOT]
    for row in rows if word != index.eos else ():
        if len(following) == index.order:
            index.rows[row, NEXT] = following[-1]
        else:
            if index.rows[row, NEXT] == NO_NODE:
                index.rows[row, NEXT] = index.add_node(len(following), following[-1])
            following.append(index.rows[row, NEXT])
    return following
