"""Chooses one word from a distribution. Each way is exact; they differ only in what they have to look at."""

import math

from ngramstore.core.kernels import compilable
from ngramstore.generation.draws import NOTED, Dice, draw
from ngramstore.index.layout import FIRST, NO_ROW, WORD, size_of
from ngramstore.index.smoothing import KNESER_NEY, NONE, share, uniform
from ngramstore.index.vocabulary import NO_WORD, precedes
from ngramstore.query.distribution import (
    LEVELS,
    NODE,
    ROW,
    STATE,
    WHEEL,
    Distribution,
    Member,
    is_background,
    is_banned,
    level_score,
    log_add,
    log_backoff,
    own_id,
    set_levels,
    shared_id,
    take_word,
    word_score,
)
from ngramstore.query.ranking import MARGIN, log_allowed, rank_survivors
from ngramstore.query.wheels import (
    END,
    ENTRIES,
    INHERITED,
    LOWER_SCORE,
    PEAK,
    SCORE,
    START,
    TOTAL,
    WEIGHT,
    log_mass,
    look_for,
    register,
    set_wheels,
    spin,
    top_wheel,
)

_ATTEMPTS = 24
_SMALL_NUCLEUS = 0.2
_SHARP = 5.0
_UNDECIDED = -1


@compilable
def _from_levels(d: Distribution, member: Member, dice: Dice) -> int:
    """One of the member's own ids, or NO_WORD if it allows none."""
    wheels = d.wheels
    for level in range(member.place[LEVELS] - 1, -1, -1):
        wheel = member.levels[level, WHEEL]
        start, end = wheels.directory[wheel, START], wheels.directory[wheel, END]
        entry = spin(wheels, start, end, draw(dice) * wheels.sizes[wheel, TOTAL])
        if entry < end:
            return member.index.rows[wheels.entries[entry], WORD]
    return NO_WORD


@compilable
def _from_ranking(d: Distribution, dice: Dice) -> int:
    """From a wheel of the words that survive the cut. It starts with the members' states, which name it."""
    wheels, members, key = d.wheels, len(d.members), 0
    for number in range(members):
        key = (key * 0x2545F491 + d.members[number].place[STATE]) % 0x7FFFFFFF
    wheel = look_for(wheels, key)
    is_kept = wheel >= 0
    for number in range(members if is_kept else 0):
        is_kept &= wheels.entries[wheels.directory[wheel, START] + number] == d.members[number].place[STATE]
    if not is_kept:
        wheel, start, total = max(wheel, ~wheel), wheels.used[ENTRIES], 0.0
        for number in range(members):
            wheels.entries[start + number] = d.members[number].place[STATE]
        count = rank_survivors(d)
        for place in range(count):
            total += math.exp(d.power * (d.ranked_scores[place] - d.ranked_scores[0]))
            wheels.entries[start + members + place], wheels.ends[start + members + place] = d.ranked_words[place], total
        wheels.sizes[wheel, TOTAL] = total
        register(wheels, wheel, key, start, start + members + count)
    start, end = wheels.directory[wheel, START] + members, wheels.directory[wheel, END]
    dice.place[NOTED] = 0
    entry = spin(wheels, start, end, draw(dice) * wheels.sizes[wheel, TOTAL])
    return wheels.entries[entry] if entry < end else NO_WORD


@compilable
def _log_envelope(d: Distribution, member: Member) -> float:
    """With b above 1, (sum of w P)^b is at most the sum of w P^b. Otherwise it is at most the sum of (w P)^b."""
    return min(0.0, 1 - d.power) * member.log_weight


@compilable
def _from_mixture(d: Distribution, dice: Dice) -> int:
    """Draw a member and then one of its words. At any temperature but 1, keep that word with the right chance."""
    whole = -math.inf
    for number in range(len(d.members)):
        whole = log_add(whole, log_mass(d, d.members[number]) + _log_envelope(d, d.members[number]))
    for _ in range(_ATTEMPTS if whole > -math.inf else 0):
        dice.place[NOTED] = 0
        point, chosen = draw(dice), 0
        for number in range(len(d.members)):
            part = math.exp(log_mass(d, d.members[number]) + _log_envelope(d, d.members[number]) - whole)
            if point >= 0 and part > 0:
                point, chosen = point - part, number
        word = shared_id(d, d.members[chosen], _from_levels(d, d.members[chosen], dice))
        if d.power == 1 or word == NO_WORD:
            return word
        wanted, bound = d.power * word_score(d, word), -math.inf
        for number in range(len(d.members)):
            member = d.members[number]
            if member.place[LEVELS] and own_id(d, member, word) != NO_WORD:
                own = member.log_weight + level_score(d, member, member.place[LEVELS] - 1)
                bound = log_add(bound, d.power * own + _log_envelope(d, member))
        keep = draw(dice) < math.exp(min(0.0, wanted - bound))
        dice.place[NOTED] -= 1
        if keep:
            return word
    return _UNDECIDED


