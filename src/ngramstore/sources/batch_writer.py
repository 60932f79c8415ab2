"""Gathers sources outside any lock, and commits them a batch at a time."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import TypeVar

from ngramstore.db.connection import Connection
from ngramstore.db.models import ModelState
from ngramstore.db.sources import SourceRow, SourceTable
from ngramstore.results import IngestReport, Progress
from ngramstore.sources.batch import Batch
from ngramstore.sources.commit import Commit
from ngramstore.sources.stored_model import StoredModel

T = TypeVar("T")


def combined(first: IngestReport, second: IngestReport) -> IngestReport:
    return IngestReport(*(getattr(first, field.name) + getattr(second, field.name) for field in fields(first)))


class BatchWriter:
    """Inside `with writer.batch`, add to the batch, call `commit_if_full` now and then, and end with `commit`."""

    def __init__(self, stored: StoredModel, progress: Progress | None = None) -> None:
        self._stored = stored
        self._progress = progress
        self._state = stored.state()
        self._transaction: tuple[Connection, ModelState] | None = None
        self.settings = self._state.settings if self._state else stored.requested.with_defaults()
        self.batch = Batch(self.settings, stored.memory)
        self.report = IngestReport()

    def look(self, query: Callable[[SourceTable], list[T]]) -> list[T]:
        """Ask the model something ahead of the lock. The answer only saves work: a commit checks again."""
        if (state := self._state) is None:
            return []
        return self._stored.database.read(lambda connection: query(SourceTable(connection, state.id)))

    def is_shared_between_hosts(self) -> bool:
        """False for a model that is yet to be made, which has no host's sources."""
        return bool(self._state) and self._stored.database.read(lambda connection: connection.shared_between_hosts)

    def commit_if_full(self) -> bool:
        if full := self.batch.is_full:
            self.commit()
        return full

    def commit(self, vanished: Sequence[SourceRow] = ()) -> None:
        """`vanished` are sources to forget in the same transaction."""
        batch = self.batch

        def work(connection: Connection, state: ModelState) -> IngestReport:
            return Commit(connection, state, batch, vanished).run(self._stored.memory, self._progress)

        if not (self._state or self.report.added or batch.has_text):  # blank text makes no model
            self.report = combined(self.report, IngestReport(skipped=len(batch.sources)))
        elif batch.sources or batch.files or vanished:
            done = work(*self._transaction) if self._transaction else self._stored.write(work, self.settings)
            self.report = combined(self.report, done)
        batch.clear()

    def in_one_transaction(self, gather: Callable[[], None]) -> None:
        """Commit all that `gather` adds, or none of it. After a lost connection it is called again."""
        self.commit()
        before = self.report

        def work(connection: Connection, state: ModelState) -> IngestReport:
            self.batch.clear()
            self.report, self._transaction = IngestReport(), (connection, state)
            gather()
            self.commit()
            return self.report

        try:
            before = combined(before, self._stored.write(work, self.settings))
        finally:
            self.batch.clear()
            self.report, self._transaction = before, None
