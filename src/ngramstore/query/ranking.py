"""Lists a distribution's words, likeliest first, without looking at the unlikely ones.

Each level's wheel is in order of that level's share, so no word that is yet to be met can beat one that had the next
entry of every wheel. Words wait in a heap until they beat that ceiling (Fagin's threshold algorithm).
"""

import math

from ngramstore.core.kernels import compilable
from ngramstore.index.layout import NO_ROW, WORD
from ngramstore.index.vocabulary import NO_WORD, precedes
from ngramstore.query.distribution import (
    CURSOR,
    LEVELS,
    ROW,
    TIE,
    WHEEL,
    Distribution,
    adds_nothing,
    is_given,
    level_score,
    log_backoff,
    mix_in,
    shared_id,
    word_score,
)
from ngramstore.query.mixing import log_add
from ngramstore.query.wheels import END, START, log_mass

_NEGLIGIBLE = 1e-15
# A word stays out when those before it reach top-p exactly, but for rounding.
MARGIN = 1 - 1e-9


@compilable
def ranks_before(d: Distribution, score: float, word: int, other_score: float, other: int) -> bool:
    return score > other_score + TIE or (score >= other_score - TIE and precedes(d.words, word, other))


@compilable
def push(d: Distribution, score: float, word: int) -> None:
    heap, place = d.heap, d.heap.size[0]
    heap.size[0] += 1
    while place and ranks_before(d, score, word, heap.scores[(place - 1) >> 1], heap.words[(place - 1) >> 1]):
        heap.scores[place], heap.words[place] = heap.scores[(place - 1) >> 1], heap.words[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap.scores[place], heap.words[place] = score, word


@compilable
def pop(d: Distribution) -> None:
    scores, words, size = d.heap.scores, d.heap.words, d.heap.size[0] - 1
    d.heap.size[0], place = size, 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += child + 1 < size and ranks_before(d, scores[child + 1], words[child + 1], scores[child], words[child])
        if not ranks_before(d, scores[child], words[child], scores[size], words[size]):
            break
        scores[place], words[place] = scores[child], words[child]
        place = child
    scores[place], words[place] = scores[size], words[size]


@compilable
def _ceiling(d: Distribution) -> tuple[float, int]:
    """The best score that a word not yet met can have, and the earliest that such a word can be in code-point order."""
    score, earliest = -math.inf, NO_WORD
    for number in range(len(d.members)):
        member, is_open = d.members[number], False
        for level in range(member.place[LEVELS]):
            cursor = member.levels[level, CURSOR]
            member.levels[level, ROW] = NO_ROW
            if cursor < d.wheels.directory[member.levels[level, WHEEL], END]:
                row = member.levels[level, ROW] = d.wheels.entries[cursor]
                word, is_open = shared_id(d, member, member.index.rows[row, WORD]), True
                if level and is_given(d, member):
                    handed_up = log_backoff(d, member, level) + level_score(d, member, level - 1)
                    if level_score(d, member, level) < handed_up:
                        member.levels[level, ROW] = NO_ROW
                # To tie with the ceiling, a word must come later in every wheel that adds something to it.
                is_needed = level == 0 or not adds_nothing(d, member, level)
                if is_needed and (earliest == NO_WORD or precedes(d.words, earliest, word)):
                    earliest = word
        if is_open:
            score = mix_in(d, score, member)
    return score, earliest


@compilable
def _meet_more(d: Distribution) -> None:
    for number in range(len(d.members)):
        member = d.members[number]
        for level in range(member.place[LEVELS]):
            cursor = member.levels[level, CURSOR]
            if cursor < d.wheels.directory[member.levels[level, WHEEL], END]:
                member.levels[level, CURSOR] += 1
                word = shared_id(d, member, member.index.rows[d.wheels.entries[cursor], WORD])
                if d.met[word] != d.met[NO_WORD]:
                    d.met[word] = d.met[NO_WORD]
                    push(d, word_score(d, word), word)


@compilable
def rank(d: Distribution, limit: int, log_whole: float, share: float) -> int:
    """Fill `ranked_words` and `ranked_scores`, once the wheels are set, and return how many there are.

    It stops at `limit` words, or once their tempered probabilities make up `share` of exp(`log_whole`).
    """
    d.met[NO_WORD] += 1
    d.heap.size[0] = 0
    for number in range(len(d.members)):
        member = d.members[number]
        for level in range(member.place[LEVELS]):
            member.levels[level, CURSOR] = d.wheels.directory[member.levels[level, WHEEL], START]
    count, reached = 0, 0.0
    ceiling, earliest = _ceiling(d)
    while count < limit and reached < share * MARGIN:
        if d.heap.size[0] and (
            earliest == NO_WORD or ranks_before(d, d.heap.scores[0], d.heap.words[0], ceiling, earliest)
        ):
            d.ranked_words[count], d.ranked_scores[count] = d.heap.words[0], d.heap.scores[0]
            if share < 1:
                reached += math.exp(min(0.0, d.power * d.heap.scores[0] - log_whole))
            count += 1
            pop(d)
        elif earliest == NO_WORD:
            break
        else:
            _meet_more(d)
            ceiling, earliest = _ceiling(d)
    return count


@compilable
def log_allowed(d: Distribution) -> float:
    """The log of the sum of the allowed words' probabilities, each raised to the power."""
    total = -math.inf
    if len(d.members) == 1 or d.power == 1:
        for number in range(len(d.members)):
            total = log_add(total, log_mass(d, d.members[number]))
        return total
    # A sum raised to a power does not come apart, so the words are added one by one, until the rest cannot matter.
    limit = 64
    while True:
        count, total = rank(d, limit, 0.0, 1.0), -math.inf
        for place in range(count):
            total = log_add(total, d.power * d.ranked_scores[place])
        if count < limit or math.exp(d.power * d.ranked_scores[count - 1] - total) * len(d.met) < _NEGLIGIBLE:
            return total
        limit *= 32


@compilable
def rank_survivors(d: Distribution) -> int:
    """Rank the words that pass top-k and then top-p, and return how many there are."""
    if not d.top_k:
        return rank(d, len(d.met), log_allowed(d) if d.top_p < 1 else 0.0, d.top_p)
    count = rank(d, d.top_k, 0.0, 1.0)
    if d.top_p == 1:
        return count
    whole = 0.0
    for place in range(count):
        whole += math.exp(d.power * (d.ranked_scores[place] - d.ranked_scores[0]))
    kept, reached = 0, 0.0
    while kept < count and reached < d.top_p * whole * MARGIN:
        reached += math.exp(d.power * (d.ranked_scores[kept] - d.ranked_scores[0]))
        kept += 1
    return kept
