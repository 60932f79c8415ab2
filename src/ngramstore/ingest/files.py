"""Ingests files: reads and tokenises them outside any lock, and commits a batch at a time."""

import os
import socket
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from ngramstore.db.connection import Connection
from ngramstore.db.models import ModelState
from ngramstore.db.sources import ChunkRow, SourceRow, SourceTable, inside
from ngramstore.errors import ArgumentError, CountsOnlyError, IngestError, InputError
from ngramstore.ingest import sync
from ngramstore.ingest.batch import Batch, Chunk, Draft, FileSources, text_digest
from ngramstore.ingest.commit import combined, commit
from ngramstore.ingest.destination import Destination
from ngramstore.ingest.strings import generated_name
from ngramstore.inputs.documents import Reader, opened
from ngramstore.inputs.options import Paths, ReadOptions
from ngramstore.inputs.walk import STDIN, File, Walk
from ngramstore.names import checked, checked_all
from ngramstore.results import IngestReport, Progress
from ngramstore.text.blocks import text_blocks

T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    options: ReadOptions
    name: str | None
    tags: list[str]
    time: str | None
    replace: bool
    sync: bool
    progress: Progress | None


class FileIngest:
    def __init__(self, destination: Destination, paths: Paths, request: Request) -> None:
        self._destination = destination
        self._request = request
        self._walk = Walk(paths, request.options, destination.database.backend.files)
        files = self._walk.found
        if request.name is not None and not (len(files) == 1 and files[0].named and not files[0].is_archive):
            raise ArgumentError("--name is for one file at a time; give several a --tag instead")
        self._folders = sync.synced_folders(self._walk) if request.sync else []
        self._state = destination.state()
        if self._state and self._state.counts_only and request.sync:
            raise CountsOnlyError(destination.name, "--sync")
        self._settings = self._state.settings if self._state else destination.wishes.with_defaults()
        self._host = os.environ.get("NGRAMSTORE_HOST") or socket.gethostname()
        self._batch = Batch(self._settings, destination.memory)
        self._report = IngestReport()
        self._known = {row.name: row for row in self._look(self._known_files)}
        self._bytes_read = 0
        self._bytes_in_all = sum(file.size for file in files)

    def run(self) -> IngestReport:
        census = self._walk.census
        with self._batch:
            for file in self._walk:
                self._commit_if_full()
                self._try(file)
                self._bytes_read += file.size
                self._show_progress(0)
            self._commit(self._look(self._vanished))
        report = combined(self._report, IngestReport(skipped=census.skipped, failures=tuple(census.failures)))
        report = replace(report, failures=tuple(dict.fromkeys(report.failures)))
        if report.failures:
            raise IngestError(report)
        if not (report.added or report.replaced or report.unchanged or report.removed):
            skipped = f" ({report.skipped} skipped as empty, hidden, binary or excluded)" if report.skipped else ""
            raise InputError(f"found no text to learn{skipped}; check the paths")
        return report

    def _look(self, query: Callable[[SourceTable, Connection], list[T]]) -> list[T]:
        """Ask the model something ahead of the lock. The answer only saves work: `commit` checks again."""
        if (state := self._state) is None:
            return []
        return self._destination.database.read(lambda connection: query(SourceTable(connection, state.id), connection))

    def _known_files(self, table: SourceTable, _: Connection) -> list[SourceRow]:
        members = [
            row for file in self._walk.found if file.is_archive for row in table.between(*inside(file.name + os.sep))
        ]
        named = table.named(self._request.name or file.name for file in self._walk.found)
        return [*named.values(), *members]

    def _vanished(self, table: SourceTable, connection: Connection) -> list[SourceRow]:
        host = self._host if connection.shared_between_hosts else None
        return sync.vanished(table, self._folders, host, self._walk.census)

    def _try(self, file: File) -> None:
        name = self._request.name or (generated_name("stdin") if file.path == STDIN else file.name)
        try:
            self._read(file, checked("source name", name))
        except (OSError, InputError, ArgumentError) as error:
            if self._batch.files.pop(name, None):
                self._batch.drafts = {key: draft for key, draft in self._batch.drafts.items() if draft.file != name}
            self._walk.census.fail_file(file, error)

    def _read(self, file: File, name: str) -> None:
        request, tokenizer = self._request, self._settings.tokenizer
        is_path = file.path != STDIN and request.name is None
        kind = "text" if file.path == STDIN else "file"
        draft = Draft(name, kind, "", None, request.tags, request.time, host=self._host if is_path else None)
        old = self._known.get(name)
        if old and file.rereadable and not request.options.describing_fields:
            with opened(file, request.options, tokenizer) as reader:
                if reader.content.digest() == old.digest:
                    self._batch.add(replace(draft, digest=old.digest))
                    return
        with opened(file, request.options, tokenizer) as reader:
            if reader.has_records and request.options.describing_fields:
                names = self._read_records(reader, draft)
            else:
                chunks = self._tokenise(reader, old)
                self._batch.add(replace(draft, chunks=chunks, digest=reader.content.digest()))
                names = {name}
        self._batch.files[name] = FileSources(draft.host, names)

    def _tokenise(self, reader: Reader, old: SourceRow | None) -> list[Chunk]:
        """A block that the source had before is copied from the store, not tokenised again."""
        stored = self._look(lambda table, _: table.chunks_of([old.text_id])) if old else []
        by_digest = {row.digest: row for row in stored}
        chunks: list[Chunk] = []
        for block in reader.blocks():
            row = by_digest.get(self._batch.block_digest(block)) if by_digest else None
            chunks += (self._copy(row) if row else None) or self._batch.tokenise([block])
            self._show_progress(reader.content.size)
        return chunks

    def _copy(self, row: ChunkRow) -> list[Chunk]:
        found = self._look(lambda table, _: list(table.data_of([row])))
        return [self._batch.keep(row.digest, row.sentences, row.tokens, data) for now, data in found if now == row]

    def _read_records(self, reader: Reader, whole: Draft) -> set[str]:
        known = {row.name: row.digest for row in self._look(lambda table, _: table.records_of([whole.name]))}
        names: set[str] = set()
        # A row's number is no identity: after an edit above it, it belongs to another record, with other tags.
        has_identity = bool(self._request.options.name_field)
        for record in reader.records():
            if whole.name not in self._batch.files:
                self._batch.files[whole.name] = FileSources(whole.host, None)
            try:
                name = checked("source name", f"{whole.name}#{record.key}")
                tags = whole.tags + checked_all("tag", record.tags)
            except ArgumentError as error:
                raise InputError(f"{record.place}: {error}") from None
            if name in names:
                raise InputError(f"{record.place} repeats the name {record.key!r}; give --name-field a unique field")
            names.add(name)
            digest = text_digest(record.texts if has_identity else record.texts + record.tags, reader.split)
            chunks = (
                None if known.get(name) == digest else self._batch.tokenise(text_blocks(record.texts, reader.split))
            )
            time = record.time or whole.time
            self._batch.add(
                Draft(name, "record", digest, chunks, tags, time, whole.name, whole.host, keep_tags=has_identity)
            )
            if len(names) % 1024 == 0:
                self._show_progress(reader.content.size)
                self._commit_if_full()
        return names

    def _show_progress(self, into_file: int) -> None:
        if self._request.progress:
            done = self._bytes_read + into_file
            self._request.progress("reading", done, self._bytes_in_all if done <= self._bytes_in_all else 0)

    def _commit_if_full(self) -> None:
        if self._batch.is_full:
            self._commit([])

    def _commit(self, vanished: list[SourceRow]) -> None:
        batch, request = self._batch, self._request

        def work(connection: Connection, state: ModelState) -> IngestReport:
            return commit(
                connection,
                state,
                batch,
                self._destination.memory,
                request.progress,
                request.replace,
                vanished,
            )

        if not (self._state or self._report.added or batch.has_text):
            report = IngestReport(skipped=len(batch.drafts))
        elif not (
            batch.files or vanished or any(d.chunks is not None or d.tags or d.time for d in batch.drafts.values())
        ):
            report = IngestReport(unchanged=len(batch.drafts))
        else:
            report = self._destination.write(work, self._settings)
        self._report = combined(self._report, report)
        batch.clear()
