"""The part of `CountTable`'s writing that each database does in its own way."""

from collections.abc import Iterable
from typing import Protocol

from ngramstore.core.rows import CountRows, NumberedRows
from ngramstore.db.connection import Row
from ngramstore.results import Progress

Batches = Iterable[CountRows | NumberedRows]
BATCHES_AHEAD = 6
"""Another thread spells out and lays out this many while the database is busy with the last."""


class CountWriter(Protocol):
    def load(self, batches: Batches) -> None: ...

    def load_counted(self, batches: Iterable[NumberedRows], size: int, progress: Progress | None) -> None: ...

    def add(self, rows: CountRows) -> list[Row]: ...
