"""A model's settings, which are fixed when it is made, and the store's memory budget."""

import re
from dataclasses import dataclass
from typing import Annotated

from ngramstore.core.declarations import Described
from ngramstore.errors import ArgumentError, one_of, option

MAX_ORDER = 10
TOKENIZERS = ("words", "whitespace", "chars")
DEFAULT_MEMORY = "512M"
MIN_MEMORY = 64 << 10


def check_order(order: int | None) -> None:
    if order is not None and not (isinstance(order, int) and 1 <= order <= MAX_ORDER):
        raise ArgumentError(f"{option('--order')} must be a whole number from 1 to {MAX_ORDER}, not {order!r}")


@dataclass(frozen=True)
class Settings:
    order: int = 4
    tokenizer: str = "words"
    lowercase: bool = False


@dataclass(frozen=True)
class RequestedSettings:
    """The settings that a caller named; None leaves one to the model, or to its default."""

    order: Annotated[int | None, Described("A new model's longest n-gram, 1 to 10; 4 unless given.", "N")] = None
    tokenizer: Annotated[
        str | None, Described("A new model's tokens: words (the default), whitespace or chars.", "KIND")
    ] = None
    lowercase: Annotated[bool | None, Described("Make a new model ignore letter case.")] = None

    def __post_init__(self) -> None:
        check_order(self.order)
        if self.tokenizer is not None:
            one_of("--tokenizer", self.tokenizer, TOKENIZERS)

    def with_defaults(self) -> Settings:
        return Settings(**{key: value for key, value in vars(self).items() if value is not None})

    def check(self, model: str, actual: Settings) -> None:
        other_model = f"or name a new model with {option('--model')}"
        if self.order not in (None, actual.order):
            raise ArgumentError(
                f"model {model!r} counts up to order {actual.order}, not {self.order}; drop {option('--order')}, "
                f"or change it with: ngramstore rebuild -m {model} --order {self.order}"
            )
        if self.tokenizer not in (None, actual.tokenizer):
            raise ArgumentError(
                f"model {model!r} uses the tokenizer {actual.tokenizer}, not {self.tokenizer}; "
                f"drop {option('--tokenizer')}, {other_model}"
            )
        if self.lowercase not in (None, actual.lowercase):
            made = "with" if actual.lowercase else "without"
            raise ArgumentError(
                f"model {model!r} was made {made} {option('--lowercase', True)}; "
                f"drop {option('--lowercase')}, {other_model}"
            )


def parse_memory(size: int | str) -> int:
    """Bytes, from a number of them or from text such as 512M or 2GB."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])i?)?B?", str(size).strip(), re.IGNORECASE)
    total = int(float(match[1]) * 1024 ** " KMGT".index((match[2] or " ").upper())) if match else 0
    if total < MIN_MEMORY:
        raise ArgumentError(f"{option('--memory')} must be a size such as 256M or 2G, and at least 64K, not {size!r}")
    return total
