"""What one model and a weighted mixture of models can both do: predict, complete, generate and score."""

import copy
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, Self, TypeVar, Unpack

from ngramstore.core.sampling import check_temperature
from ngramstore.core.smoothing import SMOOTHINGS
from ngramstore.errors import ArgumentError, GenerationError, at_least, one_of, option
from ngramstore.formats.target import Output, writing
from ngramstore.generation.generator import Generator
from ngramstore.generation.options import GenerateArguments, GenerateOptions
from ngramstore.index.members import Members
from ngramstore.index.source import Indexes
from ngramstore.inputs.options import Paths, ReadArguments, ReadOptions
from ngramstore.query import completion, lookups
from ngramstore.query.bans import bans
from ngramstore.query.blend import Blend, blend_of
from ngramstore.results import Completion, Explanation, FilterReport, Perplexity, Prediction, Score, Tuning
from ngramstore.scoring.lines import line_scorer
from ngramstore.scoring.mixed import scorer_of
from ngramstore.scoring.sentences import CHARS_PER_TOKEN, score_many, score_one, size_of
from ngramstore.text.names import checked_all

T = TypeVar("T")
MAX_SENTENCES = 10_000_000
_TOKENS_PER_SENTENCE = 25
_ALL = 1 << 40
_PINNED_CHARS, _LONG_SENTENCE_CHARS = 1 << 23, 1 << 13


class Mixture:
    """The weighted sum of models' probabilities. Get one from `Store.mix` or `mix`."""

    def __init__(self, source: Indexes, weights: Mapping[str, float]) -> None:
        if not (all(weight >= 0 for weight in weights.values()) and 0 < sum(weights.values()) < math.inf):
            raise ArgumentError(
                f"the weights of {option('--mix')} must be numbers, 0 or more, and at least one above 0"
            )
        self._source = source
        self._names = sorted(name for name in weights if weights[name])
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
        smoothing: str | None = None,
        start: bool = False,
    ) -> Prediction:
        """The `top` likeliest next words (0 for all). With `start`, the prefix opens a sentence."""
        at_least("--top", top, 0)
        check_temperature(temperature)
        one_of("--smoothing", "none" if smoothing is None else smoothing, SMOOTHINGS)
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

    def score(
        self,
        text: str,
        *,
        smoothing: str = "kneser-ney",
        bos: bool = True,
        eos: bool = True,
        explain: bool = False,
    ) -> Score:
        """The probability of the text as one sentence or, without `bos` and `eos`, as a fragment."""
        if (
            explain
            or type(text) is not str
            or smoothing not in SMOOTHINGS
            or len(text) > _LONG_SENTENCE_CHARS
            or len(self._names) > 1
        ):
            return self.score_many([text], smoothing=smoothing, bos=bos, eos=eos, explain=explain)[0]
        return self._source.read(
            self._names,
            lambda indexes: score_one(line_scorer(indexes[0]), text, smoothing, bos, eos),
            len(text) // CHARS_PER_TOKEN,
        )

    def score_many(
        self,
        texts: Iterable[str],
        *,
        smoothing: str = "kneser-ney",
        bos: bool = True,
        eos: bool = True,
        explain: bool = False,
    ) -> list[Score]:
        """Score each text, faster than one at a time."""
        one_of("--smoothing", smoothing, SMOOTHINGS)
        listed = [texts] if isinstance(texts, str) else list(texts)
        size = size_of(listed)
        if size > _PINNED_CHARS and self._source.is_bulk(self._names, size // CHARS_PER_TOKEN):
            with self._source.pinned(self._names) as indexes:  # so that other threads need not wait
                return score_many(scorer_of(indexes, self._weights, False), listed, smoothing, bos, eos, explain)
        return self._source.read(
            self._names,
            lambda indexes: score_many(scorer_of(indexes, self._weights, True), listed, smoothing, bos, eos, explain),
            size // CHARS_PER_TOKEN,
        )

    def perplexity(
        self,
        paths: Paths,
        *,
        smoothing: str = "kneser-ney",
        each: Callable[[Perplexity], None] | None = None,
        **reading: Unpack[ReadArguments],
    ) -> Perplexity:
        """Of files, read as `ingest` reads them. `each` is called for every file or record, in order."""
        from ngramstore.inputs.walk import Walk
        from ngramstore.scoring.files import FileScorer
        from ngramstore.scoring.perplexity import perplexity

        one_of("--smoothing", smoothing, SMOOTHINGS)
        options = ReadOptions(**reading)
        walk = Walk(paths, options, self._source.files)
        return perplexity(FileScorer(self._source, self._names, self._weights, smoothing), walk, options, each)

    def tune(self, paths: Paths, **reading: Unpack[ReadArguments]) -> Tuning:
        """The weights that give held-out files the lowest perplexity, whatever the mixture's own are."""
        from ngramstore.inputs.walk import Walk
        from ngramstore.scoring.files import FileScorer
        from ngramstore.scoring.tuning import best_weights, member_probabilities

        if len(self._names) < 2:
            raise ArgumentError(f"tuning needs a mixture; name two models or more with {option('--mix')}")
        options = ReadOptions(**reading)
        files = FileScorer(self._source, self._names, self._weights, "kneser-ney")
        walk = Walk(paths, options, self._source.files)
        weights, perplexity = best_weights(member_probabilities(files, walk, options))
        return Tuning(dict(zip(self._names, weights.tolist(), strict=True)), perplexity)

    def filter(
        self,
        path: str | os.PathLike[str],
        output: Output,
        *,
        max_perplexity: float | None = None,
        min_perplexity: float | None = None,
        smoothing: str = "kneser-ney",
        split: str | None = None,
        encoding: str | None = None,
        format: str | None = None,
        field: str | None = None,
        column: int | None = None,
    ) -> FilterReport:
        """Copy the records or lines whose perplexity is within the bounds, unchanged, to a path or a binary stream."""
        from ngramstore.inputs.walk import Walk
        from ngramstore.scoring.filtering import Filter

        one_of("--smoothing", smoothing, SMOOTHINGS)
        job = Filter(lambda texts: self.score_many(texts, smoothing=smoothing), min_perplexity, max_perplexity)
        options = ReadOptions(split=split, encoding=encoding, format=format, field=field, column=column)
        walk = Walk(path, options, self._source.files)
        tokenizer = self._source.read(self._names, lambda indexes: indexes[0].tokenizer.kind)
        with writing(output, self._source.files) as stream:
            return job.run(walk, options, tokenizer, stream)

    def export(self, output: Output, *, format: str | None = None) -> None:
        """Write the mixture, statically interpolated, as an ARPA file or a snapshot."""
        from ngramstore.formats.exports import Export

        Export(output, format).of_mixture(self._source, self._names, self._weights)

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


def mix(weights: Mapping[Mixture, float]) -> Mixture:
    """A mixture of models from any stores, snapshots and views among them. They are known by their names."""
    labels: dict[str, Mixture] = {}
    for model in weights:
        if not isinstance(model, Mixture) or len(model._names) != 1:
            raise ArgumentError(f"mix takes models with their weights, not {model!r}; get one from Store.model")
        [name] = model._names
        labels[f"{name} ({len(labels) + 1})" if name in labels else name] = model
    return labelled_mix({label: (model, weights[model]) for label, model in labels.items()})


def labelled_mix(members: Mapping[str, tuple[Mixture, float]]) -> Mixture:
    source = Members({label: (model._source, model._names[0]) for label, (model, _) in members.items()})
    return Mixture(source, {label: weight for label, (_, weight) in members.items()})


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
