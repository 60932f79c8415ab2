"""What can be asked of generated sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TypedDict

from ngramstore.core.sampling import check_temperature
from ngramstore.core.smoothing import SMOOTHINGS
from ngramstore.errors import ArgumentError, at_least, one_of, option

_BEYOND_ANY_VOCABULARY = 1 << 40


class GenerateArguments(TypedDict, total=False):
    temperature: float
    seed: int | None
    smoothing: str
    top_k: int | None
    top_p: float | None
    context: int | None
    min_words: int | None
    max_words: int | None
    min_chars: int | None
    max_chars: int | None
    original: bool
    max_overlap: float | None
    unique: bool
    ban: Sequence[str]
    ban_patterns: Sequence[str]


@dataclass(frozen=True)
class GenerateOptions:
    temperature: float = 1.0
    seed: int | None = None
    smoothing: str = "none"
    top_k: int | None = None
    top_p: float | None = None
    context: int | None = None
    min_words: int | None = None
    max_words: int | None = None
    min_chars: int | None = None
    max_chars: int | None = None
    original: bool = False
    max_overlap: float | None = None
    unique: bool = False
    ban: Sequence[str] = ()
    ban_patterns: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_temperature(self.temperature)
        one_of("--smoothing", self.smoothing, SMOOTHINGS)
        at_least("--top-k", self.top_k, 1)
        at_least("--context", self.context, 0)
        for flag, value in (("--top-p", self.top_p), ("--max-overlap", self.max_overlap)):
            if not isinstance(value, float | int | Real | None):
                raise ArgumentError(f"{option(flag)} must be a number, not {value!r}")
        if self.top_p is not None and not 0 < self.top_p <= 1:
            raise ArgumentError(f"{option('--top-p')} must be above 0 and at most 1, not {self.top_p!r}")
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

    @property
    def wants_original(self) -> bool:
        return self.original or self.max_overlap is not None

    @property
    def limits_length(self) -> bool:
        return (self.min_words, self.max_words, self.min_chars, self.max_chars) != (None, None, None, None)

    @property
    def cut(self) -> tuple[int | None, float | None]:
        """Top-k and top-p as they take effect. Greedy is top-1."""
        top_k = self.top_k and min(self.top_k, _BEYOND_ANY_VOCABULARY)
        return 1 if self.temperature == 0 else top_k, None if self.top_p == 1 else self.top_p
