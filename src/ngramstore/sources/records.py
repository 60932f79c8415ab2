"""Reads a file's records, each as a source of its own."""

from collections import Counter
from dataclasses import replace

from ngramstore.db.sources import Tags
from ngramstore.errors import ArgumentError, InputError, marked, option
from ngramstore.inputs.walk import File
from ngramstore.sources.batch import FileRead, PendingSource, text_digest
from ngramstore.sources.file_reading import FileReading
from ngramstore.text.blocks import text_blocks
from ngramstore.text.names import checked, checked_all
from ngramstore.text.rules import RULES

_RECORDS_BETWEEN_CHECKS = 1024


def read_records(reading: FileReading, file: File, name: str, read: FileRead, is_new: bool = False) -> None:
    batch, fields = reading.batch, read.fields
    assert fields
    known = (
        {}
        if is_new
        else dict(
            reading.writer.look(
                lambda table: [(r.name, r.digest) for r in table.records_of([name]) if r.rules >= RULES]
            )
        )
    )
    given: Tags = dict.fromkeys(read.tags, False)
    if name in reading.known:  # it was one source until now, and its records keep that one's tags
        given |= dict.fromkeys(reading.writer.look(lambda table: list(table.tags_of([name]).get(name, ()))), False)
    names: set[str] = set()
    copies: Counter[str] = Counter()
    with reading.open(file) as reader:
        for record in reader.records():
            batch.files[name] = read
            try:
                record_name = checked("source name", f"{name}#{record.key}")
                tags = {**dict.fromkeys(checked_all("tag", record.tags), True), **given}
            except ArgumentError as error:
                raise InputError(f"{record.place}: {marked(error)}") from None
            if record_name in names:
                raise InputError(
                    f"{record.place} repeats the name {record.key!r}; give {option('--name-field')} a unique field"
                )
            names.add(record_name)
            # A row's number is no identity: after an edit above it, it belongs to another record.
            digest = text_digest(record.texts if fields.name_field else record.texts + record.tags, reader.split)
            source = PendingSource(
                record_name, "record", digest, [], tags, record.time or reading.time, name, read.host
            )
            source.file_digest, source.fields = read.digest, fields
            if not fields.name_field:
                source.earlier_copies = copies[digest]
                copies[digest] += 1
            if known.get(record_name) == digest:
                source.chunks = batch.tokenise_later(record.texts, reader.split)
            else:
                source.chunks = batch.tokenise_soon(text_blocks(record.texts, reader.split))
            batch.add(source)
            if len(names) % _RECORDS_BETWEEN_CHECKS == 0:
                reading.show_progress(reader.content.size)
                if reading.writer.commit_if_full():
                    read = replace(read, restore=False)  # what is forgotten from now on stays so
    if reader.chat:
        reading.note_chat(name, reader.chat)
    if names:
        batch.files[name] = replace(read, names=names)
    elif is_new:
        raise InputError("holds no records; check what was piped in")
    else:
        reading.refuse_to_empty(name)
        reading.walked.skipped += 1
