"""What can be asked of generated sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, TypedDict

from ngramstore.core.declarations import Described
from ngramstore.core.sampling import check_temperature
from ngramstore.core.smoothing import SMOOTHINGS
from ngramstore.errors import ArgumentError, at_least, one_of, option

_BEYOND_ANY_VOCABULARY = 1 << 40


class GenerateArguments(TypedDict, total=False):
    """The fields of `GenerateOptions`, for type checkers."""

    contains: str | None
    ends_with: str | None
    temperature: float
    seed: int | None
    smoothing: str | None
    top_k: int | None
    top_p: float | None
    context: int | None
    min_words: int | None
    max_words: int | None
    min_chars: int | None
    max_chars: int | None
    max_tokens: int | None
    original: bool
    max_overlap: float | None
    unique: bool
    ban: Sequence[str]
    ban_patterns: Sequence[str]


@dataclass(frozen=True)
class GenerateOptions:
    temperature: Annotated[float, Described("0 is greedy; above 1 is wilder.", "T", ("--temperature", "-t"))] = 1.0
    seed: Annotated[int | None, Described("The same seed and counts give the same text.", "N")] = None
    smoothing: Annotated[str | None, Described("none, softmax or kneser-ney.", "KIND")] = None
    top_k: Annotated[int | None, Described("Draw from the K likeliest words only.", "K")] = None
    top_p: Annotated[float | None, Described("Draw from the likeliest words that sum to P.", "P")] = None
    context: Annotated[int | None, Described("Look at only K previous tokens.", "K")] = None
    contains: Annotated[str | None, Described("Grow each sentence around this phrase of the corpus.", "PHRASE")] = None
    ends_with: Annotated[str | None, Described("Grow each sentence back from this ending.", "PHRASE")] = None
    min_words: Annotated[int | None, Described("At least N words, with the prompt.", "N")] = None
    max_words: Annotated[int | None, Described("At most N words, with the prompt.", "N")] = None
    min_chars: Annotated[int | None, Described("At least N characters, with the prompt.", "N")] = None
    max_chars: Annotated[int | None, Described("At most N characters, with the prompt.", "N")] = None
    max_tokens: Annotated[int | None, Described("Stop after N new tokens, even in mid-sentence.", "N")] = None
    original: Annotated[bool, Described("Share no long run of words with the corpus.")] = False
    max_overlap: Annotated[
        float | None, Described("The longest run for --original: words, or a share below 1.", "N")
    ] = None
    unique: Annotated[bool, Described("No sentence twice.")] = False
    ban: Annotated[Sequence[str], Described("Never say this, in any letter case. Repeatable.", "WORD")] = ()
    ban_patterns: Annotated[
        Sequence[str], Described("Never say what matches. Repeatable.", "REGEX", ("--ban-pattern",))
    ] = ()

    def __post_init__(self) -> None:
        check_temperature(self.temperature)
        one_of("--smoothing", "none" if self.smoothing is None else self.smoothing, SMOOTHINGS)
        at_least("--top-k", self.top_k, 1)
        at_least("--max-tokens", self.max_tokens, 1)
        at_least("--context", self.context, 0)
        for flag, value in (("--top-p", self.top_p), ("--max-overlap", self.max_overlap)):
            if not isinstance(value, float | int | Real | None):
                raise ArgumentError(f"{option(flag)} must be a number, not {value!r}")
        if self.top_p is not None and not 0 < self.top_p <= 1:
            raise ArgumentError(f"{option('--top-p')} must be above 0 and at most 1, not {self.top_p!r}")
        if self.contains is not None and self.ends_with is not None:
            raise ArgumentError(
                f"a sentence grows from one phrase; drop {option('--contains')} or {option('--ends-with')}"
            )
        if self.phrase is not None and not (isinstance(self.phrase, str) and self.phrase.strip()):
            raise ArgumentError(f"{self.phrase_option} needs a phrase of at least one word, not {self.phrase!r}")
        if self.phrase and self.smoothing not in (None, "none"):
            raise ArgumentError(
                f"{self.phrase_option} draws from the corpus's own counts; drop {option('--smoothing')}"
            )
        if self.phrase and self.max_tokens:
            raise ArgumentError(f"{self.phrase_option} makes whole sentences; drop {option('--max-tokens')}")
        overlap = self.max_overlap
        if overlap is not None and not (0 < overlap < 1 or (overlap >= 1 and overlap % 1 == 0)):
            raise ArgumentError(
                f"{option('--max-overlap')} must be a number of words, or a share such as 0.5, not {overlap!r}"
            )
        for unit, least, most in (
            ("words", self.min_words, self.max_words),
            ("chars", self.min_chars, self.max_chars),
        ):
            at_least(f"--min-{unit}", least, 0)
            at_least(f"--max-{unit}", most, 1)
            if least and most and least > most:
                low, high = option(f"--min-{unit}", least), option(f"--max-{unit}", most)
                raise ArgumentError(f"{low} is above {high}; change one of them")

    def depth(self, order: int) -> int:
        """The most tokens that a prefix may have in a model of this order."""
        return order - 1 if self.context is None else min(self.context, order - 1)

    @property
    def wants_original(self) -> bool:
        return self.original or self.max_overlap is not None

    @property
    def phrase(self) -> str | None:
        return self.ends_with if self.contains is None else self.contains

    @property
    def phrase_option(self) -> str:
        return option("--ends-with" if self.contains is None else "--contains")

    @property
    def needs_text(self) -> bool:
        return self.wants_original or self.phrase is not None

    @property
    def limits_length(self) -> bool:
        return (self.min_words, self.max_words, self.min_chars, self.max_chars) != (None, None, None, None)

    @property
    def cut(self) -> tuple[int | None, float | None]:
        """Top-k and top-p as they take effect. Greedy is top-1."""
        top_k = self.top_k and min(self.top_k, _BEYOND_ANY_VOCABULARY)
        return 1 if self.temperature == 0 else top_k, None if self.top_p == 1 else self.top_p
