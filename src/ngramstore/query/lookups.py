"""The small questions: next words, and how often a phrase occurs."""

from itertools import islice

from ngramstore.core.vocabulary import BOS, EOS
from ngramstore.db.models import ModelState
from ngramstore.errors import ArgumentError, option
from ngramstore.index.source import NgramRows
from ngramstore.query.blend import Blend
from ngramstore.query.predictor import Recipe, predictor
from ngramstore.results import NextWord, NgramCount, PhraseCount, Prediction
from ngramstore.text.token_kinds import is_word
from ngramstore.text.tokens import query_tokenizer


def counts(state: ModelState, rows: NgramRows, prefix: str, start: bool) -> dict[str, int]:
    tokens = [BOS] * start + query_tokenizer(state.settings).prefix(prefix)
    _require_order(state, len(tokens) + 1, "a word after this prefix makes")
    return dict(rows.after(" ".join(tokens), len(tokens) + 1))


def count(state: ModelState, rows: NgramRows, phrase: str) -> PhraseCount | None:
    """None if the phrase is longer than the order."""
    tokens = query_tokenizer(state.settings).tokens(phrase)
    if not tokens:
        raise ArgumentError("the phrase is empty; give at least one word")
    if len(tokens) > state.settings.order:
        return None
    found, total = rows.count(" ".join(tokens[:-1]), len(tokens), tokens[-1]), state.totals[len(tokens) - 1].unmarked
    return PhraseCount(" ".join(tokens), found, total, found / total if total else 0.0)


def top(state: ModelState, rows: NgramRows, n: int, limit: int, markers: bool, words_only: bool) -> list[NgramCount]:
    _require_order(state, n, f"{option('-n')} asks for")
    limit = min(limit or state.ngrams, state.ngrams)
    wanted = 20 * limit if words_only else limit
    while True:
        commonest = rows.commonest(n, wanted, markers) if limit else []
        found = (NgramCount(f"{prefix} {word}" if prefix else word, count) for prefix, word, count in commonest)
        shown = list(islice((each for each in found if not words_only or _has_words_only(each.ngram)), limit))
        if len(shown) == limit or len(commonest) < wanted:
            return shown
        wanted *= 20


def _has_words_only(ngram: str) -> bool:
    return all(token in (BOS, EOS) or is_word(token) for token in ngram.split(" "))


def _require_order(state: ModelState, n: int, what: str) -> None:
    name, order = state.name, state.settings.order
    if n > order:
        raise ArgumentError(
            f"{what} {n} tokens, and model {name!r} has order {order}, so it counts no more than that; "
            f"ask for fewer, or raise the order with: ngramstore rebuild -m {name} --order N"
        )


def predict(
    blend: Blend, prefix: str, start: bool, limit: int | None, asked: str | None, temperature: float
) -> Prediction:
    smoothing = blend.smoothing(asked)
    recipe = Recipe(smoothing, temperature) if temperature else Recipe(smoothing, top_k=1)
    ranking = predictor(blend, recipe).ranking([BOS] * start + blend.tokenizer.prefix(prefix), limit)
    is_all = smoothing == "none" and sum(filter(None, ranking.counts)) == ranking.total
    rest = 0.0 if is_all else max(0.0, 1 - sum(ranking.probabilities))
    words = tuple(map(NextWord, ranking.words, ranking.counts, ranking.probabilities))
    return Prediction(" ".join(ranking.prefix), ranking.total, rest, words)
