"""The distribution of the next word after one context, for one model or a mixture.

A member's probabilities are built in *levels*, each of which adds its own rows to a share of the level below:
one for each prefix from the empty one up under Kneser-Ney; all words alike and then the prefix under softmax; and the
prefix alone with no smoothing. A *score* is the natural log of a probability. The *word in hand* is the one whose rows
are noted in a member's levels.
"""

import math
from collections.abc import Sequence
from typing import Annotated

from ngramstore.core.kernels import Bytes, Floats, Ints, Longs, Struct, compilable
from ngramstore.index.layout import COUNT, NO_ROW, ROOT, SHORTER, Counts, counted, find, length_of
from ngramstore.index.smoothing import (
    KNESER_NEY,
    NONE,
    SOFTMAX,
    Normalisers,
    backoff,
    count_score,
    interpolate,
    log_normaliser,
    share,
    uniform,
)
from ngramstore.index.vocabulary import NO_WORD, Words
from ngramstore.query.mixing import has_a_say, log_add, takes_part

NODE, ROW, WHEEL, CURSOR = range(4)
"""For each level: its prefix, the row of the word in hand, its wheel, and how far ranking has read that."""
LEVELS, STATE = range(2)
SCALE, FLOOR = range(2)
TIE = 1e-12
"""Scores this close are equal but for rounding, as when different counts come to the same after their discounts."""


class Member(Struct):
    index: Counts
    number: int
    log_weight: float
    own_ids: Ints
    shared_ids: Ints
    levels: Annotated["memoryview[int]", "int32", 4]
    place: Ints
    """Its number of LEVELS, which is 0 while it takes no part, and its STATE: the node of the context."""
    normalisers: Normalisers
    lowest: Floats
    """For `nucleus`: the SCALE of its lowest level in the mixture, and the FLOOR that every word has there."""


class Wheels(Struct):
    """See `wheels`."""

    directory: Annotated["memoryview[int]", "int64", 3]
    sizes: Annotated["memoryview[float]", "float64", 3]
    entries: Ints
    ends: Floats
    slices: Annotated["memoryview[float]", "float64", 4]
    used: Longs
    buckets: Ints


class Heap(Struct):
    """See `ranking`."""

    words: Ints
    scores: Floats
    size: Ints


class Distribution(Struct):
    members: Sequence[Member]
    words: Words
    eos: int
    smoothing: int
    power: float
    """1 / temperature."""
    top_k: int
    top_p: float
    depth: int
    """The most tokens that a prefix may have."""
    banned: Bytes
    """By word, or empty."""
    wheels: Wheels
    heap: Heap
    met: Longs
    """For each word, the last ranking that met it. The entry of NO_WORD counts the rankings."""
    ranked_words: Ints
    ranked_scores: Floats
    sums: Floats
    """For `shortlist`."""


@compilable
def own_id(d: Distribution, member: Member, word: int) -> int:
    return member.own_ids[word] if len(d.members) > 1 else word


@compilable
def shared_id(d: Distribution, member: Member, word: int) -> int:
    return member.shared_ids[word] if len(d.members) > 1 else word


@compilable
def is_banned(d: Distribution, word: int) -> bool:
    return word == NO_WORD or (len(d.banned) > 0 and d.banned[word] != 0)


@compilable
def is_background(d: Distribution, level: int) -> bool:
    """Whether this is softmax's lower level, in which all words are alike."""
    return d.smoothing == SOFTMAX and level == 0


@compilable
def prefix_of(d: Distribution, member: Member) -> int:
    return member.place[STATE] if d.smoothing == KNESER_NEY else counted(member.index, member.place[STATE])


@compilable
def is_given(d: Distribution, member: Member) -> bool:
    """Whether a row has its whole probability. That takes the place of what is handed up, and may be less."""
    return d.smoothing == KNESER_NEY and len(member.index.probabilities) > 0


@compilable
def longest_prefix(d: Distribution) -> int:
    longest = 0
    for number in range(len(d.members)):
        member = d.members[number]
        longest = max(longest, length_of(member.index, prefix_of(d, member)))
    return longest


@compilable
def set_levels(d: Distribution) -> None:
    """From the members' states."""
    longest = longest_prefix(d)
    for number in range(len(d.members)):
        member = d.members[number]
        node = prefix_of(d, member)
        length = length_of(member.index, node)
        if d.smoothing == KNESER_NEY:
            member.place[LEVELS] = length + 1
            for level in range(length, -1, -1):
                member.levels[level, NODE] = node
                node = member.index.nodes[node, SHORTER]
        elif d.smoothing == SOFTMAX:
            member.place[LEVELS], member.levels[0, NODE], member.levels[1, NODE] = 2, ROOT, node
        else:
            member.place[LEVELS], member.levels[0, NODE] = takes_part(d.smoothing, length, longest), node


@compilable
def take_word(d: Distribution, member: Member, word: int, levels: int) -> None:
    """Find the rows of one of the member's words in its lowest levels."""
    row = 1
    for level in range(levels):
        if is_background(d, level):
            continue
        # A word that never followed a prefix never followed a longer one.
        row = member.levels[level, ROW] = find(member.index, member.levels[level, NODE], word) if row else NO_ROW


@compilable
def level_score(d: Distribution, member: Member, level: int) -> float:
    """The score of the word in hand, by the levels up to this one."""
    index = member.index
    if d.smoothing == KNESER_NEY:
        probability = uniform(index)
        for lower in range(level + 1):
            probability = interpolate(index, member.levels[lower, NODE], member.levels[lower, ROW], probability)
        return math.log(probability)
    if is_background(d, level):
        return 0.0
    score = count_score(d.smoothing, index.rows[member.levels[level, ROW], COUNT])
    return score - log_normaliser(index, member.normalisers, d.smoothing, member.levels[level, NODE])


@compilable
def adds_nothing(d: Distribution, member: Member, level: int) -> bool:
    """Whether the word in hand has only what a level hands up. A discount can take the whole of a count."""
    row = member.levels[level, ROW]
    if row == NO_ROW or is_given(d, member):
        return row == NO_ROW
    return d.smoothing == KNESER_NEY and share(member.index, member.levels[level, NODE], row) == 0


@compilable
def log_backoff(d: Distribution, member: Member, level: int) -> float:
    """What a level adds to the score of a word that only lower levels have."""
    node = member.levels[level, NODE]
    if d.smoothing == KNESER_NEY:
        return math.log(backoff(member.index, node))
    return -log_normaliser(member.index, member.normalisers, d.smoothing, node)


@compilable
def mix_in(d: Distribution, score: float, member: Member) -> float:
    """A mixture's score so far, with one more member's for the word that it has in hand."""
    return log_add(score, member.log_weight + level_score(d, member, member.place[LEVELS] - 1))


@compilable
def word_score(d: Distribution, word: int) -> float:
    """The weighted sum of the members' probabilities. NO_WORD is a word that none of them knows."""
    score = -math.inf
    for number in range(len(d.members)):
        member = d.members[number]
        own = own_id(d, member, word)
        if member.place[LEVELS] and has_a_say(own != NO_WORD, word != NO_WORD):
            take_word(d, member, own, member.place[LEVELS])
            score = mix_in(d, score, member)
    return score


@compilable
def log_total_weight(d: Distribution) -> float:
    """Of the members that take part. It is below 0 only with no smoothing."""
    total = -math.inf
    for number in range(len(d.members)):
        if d.members[number].place[LEVELS]:
            total = log_add(total, d.members[number].log_weight)
    return total if d.smoothing == NONE else 0.0
