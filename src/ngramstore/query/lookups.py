"""The small questions: next words, completions, and how often a phrase occurs."""

from itertools import islice

import numpy as np

from ngramstore.core.vocabulary import BOS, EOS
from ngramstore.errors import ArgumentError
from ngramstore.query.outlook import Outlook, mixed
from ngramstore.query.ranking import Ban, Members, Question, Ranking, rank
from ngramstore.query.spelling import fold, words_starting
from ngramstore.query.view import View
from ngramstore.results import Completion, NextWord, NgramCount, PhraseCount, Prediction, Suggestion
from ngramstore.text.characters import normalise
from ngramstore.text.scripts import is_spaceless
from ngramstore.text.sentences import sentence_ends
from ngramstore.text.tokens import literal

_NO_STEM = frozenset('.,;:!?"“”‘«»()')


def counts(view: View, prefix: str, start: bool) -> dict[str, int]:
    tokens = [BOS] * start + view.tokenizer.prefix(prefix)
    _require_order(view, len(tokens) + 1, "a word after this prefix makes")
    return dict(view.table.after(" ".join(tokens), len(tokens) + 1))


def count(view: View, phrase: str) -> PhraseCount:
    tokens = view.tokenizer.tokens(phrase)
    if not tokens:
        raise ArgumentError("the phrase is empty; give at least one word")
    _require_order(view, len(tokens), "the phrase has")
    rows = view.table.among(" ".join(tokens[:-1]), len(tokens), tokens[-1:])
    found, total = rows[0][1] if rows else 0, view.model.totals[len(tokens) - 1].unmarked
    return PhraseCount(" ".join(tokens), found, total, found / total if total else 0.0)


def top(view: View, n: int, limit: int, markers: bool) -> list[NgramCount]:
    _require_order(view, n, "-n asks for")
    rows = view.table.commonest(n, limit or view.model.ngrams, markers)
    return [NgramCount(f"{prefix} {word}" if prefix else word, found) for prefix, word, found in rows]


def _require_order(view: View, n: int, what: str) -> None:
    name, order = view.model.name, view.model.settings.order
    if n > order:
        raise ArgumentError(
            f"{what} {n} tokens, and model {name!r} has order {order}, so it counts no more than that; "
            f"ask for fewer, or raise the order with: ngramstore rebuild -m {name} --order N"
        )


def leading_words(ranking: Ranking, limit: int | None) -> tuple[NextWord, ...]:
    return tuple(map(NextWord, ranking.words[:limit], ranking.counts, ranking.probabilities[:limit].tolist()))


def predict(members: Members, prefix: str, start: bool, question: Question) -> Prediction:
    ranking = rank(members, [BOS] * start + members[0][0].tokenizer.prefix(prefix), question)
    words = leading_words(ranking, question.leading or (1 if question.temperature == 0 else None))
    if question.smoothing == "none" and len(words) == len(ranking.words):
        rest = 0.0
    else:
        rest = max(0.0, 1 - sum(word.probability for word in words))
    return Prediction(" ".join(ranking.prefix), ranking.total, rest, words)


def complete(members: Members, text: str, limit: int | None, smoothing: str, ban: Ban | None) -> Completion:
    context, stem = _typed(members[0][0], text)
    if stem and smoothing != "none":
        words = sorted({word for view, _ in members for word in words_starting(view.table, stem)} - {EOS})
        words = [word for word in words if not (ban and ban(word))]
        if not words:
            return Completion(())
        outlooks = [(Outlook(view, context, smoothing), weight) for view, weight in members]
        scores, _ = mixed(outlooks, [outlook.trie.vocabulary.ids(words) for outlook, _ in outlooks])
        order = np.argsort(-scores, kind="stable")[:limit]
        found = list(zip(map(words.__getitem__, order.tolist()), np.exp(scores[order]).tolist(), strict=True))
    else:
        # A ban hides words here without changing the others' probabilities, so ask for more until enough show.
        leading = None if limit is None else limit + 1
        while True:
            ranking = rank(members, context, Question(smoothing, leading=leading))
            pairs = zip(ranking.words, ranking.probabilities.tolist(), strict=True)
            wanted = (pair for pair in pairs if pair[0] != EOS and fold(pair[0]).startswith(fold(stem)))
            found = list(islice((pair for pair in wanted if not (ban and ban(pair[0]))), limit))
            if leading is None or len(found) == limit or len(ranking.words) != leading:
                break
            leading *= 8
    kind = members[0][0].tokenizer.kind
    return Completion(tuple(Suggestion(literal(word, kind), probability) for word, probability in found))


def _typed(view: View, text: str) -> tuple[list[str], str]:
    """The tokens of the sentence so far, and the beginning of the word that is being typed."""
    tokenizer = view.tokenizer
    text = normalise(text).rpartition("\n")[2]
    if tokenizer.kind == "chars":
        return [BOS, *tokenizer.prefix(text)], ""
    if tokenizer.kind == "words":
        text += " " * (text[-1:] in _NO_STEM)
        text = text[([0, *sentence_ends(text + "A" * text[-1:].isspace())])[-1] :]
    tokens = tokenizer.tokens(text)
    if not tokens or text[-1].isspace() or is_spaceless(text[-1]):
        return [BOS, *tokens], ""
    # In "don'" and "well-", the mark that was just typed is part of the word to come.
    joined = len(tokens) > 1 and tokens[-1] in "'’-" and text[-2].isalnum()
    stem = "".join(tokens[-1 - joined :])
    return [BOS, *tokens[: -1 - joined]], stem
