"""Roulette wheels, each only as large as its prefix's rows, built when first needed and kept until the counts change.

Under smoothing every word is possible, but a level's wheel holds only what it *adds* to the words that it has seen,
and one last slice that means "spin the level below". With b = 1/T and P(w|h) = s + g P(w|h'),

    P(w|h)^b = (P(w|h)^b - (g P(w|h'))^b) + g^b P(w|h')^b

and the first term is zero for a word that the prefix never had. So the levels are exact at any temperature.
"""

import math

from ngramstore.core.arrays import GOLDEN
from ngramstore.core.kernels import compilable, signed, unsigned
from ngramstore.index.layout import ADJUSTED, COUNT, FIRST, WORD, Counts, length_of, size_of
from ngramstore.index.smoothing import KNESER_NEY, share
from ngramstore.query.distribution import (
    LEVELS,
    NODE,
    ROW,
    TIE,
    WHEEL,
    Distribution,
    Member,
    Wheels,
    is_background,
    is_banned,
    is_given,
    level_score,
    log_backoff,
    shared_id,
    take_word,
)
from ngramstore.query.mixing import log_add

# The directory is a hash table. A wheel's number is its place there, and its entries are rows, likeliest first.
KEY, START, END = range(3)
# Its weights are (P / the largest P)^b, and its TOTAL includes the last slice. That is the words' MASS, unless
# a given probability is less than what is handed up: then a word is drawn too often, and must sometimes be put back.
PEAK, TOTAL, MASS = range(3)
# What each entry's slice is made of, where that is kept.
SCORE, LOWER_SCORE, WEIGHT, INHERITED = range(4)
# What is in use. A key of an earlier GENERATION marks a free place, so clearing touches no entry.
ENTRIES, WHEELS, GENERATION = range(3)
KEY_BITS = 44
BUCKETS = 64
_FEW = 12
_NO_COLUMN = -1


@compilable
def clear(wheels: Wheels) -> None:
    wheels.used[ENTRIES], wheels.used[WHEELS] = 0, 0
    wheels.used[GENERATION] += 1
    if wheels.used[GENERATION] >> 62 - KEY_BITS:
        for place in range(len(wheels.directory)):
            wheels.directory[place, KEY] = 0
        wheels.used[GENERATION] = 1


@compilable
def look_for(wheels: Wheels, key: int) -> int:
    """The wheel that has this key or, as its complement, the free place for it."""
    directory, generation = wheels.directory, wheels.used[GENERATION]
    place = signed(unsigned(unsigned(key) * GOLDEN) >> 32) & (len(directory) - 1)
    while directory[place, KEY] >> KEY_BITS == generation:
        if directory[place, KEY] == generation << KEY_BITS | key:
            return place
        place = (place + 1) & (len(directory) - 1)
    return ~place


@compilable
def register(wheels: Wheels, wheel: int, key: int, start: int, end: int) -> None:
    wheels.directory[wheel, KEY] = wheels.used[GENERATION] << KEY_BITS | key
    wheels.directory[wheel, START], wheels.directory[wheel, END] = start, end
    wheels.used[ENTRIES] = end
    wheels.used[WHEELS] += 1


@compilable
def spin(wheels: Wheels, start: int, end: int, point: float) -> int:
    """The first entry whose running total exceeds the point, or `end`."""
    while start < end:
        middle = (start + end) >> 1
        if wheels.ends[middle] > point:
            end = middle
        else:
            start = middle + 1
    return start


@compilable
def _ranking_column(index: Counts, node: int, smoothing: int) -> int:
    """The one of the node's rows that their own shares grow with, if there is one."""
    if smoothing != KNESER_NEY:
        return COUNT
    discounts, length = index.discounts, length_of(index, node)
    steepest = max(discounts[length, 2] - discounts[length, 1], discounts[length, 3] - discounts[length, 2])
    return ADJUSTED if steepest < 1 - TIE and not len(index.probabilities) else _NO_COLUMN


@compilable
def _rank_of(index: Counts, node: int, row: int, column: int) -> int:
    """A whole number that grows with the row's own share."""
    return _rank_without_column(index, node, row) if column == _NO_COLUMN else index.rows[row, column]


