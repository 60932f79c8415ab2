"""What one model and a weighted mixture of models can both do: predict, complete and generate."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, Self, TypeVar, Unpack

from ngramstore.core.sampling import check_temperature
from ngramstore.core.smoothing import SMOOTHINGS
from ngramstore.errors import ArgumentError, GenerationError, at_least, one_of, option
from ngramstore.generation.generator import Generator
from ngramstore.generation.options import GenerateArguments, GenerateOptions
from ngramstore.index.source import IndexSource
from ngramstore.query import completion, lookups
from ngramstore.query.bans import bans
from ngramstore.query.blend import Blend, blend_of
from ngramstore.results import Completion, Explanation, Prediction
from ngramstore.text.names import checked_all

T = TypeVar("T")
MAX_SENTENCES = 10_000_000
_TOKENS_PER_SENTENCE = 25
_ALL = 1 << 40


class Mixture:
    """The weighted sum of models' probabilities. Get one from `Store.mix`."""

    def __init__(self, source: IndexSource, weights: Mapping[str, float]) -> None:
        self._source = source
        self._names = sorted(weights)
        self._weights = [weights[name] / sum(weights.values()) for name in self._names]

    def _with_blend(self, work: Callable[[Blend], T], tokens: int = 0, text: bool = False) -> T:
        return self._source.read(self._names, lambda indexes: work(blend_of(indexes, self._weights)), tokens, text)

    def where(self, *, tags: Sequence[str]) -> Self:
        """A view that answers from the sources that have every one of the tags. It stores nothing."""
        view = copy.copy(self)
        if labels := checked_all("tag", tags):
            view._source = self._source.where(labels)
        return view

    def predict(
        self,
        prefix: str = "",
        *,
        top: int = 10,
        temperature: float = 1.0,
        smoothing: str = "none",
        start: bool = False,
    ) -> Prediction:
        """The `top` likeliest next words (0 for all). With `start`, the prefix opens a sentence."""
        at_least("--top", top, 0)
        check_temperature(temperature)
        one_of("--smoothing", smoothing, SMOOTHINGS)
        limit = min(top, _ALL) or None
        return self._with_blend(lambda blend: lookups.predict(blend, prefix, start, limit, smoothing, temperature))

    def complete(
        self,
        text: str,
        *,
        top: int = 10,
        smoothing: str = "kneser-ney",
        ban: Sequence[str] = (),
        ban_patterns: Sequence[str] = (),
        words_only: bool = False,
        min_count: int | None = None,
    ) -> Completion:
        """Suggestions for the half-typed last word or, after a space, for the next word."""
        at_least("--top", top, 0)
        at_least("--min-count", min_count, 1)
        one_of("--smoothing", smoothing, SMOOTHINGS)

        def work(blend: Blend) -> Completion:
            banned = bans(ban, ban_patterns, blend.tokenizer.kind) if ban or ban_patterns else None
            request = completion.Request(
                min(top, _ALL) or None, smoothing, banned, words_only, min(min_count or 1, _ALL)
            )
            return completion.complete(blend, text, request)

        return self._with_blend(work)

    def generate(self, prompt: str = "", **options: Unpack[GenerateArguments]) -> str:
        """One sentence that starts with the prompt. Raises GenerationError if none meets the options."""
        checked, seed = checked_options(1, options)
        return self._with_blend(
            lambda blend: next(Generator(blend, prompt, checked, seed, shared=True).sentences(1)).text,
            text=checked.needs_text,
        )

    def generate_many(self, n: int, prompt: str = "", **options: Unpack[GenerateArguments]) -> list[str]:
        """`n` sentences. With a seed, a smaller `n` gives the first of them."""
        return list(self.iter_generate(n, prompt, **options))

    def iter_generate(self, n: int, prompt: str = "", **options: Unpack[GenerateArguments]) -> Iterator[str]:
        """The same sentences as they are made, all from the state that the model has when the first is asked for."""
        return self._generated(
            n, prompt, *checked_options(n, options), lambda made: (each.text for each in made.sentences(n))
        )

    def explain(self, n: int = 1, prompt: str = "", **options: Unpack[GenerateArguments]) -> list[Explanation]:
        """The sentences that `generate_many` gives, each with the steps that made it."""
        return list(
            self._generated(n, prompt, *checked_options(n, options), lambda made: map(made.explain, made.sentences(n)))
        )

    def _generated(
        self,
        n: int,
        prompt: str,
        options: GenerateOptions,
        seed: int | None,
        results: Callable[[Generator], Iterator[T]],
    ) -> Iterator[T]:
        tokens, text = n * _TOKENS_PER_SENTENCE, options.needs_text
        if self._source.is_bulk(self._names, tokens):
            with self._source.pinned(self._names, text) as indexes:
                yield from results(Generator(Blend(indexes, self._weights), prompt, options, seed, shared=False))
            return

        # Nothing may be yielded under a lock or in a transaction, so a small job is done before any of it is.
        def work(blend: Blend) -> tuple[list[T], GenerationError | None]:
            made: list[T] = []
            try:
                made.extend(results(Generator(blend, prompt, options, seed, shared=True)))
            except GenerationError as error:
                return made, error
            return made, None

        made, error = self._with_blend(work, tokens, text)
        yield from made
        if error:
            raise error


def checked_options(n: int, arguments: GenerateArguments) -> tuple[GenerateOptions, int | None]:
    at_least("-n", n, 0)
    if n > MAX_SENTENCES:
        raise ArgumentError(
            f"{option('-n')} is at most {MAX_SENTENCES:,}; for more, make several calls with different seeds"
        )
    seed = arguments.pop("seed", None)
    try:
        return _kept_options(**arguments), seed
    except TypeError:  # a list of bans is no key, and a keyword that does not exist fails again here
        return GenerateOptions(**arguments), seed


@lru_cache(maxsize=64, typed=True)
def _kept_options(**arguments: Any) -> GenerateOptions:
    """Checking the options takes as long as making a sentence."""
    return GenerateOptions(**arguments)
