"""Ingests files: walks the paths, reads each file in the way that suits it, and reports."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import IO

from ngramstore.core.memory import Budget
from ngramstore.errors import ArgumentError, IngestError, InputError, option
from ngramstore.inputs.chats.recognition import recognised
from ngramstore.inputs.chats.rows import chat_options, refuse_if_too_large
from ngramstore.inputs.options import Paths, ReadOptions
from ngramstore.inputs.walk import STDIN, File, Walk, read_errors
from ngramstore.results import IngestReport, Progress
from ngramstore.sources import sync
from ngramstore.sources.batch import FileRead
from ngramstore.sources.batch_writer import BatchWriter, combined
from ngramstore.sources.file_reading import FileReading
from ngramstore.sources.record_fields import RecordFields
from ngramstore.sources.records import read_records
from ngramstore.sources.stored_model import StoredModel
from ngramstore.sources.strings import generated_name
from ngramstore.sources.whole_files import read_whole
from ngramstore.text.names import checked
from ngramstore.text.patterns import SlowPattern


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
            raise ArgumentError(
                f"{option('--name')} is for one file at a time; give several a {option('--tag')} instead"
            )
        self._folders = sync.synced_folders(self._walk) if request.sync else []
        self._writer = BatchWriter(stored, request.progress)
        self._batch = self._writer.batch
        self._batch.is_gone = self._is_gone
        self._host = sync.this_host()
        self._shared = self._writer.is_shared_between_hosts()
        self._reading = FileReading(
            self._writer, self._walk, request.options, request.name, request.time, request.progress
        )

    def run(self) -> IngestReport:
        writer, walked = self._writer, self._walk.report
        with self._batch:
            for file in self._walk:
                writer.commit_if_full()
                self._try(file)
                self._reading.bytes_read += file.size
                self._reading.show_progress(0)
            writer.commit(writer.look(lambda table: sync.vanished(table, self._folders, self._is_own, walked)))
        report = combined(writer.report, IngestReport(skipped=walked.skipped, failures=tuple(walked.failures)))
        report = replace(report, broken=self._reading.broken, failures=tuple(dict.fromkeys(report.failures)))
        report = replace(report, exports=tuple(sorted(self._reading.exports)), left_out=self._reading.left_out)
        if report.failures:
            raise IngestError(report)
        if not (report.added or report.replaced or report.unchanged or report.removed or report.forgotten):
            skipped = (
                f" ({report.skipped} skipped as empty, hidden, binary, private or excluded)" if report.skipped else ""
            )
            if report.exports:
                skipped += (
                    f": {report.left_out:,} messages were left out as bots', notices, media, reposts or not public"
                )
            options = self._request.options
            filters = [
                f" and {option(flag)}" for flag, on in (("--where", options.where), ("--skip", options.skip)) if on
            ]
            raise InputError(f"found no text to learn{skipped}; check the paths{''.join(filters)}")
        return report

    def _is_own(self, host: str | None) -> bool:
        return host == self._host if self._shared else host is not None

    def _is_gone(self, path: str, host: str | None) -> bool:
        return self._is_own(host) and sync.is_gone(path, self._walk.report)

    def _try(self, file: File) -> None:
        name = self._request.name or (generated_name("stdin") if file.path == STDIN else file.name)
        try:
            with recognised(file, self._request.options) as known:
                self._read(known, checked("source name", name))
        except SlowPattern:
            raise
        except (OSError, InputError, ArgumentError) as error:
            if self._batch.files.pop(name, None):
                self._batch.sources = {
                    key: source for key, source in self._batch.sources.items() if source.file != name
                }
            self._walk.report.fail_file(file, error)

    def _read(self, file: File, name: str) -> None:
        request, reading = self._request, self._reading
        host = self._host if file.path != STDIN and request.name is None else None
        read = FileRead(host, {name}, None, None, request.tags, request.replace, request.restore_forgotten)
        options = chat_options(file.chat, request.options) if file.chat else request.options
        if not options.describing_fields:
            read_whole(reading, file, name, read)
            return
        # A file's digest is needed before the first of its records is committed.
        with _rereadable(file, self._stored.memory) as copy:
            with reading.open(copy) as reader:
                digest, fields = reader.content.digest(), RecordFields.of(options, reader.split)
            if file.chat:
                refuse_if_too_large(file.chat, reader.content.size, self._stored.memory)
            if not reader.has_records:
                read_whole(reading, copy, name, read)
                return
            read = replace(read, names=None, fields=fields, digest=None if file.path == STDIN else digest)
            if file.path == STDIN and request.name is None:
                # With no name, a second attempt could not tell which records the first left behind.
                self._writer.in_one_transaction(lambda: read_records(reading, copy, name, read, is_new=True))
            else:
                read_records(reading, copy, name, read)


@contextmanager
def _rereadable(file: File, memory: int) -> Iterator[File]:
    """The file or, for a pipe or an archive's member, a copy with no name."""
    if file.rereadable:
        yield file
        return
    with tempfile.SpooledTemporaryFile(max_size=Budget(memory).spool) as copy:
        with read_errors(), file.open() as stream:
            shutil.copyfileobj(stream, copy)

        def rewound() -> AbstractContextManager[IO[bytes]]:
            copy.seek(0)
            return nullcontext(copy)

        yield replace(file, open=rewound)
