"""Grows a sentence leftward from a phrase, by the counts of what precedes it in the corpus."""

import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ngramstore.core.sampling import exponent
from ngramstore.core.vocabulary import BOS, EOS
from ngramstore.corpus.corpus import BOUNDARY, Corpus
from ngramstore.corpus.searching import ArraySearcher, Query
from ngramstore.errors import GenerationError
from ngramstore.generation.draws import KEY, SENTENCE, SPIN, STEP, Dice, draw
from ngramstore.generation.walk import CANDIDATES_SHOWN, DEAD_END, ENDED, MAX_STEPS, REPEATING, TOO_LONG
from ngramstore.query.predictor import Recipe
from ngramstore.query.ranking import MARGIN
from ngramstore.results import NextWord, Step

_LONGEST_ENDING = 4
_WHEELS_KEPT = 20_000


class _Wheel(NamedTuple):
    outcomes: list[str]
    counts: list[int]
    ends: list[float]
    """Running totals, of which the last is 1."""

    def likeliest(self, place: int) -> NextWord:
        return NextWord(
            self.outcomes[place], self.counts[place], self.ends[place] - (self.ends[place - 1] if place else 0)
        )


def _is_closing(token: str) -> bool:
    return all(unicodedata.category(character) in ("Po", "Pe", "Pf", "Pd", "Pc") for character in token)


class Leftward:
    def __init__(self, corpus: Corpus, phrase: list[str], is_ending: bool, recipe: Recipe, key: int) -> None:
        self._corpus, self._recipe, self.is_ending = corpus, recipe, is_ending
        self.phrase = self._as_the_corpus_has_it(phrase)
        self._dice = Dice()
        self._dice.place[KEY] = key
        self._wheels: dict[tuple[str, ...], _Wheel] = {}
        self._endings = self._wheel(self._ending_counts()) if is_ending else None

    def _starts(self, tokens: Sequence[str]) -> np.ndarray:
        return self._corpus.matches([[word] for word in self._corpus.ids(tokens)])

    def _as_the_corpus_has_it(self, phrase: list[str]) -> list[str]:
        if len(self._starts(phrase)):
            return phrase
        spellings = ArraySearcher(self._corpus).find(Query(phrase, ignore_case=True, by_spelling=True)).by_spelling
        if not spellings:
            raise GenerationError(f"the model has never seen {' '.join(phrase)!r}; try fewer words, or others")
        return list(min(spellings, key=lambda tokens: (-spellings[tokens], tokens)))

    def _ending_counts(self) -> Counter[str]:
        """The closing punctuation, or none, that ends a sentence after the phrase, with the end marker."""
        corpus, ends = self._corpus, self._starts(self.phrase) + len(self.phrase)
        following = corpus.tokens.take(ends[:, None] + np.arange(_LONGEST_ENDING + 1), mode="clip")
        following *= (following != BOUNDARY).cumprod(axis=1)
        counts: Counter[str] = Counter()
        for ids, number in zip(
            *np.unique(following[following[:, -1] == BOUNDARY], axis=0, return_counts=True), strict=True
        ):
            tokens = corpus.vocabulary.spell(ids[ids != BOUNDARY])
            if all(map(_is_closing, tokens)) and not (self._recipe.bans and any(self._recipe.bans.judge(tokens))):
                counts[" ".join([*tokens, EOS])] = int(number)
        return counts or Counter({"": 1})

    def _preceding(self, following: tuple[str, ...]) -> _Wheel:
        if following not in self._wheels:
            corpus = self._corpus
            starts = self._starts(following) if following else corpus.matches([None])
            ids, numbers = np.unique(corpus.tokens.take(starts - 1), return_counts=True)
            words = [BOS if word == EOS else word for word in corpus.vocabulary.spell(ids)]
            counts = dict(zip(words, numbers.tolist(), strict=True))
            if bans := self._recipe.bans:
                counts = {
                    w: counts[w] for w, banned in zip(words, bans.judge(words), strict=True) if w == BOS or not banned
                }
            if len(self._wheels) == _WHEELS_KEPT:
                self._wheels.clear()
            self._wheels[following] = self._wheel(counts)
        return self._wheels[following]

    def _wheel(self, counts: dict[str, int]) -> _Wheel:
        recipe = self._recipe
        outcomes = sorted(sorted(counts), key=counts.__getitem__, reverse=True)[: recipe.top_k]
        numbers = list(map(counts.__getitem__, outcomes))
        if len(numbers) < 2:
            return _Wheel(outcomes, numbers, [1.0] * len(numbers))
        ends = ((np.array(numbers) / numbers[0]) ** exponent(recipe.temperature)).cumsum()
        if recipe.top_p:
            ends = ends[: ends.searchsorted(recipe.top_p * ends[-1] * MARGIN) + 1]
        return _Wheel(outcomes[: len(ends)], numbers, (ends / ends[-1]).tolist())

    def _spin(self, wheel: _Wheel, following: Sequence[str], steps: list[Step] | None) -> str:
        self._dice.place[STEP] += 1
        self._dice.place[SPIN] = 0
        point = draw(self._dice) if len(wheel.ends) > 1 or steps is not None else 0.0
        chosen = wheel.likeliest(bisect_right(wheel.ends, point))
        if steps is not None:
            likeliest = tuple(map(wheel.likeliest, range(min(CANDIDATES_SHOWN, len(wheel.ends)))))
            steps.append(Step(" ".join(following), likeliest, (point,), chosen.word, chosen.probability))
        return chosen.word

    def grow(self, number: int, limit: int, steps: list[Step] | None = None) -> tuple[list[str], int]:
        """A sentence's tokens up to the phrase's end, or to its own if that is an ending, and the walk's outcome."""
        self._dice.place[SENTENCE], self._dice.place[STEP] = number, MAX_STEPS  # apart from the rightward draws
        tokens = list(self.phrase)
        if self._endings:
            tokens += self._spin(self._endings, [*tokens, "…"], steps).split()
        visited, outcome = set(), TOO_LONG
        for _ in range(limit):
            following = tuple(tokens[: self._recipe.depth])
            wheel = self._preceding(following)
            if not wheel.outcomes or following in visited:
                outcome = REPEATING if wheel.outcomes else DEAD_END
                break
            if self._recipe.top_k == 1:
                visited.add(following)
            word = self._spin(wheel, ["…", *following], steps)
            if word == BOS:
                outcome = ENDED
                break
            tokens.insert(0, word)
        return tokens[:-1] if tokens[-1] == EOS else tokens, outcome
