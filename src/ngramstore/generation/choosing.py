"""Chooses one word from a distribution. Each way is exact; they differ only in what they have to look at."""

import math

from ngramstore.core.kernels import compilable
from ngramstore.generation.draws import NOTED, Dice, draw
from ngramstore.generation.nucleus import can_test_nucleus, is_in_nucleus
from ngramstore.index.layout import FIRST, WORD, size_of
from ngramstore.index.smoothing import NONE
from ngramstore.index.vocabulary import NO_WORD
from ngramstore.query.distribution import (
    LEVELS,
    STATE,
    WHEEL,
    Distribution,
    Member,
    is_banned,
    is_given,
    level_score,
    log_backoff,
    own_id,
    set_levels,
    shared_id,
    take_word,
    word_score,
)
from ngramstore.query.mixing import log_add
from ngramstore.query.ranking import rank_survivors
from ngramstore.query.wheels import (
    END,
    ENTRIES,
    START,
    TOTAL,
    log_envelope,
    log_envelope_mass,
    log_mass,
    look_for,
    register,
    set_wheels,
    spin,
)

_ATTEMPTS = 24
"""After this many draws that were not kept, the words are ranked, which gives the same distribution."""
_UNDECIDED = -1
_ROUNDING = 1e-6


@compilable
def _from_wheels(d: Distribution, member: Member, dice: Dice) -> int:
    wheels = d.wheels
    for level in range(member.place[LEVELS] - 1, -1, -1):
        wheel = member.levels[level, WHEEL]
        start, end = wheels.directory[wheel, START], wheels.directory[wheel, END]
        entry = spin(wheels, start, end, draw(dice) * wheels.sizes[wheel, TOTAL])
        if entry < end:
            return member.index.rows[wheels.entries[entry], WORD]
    return NO_WORD


@compilable
def _from_levels(d: Distribution, member: Member, dice: Dice) -> int:
    """One of the member's own ids, NO_WORD if it allows none, or _UNDECIDED."""
    word = _from_wheels(d, member, dice)
    if not is_given(d, member):
        return word
    for _ in range(_ATTEMPTS):
        if word == NO_WORD:
            return word
        take_word(d, member, word, member.place[LEVELS])
        score = drawn = level_score(d, member, 0)
        for level in range(1, member.place[LEVELS]):
            score = level_score(d, member, level)
            drawn = max(score, drawn + log_backoff(d, member, level))
        if drawn - score < _ROUNDING or draw(dice) < math.exp(d.power * (score - drawn)):
            return word
        dice.place[NOTED] = 0
        word = _from_wheels(d, member, dice)
    return _UNDECIDED


@compilable
def _from_ranking(d: Distribution, dice: Dice) -> int:
    """From a wheel of the words that survive the cut. It starts with the members' states, which name it."""
    wheels, members, key = d.wheels, len(d.members), 0
    for number in range(members):
        key = (key * 0x2545F491 + d.members[number].place[STATE]) % 0x7FFFFFFF
    wheel = look_for(wheels, key)
    is_kept = wheel >= 0  # other states can have the same key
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
def _from_mixture(d: Distribution, dice: Dice) -> int:
    """Draw a member and then one of its words. At any temperature but 1, keep that word with the right chance."""
    whole = log_envelope_mass(d)
    for _ in range(_ATTEMPTS if whole > -math.inf else 0):
        dice.place[NOTED] = 0
        point, chosen = draw(dice), 0
        for number in range(len(d.members)):
            part = math.exp(log_mass(d, d.members[number]) + log_envelope(d, d.members[number]) - whole)
            if point >= 0 and part > 0:
                point, chosen = point - part, number
        word = _from_levels(d, d.members[chosen], dice)
        if word == _UNDECIDED:
            return word
        word = shared_id(d, d.members[chosen], word)
        if d.power == 1 or word == NO_WORD:
            return word
        wanted, bound = d.power * word_score(d, word), -math.inf
        for number in range(len(d.members)):
            member = d.members[number]
            if member.place[LEVELS] and own_id(d, member, word) != NO_WORD:
                own = member.log_weight + level_score(d, member, member.place[LEVELS] - 1)
                bound = log_add(bound, d.power * own + log_envelope(d, member))
        keep = draw(dice) < math.exp(min(0.0, wanted - bound))
        dice.place[NOTED] -= 1  # that draw was no spin, so it is not shown
        if keep:
            return word
    return _UNDECIDED


@compilable
def _uncut(d: Distribution, dice: Dice) -> int:
    dice.place[NOTED] = 0
    return _from_mixture(d, dice) if len(d.members) > 1 else _from_levels(d, d.members[0], dice)


@compilable
def choose(d: Distribution, dice: Dice) -> int:
    """The next word after the members' states, or NO_WORD if all are banned."""
    member = d.members[0]
    if d.smoothing == NONE and len(d.members) == 1 and size_of(member.index, member.place[STATE]) == 1:
        draw(dice)  # only so that `explain` has one to show
        word = member.index.rows[member.index.nodes[member.place[STATE], FIRST], WORD]
        return NO_WORD if is_banned(d, word) else word
    set_levels(d)
    set_wheels(d)
    if not d.top_k and (d.top_p == 1 or can_test_nucleus(d)):
        for _ in range(_ATTEMPTS):
            word = _uncut(d, dice)
            if word == _UNDECIDED:
                break
            if d.top_p == 1 or word == NO_WORD or is_in_nucleus(d, word):
                return word
    return _from_ranking(d, dice)
