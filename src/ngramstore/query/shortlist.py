"""Narrows the thousands of words that a short stem matches to the few whose exact scores are worth working out.

Looking each word up after each prefix would mostly find nothing. So all are taken up the levels together, and each
level's rows are read straight through. The heap is idle meanwhile, and lends its arrays.
"""

import math

from ngramstore.core.kernels import Ints, compilable, kernel
from ngramstore.index.layout import FIRST, NO_ROW, ROOT, WORD, find, size_of
from ngramstore.index.smoothing import backoff, uniform, with_own
from ngramstore.index.vocabulary import NO_WORD
from ngramstore.query.distribution import LEVELS, NODE, Distribution, Member, own_id, set_levels, shared_id

_ROWS_PER_LOOKUP = 30
_ROUNDING, _LEAST = 1e-9, 1e-200


@compilable
def _list_spellings(d: Distribution, groups: Ints, ring: Ints) -> int:
    """Put the words of the groups in `heap.words`, group by group, and mark them as met. Returns how many."""
    d.met[NO_WORD] += 1
    count = 0
    for place in range(len(groups)):
        word = groups[place]
        while d.met[word] != d.met[NO_WORD]:
            d.met[word], d.heap.words[count], d.sums[count] = d.met[NO_WORD], word, 0.0
            word, count = ring[word], count + 1
    return count


@compilable
def _add_member(d: Distribution, member: Member, count: int) -> None:
    """Add its weighted Kneser-Ney probability of each listed word to `sums`."""
    index, words, by_word = member.index, d.heap.words, d.heap.scores
    for place in range(count):
        by_word[words[place]] = uniform(index)
    for level in range(member.place[LEVELS]):
        node = member.levels[level, NODE]
        first, size, weight = index.nodes[node, FIRST], size_of(index, node), backoff(index, node)
        for place in range(count):
            by_word[words[place]] *= weight
        if node == ROOT or size > _ROWS_PER_LOOKUP * count:
            for place in range(count):
                row = find(index, node, own_id(d, member, words[place]))
                if row != NO_ROW:
                    by_word[words[place]] = with_own(index, node, row, by_word[words[place]])
        else:
            for row in range(first, first + size):
                word = shared_id(d, member, index.rows[row, WORD])
                if d.met[word] == d.met[NO_WORD]:
                    by_word[word] = with_own(index, node, row, by_word[word])
    weight = math.exp(member.log_weight)
    for place in range(count):
        d.sums[place] += weight * by_word[words[place]]


@kernel
def shortlist(d: Distribution, groups: Ints, ring: Ints, wanted: int) -> float:
    """Put a word of each of the likeliest groups in `ranked_words`. Returns a probability above all others'.

    There must be more groups than are wanted.
    """
    set_levels(d)
    count = _list_spellings(d, groups, ring)
    for number in range(len(d.members)):
        _add_member(d, d.members[number], count)
    words, sums = d.ranked_words, d.ranked_scores
    for place in range(wanted + 1):
        sums[place] = -1.0
    group, total = 0, 0.0
    for listed in range(count):
        total += d.sums[listed]
        if ring[d.heap.words[listed]] == groups[group]:
            place = wanted + 1
            while place and sums[place - 1] < total:
                words[place], sums[place] = words[place - 1], sums[place - 1]
                place -= 1
            words[place], sums[place] = groups[group], total
            group, total = group + 1, 0.0
    return sums[wanted] * (1 + _ROUNDING) + _LEAST
