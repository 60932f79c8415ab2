"""Whether a word is in the *nucleus* that top-p keeps: whether the words that rank before it make up less than top-p.

With smoothing a nucleus has thousands of words. Drawing from all words until one is in it costs less than listing it.
"""

import math

from ngramstore.core.kernels import compilable
from ngramstore.index.layout import ROOT, WORD, unigram_row
from ngramstore.index.smoothing import KNESER_NEY, NONE, SOFTMAX, backoff, share, uniform
from ngramstore.index.vocabulary import NO_WORD
from ngramstore.query.distribution import (
    FLOOR,
    LEVELS,
    NODE,
    SCALE,
    TIE,
    WHEEL,
    Distribution,
    Member,
    adds_nothing,
    is_given,
    level_score,
    log_backoff,
    take_word,
    word_score,
)
from ngramstore.query.ranking import MARGIN, ranks_before
from ngramstore.query.wheels import (
    END,
    INHERITED,
    LOWER_SCORE,
    PEAK,
    SCORE,
    START,
    TOTAL,
    WEIGHT,
    log_envelope_mass,
    top_wheel,
)

# A word that is likelier than all that top-p leaves out must be in. This is 1, with room for rounding.
_OVER_ONE = 1.000001
# A nucleus that is this small, or this sharply tempered, is quicker to list.
_SMALL_NUCLEUS, _SHARP = 0.2, 5.0
_PLACES_BETWEEN_CHECKS = 8
_LEAST_SCORE = -600.0
"""Not far below this, a probability is too small for a float."""


@compilable
def _weight_before(d: Distribution, member: Member, wheel: int, column: int, score: float, word: int) -> float:
    """What a wheel's entries weigh that rank before a word, by their own scores or by the level below's."""
    wheels, slices, total = d.wheels, d.wheels.slices, 0.0
    weights = WEIGHT if column == SCORE else INHERITED
    for entry in range(wheels.directory[wheel, START], wheels.directory[wheel, END]):
        if ranks_before(d, slices[entry, column], member.index.rows[wheels.entries[entry], WORD], score, word):
            total += slices[entry, weights]
    return total


@compilable
def _lowest_weight_before(d: Distribution, member: Member, score: float, word: int) -> float:
    """The same for the lowest level, which is the largest, and is in order of score."""
    wheels, wheel = d.wheels, member.levels[0, WHEEL]
    start = low = wheels.directory[wheel, START]
    high = wheels.directory[wheel, END]
    while low < high:
        middle = (low + high) >> 1
        if ranks_before(d, wheels.slices[middle, SCORE], member.index.rows[wheels.entries[middle], WORD], score, word):
            low = middle + 1
        else:
            high = middle
    return wheels.ends[low - 1] if low > start else 0.0


@compilable
def _is_in_models_nucleus(d: Distribution, member: Member, word: int) -> bool:
    """From the top level down: what a level's own words weigh, less what the level below will count for them."""
    sizes, top = d.wheels.sizes, member.place[LEVELS] - 1
    take_word(d, member, word, top + 1)
    score, whole = level_score(d, member, top), sizes[top_wheel(member), TOTAL]
    if math.exp(d.power * (score - sizes[top_wheel(member), PEAK])) > whole * (_OVER_ONE - d.top_p):
        return True
    before, scale, is_inherited = 0.0, 1.0, True
    for level in range(top, 0, -1):
        wheel, lower = member.levels[level, WHEEL], member.levels[level - 1, WHEEL]
        handed_up = log_backoff(d, member, level)
        # The word's own lower score is used while it has one, so that ties with it are seen exactly.
        is_inherited &= adds_nothing(d, member, level)
        lower_score = level_score(d, member, level - 1) if is_inherited else score - handed_up
        own = _weight_before(d, member, wheel, SCORE, score, word)
        before += scale * (own - _weight_before(d, member, wheel, LOWER_SCORE, lower_score, word))
        scale *= math.exp(d.power * min(0.0, handed_up + sizes[lower, PEAK] - sizes[wheel, PEAK]))
        score = lower_score
    return before + scale * _lowest_weight_before(d, member, score, word) < d.top_p * whole * MARGIN


@compilable
def _add_upper_levels(d: Distribution, member: Member, count: int) -> int:
    """Add what a member's levels above the lowest give to their words, and list those not met yet after `count`.

    The list is `ranked_words`, and `ranked_scores` holds the sums, by word. Returns the length of the list.
    """
    wheels, index, scale = d.wheels, member.index, math.exp(member.log_weight)
    for level in range(member.place[LEVELS] - 1, 0, -1):
        wheel, node = member.levels[level, WHEEL], member.levels[level, NODE]
        handed_down = math.exp(log_backoff(d, member, level))
        for entry in range(wheels.directory[wheel, START], wheels.directory[wheel, END]):
            row = wheels.entries[entry]
            word = member.shared_ids[index.rows[row, WORD]]
            if d.met[word] != d.met[NO_WORD]:
                d.met[word], d.ranked_scores[word], d.ranked_words[count] = d.met[NO_WORD], 0.0, word
                count += 1
            if d.smoothing == KNESER_NEY:
                d.ranked_scores[word] += scale * share(index, node, row)
            else:
                d.ranked_scores[word] += scale * (math.exp(wheels.slices[entry, SCORE]) - handed_down)
        scale *= handed_down
    member.lowest[SCALE] = scale
    member.lowest[FLOOR] = backoff(index, ROOT) * uniform(index) if d.smoothing == KNESER_NEY else 1.0
    return count


