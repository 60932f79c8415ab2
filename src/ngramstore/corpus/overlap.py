"""Finds whether a sentence shares a run of words with the corpus. Punctuation is not compared."""

import numpy as np

from ngramstore.core.kernels import Bytes, Ints, Longs, Struct, compilable, expect, kernel, view
from ngramstore.corpus.corpus import BOUNDARY, Corpus

_STEPS_PER_SENTENCE = 2000


class Text(Struct):
    tokens: Ints
    is_word: Bytes
    positions: Ints
    starts: Longs
    indexed: int

    def __init__(self, corpus: Corpus) -> None:
        self.tokens, self.is_word, self.indexed = view(corpus.tokens), view(corpus.is_word), corpus.indexed
        self.positions, self.starts = view(corpus.positions), view(corpus.starts)


@compilable
def _matching(text: Text, words: Ints, word: int, position: int, step: int) -> int:
    """How many more words match, going one way, plus the number of all the words if both sentences then end."""
    matched = 0
    while True:
        position += step
        token = text.tokens[position]
        if token == BOUNDARY or text.is_word[token]:
            word += step
            if not 0 <= word < len(words):
                return matched + (token == BOUNDARY) * len(words)
            if token != words[word]:
                return matched
            matched += 1


@compilable
def _is_shared_at(text: Text, words: Ints, word: int, position: int, length: int) -> bool:
    if text.tokens[position] != words[word]:
        return False
    left, right, size = (
        _matching(text, words, word, position, -1),
        _matching(text, words, word, position, 1),
        len(words),
    )
    if length > size:
        return left >= size and right >= size
    return left % size + 1 + right % size >= length


@compilable
def _frequency(text: Text, word: int) -> int:
    return text.starts[word + 1] - text.starts[word] if 0 <= word < len(text.starts) - 1 else 0


@kernel
def _shares_run(text: Text, words: Ints, length: int) -> bool:
    """Every run of that length has a rarest word, so only that word's occurrences are looked at."""
    anchor, window = -1, min(length, len(words))
    for start in range(len(words) - window + 1):
        if anchor >= start:
            continue
        anchor = start
        for word in range(start, start + window):
            if _frequency(text, words[word]) <= _frequency(text, words[anchor]):
                anchor = word
        if words[anchor] < 0:
            continue
        for place in range(_frequency(text, words[anchor])):
            if _is_shared_at(text, words, anchor, text.positions[text.starts[words[anchor]] + place], length):
                return True
        for position in range(text.indexed, len(text.tokens)):
            if text.tokens[position] == words[anchor] and _is_shared_at(text, words, anchor, position, length):
                return True
    return False


def shares_run(text: Text, words: list[int], length: int) -> bool:
    """Whether a sentence of the corpus has `length` of these words in a row or, if that is more than all, just them."""
    expect(_STEPS_PER_SENTENCE + len(text.tokens) - text.indexed)
    return _shares_run.run(text, view(np.array(words, np.int32)), length)
