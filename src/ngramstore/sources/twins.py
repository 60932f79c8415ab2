"""Identical files count once. They share one stored text or, as files of records, one for each record."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping

from ngramstore.db.record_files import RecordFileTable
from ngramstore.db.sources import SourceRow, SourceTable
from ngramstore.sources.batch import PendingSource


class Twins:
    """The sources that some drafts are identical to. The drafts' files must have their new digests saved."""

    def __init__(self, sources: SourceTable, files: RecordFileTable, drafts: list[PendingSource]) -> None:
        self._sources = sources
        self._files: dict[str | None, set[str]] = defaultdict(set)
        for file in files.with_digest({draft.file_digest for draft in drafts if draft.file_digest}):
            self._files[file.digest].add(file.name)
        names = {
            f"{file}#{draft.key}": draft.file_digest
            for draft in drafts
            if draft.file_digest
            for file in self._files[draft.file_digest] - {draft.file}
        }
        self._rows: dict[Hashable, list[SourceRow]] = defaultdict(list)
        for row in sources.named(names).values():
            self._rows[names[row.name], row.key, row.digest].append(row)
        for row in sources.files_with({draft.digest for draft in drafts if draft.kind == "file"}):
            self._rows[row.digest].append(row)

    def of(self, draft: PendingSource) -> list[SourceRow]:
        return [row for row in self._rows.get(draft.twin_key, ()) if row.name != draft.name]

    def misplaced(self, unchanged: Iterable[PendingSource], existing: Mapping[str, SourceRow]) -> list[PendingSource]:
        """The records that are the same as before, in a file that has become identical to another or ceased to be."""
        records = [draft for draft in unchanged if draft.file]
        sharing: dict[int, set[str]] = defaultdict(set)
        for row in self._sources.holders(existing[draft.name].text_id for draft in records):
            sharing[row.text_id].add(row.origin)
        return [
            draft
            for draft in records
            for text_id in [existing[draft.name].text_id]
            if not sharing[text_id] <= {draft.origin, *self._files[draft.file_digest]}
            or any(twin.text_id != text_id for twin in self.of(draft))
        ]

    def to_share_with(self, arriving: list[PendingSource]) -> dict[Hashable, SourceRow]:
        """A record that is itself being placed anew may still share its text with a stranger, so it is no guide."""
        moving = {draft.name for draft in arriving if draft.file}
        return {draft.twin_key: row for draft in arriving for row in self.of(draft) if row.name not in moving}