@compilable
def _lowest_part(d: Distribution, member: Member, row: int) -> float:
    """What a member's lowest level gives to the word of one of its rows."""
    own = share(member.index, ROOT, row) if d.smoothing == KNESER_NEY else 0.0
    return member.lowest[SCALE] * (own + member.lowest[FLOOR])


@compilable
def _probability(d: Distribution, word: int) -> float:
    """Of a word that has been met: its sum from the upper levels, and every member's lowest level."""
    probability = d.ranked_scores[word]
    for number in range(len(d.members)):
        member = d.members[number]
        if member.own_ids[word] != NO_WORD:
            probability += _lowest_part(d, member, unigram_row(member.index, member.own_ids[word]))
    return probability


@compilable
def _add_lowest_entries(d: Distribution, place: int, count: int) -> tuple[int, float]:
    """List the word at this place of each member's lowest wheel. Also returns the most that a later word can have."""
    wheels, ceiling = d.wheels, 0.0
    for number in range(len(d.members)):
        member = d.members[number]
        entry = wheels.directory[member.levels[0, WHEEL], START] + place
        if entry < wheels.directory[member.levels[0, WHEEL], END]:
            word = member.shared_ids[member.index.rows[wheels.entries[entry], WORD]]
            ceiling += _lowest_part(d, member, wheels.entries[entry])
            if d.met[word] != d.met[NO_WORD]:
                d.met[word], d.ranked_scores[word], d.ranked_words[count] = d.met[NO_WORD], 0.0, word
                count += 1
    return count, ceiling


@compilable
def _most_after(d: Distribution, place: int, chosen: float) -> float:
    """The most that the words past this place of every lowest wheel can weigh, when `chosen` weighs 1."""
    wheels, total = d.wheels, 0.0
    for number in range(len(d.members)):
        member = d.members[number]
        wheel = member.levels[0, WHEEL]
        entry = wheels.directory[wheel, START] + place
        if entry < wheels.directory[wheel, END]:
            peak = member.lowest[SCALE] * math.exp(wheels.sizes[wheel, PEAK]) / chosen
            total += peak**d.power * (wheels.sizes[wheel, TOTAL] - wheels.ends[entry])
    # With b above 1, the sum of m terms, raised to b, is at most m^(b - 1) times the sum of their powers.
    return total * math.pow(len(d.members), max(0.0, d.power - 1))


@compilable
def _is_in_mixtures_nucleus(d: Distribution, word: int) -> bool:
    """A mixture's words keep no order from one context to the next, so they are weighed one by one.

    The words of the upper levels come first, and then the rest from the likeliest, until they cannot change the answer.
    """
    log_most = log_envelope_mass(d) - d.power * word_score(d, word)  # here the word itself weighs 1
    if math.exp(-log_most) > _OVER_ONE - d.top_p:
        return True
    d.met[NO_WORD] += 1
    d.met[word], d.ranked_scores[word], d.ranked_words[0] = d.met[NO_WORD], 0.0, word
    listed = 1
    for number in range(len(d.members)):
        listed = _add_upper_levels(d, d.members[number], listed)
    chosen, weighed, place, ceiling = _probability(d, word), 0, 0, math.inf
    before, so_far = 0.0, 0.0
    while ceiling > 0:
        for _ in range(_PLACES_BETWEEN_CHECKS + place // _PLACES_BETWEEN_CHECKS):
            listed, ceiling = _add_lowest_entries(d, place, listed)
            place += 1
        for other in range(weighed, listed):
            ratio = _probability(d, d.ranked_words[other]) / chosen
            weight = ratio if d.power == 1 else ratio**d.power
            so_far += weight
            if ranks_before(d, ratio, d.ranked_words[other], 1.0, word):
                before += weight
        weighed = listed
        most = math.exp(log_most) if d.power == 1 else so_far + _most_after(d, place - 1, chosen)
        if before >= d.top_p * most * MARGIN:
            return False
        if ceiling < chosen * (1 - TIE) and before < d.top_p * (most if d.power == 1 else so_far) * MARGIN:
            return True
    return before < d.top_p * so_far * MARGIN


@compilable
def can_test_nucleus(d: Distribution) -> bool:
    """Whether `is_in_nucleus` applies, and is likely to be quicker than ranking."""
    for number in range(len(d.members)):
        if is_given(d, d.members[number]):
            return False
    for number in range(len(d.members) if d.smoothing == SOFTMAX and len(d.members) > 1 else 0):
        if d.members[number].log_weight + log_backoff(d, d.members[number], 1) < _LEAST_SCORE:
            return False
    return d.smoothing != NONE and d.top_p > _SMALL_NUCLEUS and d.power < _SHARP


@compilable
def is_in_nucleus(d: Distribution, word: int) -> bool:
    """For an allowed word, once the wheels are set."""
    return _is_in_mixtures_nucleus(d, word) if len(d.members) > 1 else _is_in_models_nucleus(d, d.members[0], word)