@compilable
def _rank_without_column(index: Counts, node: int, row: int) -> int:
    if len(index.probabilities):
        return int((math.log(index.probabilities[row] + 1e-300) + 1000) * 1e12)
    adjusted, discounts, length = index.rows[row, ADJUSTED], index.discounts, length_of(index, node)
    if adjusted > 4:
        return adjusted
    # In a small corpus the discounts can grow faster than the counts.
    rank = 0
    for other in range(1, 5):
        rank += other - discounts[length, min(other, 3)] <= adjusted - discounts[length, min(adjusted, 3)] + TIE
    return rank


@compilable
def _sort_entries(wheels: Wheels, start: int, end: int) -> None:
    """Shell's sort of entries by falling `ends`, and then by row."""
    entries, ranks, gap = wheels.entries, wheels.ends, 1
    while gap * _FEW < end - start:
        gap = gap * 9 // 4 + 1
    while gap:
        for place in range(start + gap, end):
            row, rank = entries[place], ranks[place]
            while place - gap >= start and (
                ranks[place - gap] < rank or (ranks[place - gap] == rank and entries[place - gap] > row)
            ):
                entries[place], ranks[place] = entries[place - gap], ranks[place - gap]
                place -= gap
            entries[place], ranks[place] = row, rank
        gap = gap * 4 // 9 + (gap == 2)


@compilable
def _list_rows(d: Distribution, member: Member, level: int, column: int) -> int:
    """Append a level's allowed rows, by falling share and then in code-point order. Returns where they end."""
    wheels, index, node = d.wheels, member.index, member.levels[level, NODE]
    first, start, buckets = index.nodes[node, FIRST], wheels.used[ENTRIES], wheels.buckets
    rows = range(first, first + size_of(index, node))
    # Most counts are small. Those are dealt into a bucket each, and only the top bucket is left to sort.
    is_ranked = not is_background(d, level)
    top = BUCKETS - 1 if len(rows) > _FEW and is_ranked else 0
    for bucket in range(top + 1):
        buckets[bucket] = 0
    for row in rows:
        if not is_banned(d, shared_id(d, member, index.rows[row, WORD])):
            buckets[max(0, min(_rank_of(index, node, row, column), top))] += 1
    unsorted, end = start + buckets[top], start
    for bucket in range(top, -1, -1):
        buckets[bucket], end = end, end + buckets[bucket]
    for row in rows:
        if not is_banned(d, shared_id(d, member, index.rows[row, WORD])):
            rank = _rank_of(index, node, row, column) if is_ranked else 0
            bucket = max(0, min(rank, top))
            wheels.entries[buckets[bucket]], wheels.ends[buckets[bucket]] = row, float(rank)
            buckets[bucket] += 1
    if is_ranked:
        _sort_entries(wheels, start, unsorted)
    return end


@compilable
def _weigh(d: Distribution, member: Member, level: int, start: int, end: int, floor: float, column: int) -> float:
    """Put what each entry adds in its `ends`, and return the peak. `floor` is the best score that is handed up."""
    wheels, index, slices = d.wheels, member.index, d.wheels.slices
    handed_up = log_backoff(d, member, level) if level else -math.inf
    # Most words share their count with many others, and need not be worked out anew if that alone decides.
    goes_by_rank = column != _NO_COLUMN and not (level and d.smoothing == KNESER_NEY)
    peak, rank, score, lower = floor, -1.0, 0.0, 0.0
    for entry in range(start, end):
        if wheels.ends[entry] != rank or not goes_by_rank:
            if level and d.smoothing == KNESER_NEY:
                take_word(d, member, index.rows[wheels.entries[entry], WORD], level)
            member.levels[level, ROW], rank = wheels.entries[entry], wheels.ends[entry]
            score, lower = level_score(d, member, level), level_score(d, member, level - 1) if level else 0.0
            peak = max(peak, score)
        slices[entry, SCORE], slices[entry, LOWER_SCORE] = score, lower
    score, weight, inherited = math.nan, 0.0, 0.0
    for entry in range(start, end):
        if slices[entry, SCORE] != score or slices[entry, LOWER_SCORE] != lower:
            score, lower = slices[entry, SCORE], slices[entry, LOWER_SCORE]
            weight = math.exp(d.power * (score - peak))
            inherited = math.exp(d.power * min(0.0, lower + handed_up - peak))
        slices[entry, WEIGHT], slices[entry, INHERITED] = weight, inherited
        wheels.ends[entry] = max(0.0, weight - inherited)
    return peak


