"""The part of `CountTable`'s writing that each database does in its own way."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Protocol

from ngramstore.core.arrays import Array
from ngramstore.core.rows import CountedRows, CountRows, NumberedRows

Batches = Iterable[CountRows | NumberedRows]
LARGE_RECOUNT = 800_000
"""In tokens. From here on, laying out SQLite's pages repays loading the compiler."""
BATCHES_AHEAD = 6
"""Another thread spells out and lays out this many while the database is busy with the last."""
Addition = Callable[[], Array]
"""Adds to some rows, inserting new ones and deleting those that reach zero. Returns their counts and continuations."""
Planner = Callable[[CountRows], Addition]
"""Prepares an addition, which one other thread may do while earlier additions run."""


class CountWriter(Protocol):
    def load(self, batches: Batches) -> None: ...

    def load_counted(self, rows: CountedRows, size: int) -> None: ...

    def adding(self, stamp: int | None) -> AbstractContextManager[Planner]: ...
