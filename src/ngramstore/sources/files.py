"""Ingests files: reads and tokenises them outside any lock, and commits a batch at a time."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, TypeVar

from ngramstore.db.connection import Connection
from ngramstore.db.models import ModelState
from ngramstore.db.sources import ChunkRow, SourceRow, SourceTable, Tags, inside
from ngramstore.errors import ArgumentError, IngestError, InputError
from ngramstore.inputs.documents import Reader, opened
from ngramstore.inputs.options import Paths, ReadOptions
from ngramstore.inputs.walk import STDIN, File, Walk, read_errors
from ngramstore.results import IngestReport, Progress
from ngramstore.sources import sync
from ngramstore.sources.batch import Batch, Chunk, FileRead, PendingSource, text_digest
from ngramstore.sources.commit import Commit, combined
from ngramstore.sources.record_fields import RecordFields
from ngramstore.sources.stored_model import StoredModel
from ngramstore.sources.strings import generated_name
from ngramstore.text.blocks import text_blocks
from ngramstore.text.names import checked, checked_all

T = TypeVar("T")
_RECORDS_BETWEEN_CHECKS = 1024


@dataclass(frozen=True)
class Request:
    options: ReadOptions
    name: str | None
    tags: list[str]
    time: str | None
    replace: bool
    sync: bool
    restore_forgotten: bool
    progress: Progress | None


class FileIngest:
    def __init__(self, stored: StoredModel, paths: Paths, request: Request) -> None:
        self._stored = stored
        self._request = request
        self._walk = Walk(paths, request.options, stored.database.backend.files)
        files = self._walk.found
        if request.name is not None and not (len(files) == 1 and files[0].named and not files[0].is_archive):
            raise ArgumentError("--name is for one file at a time; give several a --tag instead")
        self._folders = sync.synced_folders(self._walk) if request.sync else []
        self._state = stored.state()
        self._settings = self._state.settings if self._state else stored.requested.with_defaults()
        self._host = sync.this_host()
        self._batch = Batch(self._settings, stored.memory)
        self._batch.is_gone = self._is_gone
        self._report = IngestReport()
        self._write: Callable[[Callable[[Connection, ModelState], IngestReport]], IngestReport]
        self._write = partial(stored.write, settings=self._settings)
        self._known = {row.name: row for row in self._look(self._known_files)}
        self._shared = any(self._look(lambda _, connection: [connection.shared_between_hosts]))
        self._bytes_read = 0
        self._bytes_in_all = sum(file.size for file in files)

    def run(self) -> IngestReport:
        walked = self._walk.report
        with self._batch:
            for file in self._walk:
                self._commit_if_full()
                self._try(file)
                self._bytes_read += file.size
                self._show_progress(0)
            self._commit(self._look(self._vanished))
        report = combined(self._report, IngestReport(skipped=walked.skipped, failures=tuple(walked.failures)))
        report = replace(report, failures=tuple(dict.fromkeys(report.failures)))
        if report.failures:
            raise IngestError(report)
        if not (report.added or report.replaced or report.unchanged or report.removed or report.forgotten):
            skipped = f" ({report.skipped} skipped as empty, hidden, binary or excluded)" if report.skipped else ""
            raise InputError(f"found no text to learn{skipped}; check the paths")
        return report

    def _look(self, query: Callable[[SourceTable, Connection], list[T]]) -> list[T]:
        """Ask the model something ahead of the lock. The answer only saves work: `commit` checks again."""
        if (state := self._state) is None:
            return []
        return self._stored.database.read(lambda connection: query(SourceTable(connection, state.id), connection))

    def _known_files(self, table: SourceTable, _: Connection) -> list[SourceRow]:
        members = [
            row for file in self._walk.found if file.is_archive for row in table.between(*inside(file.name + os.sep))
        ]
        named = table.named(self._request.name or file.name for file in self._walk.found)
        return [*named.values(), *members]

    def _vanished(self, table: SourceTable, connection: Connection) -> list[SourceRow]:
        return sync.vanished(table, self._folders, self._is_own, self._walk.report)

    def _is_own(self, host: str | None) -> bool:
        return host == self._host if self._shared else host is not None

    def _is_gone(self, path: str, host: str | None) -> bool:
        return self._is_own(host) and sync.is_gone(path, self._walk.report)

    def _try(self, file: File) -> None:
        name = self._request.name or (generated_name("stdin") if file.path == STDIN else file.name)
        try:
            self._read(file, checked("source name", name))
        except (OSError, InputError, ArgumentError) as error:
            if self._batch.files.pop(name, None):
                self._batch.drafts = {key: draft for key, draft in self._batch.drafts.items() if draft.file != name}
            self._walk.report.fail_file(file, error)

    def _open(self, file: File) -> AbstractContextManager[Reader]:
        return opened(file, self._request.options, self._settings.tokenizer)

    def _read(self, file: File, name: str) -> None:
        request = self._request
        host = self._host if file.path != STDIN and request.name is None else None
        read = FileRead(host, {name}, None, None, request.tags, request.replace, request.restore_forgotten)
        if request.options.describing_fields:
            # A file's digest is needed before the first of its records is committed.
            with _rereadable(file, self._stored.memory) as copy:
                with self._open(copy) as reader:
                    digest, fields = reader.content.digest(), RecordFields.of(request.options, reader.split)
                if reader.has_records:
                    read = replace(read, names=None, fields=fields, digest=None if file.path == STDIN else digest)
                    unnamed = file.path == STDIN and request.name is None
                    (self._read_records_at_once if unnamed else self._read_records)(copy, name, read)
                else:
                    self._read_whole(copy, name, read)
        else:
            self._read_whole(file, name, read)

    def _read_whole(self, file: File, name: str, read: FileRead) -> None:
        old = self._known.get(name)
        kind = "text" if file.path == STDIN else "file"
        draft = PendingSource(name, kind, "", [], dict.fromkeys(read.tags, False), self._request.time, host=read.host)
        if old and file.rereadable:
            with self._open(file) as reader:
                draft.digest = reader.content.digest()
        if old and draft.digest == old.digest:
            draft.chunks = partial(self._read_again, file, old.digest)
        else:
            with self._open(file) as reader:
                draft.chunks, draft.digest = self._tokenise(reader, old), reader.content.digest()
            if not reader.content.size or (reader.has_records and not draft.chunks):
                self._refuse_to_empty(name)
        self._batch.add(draft)
        self._batch.files[name] = read

    def _read_again(self, file: File, digest: str) -> list[Chunk]:
        """For a file that someone forgot or replaced after we had found it unchanged."""
        try:
            with self._open(file) as reader:
                chunks = self._batch.tokenise(reader.blocks())
                if reader.content.digest() == digest:
                    return chunks
        except OSError:
            pass
        raise InputError(f"{file.name} and its source both changed during the ingest; run it again")

    def _refuse_to_empty(self, name: str) -> None:
        """A failed download or export looks like this, and must not take away what was learned."""
        if any(
            row.tokens
            for row in self._look(lambda table, _: [*table.named([name]).values(), *table.records_of([name])])
        ):
            raise InputError("is empty, so what was learned from it stays; to remove that, use forget")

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

    def _read_records_at_once(self, file: File, name: str, read: FileRead) -> None:
        """In one transaction: with no name, a second attempt could not tell which records the first left behind."""
        self._commit([])
        before, write = self._report, self._write

        def work(connection: Connection, state: ModelState) -> IngestReport:
            self._batch.clear()
            self._report, self._write = IngestReport(), lambda step: step(connection, state)
            self._read_records(file, name, read, is_new=True)
            self._commit([])
            return self._report

        try:
            before = combined(before, write(work))
        finally:
            self._batch.clear()
            self._report, self._write = before, write

    def _read_records(self, file: File, name: str, read: FileRead, is_new: bool = False) -> None:
        batch, fields = self._batch, read.fields
        assert fields
        known = (
            {} if is_new else dict(self._look(lambda table, _: [(r.name, r.digest) for r in table.records_of([name])]))
        )
        given: Tags = dict.fromkeys(read.tags, False)
        if name in self._known:  # it was one source until now, and its records keep that one's tags
            given |= dict.fromkeys(self._look(lambda table, _: list(table.tags_of([name]).get(name, ()))), False)
        names: set[str] = set()
        copies: Counter[str] = Counter()
        with self._open(file) as reader:
            for record in reader.records():
                batch.files[name] = read
                try:
                    source = checked("source name", f"{name}#{record.key}")
                    tags = {**dict.fromkeys(checked_all("tag", record.tags), True), **given}
                except ArgumentError as error:
                    raise InputError(f"{record.place}: {error}") from None
                if source in names:
                    raise InputError(
                        f"{record.place} repeats the name {record.key!r}; give --name-field a unique field"
                    )
                names.add(source)
                # A row's number is no identity: after an edit above it, it belongs to another record.
                digest = text_digest(record.texts if fields.name_field else record.texts + record.tags, reader.split)
                draft = PendingSource(
                    source, "record", digest, [], tags, record.time or self._request.time, name, read.host
                )
                draft.file_digest, draft.fields = read.digest, fields
                if not fields.name_field:
                    draft.earlier_copies = copies[digest]
                    copies[digest] += 1
                if known.get(source) == digest:
                    draft.chunks = batch.tokenise_later(record.texts, reader.split)
                else:
                    draft.chunks = batch.tokenise(text_blocks(record.texts, reader.split))
                batch.add(draft)
                if len(names) % _RECORDS_BETWEEN_CHECKS == 0:
                    self._show_progress(reader.content.size)
                    if self._commit_if_full():
                        read = replace(read, restore=False)  # what is forgotten from now on stays so
        if names:
            batch.files[name] = replace(read, names=names)
        elif is_new:
            raise InputError("holds no records; check what was piped in")
        else:
            self._refuse_to_empty(name)
            self._walk.report.skipped += 1

    def _show_progress(self, into_file: int) -> None:
        if self._request.progress:
            done = self._bytes_read + into_file
            self._request.progress("reading", done, self._bytes_in_all if done <= self._bytes_in_all else 0)

    def _commit_if_full(self) -> bool:
        if full := self._batch.is_full:
            self._commit([])
        return full

    def _commit(self, vanished: list[SourceRow]) -> None:
        batch = self._batch

        def work(connection: Connection, state: ModelState) -> IngestReport:
            return Commit(connection, state, batch, vanished).run(self._stored.memory, self._request.progress)

        if not (self._state or self._report.added or batch.has_text):
            self._report = combined(self._report, IngestReport(skipped=len(batch.drafts)))
        elif batch.files or vanished:
            self._report = combined(self._report, self._write(work))
        batch.clear()


@contextmanager
def _rereadable(file: File, memory: int) -> Iterator[File]:
    """The file or, for a pipe or an archive's member, a copy with no name."""
    if file.rereadable:
        yield file
        return
    with tempfile.SpooledTemporaryFile(max_size=memory // 32) as copy:
        with read_errors(), file.open() as stream:
            shutil.copyfileobj(stream, copy)

        def rewound() -> AbstractContextManager[IO[bytes]]:
            copy.seek(0)
            return nullcontext(copy)

        yield replace(file, open=rewound)
