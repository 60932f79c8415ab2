"""Commits a batch: decides, under the write lock, what each of its sources means for the model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace

from ngramstore.db import model_writes
from ngramstore.db.connection import Connection
from ngramstore.db.models import ModelState
from ngramstore.db.record_files import RecordFile, RecordFileTable
from ngramstore.db.sources import SourceRow, SourceTable, Tags
from ngramstore.results import IngestReport, Progress
from ngramstore.sources import refusals
from ngramstore.sources.batch import Batch, PendingSource
from ngramstore.sources.marks import marked
from ngramstore.sources.record_fields import RecordFields
from ngramstore.sources.source_change import SourceChange
from ngramstore.sources.twins import Twins


def combined(first: IngestReport, second: IngestReport) -> IngestReport:
    return IngestReport(*(getattr(first, field.name) + getattr(second, field.name) for field in fields(first)))


class Commit:
    """It may be run again after a lost connection, so it changes nothing in the batch that it decides by."""

    def __init__(
        self, connection: Connection, state: ModelState, batch: Batch, vanished: Sequence[SourceRow] = ()
    ) -> None:
        """`vanished` are sources to forget, unless someone has changed them since they were listed."""
        self._connection = connection
        self._state = state
        self._batch = batch
        self._sources = SourceTable(connection, state.id)
        self._files = RecordFileTable(connection, state.id)
        self._existing = self._sources.named({*batch.drafts, *batch.files, *(row.name for row in vanished)})
        self._vanished = [row for row in vanished if self._existing.get(row.name) == row]
        self._held_files = self._files.named(batch.files)
        self._changed = False

    def run(self, memory: int, progress: Progress | None = None) -> IngestReport:
        existing, batch = self._existing, self._batch
        held = self._held_by_files()
        stale = [row for row in held if self._is_stale(row)]
        refused = self._refusals(held, stale)
        drafts = [draft for draft in batch.drafts.values() if draft.origin not in refused]
        self._save_files([name for name in batch.files if name not in refused])
        forgotten = self._forgotten(drafts)
        drafts = [draft for draft in drafts if draft.name not in forgotten]

        gone = [*stale, *self._vanished, *(existing[name] for name in forgotten if name in existing)]
        staying = {draft.name for draft in drafts}
        removed = {row.name: row for row in gone if row.origin not in refused and row.name not in staying}
        unchanged = [draft for draft in drafts if self._is_unchanged(draft)]
        different = [draft for draft in drafts if not self._is_unchanged(draft)]
        arriving = [draft for draft in different if draft.keep_empty or draft.name in existing or draft.read_chunks()]

        twins = Twins(self._sources, self._files, [draft for draft in drafts if draft.file] + arriving)
        arriving = self._with_inheritance(arriving, twins)
        moving = [
            replace(draft, time=draft.time or existing[draft.name].time)
            for draft in twins.misplaced(unchanged, existing)
        ]
        placed = arriving + moving
        leaving = [*removed.values(), *(existing[draft.name] for draft in placed if draft.name in existing)]
        change = SourceChange(self._connection, self._state, leaving, placed, twins.to_share_with(placed))
        if placed or leaving:
            self._changed = True
            batch.free_tokenizer()
            change.run(batch, memory, progress)
        self._retag(unchanged + arriving)
        self._retime(unchanged, {draft.name for draft in moving})
        self._files.delete_unused({row.file for row in removed.values() if row.file} | self._held_files.keys())
        if self._changed:
            model_writes.save(self._connection, self._state)

        replaced = sum(draft.name in existing for draft in arriving)
        rows = change.rows[: len(arriving)]
        return IngestReport(
            added=len(arriving) - replaced,
            replaced=replaced,
            unchanged=len(unchanged),
            removed=len(removed),
            duplicates=sum(row.name in change.duplicates for row in rows),
            skipped=len(different) - len(arriving),
            forgotten=len(forgotten),
            sentences=sum(row.sentences for row in rows),
            tokens=sum(row.tokens for row in rows),
            failures=tuple(f"{file}: {reason}" for file, reason in refused.items()),
        )

    def _is_unchanged(self, draft: PendingSource) -> bool:
        old = self._existing.get(draft.name)
        return old is not None and (old.kind, old.digest) == (draft.kind, draft.digest)

    def _held_by_files(self) -> list[SourceRow]:
        """The sources that came from the batch's files. While more records are to come, one stands for all."""
        ended = [name for name in self._held_files if self._batch.files[name].names is not None]
        samples = filter(None, map(self._files.any_record, self._held_files.keys() - ended))
        whole = [self._existing[name] for name in self._batch.files if name in self._existing]
        return [*self._sources.records_of(ended), *self._sources.named(samples).values(), *whole]

    def _is_stale(self, row: SourceRow) -> bool:
        read = self._batch.files.get(row.origin)
        return read is not None and (row.file is None if read.names is None else row.name not in read.names)

    def _refusals(self, held: list[SourceRow], stale: list[SourceRow]) -> dict[str, str]:
        refused: dict[str, str | None] = {}
        for name, file in self._held_files.items():
            read = self._batch.files[name]
            loses = not read.replace and refusals.would_lose_fields(file, read, self._files, self._sources)
            refused[name] = loses or (None if read.restore else refusals.would_restore(file, read, self._files))
        if self._connection.shared_between_hosts:
            changing = {row.origin for row in stale}
            changing.update(draft.origin for draft in self._batch.drafts.values() if not self._is_unchanged(draft))
            for row in held:
                ours = self._batch.files.get(row.origin)
                if (
                    ours
                    and row.origin in changing
                    and row.host
                    and not ours.replace
                    and ours.host not in (None, row.host)
                ):
                    refused[row.origin] = refusals.from_another_host(row.host)
        return {name: reason for name, reason in refused.items() if reason}

    def _save_files(self, names: list[str]) -> None:
        reads = {name: self._batch.files[name] for name in names}
        self._files.delete_marks(name for name, read in reads.items() if read.restore and name in self._held_files)
        rows = [
            RecordFile(name, read.host, read.digest, read.fields.as_json())
            for name, read in reads.items()
            if read.fields
        ]
        new = [row for row in rows if row.name not in self._held_files and not reads[row.name].restore]
        for former in self._files.with_digest(row.digest for row in new if row.digest):
            for row in new:
                if row.digest == former.digest and self._batch.is_gone(former.name, former.host):
                    self._files.put_marks(row.name, self._files.marks(former.name))
        self._files.put([row for row in rows if row != self._held_files.get(row.name)])

    def _forgotten(self, drafts: list[PendingSource]) -> set[str]:
        records = defaultdict(list)
        for draft in drafts:
            if draft.file:
                records[draft.file].append(draft)
        names: set[str] = set()
        for name, file in self._files.named(records).items():
            if marks := self._files.marks(name):
                names |= marked(records[name], marks, RecordFields.stored(file))
        return names

    def _with_inheritance(self, arriving: list[PendingSource], twins: Twins) -> list[PendingSource]:
        """A new file with the content of one that is gone is that one renamed, and has its tags and its time."""
        formers = {
            draft.name: former
            for draft in arriving
            if draft.twin_key and draft.name not in self._existing
            if (former := [row for row in twins.of(draft) if self._batch.is_gone(row.origin, row.host)])
        }
        tags = self._sources.tags_of(row.name for rows in formers.values() for row in rows)

        def inheriting(draft: PendingSource) -> PendingSource:
            rows = formers[draft.name]
            inherited: Tags = {}
            for row in rows:
                inherited |= _outlasting(tags.get(row.name, {}), draft)
            return replace(draft, tags=draft.tags | inherited, time=draft.time or min(row.time for row in rows))

        return [inheriting(draft) if draft.name in formers else draft for draft in arriving]

    def _retag(self, drafts: list[PendingSource]) -> None:
        held = self._sources.tags_of(d.name for d in drafts if d.name in self._existing and (d.tags or d.file))
        changed: dict[str, Tags] = {}
        for draft in drafts:
            old = held.get(draft.name, {})
            kept = _outlasting(old, draft, rewritten=not self._is_unchanged(draft)) if old else {}
            new = kept | draft.tags | {tag: False for tag, from_field in kept.items() if from_field is False}
            if new != old:
                changed[draft.name] = new
        self._sources.delete_tags(changed.keys() & held.keys())
        self._sources.add_tags(changed)
        self._changed |= bool(changed)

    def _retime(self, unchanged: list[PendingSource], placed: set[str]) -> None:
        rows = [
            self._existing[draft.name]._replace(time=draft.time)
            for draft in unchanged
            if draft.time and draft.time != self._existing[draft.name].time and draft.name not in placed
        ]
        self._sources.delete(row.name for row in rows)
        self._sources.add(rows)
        self._changed |= bool(rows)


def _outlasting(tags: Tags, draft: PendingSource, rewritten: bool = False) -> Tags:
    """Those of a source's tags that stay when the draft takes its place. Tags from fields follow the record."""
    if not (fields := draft.fields):
        return tags

    def is_from_field(tag: str) -> bool:
        # Without an id, a row that has changed may be someone else's now.
        unknown = tag.partition(":")[0] in fields.tag_fields or (rewritten and not fields.name_field)
        return unknown if tags[tag] is None else bool(tags[tag])

    return {tag: origin for tag, origin in tags.items() if not is_from_field(tag)}
