"""The one way in which the reading jobs reach counts, so that they cannot tell a database from a snapshot."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol, TypeVar

from ngramstore.corpus.searching import Searcher
from ngramstore.db.connection import Row
from ngramstore.db.models import ModelState
from ngramstore.db.stored_text import StoredTextTable
from ngramstore.index.index import Index

T = TypeVar("T")
BULK_TOKENS = 20_000


class NgramRows(Protocol):
    """One model's n-grams as text. Words come in code-point order, and `n` is the n-grams' length."""

    def after(self, prefix: str, n: int) -> list[Row]:
        """(word, count) for every word seen after a prefix."""

    def count(self, prefix: str, n: int, word: str) -> int: ...

    def commonest(self, n: int, limit: int, markers: bool) -> list[Row]:
        """(prefix, word, count), commonest first."""

    def pages(self, n: int, min_count: int | None = None) -> Iterator[list[Row]]:
        """(prefix, word, count, ...) for every n-gram of one length, in key order."""


class TextReader(NamedTuple):
    state: ModelState
    searcher: Searcher
    table: StoredTextTable
    holders: Callable[[Iterable[int]], dict[int, list[str]]]
    """Gives the names of the sources that have each of some texts."""


class Indexes(Protocol):
    """Each method gives one committed state of the named models, no older than the call."""

    files: tuple[str, ...]
    """Those that hold the models."""
    tags: tuple[str, ...]
    """If there are any, only the sources that have all of them count."""

    def where(self, tags: Sequence[str]) -> "Indexes": ...

    def read(self, names: Sequence[str], work: Callable[[list[Index]], T], tokens: int = 0, text: bool = False) -> T:
        """Run `work`, which may be run again, and has the indexes to itself.

        `tokens` is about how many it will look up, and `text` whether it needs the models' stored text.
        """

    def is_bulk(self, names: Sequence[str], tokens: int) -> bool:
        """Whether work on this many tokens is large enough for `pinned`."""

    def pinned(self, names: Sequence[str], text: bool = False) -> AbstractContextManager[list[Index]]:
        """Whole indexes that stay as they are, with no lock held and no transaction open."""


class IndexSource(Indexes, Protocol):
    """The same for one store, which can also answer about one model at a time."""

    def where(self, tags: Sequence[str]) -> "IndexSource": ...

    def as_built(self, name: str) -> AbstractContextManager[Index]:
        """The same for an index that has followed no write, so that its ids and rows are all in order."""

    def read_rows(self, name: str, work: Callable[[ModelState, NgramRows], T], repeatable: bool = True) -> T: ...

    def read_text(self, name: str, work: Callable[[TextReader], T], action: str) -> T:
        """`action` is what the error names if the model has no text."""

    def discard(self, name: str) -> None:
        """Let go of what is kept of a model. Any later call would have noticed a change by itself."""

    def close(self) -> None: ...
