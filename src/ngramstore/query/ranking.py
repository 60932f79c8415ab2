"""The distribution of the next word after one context, for one model or a mixture, likeliest word first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.sampling import exponent, tempered
from ngramstore.query.outlook import Outlook, mixed
from ngramstore.query.trie import ROOT, Trie
from ngramstore.query.view import View

Members = Sequence[tuple[View, float]]
"""Models with weights that sum to 1."""
Ban = Callable[[str], bool]


class Ranking(NamedTuple):
    prefix: Sequence[str]
    total: int
    words: Sequence[str]
    counts: Sequence[int]
    probabilities: Array
    """They fall short of 1 by the share of the words that are not listed."""


@dataclass(frozen=True)
class Question:
    smoothing: str
    temperature: float = 1.0
    leading: int | None = None
    """This many of the likeliest words are enough; None is all that are possible."""
    ban: Ban | None = None
    """Banned words are left out, and the rest renormalised."""
    unknown: bool = True
    """Whether the unknown word keeps its share. It is never listed."""


def rank(members: Members, context: Sequence[str], question: Question) -> Ranking:
    if question.smoothing == "none":
        return _observed(members, context, question)
    return _smoothed(members, context, question)


def _observed(members: Members, context: Sequence[str], question: Question) -> Ranking:
    """Straight from the rows, since for one lookup the trie would cost more than the query."""
    longest = min(len(context), max(view.model.settings.order for view, _ in members) - 1)
    for length in range(longest, -1, -1):
        prefix = context[len(context) - length :]
        text = " ".join(prefix)
        found = [(rows, weight) for view, weight in members if (rows := view.table.after(text, length + 1))]
        if found:
            break
    totals = [sum(map(itemgetter(1), rows)) for rows, _ in found]
    ranked = found[0][0]
    if len(found) > 1:
        merged: dict[str, tuple[int, float]] = {}
        for (rows, weight), total in zip(found, totals, strict=True):
            for word, count in rows:
                earlier = merged.get(word, (0, 0.0))
                merged[word] = earlier[0] + count, earlier[1] + weight * count / total
        ranked = [(word, *merged[word]) for word in sorted(merged)]
    if question.ban:
        ranked = [row for row in ranked if not question.ban(row[0])]
    if not ranked:
        return Ranking(prefix, sum(totals), (), (), np.zeros(0))
    columns = list(zip(*sorted(ranked, key=itemgetter(-1), reverse=True), strict=True))
    return Ranking(prefix, sum(totals), columns[0], columns[1], tempered(np.log(columns[-1]), question.temperature))


class _Background:
    """The words as they rank after a prefix that never had them: one pass for a revision and a temperature."""

    def __init__(self, view: View, trie: Trie, question: Question) -> None:
        rows = trie.unigram_rows()
        self.alphabetical = words = trie.word[rows]
        # Relative to the unknown word, whose probability is the only one that is asked for by context.
        floor = trie.backoff[ROOT] / view.model.outcomes
        scores = np.log1p(trie.share[rows] / floor) if question.smoothing == "kneser-ney" else np.zeros(len(rows))
        self.allowed = np.ones(len(trie.vocabulary), bool)
        if question.ban:
            self.allowed[words] = [not question.ban(word) for word in trie.vocabulary.spell(words)]
        words, scores = words[self.allowed[words]], scores[self.allowed[words]]
        self.likeliest = words[np.argsort(-scores, kind="stable")]
        self.peak = float(scores.max())
        self.weights = np.zeros(len(trie.vocabulary))
        self.weights[words] = np.exp((scores - self.peak) * exponent(question.temperature))
        self.mass = float(self.weights.sum())
        self.places = np.zeros(len(trie.vocabulary), np.int32)
        self.places[self.alphabetical] = np.arange(len(rows))
        self.nbytes = 20 * len(trie.vocabulary)


def _candidates(outlook: Outlook, question: Question) -> tuple[Array, float, float]:
    """Words that include the likeliest, in code-point order; and for all the others together, a score above
    the unknown word's and a weight by which its exponential is multiplied."""
    view, trie, seen = outlook.view, outlook.trie, outlook.seen()
    if question.smoothing == "softmax" and question.leading is not None and not question.ban:
        unseen = view.table.first_words(2 * question.leading) if len(seen) < question.leading else []
        words = trie.vocabulary.ids(sorted({*trie.vocabulary.spell(seen), *unseen})) if unseen else seen
        return words, 0.0, view.model.outcomes - 1 - len(words)
    key = question.smoothing, question.temperature, question.ban
    background = view.derived("background", key, lambda: _Background(view, trie, question))
    wanted = np.concatenate([seen[background.allowed[seen]], background.likeliest[: question.leading]])
    words = background.alphabetical[np.unique(background.places[wanted])]
    others = background.mass - background.weights[words].sum() if len(words) < len(background.likeliest) else 0
    return words, background.peak, max(others, 0)


def _whole_vocabulary(outlooks: Sequence[tuple[Outlook, float]], ban: Ban | None) -> tuple[list[str], list[Array]]:
    """No few words are sure to lead a mixture, so all are candidates."""

    def union() -> list[str]:
        words: set[str] = set()
        for outlook, _ in outlooks:
            rows = outlook.trie.unigram_rows()
            words.update(outlook.trie.vocabulary.spell(outlook.trie.word[rows]))
        return sorted(word for word in words if not (ban and ban(word)))

    key = ban, *(outlook.view.model.stamp for outlook, _ in outlooks)
    words = outlooks[0][0].view.derived("union", key, union)
    ids = []
    for outlook, _ in outlooks:
        outlook.trie.load_vocabulary()
        ids.append(outlook.view.derived("union ids", key, partial(outlook.trie.vocabulary.ids, words)))
    return words, ids


def _smoothed(members: Members, context: Sequence[str], question: Question) -> Ranking:
    outlooks = [(Outlook(view, context, question.smoothing), weight) for view, weight in members]
    if len(outlooks) == 1:
        only, lift, others = _candidates(outlooks[0][0], question)
        words, ids = outlooks[0][0].trie.vocabulary.spell(only), [only]
    else:
        (words, ids), lift, others = _whole_vocabulary(outlooks, question.ban), 0, 0
    with_unknown = [np.append(own, [outlook.trie.unknown]) for own, (outlook, _) in zip(ids, outlooks, strict=True)]
    scores, counts = mixed(outlooks, with_unknown)
    order = np.argsort(-scores[:-1], kind="stable")
    probabilities = tempered(scores[order], question.temperature)
    if question.temperature:
        # The unlisted words' weight, as a multiple of the likeliest word's.
        unknown, beta = scores[-1] - scores[order[0]], exponent(question.temperature)
        unlisted = others * np.exp(beta * min(unknown + lift, 0)) + question.unknown * np.exp(beta * min(unknown, 0))
        probabilities /= 1 + unlisted * probabilities[0]
    length = max(outlook.length for outlook, _ in outlooks)
    total = sum(outlook.total for outlook, _ in outlooks if outlook.length == length)
    shown = order[: question.leading]
    listed = list(map(words.__getitem__, shown.tolist()))
    return Ranking(context[len(context) - length :], total, listed, counts[shown].tolist(), probabilities[: len(shown)])
