"""Suggestions for the word that is being typed."""

import math
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.kernels import Bytes, Floats, Ints, compilable, expect, kernel, view
from ngramstore.index.layout import COUNT, ROOT, find
from ngramstore.index.smoothing import SOFTMAX
from ngramstore.index.vocabulary import NO_WORD, precedes
from ngramstore.query.bans import Bans
from ngramstore.query.blend import Blend
from ngramstore.query.context import find_context
from ngramstore.query.distribution import Distribution, log_add, log_total_weight, own_id, set_levels, word_score
from ngramstore.query.predictor import Predictor, Recipe, predictor
from ngramstore.query.ranking import ranks_before
from ngramstore.query.spelling import APOSTROPHES, initials
from ngramstore.results import Completion, Suggestion
from ngramstore.text.characters import clean, normalise
from ngramstore.text.scripts import is_spaceless
from ngramstore.text.sentences import sentence_ends
from ngramstore.text.token_kinds import is_word
from ngramstore.text.tokens import Tokenizer, literal

_NO_STEM = frozenset('.,;:!?"“”‘«»()')
_NO_BANS = view(np.zeros(0, np.uint8))
_STEPS_PER_WORD = 30
_MOST_HIDDEN = 40
"""The code points of colour codes that a stem may have within it."""


class Request(NamedTuple):
    limit: int | None
    smoothing: str
    bans: Bans | None
    words_only: bool
    min_count: int


class Typed(NamedTuple):
    tokens: list[str]
    """Of the sentence so far."""
    stem: str
    start: int


@compilable
def _group_count(d: Distribution, first: int, ring: Ints) -> int:
    """How often the members have seen any spelling of a group."""
    count, word = 0, first
    while True:
        for number in range(len(d.members) if word != d.eos else 0):
            member = d.members[number]
            count += member.index.rows[find(member.index, ROOT, own_id(d, member, word)), COUNT]
        word = ring[word]
        if word == first:
            return count


@kernel
def _sum_groups(d: Distribution, words: Ints, scores: Floats, ring: Ints, hidden: Bytes, min_count: int) -> int:
    """Replace the words by the likeliest shown spelling of each one's group, scored by the sum. Returns how many."""
    set_levels(d)
    d.met[NO_WORD] += 1
    groups = 0
    for place in range(len(words)):
        word, best, best_score, total = words[place], NO_WORD, -math.inf, -math.inf
        if d.met[word] == d.met[NO_WORD]:
            continue
        # A sum always starts at the ring's last word, so that its rounding does not depend on ids.
        while precedes(d.words, word, ring[word]):
            word = ring[word]
        is_common = min_count <= 1 or _group_count(d, word, ring) >= min_count
        while d.met[word] != d.met[NO_WORD]:
            d.met[word] = d.met[NO_WORD]
            if is_common and word != d.eos and not (len(hidden) and hidden[word]):
                score = word_score(d, word)
                total = log_add(total, score)
                if best == NO_WORD or ranks_before(d, score, word, best_score, best):
                    best, best_score = word, score
            word = ring[word]
        if total > -math.inf:
            words[groups], scores[groups] = best, total
            groups += 1
    return groups


def complete(blend: Blend, text: str, request: Request) -> Completion:
    typed = _typed(blend.tokenizer, text)
    next_word = predictor(blend, Recipe(request.smoothing))
    context = find_context(blend, typed.tokens, blend.order - 1)
    for index in blend.indexes:
        if typed.stem and not (next_word.smoothing == SOFTMAX and not context):
            index.load_words_starting(initials(typed.stem))
        else:
            index.load_vocabulary()
    next_word.set_context(context, every_word=not typed.stem)
    if typed.stem:
        found = _suggestions(next_word, blend.spellings.starting(typed.stem).copy(), request)
    else:
        found = _next_words(next_word, request)
    kind, weight = blend.tokenizer.kind, log_total_weight(next_word)
    words = (Suggestion(literal(word, kind), math.exp(min(0.0, score - weight))) for score, word in found)
    return Completion(tuple(words), typed.start)


def _next_words(next_word: Predictor, request: Request) -> list[tuple[float, str]]:
    """Rank more and more words, until no group of spellings that is yet to be met could be among the first."""
    spellings = next_word.blend.spellings
    spellings.refresh()
    wanted = request.limit and (request.limit + 2) * spellings.largest_group
    while True:
        count, _ = next_word.leading(wanted)
        last = next_word.ranked_scores[count - 1] if count else 0.0
        found = _suggestions(next_word, np.array(next_word.ranked_words[:count]), request)
        if not wanted or count < wanted:
            return found
        if len(found) == request.limit and found[-1][0] > last + math.log(spellings.largest_group):
            return found
        wanted *= 4


def _suggestions(next_word: Predictor, words: Array, request: Request) -> list[tuple[float, str]]:
    blend, scores = next_word.blend, np.empty(len(words))
    hidden = view(blend.banned(request.bans)) if request.bans else _NO_BANS
    expect(_STEPS_PER_WORD * len(words))
    ring = view(blend.spellings.next_in_group)
    groups = _sum_groups.run(next_word, view(words), view(scores), ring, hidden, request.min_count)
    found: list[tuple[float, str]] = []
    for score, word in _best_first(scores[:groups], words, request.limit):
        if request.limit and len(found) >= request.limit and score < found[-1][0]:
            break
        spelling = blend.words.spelled[word]
        if not request.words_only or is_word(spelling):
            found.append((score, spelling))
    return sorted(found, key=lambda pair: (-pair[0], pair[1]))[: request.limit]


def _best_first(scores: Array, words: Array, limit: int | None) -> Iterator[tuple[float, int]]:
    order, step = (-scores).argsort(), 2 * (limit or len(scores)) + 1
    for start in range(0, len(order), step):
        some = order[start : start + step]
        yield from zip(scores[some].tolist(), words[some].tolist(), strict=True)


def _typed(tokenizer: Tokenizer, sent: str) -> Typed:
    text = clean(normalise(sent).rpartition("\n")[2])
    if tokenizer.kind == "chars":
        return Typed(tokenizer.prefix(text), "", len(sent))
    if tokenizer.kind == "words":
        text += " " * (text[-1:] in _NO_STEM)
        text = text[([0, *sentence_ends(text + "A" * text[-1:].isspace())])[-1] :]
    tokens = tokenizer.tokens(text)
    if not tokens or text[-1].isspace() or is_spaceless(text[-1]):
        return Typed(tokens, "", len(sent))
    # In "don'" and "well-", the mark that was just typed is part of the word to come.
    joined = len(tokens) > 1 and tokens[-1] in APOSTROPHES + "-" and text[-2].isalnum()
    stem = "".join(tokens[-1 - joined :])
    return Typed(tokens[: -1 - joined], stem, _start_of(stem, sent, tokenizer))


def _start_of(stem: str, sent: str, tokenizer: Tokenizer) -> int:
    """Where the stem begins in the text as it was sent, before it was normalised or put in lower case."""
    if sent.endswith(stem):
        return len(sent) - len(stem)

    def size(text: str) -> int:
        """Neither composing nor a change of case alters this."""
        return len(unicodedata.normalize("NFD", clean(normalise(text))))

    length = bisect_left(
        range(len(sent)), size(literal(stem, tokenizer.kind)), key=lambda n: size(sent[len(sent) - n :])
    )
    starts = range(len(sent) - length, -1, -1)[:_MOST_HIDDEN]
    return next((start for start in starts if "".join(tokenizer.tokens(sent[start:])) == stem), starts[0])
