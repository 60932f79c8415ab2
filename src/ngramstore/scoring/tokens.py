"""Scores every token of some sentences.

Each lookup would wait for memory. So a hundred or so tokens are taken at once, a length of prefix at a time, and each
step of their lookups is asked for before any is needed.
"""

import math
from typing import Annotated

from ngramstore.core.kernels import UNCHECKED, Ints, Struct, compilable, prefetch, scratch
from ngramstore.index.layout import (
    COUNT,
    FIRST,
    NEXT,
    NO_NODE,
    NO_ROW,
    ROOT,
    Counts,
    counted,
    find,
    first_slot,
    has_slots,
    own_slot,
    size_of,
    slotted_row,
    unigram_row,
    unslotted_row,
)
from ngramstore.index.smoothing import (
    KNESER_NEY,
    NONE,
    Normalisers,
    backoff,
    count_score,
    interpolate,
    log_normaliser,
    uniform,
    with_own,
)
from ngramstore.index.vocabulary import NO_WORD

LINE_END = -1
"""Stands after each sentence's words, for its </s>."""
_TOKENS_AT_ONCE = 128
_SMALLEST_PRODUCT = 1e-50
LN_10 = math.log(10)
WORD_ID, NODE, ROW, MATCHED, SLOT = range(5)
TOKENS, UNKNOWN = range(2)
LOG10, KNOWN_LOG10 = range(2)
_Places = Annotated["memoryview[int]", "int32", 1, UNCHECKED]


class Scores(Struct):
    """All its arrays are as long as `words`, so a place that was checked against that is within each."""

    words: Ints
    probabilities: Annotated["memoryview[float]", "float64", 1, UNCHECKED]
    """Under Kneser-Ney."""
    lookups: Annotated["memoryview[int]", "int32", 5, UNCHECKED]
    """For each token: its longest prefix so far, its row after that, and the length of n-gram that MATCHED."""
    waiting: _Places
    """The tokens that have a prefix of the length in hand."""
    by_kind: _Places
    line_counts: Annotated["memoryview[int]", "int32", 2]
    line_sums: Annotated["memoryview[float]", "float64", 2]
    normalisers: Normalisers

    def __init__(self, size: int) -> None:
        self.words, self.waiting, self.by_kind = (scratch(size, "int32") for _ in range(3))
        self.probabilities, self.lookups = scratch(size, "float64"), scratch((size, 5), "int32")
        self.line_counts, self.line_sums = scratch((size, 2), "int32"), scratch((size, 2), "float64")
        self.normalisers = Normalisers()


@compilable
def _find_rows(index: Counts, scores: Scores, count: int, length: int) -> None:
    """Those with slots are listed from the front and the others from the back, so that no loop has to guess."""
    lookups, by_kind, front, back = scores.lookups, scores.by_kind, 0, count
    for place in range(count):
        token = by_kind[front] = by_kind[back - 1] = scores.waiting[place]
        # A word that never followed a prefix never followed a longer one.
        is_slotted, is_possible = has_slots(index, lookups[token, NODE]), lookups[token, MATCHED] == length - 1
        front, back = front + (is_possible & is_slotted), back - (is_possible & (not is_slotted))
        lookups[token, ROW] = NO_ROW
    for place in range(front):
        token = by_kind[place]
        lookups[token, SLOT] = first_slot(index, lookups[token, NODE], lookups[token, WORD_ID])
        prefetch(index.slots, lookups[token, SLOT])
    for place in range(back, count):
        node = lookups[by_kind[place], NODE]
        prefetch(index.rows, index.nodes[node, FIRST])
        prefetch(index.rows, index.nodes[node, FIRST] + size_of(index, node) - 1)
    for place in range(front):
        token = by_kind[place]
        lookups[token, SLOT] = own_slot(index, lookups[token, NODE], lookups[token, SLOT])
        prefetch(index.rows, index.slots[lookups[token, SLOT]])
    for place in range(back, count):
        token = by_kind[place]
        lookups[token, ROW] = unslotted_row(index, lookups[token, NODE], lookups[token, WORD_ID])
    for place in range(front):
        token = by_kind[place]
        lookups[token, ROW] = slotted_row(index, lookups[token, NODE], lookups[token, WORD_ID], lookups[token, SLOT])


