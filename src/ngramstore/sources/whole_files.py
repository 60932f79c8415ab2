"""Reads a file as one source."""

import re
from dataclasses import replace
from functools import partial

from ngramstore.db.sources import ChunkRow
from ngramstore.errors import InputError
from ngramstore.inputs.documents import Reader
from ngramstore.inputs.walk import STDIN, File
from ngramstore.sources.batch import Chunk, FileRead, PendingSource
from ngramstore.sources.file_reading import FileReading
from ngramstore.text.characters import clean
from ngramstore.text.chunking import block_digest

_PIECES = re.compile(r"\S+")


def read_whole(reading: FileReading, file: File, name: str, read: FileRead) -> None:
    old = reading.known.get(name)
    kind = "text" if file.path == STDIN else "file"
    source = PendingSource(name, kind, "", [], dict.fromkeys(read.tags, False), reading.time, host=read.host)
    if old and old.rules >= source.rules and file.rereadable:
        with reading.open(file) as reader:
            source.digest = reader.content.digest()
    if old and source.digest == old.digest:
        source.chunks = partial(_read_again, reading, file, old.digest)
    else:
        with reading.open(file) as reader:
            source.chunks, source.digest = _tokenise(reading, reader, name), reader.content.digest()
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


def _tokenise(reading: FileReading, reader: Reader, name: str) -> list[Chunk]:
    """A block that the source had before is copied from the store, not tokenised again."""
    old = reading.known.get(name)
    stored = reading.writer.look(lambda table: table.chunks_of([old.text_id])) if old else []
    by_digest = {row.digest: row for row in stored}
    chunks: list[Chunk] = []
    batch, is_blank = reading.batch, True
    for block in reader.blocks():
        row = by_digest.get(block_digest(batch.settings, block)) if by_digest else None
        if copied := _copy(reading, row) if row else None:
            batch.tokenising.finish()  # so that the chunks stay in order
            chunks += copied
        else:
            batch.tokenise_soon([block], chunks)
        is_blank = is_blank and not any(clean(piece[0]).strip() for piece in _PIECES.finditer(block.text))
        reading.show_progress(reader.content.size)
    if is_blank:
        reading.refuse_to_empty(name)
    return chunks


def _copy(reading: FileReading, row: ChunkRow) -> list[Chunk]:
    found = reading.writer.look(lambda table: list(table.data_of([row])))
    return [reading.batch.keep(row.digest, row.sentences, row.tokens, data) for now, data in found if now == row]
