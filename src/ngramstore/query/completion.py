"""Suggestions for the word that is being typed."""

import math
import sys
import unicodedata
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from ngramstore.core.kernels import Bytes, Ints, compilable, expect, kernel, view
from ngramstore.index.layout import COUNT, ROOT, find
from ngramstore.index.smoothing import KNESER_NEY, SOFTMAX
from ngramstore.index.vocabulary import NO_WORD, precedes
from ngramstore.query.bans import Bans
from ngramstore.query.blend import Blend
from ngramstore.query.context import find_context
from ngramstore.query.distribution import Distribution, log_total_weight, own_id, set_levels, word_score
from ngramstore.query.mixing import log_add
from ngramstore.query.predictor import Predictor, Recipe, predictor
from ngramstore.query.ranking import pop, push, ranks_before
from ngramstore.query.shortlist import shortlist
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
_MOST_SHORTLISTED = 400
_MOST_STEM_TOKENS = 2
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
    """Of the sentence so far, or of more of its end than a prefix has."""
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
def _rank_groups(d: Distribution, words: Ints, ring: Ints, hidden: Bytes, min_count: int) -> int:
    """Rank the words' groups by the sums of their shown spellings, each as its likeliest. Returns how many."""
    set_levels(d)
    d.met[NO_WORD] += 1
    d.heap.size[0] = 0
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
            push(d, total, best)
    groups, log_weight = d.heap.size[0], log_total_weight(d)
    for place in range(groups):
        d.ranked_words[place], d.ranked_scores[place] = d.heap.words[0], min(0.0, d.heap.scores[0] - log_weight)
        pop(d)
    return groups


def complete(blend: Blend, text: str, request: Request) -> Completion:
    typed = _typed(blend.tokenizer, text, blend.order)
    next_word = predictor(blend, Recipe(request.smoothing))
    context = find_context(blend, typed.tokens, blend.order - 1)
    for index in () if blend.is_whole else blend.indexes:
        if typed.stem and not (next_word.smoothing == SOFTMAX and not context):
            index.load_words_starting(initials(typed.stem))
        else:
            index.load_vocabulary()
    next_word.set_context(context, every_word=not typed.stem)
    blend.spellings.refresh()
    groups = view(blend.spellings.starting(typed.stem)) if typed.stem else None

    # More and more candidates are scored, until no group that is yet to be met could be among the first.
    wanted = request.limit and request.limit + 2
    while True:
        words, ceiling = _leading(next_word, wanted) if groups is None else _likeliest(next_word, groups, wanted)
        found = _suggestions(next_word, words, request)
        if not (wanted and ceiling) or (len(found) == request.limit and found[-1].probability > ceiling):
            return Completion(found, typed.start)
        wanted *= 4


def _leading(next_word: Predictor, wanted: int | None) -> tuple[Ints, float]:
    """The likeliest of all words, and the most probability that a group with none of them can have."""
    spellings = next_word.blend.spellings.largest_group
    count, _ = next_word.leading(wanted and wanted * spellings)
    if not wanted or count < wanted * spellings:
        return next_word.ranked_words[:count], 0.0
    last = next_word.ranked_scores[count - 1] - log_total_weight(next_word)
    return next_word.ranked_words[:count], max(spellings * math.exp(last), sys.float_info.min)


def _likeliest(next_word: Predictor, groups: Ints, wanted: int | None) -> tuple[Ints, float]:
    """The same among some groups."""
    if not wanted or wanted > _MOST_SHORTLISTED or len(groups) < 3 * wanted or next_word.smoothing != KNESER_NEY:
        return groups, 0.0
    expect(_STEPS_PER_WORD * len(groups))
    ceiling = shortlist.run(next_word, groups, view(next_word.blend.spellings.next_in_group), wanted)
    return next_word.ranked_words[:wanted], ceiling


def _suggestions(next_word: Predictor, words: Ints, request: Request) -> tuple[Suggestion, ...]:
    blend = next_word.blend
    hidden = view(blend.banned(request.bans)) if request.bans else _NO_BANS
    expect(_STEPS_PER_WORD * len(words))
    groups = _rank_groups.run(next_word, words, view(blend.spellings.next_in_group), hidden, request.min_count)
    kind, spelled = blend.tokenizer.kind, blend.words.spelled
    found: list[Suggestion] = []
    for word, score in zip(next_word.ranked_words[:groups], next_word.ranked_scores, strict=False):
        if not request.words_only or is_word(spelled[word]):
            found.append(Suggestion(literal(spelled[word], kind), math.exp(score)))
            if len(found) == request.limit:
                break
    return tuple(found)


def _typed(tokenizer: Tokenizer, sent: str, order: int) -> Typed:
    text = clean(normalise(sent).rpartition("\n")[2])
    if tokenizer.kind == "chars":
        return Typed(tokenizer.prefix(text), "", len(sent))
    if tokenizer.kind == "words":
        text += " " * (text[-1:] in _NO_STEM)
        text = text[([0, *sentence_ends(text + "A" * text[-1:].isspace())])[-1] :]
    tokens = tokenizer.tokens(" ".join(text.split()[-(order + _MOST_STEM_TOKENS) :]))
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