@compilable
def _look_up_words(index: Counts, scores: Scores, start: int, end: int, bos: bool) -> int:
    """Give each token its unigram and its prefix of one token. Lists those that have one, and returns how many."""
    lookups, handed_up, count = scores.lookups, backoff(index, ROOT) * uniform(index), 0
    node = opening = index.opening if bos else NO_NODE
    for token in range(start, end):
        word = index.eos if scores.words[token] == LINE_END else scores.words[token]
        row = unigram_row(index, word)
        scores.probabilities[token] = with_own(index, ROOT, row, handed_up)
        lookups[token, WORD_ID], lookups[token, ROW], lookups[token, MATCHED] = word, row, row != NO_ROW
        lookups[token, NODE], scores.waiting[count] = max(node, ROOT), token
        prefetch(index.nodes, node)
        count += node != NO_NODE
        following = index.rows[row, NEXT]
        node = opening if word == index.eos else following
    return count


@compilable
def _look_up(index: Counts, scores: Scores, start: int, end: int, bos: bool) -> None:
    """Fill in `lookups` for whole sentences, and leave each token's Kneser-Ney probability in `probabilities`."""
    lookups, waiting, probabilities = scores.lookups, scores.waiting, scores.probabilities
    count = _look_up_words(index, scores, start, end, bos)
    for length in range(2, index.order + 1):
        _find_rows(index, scores, count, length)
        longer = 0
        for place in range(count):
            token = waiting[place]
            node, row = lookups[token, NODE], lookups[token, ROW]
            probabilities[token] = interpolate(index, node, row, probabilities[token])
            lookups[token, MATCHED] += row != NO_ROW
            if length < index.order:  # the next token's longer prefix is where this one's row leads
                node = index.rows[row, NEXT]
                prefetch(index.nodes, node)
                prefetch(index.nodes, node + 1)  # a node can straddle two lines of the cache
                waiting[longer], scores.by_kind[longer] = token + 1, node
                longer += (node != NO_NODE) & (token + 1 < end)
        for place in range(longer):
            lookups[waiting[place], NODE] = scores.by_kind[place]
        count = longer


@compilable
def token_log10(index: Counts, scores: Scores, token: int, smoothing: int, bos: bool) -> float:
    if smoothing == KNESER_NEY:
        return math.log(scores.probabilities[token]) / LN_10
    node, row = scores.lookups[token, NODE], scores.lookups[token, ROW]
    if counted(index, node) != node:
        node = counted(index, node)
        row = find(index, node, scores.lookups[token, WORD_ID])
    score = count_score(smoothing, index.rows[row, COUNT]) - log_normaliser(index, scores.normalisers, smoothing, node)
    is_first = token == 0 or scores.words[token - 1] == LINE_END
    if smoothing == NONE and not bos and is_first and scores.words[token] != LINE_END:
        # A fragment starts with a word, so its first token competes with words alone, and not with </s>.
        score += math.log((index.tokens + index.sentences) / index.tokens)
    return score / LN_10


@compilable
def score_lines(index: Counts, scores: Scores, size: int, smoothing: int, bos: bool, eos: bool) -> int:
    """Score the first `size` words, which end with a LINE_END, and return the number of lines."""
    start = line = 0
    while start < size:
        end = min(start + _TOKENS_AT_ONCE, size)
        while scores.words[end - 1] != LINE_END:
            end += 1
        _look_up(index, scores, start, end, bos)
        # Multiplying is quicker than taking a log for each token, for as long as the product can be held.
        tokens, unknown, unknown_log10, known_log10, product = 0, 0, 0.0, 0.0, 1.0
        for token in range(start, end):
            word = scores.words[token]
            if eos or word != LINE_END:
                tokens += 1
                if word == NO_WORD:
                    unknown += 1
                    unknown_log10 += token_log10(index, scores, token, smoothing, bos)
                elif smoothing == KNESER_NEY:
                    product *= scores.probabilities[token]
                    if product < _SMALLEST_PRODUCT:
                        known_log10, product = known_log10 + math.log(product) / LN_10, 1.0
                else:
                    known_log10 += token_log10(index, scores, token, smoothing, bos)
            if word == LINE_END:
                known_log10 += math.log(product) / LN_10
                scores.line_counts[line, TOKENS], scores.line_counts[line, UNKNOWN] = tokens, unknown
                scores.line_sums[line, LOG10] = known_log10 + unknown_log10
                scores.line_sums[line, KNOWN_LOG10] = known_log10
                tokens, unknown, unknown_log10, known_log10, product, line = 0, 0, 0.0, 0.0, 1.0, line + 1
        start = end
    return line
