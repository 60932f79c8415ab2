"""P(word | prefix) under each smoothing."""

import math

from ngramstore.core.kernels import Floats, Ints, Struct, compilable, scratch, zeros
from ngramstore.index.layout import (
    ADJUSTED,
    COUNT,
    FEW_ROWS,
    FIRST,
    NO_ROW,
    ONES,
    ROOT,
    SUM,
    TWOS,
    Counts,
    find,
    length_of,
    shortened,
    size_of,
)

NONE, SOFTMAX, KNESER_NEY = range(3)
CODES = {"none": NONE, "softmax": SOFTMAX, "kneser-ney": KNESER_NEY}
_NORMALISERS_KEPT = 4096
_LEAST_PROBABILITY = 1e-250


@compilable
def uniform(index: Counts) -> float:
    """1 / V, where V is the words, the end marker and the unknown word."""
    return 1 / (index.unigrams + 1)


@compilable
def share(index: Counts, node: int, row: int) -> float:
    """(a - D(a)) / A: what a word has of its own after a prefix."""
    adjusted = index.rows[row, ADJUSTED]
    return (adjusted - index.discounts[length_of(index, node), min(adjusted, 3)]) * (1 / index.nodes[node, SUM])


@compilable
def backoff(index: Counts, node: int) -> float:
    """The sum of D(a) / A: what a prefix hands on to the shorter one."""
    if len(index.backoffs):
        return index.backoffs[node]
    length, ones, twos = length_of(index, node), index.nodes[node, ONES], index.nodes[node, TWOS]
    more = (index.unigrams if node == ROOT else size_of(index, node)) - ones - twos
    taken = index.discounts[length, 1] * ones + index.discounts[length, 2] * twos + index.discounts[length, 3] * more
    return taken * (1 / index.nodes[node, SUM])


@compilable
def with_own(index: Counts, node: int, row: int, handed_up: float) -> float:
    """P(w | h), from what the shorter prefix hands up. A given probability takes the place of that."""
    if len(index.probabilities):
        return max(index.probabilities[row] if row != NO_ROW else handed_up, _LEAST_PROBABILITY)
    return share(index, node, row) + handed_up


@compilable
def interpolate(index: Counts, node: int, row: int, shorter: float) -> float:
    """Kneser-Ney's P(w | h), from P(w | h less its first token)."""
    return with_own(index, node, row, backoff(index, node) * shorter)


@compilable
def kneser_ney(index: Counts, node: int, word: int) -> float:
    probability = uniform(index)
    for length in range(length_of(index, node) + 1):
        prefix = shortened(index, node, length)
        probability = interpolate(index, prefix, find(index, prefix, word), probability)
    return probability


class Normalisers(Struct):
    """Recent answers of `log_normaliser`, for one smoothing and one state of an index."""

    nodes: Ints
    values: Floats

    def __init__(self) -> None:
        self.values = scratch(_NORMALISERS_KEPT, "float64")
        self.clear()

    def clear(self) -> None:
        self.nodes = zeros(_NORMALISERS_KEPT, "int32")


@compilable
def total_after(index: Counts, node: int) -> int:
    if node == ROOT:
        return index.tokens + index.sentences
    total = 0
    for row in range(index.nodes[node, FIRST], index.nodes[node, FIRST] + size_of(index, node)):
        total += index.rows[row, COUNT]
    return total


@compilable
def _log_sum_of_exponentials(index: Counts, node: int) -> float:
    first, size = index.nodes[node, FIRST], size_of(index, node)
    peak = 0
    for row in range(first, first + size):
        peak = max(peak, index.rows[row, COUNT])
    total = (index.unigrams + 1 - size) * math.exp(-peak)  # the unseen words, at a count of 0
    for row in range(first, first + size):
        total += math.exp(index.rows[row, COUNT] - peak)
    return peak + math.log(total)


@compilable
def log_normaliser(index: Counts, kept: Normalisers, smoothing: int, node: int) -> float:
    """For the two smoothings that look at one prefix: the log of the sum of exp(score) over all words."""
    place = node % len(kept.nodes)
    if kept.nodes[place] == node:
        return kept.values[place]
    value = math.log(total_after(index, node)) if smoothing == NONE else _log_sum_of_exponentials(index, node)
    if size_of(index, node) > FEW_ROWS:
        kept.nodes[place], kept.values[place] = node, value
    return value


@compilable
def count_score(smoothing: int, count: int) -> float:
    if smoothing == SOFTMAX:
        return float(count)
    return math.log(count) if count else -math.inf
