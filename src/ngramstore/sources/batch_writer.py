"""Gathers sources outside any lock, and commits them a batch at a time."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import fields
from typing import TypeVar

from ngramstore.db import model_writes
from ngramstore.db.connection import Connection
from ngramstore.db.count_writer import LARGE_RECOUNT
from ngramstore.db.models import ModelState
from ngramstore.db.sources import SourceRow, SourceTable
from ngramstore.results import IngestReport, Progress
from ngramstore.sources.batch import Batch
from ngramstore.sources.commit import Commit
from ngramstore.sources.recount import is_cheaper_to_recount, recount, text_of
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
        """Or, where the model is small beside what has been read, leave it all to be counted once at the end."""
        batch = self.batch
        if not batch.is_full:
            return False
        is_small = not (self.report.added or self.report.replaced) and (
            self._state is None or is_cheaper_to_recount(self._state, batch.tokens)
        )
        if not (is_small and batch.set_aside()):
            self.commit()
        return True

    def commit(self, vanished: Sequence[SourceRow] = ()) -> None:
        """`vanished` are sources to forget in the same transaction."""
        batch = self.batch
        if self._state is None:
            import ngramstore.db.migrate  # noqa: F401  (it may be needed, and loads while the workers finish)
        batch.tokenising.finish()
        batch.tokenising.stop()

        def work(connection: Connection, state: ModelState) -> IngestReport:
            report, memory = IngestReport(), self._stored.memory
            counts_at_end = batch.has_parts and not state.counts_only
            with closing(batch.each_part()) as parts:
                for is_last in parts:
                    commit = Commit(connection, state, batch, vanished if is_last else ())
                    report = combined(report, commit.run(memory, self._progress, counting=not counts_at_end))
            if counts_at_end:
                recount(connection, state, text_of(connection, state), memory, self._progress)
                model_writes.save(connection, state)
            return report

        if not (self._state or self.report.added or batch.has_text):  # blank text makes no model
            self.report = combined(self.report, IngestReport(skipped=len(batch.sources)))
        elif batch.sources or batch.files or batch.has_parts or vanished:
            if self._transaction:
                done = work(*self._transaction)
            else:
                done = self._stored.write(work, self.settings, self._is_large_recount())
            self.report = combined(self.report, done)
        batch.clear()

    def _is_large_recount(self) -> bool:
        """A guess, made ahead of the lock."""
        if self.batch.tokens < LARGE_RECOUNT // 3:
            return False
        state = self._stored.state()
        if state is None:
            return self.batch.tokens >= LARGE_RECOUNT

        def would_be(growth: int) -> bool:
            return is_cheaper_to_recount(state, growth) and state.tokens + growth >= LARGE_RECOUNT

        if not would_be(self.batch.tokens):
            return False
        # Text that the model already holds is most likely of a file that grew or moved, and adds nothing.
        return would_be(self.batch.tokens_outside({row.digest for row in self.look(SourceTable.all_chunks)}))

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