@compilable
def _weight_before(d: Distribution, member: Member, wheel: int, column: int, score: float, word: int) -> float:
    """What a wheel's entries weigh that rank before a word, by their own scores or by the level below's."""
    wheels, slices, total = d.wheels, d.wheels.slices, 0.0
    weights = WEIGHT if column == SCORE else INHERITED
    for entry in range(wheels.directory[wheel, START], wheels.directory[wheel, END]):
        total += slices[entry, weights] * (slices[entry, column] > score)
        if slices[entry, column] == score and precedes(d.words, member.index.rows[wheels.entries[entry], WORD], word):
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
        other, own = member.index.rows[wheels.entries[middle], WORD], wheels.slices[middle, SCORE]
        if own > score or (own == score and precedes(d.words, other, word)):
            low = middle + 1
        else:
            high = middle
    return wheels.ends[low - 1] if low > start else 0.0


@compilable
def _is_in_nucleus(d: Distribution, member: Member, word: int) -> bool:
    """Whether the words that rank before this one make up less than top-p, found level by level with no ranking."""
    sizes, top = d.wheels.sizes, member.place[LEVELS] - 1
    take_word(d, member, word, top + 1)
    score, whole = level_score(d, member, top), sizes[top_wheel(member), TOTAL]
    if math.exp(d.power * (score - sizes[top_wheel(member), PEAK])) > whole * (1.000001 - d.top_p):
        return True
    before, scale, is_inherited = 0.0, 1.0, True
    for level in range(top, 0, -1):
        wheel, lower = member.levels[level, WHEEL], member.levels[level - 1, WHEEL]
        handed_up = log_backoff(d, member, level)
        # The word's own lower score is used while it has one, so that ties with it are seen exactly.
        is_inherited &= member.levels[level, ROW] == NO_ROW
        lower_score = level_score(d, member, level - 1) if is_inherited else score - handed_up
        own = _weight_before(d, member, wheel, SCORE, score, word)
        before += scale * (own - _weight_before(d, member, wheel, LOWER_SCORE, lower_score, word))
        scale *= math.exp(d.power * min(0.0, handed_up + sizes[lower, PEAK] - sizes[wheel, PEAK]))
        score = lower_score
    return before + scale * _lowest_weight_before(d, member, score, word) < d.top_p * whole * MARGIN


@compilable
def _is_in_mixtures_nucleus(d: Distribution, word: int) -> bool:
    """The same for a mixture, whose words keep no order from one context to the next, so that all are looked at."""
    if d.power == 1 and math.exp(word_score(d, word) - log_allowed(d)) > 1.000001 - d.top_p:
        return True
    probabilities, wheels = d.ranked_scores, d.wheels
    for other in range(d.vocabulary + 1):
        probabilities[other] = 0.0
    for number in range(len(d.members)):
        member = d.members[number]
        index, scale = member.index, math.exp(member.log_weight)
        for level in range(member.place[LEVELS] - 1, -1, -1):
            wheel, node = member.levels[level, WHEEL], member.levels[level, NODE]
            handed_down = 0.0 if is_background(d, level) else math.exp(log_backoff(d, member, level))
            floor = 1.0 if is_background(d, level) else 0.0 if level else handed_down * uniform(index)
            for entry in range(wheels.directory[wheel, START], wheels.directory[wheel, END]):
                row, own = wheels.entries[entry], floor
                if d.smoothing == KNESER_NEY:
                    own += share(index, node, row)
                elif level:
                    own = math.exp(wheels.slices[entry, SCORE]) - handed_down
                probabilities[member.shared_ids[index.rows[row, WORD]]] += scale * own
            scale *= handed_down
    before, whole, chosen = 0.0, 0.0, probabilities[word]
    for other in range(1, d.vocabulary + 1):
        probability = probabilities[other]
        weight = probability / chosen if d.power == 1 else (probability / chosen) ** d.power
        whole += weight
        if probability > chosen or (probability == chosen and precedes(d.words, other, word)):
            before += weight
    return before < d.top_p * whole * MARGIN


@compilable
def _uncut(d: Distribution, dice: Dice) -> int:
    dice.place[NOTED] = 0
    return _from_mixture(d, dice) if len(d.members) > 1 else _from_levels(d, d.members[0], dice)


@compilable
def choose(d: Distribution, dice: Dice) -> int:
    """The next word after the members' states, or NO_WORD if all are banned."""
    member = d.members[0]
    if d.smoothing == NONE and len(d.members) == 1 and size_of(member.index, member.place[STATE]) == 1:
        draw(dice)
        word = member.index.rows[member.index.nodes[member.place[STATE], FIRST], WORD]
        return NO_WORD if is_banned(d, word) else word
    set_levels(d)
    set_wheels(d)
    if not d.top_k and (d.top_p == 1 or (d.smoothing != NONE and d.top_p > _SMALL_NUCLEUS and d.power < _SHARP)):
        for _ in range(_ATTEMPTS):
            word = _uncut(d, dice)
            if word == _UNDECIDED:
                break
            if d.top_p == 1 or word == NO_WORD:
                return word
            if _is_in_mixtures_nucleus(d, word) if len(d.members) > 1 else _is_in_nucleus(d, member, word):
                return word
    return _from_ranking(d, dice)
