"""Reads a file as one source."""

from dataclasses import replace
from functools import partial

from ngramstore.db.sources import ChunkRow, SourceRow
from ngramstore.errors import InputError
from ngramstore.inputs.documents import Reader
from ngramstore.inputs.walk import STDIN, File
from ngramstore.sources.batch import Chunk, FileRead, PendingSource
from ngramstore.sources.file_reading import FileReading


def read_whole(reading: FileReading, file: File, name: str, read: FileRead) -> None:
    old = reading.known.get(name)
    kind = "text" if file.path == STDIN else "file"
    source = PendingSource(name, kind, "", [], dict.fromkeys(read.tags, False), reading.time, host=read.host)
    if old and file.rereadable:
        with reading.open(file) as reader:
            source.digest = reader.content.digest()
    if old and source.digest == old.digest:
        source.chunks = partial(_read_again, reading, file, old.digest)
    else:
        with reading.open(file) as reader:
            source.chunks, source.digest = _tokenise(reading, reader, old), reader.content.digest()
        if not source.chunks:
            reading.refuse_to_empty(name)
    reading.batch.add(source)
    reading.batch.files[name] = replace(read, digest=source.digest if kind == "file" else None)


def _read_again(reading: FileReading, file: File, digest: str) -> list[Chunk]:
    """For a file that someone forgot or replaced after we had found it unchanged."""
    try:
        with reading.open(file) as reader:
            chunks = reading.batch.tokenise(reader.blocks())
            if reader.content.digest() == digest:
                return chunks
    except OSError:
        pass
    raise InputError(f"{file.name} and its source both changed during the ingest; run it again")


def _tokenise(reading: FileReading, reader: Reader, old: SourceRow | None) -> list[Chunk]:
    """A block that the source had before is copied from the store, not tokenised again."""
    stored = reading.writer.look(lambda table: table.chunks_of([old.text_id])) if old else []
    by_digest = {row.digest: row for row in stored}
    chunks: list[Chunk] = []
    for block in reader.blocks():
        row = by_digest.get(reading.batch.block_digest(block)) if by_digest else None
        chunks += (_copy(reading, row) if row else None) or reading.batch.tokenise([block])
        reading.show_progress(reader.content.size)
    return chunks


def _copy(reading: FileReading, row: ChunkRow) -> list[Chunk]:
    found = reading.writer.look(lambda table: list(table.data_of([row])))
    return [reading.batch.keep(row.digest, row.sentences, row.tokens, data) for now, data in found if now == row]
