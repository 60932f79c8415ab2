"""Copies and merges models, within a database or between two."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ngramstore.db import models
from ngramstore.db.connection import Connection, CountRows
from ngramstore.db.counts import CountTable
from ngramstore.db.database import Database
from ngramstore.db.models import ModelState
from ngramstore.db.sources import SourceTable
from ngramstore.errors import ArgumentError, ConflictError, CountsOnlyError, NotFoundError
from ngramstore.ingest import update
from ngramstore.ingest.batch import Batch, Chunk, Draft, FileSources
from ngramstore.ingest.commit import commit
from ngramstore.ingest.destination import Destination
from ngramstore.ingest.forget import Selection
from ngramstore.results import IngestReport, Progress
from ngramstore.stored_tokens import unpack


@dataclass(frozen=True)
class Copy:
    origin: Destination
    target: Database
    name: str
    merge: bool
    replace: bool
    counts_only: bool
    tags: list[str]
    progress: Progress | None

    def run(self) -> IngestReport:
        if self.merge and self.counts_only:
            raise ArgumentError("--merge needs the text that --counts-only leaves out; use one of them")
        state = self.origin.read(lambda _, state: state)
        if state.counts_only and (self.merge or self.tags):
            raise CountsOnlyError(state.name, "--merge" if self.merge else "--tag")
        if not state.counts_only:
            return self._copy_text(state)
        if self.target.backend.files == self.origin.database.backend.files != ():
            self.target.maintain(lambda connection: connection.prepare_for_writers())  # or it would wait for our read
        return self.origin.read(self._copy_rows, repeatable=False)

    def _copy_text(self, seen: ModelState) -> IngestReport:
        """Counting the stored tokens again is quicker than reading the rows, and serves every kind of copy."""
        with Batch(seen.settings, self.origin.memory) as batch:
            origin = self.origin.read(lambda connection, state: self._gather(connection, state, batch))

            def work(connection: Connection) -> IngestReport:
                state = self._claim(connection, origin)
                if self.counts_only:
                    report = self._count(connection, state, batch)
                else:
                    self._check_names(SourceTable(connection, state.id), batch)
                    report = commit(connection, state, batch, self.origin.memory, self.progress, replace=True)
                if self.counts_only or not (report.added or report.replaced or report.unchanged):
                    models.save(connection, state)
                return report

            return self.target.write(self.name, work, create=True, handout=True)

    def _gather(self, connection: Connection, state: ModelState, batch: Batch) -> ModelState:
        batch.clear()
        table = SourceTable(connection, state.id)
        sources, _ = Selection([], self.tags).find(table)
        if self.tags and not sources:
            raise NotFoundError(
                f"no source of model {state.name!r} has every one of those tags; see ngramstore sources"
            )
        texts: defaultdict[int, list[Chunk]] = defaultdict(list)
        for row, data in table.data_of(table.chunks_of({source.text_id for source in sources})):
            texts[row.text_id].append(batch.keep(row.digest, row.sentences, row.tokens, data))
        tags = table.tags_of(source.name for source in sources)
        for name, kind, digest, file, host, time, text_id, *_ in sources:
            batch.add(
                Draft(name, kind, digest, texts[text_id], list(tags.get(name, ())), time, file, host, keep_empty=True)
            )
        return state

    def _claim(self, connection: Connection, origin: ModelState) -> ModelState:
        """The model to write to: the one that is there for a merge, else a new one."""
        existing = models.find(connection, self.name)
        where = f"model {self.name!r} in {self.target.backend.label}"
        if existing and self.merge:
            ours, theirs = origin.settings, existing.settings
            if existing.counts_only:
                raise CountsOnlyError(self.name, "--merge")
            if (ours.tokenizer, ours.lowercase) != (theirs.tokenizer, theirs.lowercase):
                raise ArgumentError(f"{where} has another tokenizer or letter case; copy under a new name with --as")
            return existing
        if existing and (not self.replace or existing.stamp == origin.stamp):
            fix = "name the copy with --as" + (
                ", or use --merge or --replace" if existing.stamp != origin.stamp else ""
            )
            raise ConflictError(f"{where} already exists; {fix}")
        if existing:
            models.drop(connection, existing)
        state = models.create(connection, self.name, origin.settings)
        state.revision = origin.revision - 1  # saving raises it to the original's
        state.counts_only = self.counts_only or origin.counts_only
        return state

    def _check_names(self, table: SourceTable, batch: Batch) -> None:
        clashes = []
        for name, row in table.named(batch.drafts).items():
            if batch.drafts[name].digest == row.digest:
                batch.drafts[name].time = row.time
            else:
                clashes.append(name)
        # A file that is whole on one side and records on the other would otherwise count twice.
        split = {str(row.file) for row in table.records_of(batch.drafts)}
        split |= set(table.named({draft.file for draft in batch.drafts.values() if draft.file}))
        batch.files = dict.fromkeys(split, FileSources(None, set(batch.drafts)))
        if (clashes or split) and not self.replace:
            raise ConflictError(
                f"both models have a source {min([*clashes, *split])!r}, with different content; "
                "nothing was merged: pass --replace to let this model's version win"
            )

    def _count(self, connection: Connection, state: ModelState, batch: Batch) -> IngestReport:
        chunks = list(dict.fromkeys(chunk for draft in batch.drafts.values() for chunk in draft.chunks or ()))
        size = sum(chunk.tokens + 2 * chunk.sentences for chunk in chunks)
        texts = ((1, unpack(batch.data(chunk))) for chunk in chunks)
        update.apply(connection, state, texts, size, self.origin.memory, self.progress)
        return IngestReport(sentences=state.sentences, tokens=state.tokens)

    def _copy_rows(self, source: Connection, origin: ModelState) -> IngestReport:
        """A model that has no text can only be copied row by row."""

        def work(connection: Connection) -> IngestReport:
            state = self._claim(connection, origin)
            for n in range(1, origin.settings.order + 1):
                for page in CountTable(source, origin.id).pages(n):
                    prefixes, words, *numbers = zip(*page, strict=True)
                    counts, continuations = np.array(numbers)
                    connection.load_counts([CountRows(state.id, n, list(prefixes), list(words), counts, continuations)])
            connection.after_load()
            state.totals = origin.totals
            models.save(connection, state)
            return IngestReport(sentences=state.sentences, tokens=state.tokens)

        return self.target.write(self.name, work, create=True, handout=True)
