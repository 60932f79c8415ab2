"""What the API returns. The command line's --json prints the same fields."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the work done, and the stage's total (0 when it is not known)."""


@dataclass(frozen=True, slots=True)
class IngestReport:
    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    removed: int = 0
    duplicates: int = 0
    skipped: int = 0
    sentences: int = 0
    tokens: int = 0
    failures: tuple[str, ...] = ()
    forgotten: int = 0
    """Records that were left out because they had been forgotten."""
    broken: int = 0
    """Records and lines that `skip_broken` passed over."""
    exports: tuple[str, ...] = ()
    """The kinds of chat export that were recognised."""
    left_out: int = 0
    """Their messages that were not learned: bots', notices, placeholders, reposts and what is not public."""


@dataclass(frozen=True, slots=True)
class ForgetReport:
    removed: int
    names: tuple[str, ...]
    other_hosts: int = 0
    """Sources under the same paths that were left, because another host put them there."""


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    tags: tuple[str, ...]
    sentences: int
    tokens: int
    time: datetime


@dataclass(frozen=True, slots=True)
class ModelInfo:
    name: str
    order: int
    tokenizer: str
    lowercase: bool
    counts_only: bool
    revision: int
    sources: int
    sentences: int
    tokens: int
    vocabulary: int
    ngrams: tuple[int, ...]
    discounts: tuple[tuple[float, float, float], ...]
    database_bytes: int
    outdated: int = 0


@dataclass(frozen=True, slots=True)
class CheckReport:
    model: str
    ok: bool
    ngrams: int
    differences: int
    examples: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class NextWord:
    word: str
    count: int | None
    probability: float


@dataclass(frozen=True, slots=True)
class Prediction:
    prefix: str
    total: int | None
    rest: float
    words: tuple[NextWord, ...]


@dataclass(frozen=True, slots=True)
class Suggestion:
    word: str
    probability: float


@dataclass(frozen=True, slots=True)
class Completion:
    words: tuple[Suggestion, ...]
    start: int = 0
    """Where the text that a suggestion replaces begins, in code points."""


@dataclass(frozen=True, slots=True)
class PhraseCount:
    phrase: str
    count: int
    total: int
    probability: float


@dataclass(frozen=True, slots=True)
class Match:
    """`left`, `match` and `right` read as prose when they are put end to end."""

    source: str
    left: str
    match: str
    right: str


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    count: int


@dataclass(frozen=True, slots=True)
class Search:
    total: int
    matches: tuple[Match, ...] = ()
    groups: tuple[Group, ...] = ()


@dataclass(frozen=True, slots=True)
class Reply:
    """`keyword` is None if the sentence was not grown from a word of the message."""

    text: str
    keyword: str | None


@dataclass(frozen=True, slots=True)
class NgramCount:
    ngram: str
    count: int


@dataclass(frozen=True, slots=True)
class Step:
    """One word of a generated sentence. `draws` has one more entry for each spin of a shorter prefix."""

    prefix: str
    candidates: tuple[NextWord, ...]
    draws: tuple[float, ...]
    word: str
    probability: float


@dataclass(frozen=True, slots=True)
class Explanation:
    text: str
    steps: tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class TokenScore:
    token: str
    log10: float
    length: int


@dataclass(frozen=True, slots=True)
class Score:
    """`log10` is minus infinity for a sentence that is impossible."""

    text: str
    log10: float
    tokens: int
    unknown: int
    steps: tuple[TokenScore, ...] = ()


@dataclass(frozen=True, slots=True)
class Perplexity:
    """`name` is the document's, and None for the whole input."""

    name: str | None
    perplexity: float
    perplexity_known: float
    log10: float
    sentences: int
    tokens: int
    unknown: int


@dataclass(frozen=True, slots=True)
class Tuning:
    weights: dict[str, float]
    perplexity: float


@dataclass(frozen=True, slots=True)
class FilterReport:
    kept: int
    dropped: int


@dataclass(frozen=True, slots=True)
class Upgrade:
    """The schema's versions. `before` is None if the database had no tables of ours."""

    before: str | None
    after: str
