"""The part of `CountTable`'s writing that each database does in its own way."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from ngramstore.core.arrays import Array
from ngramstore.db.connection import Row


class CountRows(NamedTuple):
    """Rows of the count table that share a length, in key order."""

    n: int
    prefixes: list[str]
    words: list[str]
    counts: Array
    continuations: Array


class CountWriter(Protocol):
    def load(self, batches: Iterable[CountRows]) -> None: ...

    def add(self, rows: CountRows) -> list[Row]: ...
