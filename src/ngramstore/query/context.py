"""Decides which of the models' prefixes some typed tokens stand for."""

from collections.abc import Sequence

from ngramstore.core.vocabulary import BOS
from ngramstore.query.blend import Blend
from ngramstore.query.spelling import initials

_MOST_SPELLINGS = 64


def find_context(blend: Blend, tokens: Sequence[str], depth: int) -> Sequence[str]:
    """The best that a model has: whole before shortened, opening before inside, and as typed before respelled.

    `depth` is the most tokens that a prefix may have.
    """
    if not tokens:
        return [BOS]
    recent = tokens[max(0, len(tokens) - depth) :]
    for start in range(len(recent)):
        forms = [[BOS, *recent]] * (len(tokens) < depth and start == 0) + [list(recent[start:])]
        for form in forms:
            if blend.count(form):
                return form
        for form in forms:
            if respelled := _respelled(blend, form):
                return respelled
    return []


def _respelled(blend: Blend, tokens: list[str]) -> Sequence[str] | None:
    """The commonest n-gram that differs from `tokens` in letter case or apostrophes alone."""
    for index in blend.indexes if not blend.is_whole else ():
        index.load_words_starting([letter for token in tokens if token != BOS for letter in initials(token)])
    blend.share_words()
    choices = [[BOS] if token == BOS else blend.spellings.variants(token) for token in tokens]
    if not all(choices) or choices == [[token] for token in tokens]:
        return None
    # The vocabulary has every spelling of the first token, so those need counting only if nothing follows.
    skipped = len(choices) > 1 and len(choices[0]) <= _MOST_SPELLINGS
    found: list[tuple[int, tuple[str, ...]]] = [(0, (word,)) for word in choices[0]] if skipped else [(0, ())]
    for spellings in choices[skipped:]:
        longer = [(*prefix, word) for _, prefix in found[:_MOST_SPELLINGS] for word in spellings]
        found = sorted([(-count, ngram) for ngram in longer if (count := blend.count(ngram))])
    return found[0][1] if found else None
