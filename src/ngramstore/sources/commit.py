"""Commits a batch: decides, under the write lock, what each of its sources means for the model."""

from collections.abc import Sequence
from dataclasses import replace

from ngramstore.db import model_writes
from ngramstore.db.connection import Connection
from ngramstore.db.models import ModelState
from ngramstore.db.record_files import RecordFileTable
from ngramstore.db.sources import SourceRow, SourceTable
from ngramstore.results import IngestReport, Progress
from ngramstore.sources.batch import Batch
from ngramstore.sources.file_change import FileChange
from ngramstore.sources.source_change import SourceChange
from ngramstore.sources.tags_and_times import TagsAndTimes
from ngramstore.sources.twins import Twins


class Commit:
    """It may be run again after a lost connection, so it changes nothing in the batch that it decides by."""

    def __init__(
        self, connection: Connection, state: ModelState, batch: Batch, vanished: Sequence[SourceRow] = ()
    ) -> None:
        """`vanished` are sources to forget, unless someone has changed them since they were listed."""
        self._connection = connection
        self._state = state
        self._batch = batch
        self._table = SourceTable(connection, state.id)
        self._files = RecordFileTable(connection, state.id)
        self._existing = self._table.named({*batch.sources, *batch.files, *(row.name for row in vanished)})
        self._vanished = [row for row in vanished if self._existing.get(row.name) == row]

    def run(self, memory: int, progress: Progress | None = None, counting: bool = True) -> IngestReport:
        existing, batch = self._existing, self._batch
        files = FileChange(self._connection, self._state.id, batch, existing)
        files.save()
        sources = [source for source in batch.sources.values() if source.origin not in files.refused]
        forgotten = files.forgotten(sources)
        sources = [source for source in sources if source.name not in forgotten]

        gone = [*files.stale, *self._vanished, *(existing[name] for name in forgotten if name in existing)]
        staying = {source.name for source in sources}
        removed = {row.name: row for row in gone if row.origin not in files.untouched and row.name not in staying}
        unchanged = [source for source in sources if source.is_same_as(existing.get(source.name))]
        different = [source for source in sources if not source.is_same_as(existing.get(source.name))]
        arriving = [each for each in different if each.keep_empty or each.name in existing or each.read_chunks()]

        reread = [
            replace(source, time=source.time or row.time, host=row.host)
            for source in unchanged
            if (row := existing[source.name]).rules < source.rules
        ]
        current = [source for source in unchanged if existing[source.name].rules >= source.rules]

        twins = Twins(self._table, self._files, [source for source in current if source.file] + arriving + reread)
        tags_and_times = TagsAndTimes(self._table, existing)
        arriving = tags_and_times.inherit(arriving, twins, batch)
        moving = [
            replace(source, time=source.time or existing[source.name].time)
            for source in twins.misplaced(current, existing)
        ]
        placed = arriving + reread + moving
        leaving = [*removed.values(), *(existing[source.name] for source in placed if source.name in existing)]
        following = twins.outdated(placed, {row.name for row in leaving})
        placed += following.values()
        leaving += following
        change = SourceChange(self._connection, self._state, leaving, placed, twins.to_share_with(placed))
        if placed or leaving:
            batch.free_tokenizer()
            change.run(batch, memory, progress, counting)
        retagged = tags_and_times.retag(unchanged + arriving)
        retimed = tags_and_times.retime(unchanged, {source.name for source in placed})
        files.delete_unused(removed.values())
        if placed or leaving or retagged or retimed:
            model_writes.save(self._connection, self._state)

        replaced = sum(source.name in existing for source in arriving)
        rows = change.rows[: len(arriving) + len(reread)]
        return IngestReport(
            added=len(arriving) - replaced,
            replaced=replaced + len(reread),
            unchanged=len(current),
            removed=len(removed),
            duplicates=sum(row.name in change.duplicates for row in rows),
            skipped=len(different) - len(arriving),
            forgotten=len(forgotten),
            sentences=sum(row.sentences for row in rows),
            tokens=sum(row.tokens for row in rows),
            failures=tuple(f"{file}: {reason}" for file, reason in files.refused.items()),
        )
