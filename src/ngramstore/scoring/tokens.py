"""Scores every token of some sentences.

The time goes in waiting for memory. So a few hundred tokens are taken at once, a length of prefix at a time, and each
step of their lookups is asked for before any is needed.
"""

import math
from typing import Annotated

from ngramstore.core.kernels import Floats, Ints, Struct, compilable, prefetch
from ngramstore.index.layout import (
    COUNT,
    FIRST,
    NEXT,
    NO_NODE,
    NO_ROW,
    ROOT,
    Counts,
    find,
    first_slot,
    has_slots,
)
from ngramstore.index.smoothing import KNESER_NEY, NONE, Normalisers, count_score, interpolate, log_normaliser, uniform
from ngramstore.index.vocabulary import NO_WORD

LINE_END = -1
"""Stands after each sentence's words, for its </s>."""
_TOKENS_AT_ONCE = 192
_LN_10 = math.log(10)
PREFIX, LONGEST, LONGEST_ROW, MATCHED = range(4)
TOKENS, UNKNOWN = range(2)
LOG10, KNOWN_LOG10 = range(2)


class Scores(Struct):
    words: Ints
    token_log10: Floats
    lookups: Annotated["memoryview[int]", "int32", 4]
    """For each token: the PREFIX being looked up, the LONGEST so far with its row, and the length that MATCHED."""
    line_counts: Annotated["memoryview[int]", "int32", 2]
    line_sums: Annotated["memoryview[float]", "float64", 2]
    normalisers: Normalisers


@compilable
def _word_at(index: Counts, scores: Scores, token: int) -> int:
    return index.eos if scores.words[token] == LINE_END else scores.words[token]


@compilable
def _ask_for_rows(index: Counts, scores: Scores, start: int, end: int) -> None:
    lookups = scores.lookups
    for token in range(start, end):
        prefetch(index.nodes, lookups[token, PREFIX])
    for token in range(start, end):
        node = lookups[token, PREFIX]
        if has_slots(index, node):
            prefetch(index.slots, first_slot(index, node, _word_at(index, scores, token)))
        else:
            prefetch(index.rows, index.nodes[node, FIRST])
    for token in range(start, end):
        node = lookups[token, PREFIX]
        if has_slots(index, node):
            prefetch(index.rows, index.slots[first_slot(index, node, _word_at(index, scores, token))])


@compilable
def _look_up(index: Counts, scores: Scores, start: int, end: int, bos: bool) -> None:
    """Fill in `lookups` for whole sentences, and leave each token's Kneser-Ney probability in `token_log10`."""
    lookups, probabilities = scores.lookups, scores.token_log10
    for token in range(start, end):
        lookups[token, PREFIX], lookups[token, MATCHED], probabilities[token] = ROOT, 0, uniform(index)
    for length in range(index.order):
        if length:
            _ask_for_rows(index, scores, start, end)
        opening = index.opening if bos and length == 0 else NO_NODE
        longer = opening
        for token in range(start, end):
            node, row = lookups[token, PREFIX], NO_ROW
            if node != NO_NODE:
                if lookups[token, MATCHED] == length:  # a word that never followed a prefix never followed a longer one
                    row = find(index, node, _word_at(index, scores, token))
                    lookups[token, MATCHED] += row != NO_ROW
                probabilities[token] = interpolate(index, node, row, probabilities[token])
                lookups[token, LONGEST], lookups[token, LONGEST_ROW] = node, row
            lookups[token, PREFIX] = longer
            longer = opening if scores.words[token] == LINE_END else index.rows[row, NEXT]


@compilable
def _log10(index: Counts, scores: Scores, token: int, smoothing: int) -> float:
    if smoothing == KNESER_NEY:
        return math.log(scores.token_log10[token]) / _LN_10
    score = count_score(smoothing, index.rows[scores.lookups[token, LONGEST_ROW], COUNT])
    return (score - log_normaliser(index, scores.normalisers, smoothing, scores.lookups[token, LONGEST])) / _LN_10


@compilable
def score_lines(index: Counts, scores: Scores, size: int, smoothing: int, bos: bool, eos: bool) -> int:
    """Score the first `size` words, which end with a LINE_END, and return the number of lines."""
    start = line = 0
    while start < size:
        end = min(start + _TOKENS_AT_ONCE, size)
        while scores.words[end - 1] != LINE_END:
            end += 1
        _look_up(index, scores, start, end, bos)
        tokens, unknown, total, known_total = 0, 0, 0.0, 0.0
        for token in range(start, end):
            word = scores.words[token]
            if eos or word != LINE_END:
                log10 = _log10(index, scores, token, smoothing)
                if smoothing == NONE and not bos and not tokens and word != LINE_END:
                    # A fragment starts with a word, so its first token competes with words alone, and not with </s>.
                    log10 += math.log((index.tokens + index.sentences) / index.tokens) / _LN_10
                scores.token_log10[token] = log10
                tokens, unknown, total = tokens + 1, unknown + (word == NO_WORD), total + log10
                known_total += 0.0 if word == NO_WORD else log10
            if word == LINE_END:
                scores.line_counts[line, TOKENS], scores.line_counts[line, UNKNOWN] = tokens, unknown
                scores.line_sums[line, LOG10], scores.line_sums[line, KNOWN_LOG10] = total, known_total
                tokens, unknown, total, known_total, line = 0, 0, 0.0, 0.0, line + 1
        start = end
    return line
