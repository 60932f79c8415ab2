"""What the files of one ingest share, whether they are read whole or as records."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ngramstore.core.notices import log
from ngramstore.db.sources import SourceRow, SourceTable, inside
from ngramstore.errors import InputError, option
from ngramstore.inputs.chats.rows import ChatRows
from ngramstore.inputs.documents import Reader, opened
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.walk import File, Walk
from ngramstore.results import Progress
from ngramstore.sources.batch_writer import BatchWriter


class FileReading:
    def __init__(
        self,
        writer: BatchWriter,
        walk: Walk,
        options: ReadOptions,
        name: str | None,
        time: str | None,
        progress: Progress | None,
    ) -> None:
        self.writer = writer
        self.batch = writer.batch
        self.walked = walk.report
        self.time = time
        self.bytes_read = 0
        self.broken = 0
        self.exports: set[str] = set()
        self.left_out = 0
        self._bytes_in_all = sum(file.size for file in walk.found)
        self._options = options
        self._progress = progress

        def whole_files(table: SourceTable) -> list[SourceRow]:
            archives = [file.name for file in walk.found if file.is_archive]
            members = [row for archive in archives for row in table.between(*inside(archive + os.sep))]
            return [*table.named(name or file.name for file in walk.found).values(), *members]

        self.known = {row.name: row for row in writer.look(whole_files)}
        """What the model held under the files' names when the ingest began."""
        if not self.known:
            self.batch.tokenising.expect(self._bytes_in_all)

    @contextmanager
    def open(self, file: File) -> Iterator[Reader]:
        with opened(file, self._options, self.writer.settings.tokenizer) as reader:
            yield reader
        self.broken += reader.content.broken.count

    def note_chat(self, name: str, chat: ChatRows) -> None:
        self.exports.add(chat.kind.name)
        self.left_out += chat.left_out
        if chat.is_undated and not self.time:
            log.warning(
                f"%s: its dates could be read two ways, so its messages get the time of the ingest; to keep their own, "
                f"give {option('--time-format', ...)}, as %s or %s",
                name,
                "%d/%m/%y",
                "%m/%d/%y",
            )

    def refuse_to_empty(self, name: str) -> None:
        """A failed download or export looks like this, and must not take away what was learned."""
        held = self.writer.look(lambda table: [*table.named([name]).values(), *table.records_of([name])])
        if any(row.tokens for row in held):
            raise InputError("is empty, so what was learned from it stays; to remove that, use forget")

    def show_progress(self, into_file: int) -> None:
        if self._progress:
            done = self.bytes_read + into_file
            self._progress("reading", done, self._bytes_in_all if done <= self._bytes_in_all else 0)
