"""What one model and a weighted mixture of models can both do: predict, complete and generate."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar, Unpack

from ngramstore.core.sampling import check_temperature
from ngramstore.core.smoothing import SMOOTHINGS
from ngramstore.errors import ArgumentError, at_least, one_of
from ngramstore.generation.explanation import explain
from ngramstore.generation.generator import Generator
from ngramstore.generation.options import GenerateArguments, GenerateOptions
from ngramstore.query import lookups
from ngramstore.query.bans import bans
from ngramstore.query.ranking import Members, Question
from ngramstore.query.view import View, Views
from ngramstore.results import Completion, Explanation, Prediction

T = TypeVar("T")
MAX_SENTENCES = 10_000_000


class Mixture:
    """The weighted sum of models' probabilities. Get one from `Store.mix`."""

    def __init__(self, views: Views, weights: Mapping[str, float]) -> None:
        self._views = views
        self._names = sorted(weights)
        self._weights = [weights[name] / sum(weights.values()) for name in self._names]

    def _with_members(self, work: Callable[[Members], T]) -> T:
        def call(views: list[View]) -> T:
            first = views[0]
            for view in views:
                view.require_text()
                if (view.tokenizer.kind, view.tokenizer.lowercase) != (
                    first.tokenizer.kind,
                    first.tokenizer.lowercase,
                ):
                    raise ArgumentError(
                        f"models {first.model.name!r} and {view.model.name!r} differ in --tokenizer or "
                        "--lowercase, so they cannot be mixed; ingest one again with the other's settings"
                    )
            return work(list(zip(views, self._weights, strict=True)))

        return self._views.read(self._names, call)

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
        question = Question(smoothing, temperature, min(top, 1 << 40) or None)
        return self._with_members(lambda members: lookups.predict(members, prefix, start, question))

    def complete(
        self,
        text: str,
        *,
        top: int = 10,
        smoothing: str = "kneser-ney",
        ban: Sequence[str] = (),
        ban_patterns: Sequence[str] = (),
    ) -> Completion:
        """Suggestions for the half-typed last word or, after a space, for the next word."""
        at_least("--top", top, 0)
        one_of("--smoothing", smoothing, SMOOTHINGS)

        def work(members: Members) -> Completion:
            banned = bans(ban, ban_patterns, members[0][0].tokenizer.kind)
            return lookups.complete(members, text, min(top, 1 << 40) or None, smoothing, banned)

        return self._with_members(work)

    def generate(self, prompt: str = "", **options: Unpack[GenerateArguments]) -> str:
        """One sentence that starts with the prompt. Raises GenerationError if none meets the options."""
        return self.generate_many(1, prompt, **options)[0]

    def generate_many(self, n: int, prompt: str = "", **options: Unpack[GenerateArguments]) -> list[str]:
        """`n` sentences. With a seed, a smaller `n` gives the first of them."""
        return self._generate(n, prompt, options, lambda generator: [text for _, text in generator.sentences(n)])

    def explain(self, n: int = 1, prompt: str = "", **options: Unpack[GenerateArguments]) -> list[Explanation]:
        """The sentences that `generate_many` gives, each with the steps that made it."""
        return self._generate(
            n,
            prompt,
            options,
            lambda generator: [explain(generator, found) for found in generator.sentences(n)],
        )

    def _generate(self, n: int, prompt: str, arguments: GenerateArguments, work: Callable[[Generator], T]) -> T:
        at_least("-n", n, 0)
        if n > MAX_SENTENCES:
            raise ArgumentError(f"-n is at most {MAX_SENTENCES:,}; for more, make several calls with different seeds")
        options = GenerateOptions(**arguments)
        return self._with_members(lambda members: work(Generator(members, prompt or "", options)))
