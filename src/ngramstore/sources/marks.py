"""Marks, which keep a forgotten record out when its file is read again. They hold neither its text nor its id."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from ngramstore.db.record_files import RecordFileTable
from ngramstore.db.sources import SourceRow
from ngramstore.sources.batch import PendingSource
from ngramstore.sources.record_fields import RecordFields

_SALT_DIGITS = 16


def _mark(salt: str, identity: str) -> str:
    return salt + hashlib.sha256(f"{salt} {identity}".encode()).hexdigest()[:32]


def _identities(record: SourceRow | PendingSource, fields: RecordFields | None) -> list[str]:
    """A record is known by its id, or else by its content. Where nobody noted which, it is known by both."""
    by_id, by_content = f"id {record.key}", f"content {record.digest}"
    if fields is None:
        return [by_id, by_content]
    return [by_id if fields.name_field else by_content]


def add_marks(table: RecordFileTable, forgotten: Iterable[SourceRow]) -> None:
    by_file = defaultdict(list)
    for row in forgotten:
        if row.file:
            by_file[row.file].append(row)
    for name, file in table.named(by_file).items():
        salt = (table.any_mark(name) or os.urandom(_SALT_DIGITS).hex())[:_SALT_DIGITS]
        fields = RecordFields.stored(file)
        records = Counter(_mark(salt, identity) for row in by_file[name] for identity in _identities(row, fields))
        records.update(table.marks_among(name, records))
        table.put_marks(name, records)


def forgotten_names(
    sources: Iterable[PendingSource], marks: Mapping[str, int], fields: RecordFields | None
) -> set[str]:
    """The names of those of one file's records that were forgotten. A further copy of the same content is new."""
    salts = {mark[:_SALT_DIGITS] for mark in marks}  # a merge can bring a second one
    return {
        source.name
        for source in sources
        for identity in _identities(source, fields)
        if source.earlier_copies < sum(marks.get(_mark(salt, identity), 0) for salt in salts)
    }


def number_copies(records: Iterable[PendingSource], marks: Mapping[str, int], fields: RecordFields | None) -> None:
    """Place a file's stored records after the forgotten copies of their content, which they outlasted."""
    if fields is None or fields.name_field:
        return
    salts = {mark[:_SALT_DIGITS] for mark in marks}
    seen: Counter[str] = Counter()
    for record in records:
        [identity] = _identities(record, fields)
        record.earlier_copies = seen[identity] + sum(marks.get(_mark(salt, identity), 0) for salt in salts)
        seen[identity] += 1
