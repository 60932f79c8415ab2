"""Identical files count once. They share one stored text or, as files of records, one for each record."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping
from dataclasses import replace

from ngramstore.db.record_files import RecordFileTable
from ngramstore.db.sources import SourceRow, SourceTable
from ngramstore.sources.batch import PendingSource


class Twins:
    """The stored sources that some pending ones are identical to. Their files must have their new digests saved."""

    def __init__(self, table: SourceTable, files: RecordFileTable, sources: list[PendingSource]) -> None:
        self._table = table
        self._files: dict[str | None, set[str]] = defaultdict(set)
        for file in files.with_digest({source.file_digest for source in sources if source.file_digest}):
            self._files[file.digest].add(file.name)
        names = {
            f"{file}#{source.key}": source.file_digest
            for source in sources
            if source.file_digest
            for file in self._files[source.file_digest] - {source.file}
        }
        self._rows: dict[Hashable, list[SourceRow]] = defaultdict(list)
        for row in table.named(names).values():
            self._rows[names[row.name], row.key, row.digest].append(row)
        for row in table.files_with({source.digest for source in sources if source.kind == "file"}):
            self._rows[row.digest].append(row)

    def of(self, source: PendingSource) -> list[SourceRow]:
        return [row for row in self._rows.get(source.twin_key, ()) if row.name != source.name]

    def misplaced(self, unchanged: Iterable[PendingSource], existing: Mapping[str, SourceRow]) -> list[PendingSource]:
        """The records that are the same as before, in a file that has become identical to another or ceased to be."""
        records = [source for source in unchanged if source.file]
        sharing: dict[int, set[str]] = defaultdict(set)
        for row in self._table.holders(existing[source.name].text_id for source in records):
            sharing[row.text_id].add(row.origin)
        return [
            source
            for source in records
            for text_id in [existing[source.name].text_id]
            if not sharing[text_id] <= {source.origin, *self._files[source.file_digest]}
            or any(twin.text_id != text_id for twin in self.of(source))
        ]

    def to_share_with(self, arriving: list[PendingSource]) -> dict[Hashable, SourceRow]:
        """A record that is itself being placed anew may still share its text with a stranger, so it is no guide."""
        moving = {source.name for source in arriving if source.file}
        return {
            source.twin_key: row
            for source in arriving
            for row in self.of(source)
            if row.name not in moving and row.rules >= source.rules
        }

    def outdated(self, placed: list[PendingSource], settled: Container[str]) -> dict[SourceRow, PendingSource]:
        """The twins that older rules read, each with what replaces it. They must follow, or they would count again."""
        return {
            row: replace(source, name=row.name, file=row.file, host=row.host, time=row.time)
            for source in placed
            for row in self.of(source)
            if row.rules < source.rules and row.name not in settled
        }
