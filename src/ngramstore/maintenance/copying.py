"""Copies and merges models, within a database or between two."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ngramstore.core.rows import CountRows
from ngramstore.db import model_writes, models
from ngramstore.db.connection import Connection
from ngramstore.db.counts import CountTable
from ngramstore.db.database import Database
from ngramstore.db.models import ModelState
from ngramstore.db.record_files import RecordFile, RecordFileTable
from ngramstore.db.sources import SourceTable
from ngramstore.errors import ArgumentError, ConflictError, CountsOnlyError, NotFoundError, option
from ngramstore.results import IngestReport, Progress
from ngramstore.sources.batch import Batch, Chunk, FileRead, PendingSource
from ngramstore.sources.commit import Commit
from ngramstore.sources.marks import number_copies
from ngramstore.sources.record_fields import RecordFields
from ngramstore.sources.recount import StoredText, recount
from ngramstore.sources.refusals import would_restore
from ngramstore.sources.selection import Selection
from ngramstore.sources.stored_model import StoredModel

MarkedFiles = dict[RecordFile, dict[str, int]]


@dataclass(frozen=True)
class Copy:
    origin: StoredModel
    target: Database
    name: str
    merge: bool
    replace: bool
    counts_only: bool
    tags: list[str]
    progress: Progress | None

    def run(self) -> IngestReport:
        if self.merge and self.counts_only:
            raise ArgumentError(
                f"{option('--merge', True)} needs the text that {option('--counts-only', True)} leaves out; "
                "use one of them"
            )
        state = self.origin.read(lambda _, state: state)
        if state.counts_only and (self.merge or self.tags):
            raise CountsOnlyError(state.name, option("--merge" if self.merge else "--tag"))
        if not state.counts_only:
            return self._copy_text(state)
        if self.target.backend.files == self.origin.database.backend.files != ():
            self.target.maintain(lambda connection: connection.prepare_for_writers())  # or it would wait for our read
        return self.origin.read(self._copy_rows, repeatable=False)

    def _copy_text(self, seen: ModelState) -> IngestReport:
        """Counting the stored tokens again is quicker than reading the rows, and serves every kind of copy."""
        with Batch(seen.settings, self.origin.memory) as batch:
            origin, files = self.origin.read(lambda connection, state: (state, self._gather(connection, state, batch)))

            def work(connection: Connection) -> IngestReport:
                state = self._claim(connection, origin)
                if self.counts_only:
                    report = self._count(connection, state, batch)
                else:
                    report = self._commit(connection, state, batch, files)
                if self.counts_only or not (report.added or report.replaced or report.unchanged):
                    model_writes.save(connection, state)
                return report

            return self.target.write(self.name, work, create=True, keep_journal=True)

    def _commit(self, connection: Connection, state: ModelState, batch: Batch, files: MarkedFiles) -> IngestReport:
        table = RecordFileTable(connection, state.id)
        self._check_names(SourceTable(connection, state.id), batch)
        self._check_marks(table, batch, files)
        held = table.named(file.name for file in files)
        table.put([file for file in files if self.replace or file.name not in held])
        report = Commit(connection, state, batch).run(self.origin.memory, self.progress)
        for file, marks in files.items():
            ours = table.marks_among(file.name, marks)
            table.put_marks(file.name, {mark: max(records, ours.get(mark, 0)) for mark, records in marks.items()})
        return report

    def _gather(self, connection: Connection, state: ModelState, batch: Batch) -> MarkedFiles:
        batch.clear()
        table = SourceTable(connection, state.id)
        rows = Selection([], self.tags).find(connection, state.id).rows
        if self.tags and not rows:
            raise NotFoundError(
                f"no source of model {state.name!r} has every one of those tags; see ngramstore sources"
            )
        texts: defaultdict[int, list[Chunk]] = defaultdict(list)
        for row, data in table.data_of(table.chunks_of({row.text_id for row in rows})):
            texts[row.text_id].append(batch.keep(row.digest, row.sentences, row.tokens, data))
        tags = table.tags_of(row.name for row in rows)
        file_table = RecordFileTable(connection, state.id)
        chosen = {row.file for row in rows}
        files = {file.name: file for file in file_table.all() if file.name in chosen or not self.tags}
        for name, kind, digest, file, host, time, text_id, *_, rules in rows:
            source = PendingSource(
                name, kind, digest, texts[text_id], tags.get(name, {}), time, file, host, keep_empty=True, rules=rules
            )
            source.file_digest = files[file].digest if file in files else None
            batch.add(source)
        marks = {file: file_table.marks(name) for name, file in files.items()}
        records = defaultdict(list)
        for source in batch.sources.values():
            records[source.file].append(source)
        for marked_file in filter(marks.get, marks):
            number_copies(records[marked_file.name], marks[marked_file], RecordFields.stored(marked_file))
        return marks

    def _claim(self, connection: Connection, origin: ModelState) -> ModelState:
        """The model to write to: the one that is there for a merge, else a new one."""
        existing = models.find(connection, self.name)
        where = f"model {self.name!r} in {self.target.backend.label}"
        if existing and self.merge:
            ours, theirs = origin.settings, existing.settings
            if existing.counts_only:
                raise CountsOnlyError(self.name, option("--merge"))
            if (ours.tokenizer, ours.lowercase) != (theirs.tokenizer, theirs.lowercase):
                raise ArgumentError(
                    f"{where} has another tokenizer or letter case; copy under a new name with {option('--as')}"
                )
            return existing
        if existing and (not self.replace or existing.stamp == origin.stamp):
            fix = f"name the copy with {option('--as')}" + (
                f", or use {option('--merge', True)} or {option('--replace', True)}"
                if existing.stamp != origin.stamp
                else ""
            )
            raise ConflictError(f"{where} already exists; {fix}")
        if existing:
            model_writes.drop(connection, existing)
        state = model_writes.create(connection, self.name, origin.settings)
        state.revision = origin.revision - 1  # saving raises it to the original's
        state.counts_only = self.counts_only or origin.counts_only
        return state

    def _check_names(self, table: SourceTable, batch: Batch) -> None:
        clashes = []
        for name, row in table.named(batch.sources).items():
            if batch.sources[name].digest == row.digest:
                batch.sources[name].time = row.time
            else:
                clashes.append(name)
        # A file that is whole on one side and records on the other would otherwise count twice.
        split = {str(row.file) for row in table.records_of(batch.sources)}
        split |= set(table.named({source.file for source in batch.sources.values() if source.file}))
        batch.files = dict.fromkeys(split, FileRead(None, set(batch.sources), replace=True))
        if (clashes or split) and not self.replace:
            raise ConflictError(
                f"both models have a source {min([*clashes, *split])!r}, with different content; "
                f"nothing was merged: pass {option('--replace', True)} to let this model's version win"
            )

    def _check_marks(self, table: RecordFileTable, batch: Batch, files: MarkedFiles) -> None:
        """A file that was read in another way here would bring back the records that the target has forgotten."""
        ours = {file.name: file for file in files}
        for name, held in table.named({source.origin for source in batch.sources.values()}).items():
            if name in ours and not ours[name].fields:
                continue  # format 0001 did not say how it was read
            read = FileRead(None, None, RecordFields.stored(ours[name]) if name in ours else None)
            if would_restore(held, read, table):
                raise ConflictError(
                    f"model {self.name!r} has forgotten records of {name!r}, which this model read with other fields; "
                    "nothing was merged: forget that file in one of the two first"
                )

    def _count(self, connection: Connection, state: ModelState, batch: Batch) -> IngestReport:
        chunks = list(dict.fromkeys(chunk for source in batch.sources.values() for chunk in source.read_chunks()))
        size = sum(chunk.tokens + 2 * chunk.sentences for chunk in chunks)
        recount(connection, state, StoredText(map(batch.data, chunks), size), self.origin.memory, self.progress)
        return IngestReport(sentences=state.sentences, tokens=state.tokens)

    def _copy_rows(self, reading: Connection, origin: ModelState) -> IngestReport:
        """A model that has no text can only be copied row by row."""

        def work(connection: Connection) -> IngestReport:
            state = self._claim(connection, origin)
            for n in range(1, origin.settings.order + 1):
                for page in CountTable(reading, origin.id).pages(n):
                    prefixes, words, *numbers = zip(*page, strict=True)
                    counts, continuations = np.array(numbers)
                    CountTable(connection, state.id).load(
                        [CountRows(n, list(prefixes), list(words), counts, continuations)]
                    )
            connection.after_load()
            if not self.counts_only:
                _copy_sources(reading, origin, connection, state)
            state.totals = origin.totals
            model_writes.save(connection, state)
            return IngestReport(sentences=state.sentences, tokens=state.tokens)

        return self.target.write(self.name, work, create=True, keep_journal=True)


def _copy_sources(reading: Connection, origin: ModelState, connection: Connection, state: ModelState) -> None:
    """What a counts-only model has learned since it was made can then be forgotten in its copies too."""
    theirs, ours = SourceTable(reading, origin.id), SourceTable(connection, state.id)
    ours.add(theirs.all())
    ours.add_tags(theirs.all_tags())
    ours.add_chunks(theirs.data_of(theirs.all_chunks()))
    their_files, our_files = RecordFileTable(reading, origin.id), RecordFileTable(connection, state.id)
    our_files.put(files := their_files.all())
    for file in files:
        our_files.put_marks(file.name, their_files.marks(file.name))
    state.sources, state.next_id = origin.sources, origin.next_id