@compilable
def _build(d: Distribution, member: Member, level: int, wheel: int) -> int:
    """Returns where its entries end."""
    wheels, node, start = d.wheels, member.levels[level, NODE], d.wheels.used[ENTRIES]
    column = _ranking_column(member.index, node, d.smoothing)
    end = _list_rows(d, member, level, column)
    floor, lower_total = -math.inf, 0.0
    if level:
        lower = member.levels[level - 1, WHEEL]
        floor, lower_total = log_backoff(d, member, level) + wheels.sizes[lower, PEAK], wheels.sizes[lower, TOTAL]
    if d.smoothing == KNESER_NEY and d.power == 1 and d.top_p == 1 and not is_given(d, member):
        # What a row adds is then just its share, so no lower level need be looked at.
        peak, unseen = 0.0, 0.0 if level else math.exp(log_backoff(d, member, 0)) / (member.index.unigrams + 1)
        rank, added = -1.0, 0.0
        for entry in range(start, end):
            if wheels.ends[entry] != rank or column == _NO_COLUMN:
                rank, added = wheels.ends[entry], share(member.index, node, wheels.entries[entry]) + unseen
            wheels.ends[entry] = added
    else:
        peak = _weigh(d, member, level, start, end, floor, column)
    total = 0.0
    for entry in range(start, end):
        total += wheels.ends[entry]
        wheels.ends[entry] = total
    if lower_total:
        total += math.exp(d.power * (floor - peak)) * lower_total
    mass = total
    if level and is_given(d, member):
        mass = math.exp(d.power * (floor - peak)) * wheels.sizes[member.levels[level - 1, WHEEL], MASS]
        for entry in range(start, end):
            mass += wheels.slices[entry, WEIGHT] - wheels.slices[entry, INHERITED]
    wheels.sizes[wheel, PEAK], wheels.sizes[wheel, TOTAL], wheels.sizes[wheel, MASS] = peak, total, max(mass, 0.0)
    return end


@compilable
def set_wheels(d: Distribution) -> None:
    """Give every level its wheel, and leave room for one more that holds every word."""
    wheels, entries, levels = d.wheels, len(d.met) + len(d.members), 1
    for number in range(len(d.members)):
        member = d.members[number]
        for level in range(member.place[LEVELS]):
            entries += size_of(member.index, member.levels[level, NODE])
            levels += 1
    if wheels.used[ENTRIES] + entries > len(wheels.entries) or 2 * (wheels.used[WHEELS] + levels) > len(
        wheels.directory
    ):
        clear(wheels)
    for number in range(len(d.members)):
        member = d.members[number]
        for level in range(member.place[LEVELS]):
            key = (member.number + 1) << 32 | (
                0 if is_background(d, level) else member.levels[level, NODE] & 0xFFFFFFFF
            )
            wheel = look_for(wheels, key)
            if wheel < 0:
                wheel, start = ~wheel, wheels.used[ENTRIES]
                register(wheels, wheel, key, start, _build(d, member, level, wheel))
            member.levels[level, WHEEL] = wheel


@compilable
def top_wheel(member: Member) -> int:
    return member.levels[member.place[LEVELS] - 1, WHEEL]


@compilable
def log_mass(d: Distribution, member: Member) -> float:
    """The log of the sum, over a member's allowed words, of its weighted probabilities raised to the power."""
    if not member.place[LEVELS] or not d.wheels.sizes[top_wheel(member), MASS]:
        return -math.inf
    sizes, wheel = d.wheels.sizes, top_wheel(member)
    return d.power * (member.log_weight + sizes[wheel, PEAK]) + math.log(sizes[wheel, MASS])


@compilable
def log_envelope(d: Distribution, member: Member) -> float:
    """With b above 1, (sum of w P)^b is at most the sum of w P^b. Otherwise it is at most the sum of (w P)^b."""
    return min(0.0, 1 - d.power) * member.log_weight


@compilable
def log_envelope_mass(d: Distribution) -> float:
    """The log of the most that a mixture's allowed words can weigh together. At temperature 1 it is what they weigh."""
    total = -math.inf
    for number in range(len(d.members)):
        total = log_add(total, log_mass(d, d.members[number]) + log_envelope(d, d.members[number]))
    return total
