"""The files whose records are sources, and the marks that keep their forgotten records out."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from ngramstore.db.statements import MODEL, Keyed, ModelRows, at_or_under, of_model
from ngramstore.db.tables import files, marks, sources


class RecordFile(NamedTuple):
    name: str
    host: str | None
    digest: str | None
    """Of the whole file. Files with the same one share their records' text."""
    fields: str | None
    """The options that it was read with, as JSON. Format 0001 did not keep them, nor the digest."""


_SELECT = sa.select(*(files.c[name] for name in RecordFile._fields))
_FILES = _SELECT.where(of_model(files))
_NAMED = Keyed(_FILES, files.c.name)
_AT_OR_UNDER = at_or_under(_FILES, files.c.name)
_WITH_DIGEST = Keyed(_SELECT.where(of_model(files, by_index=True)), files.c.digest)
_DELETE_FILES = Keyed(sa.delete(files).where(of_model(files)), files.c.name)
_ANY_RECORD = (
    sa.select(sources.c.name)
    .where(of_model(sources, by_index=True), sources.c.file == sa.bindparam("file"))
    .order_by(sources.c.file, sources.c.model_id)
    .limit(sa.literal_column("1"))
    .offset(sa.literal_column("0"))
)
_OF_FILE = marks.c.model_id == MODEL, marks.c.file == sa.bindparam("file")
_MARKS = sa.select(marks.c.mark, marks.c.records).where(*_OF_FILE)
_ANY_MARK = _MARKS.order_by(marks.c.mark).limit(sa.literal_column("1")).offset(sa.literal_column("0"))
_MARKS_AMONG = Keyed(_MARKS, marks.c.mark)
_DELETE_MARKS_AMONG = Keyed(sa.delete(marks).where(*_OF_FILE), marks.c.mark)
_DELETE_MARKS = Keyed(sa.delete(marks).where(of_model(marks)), marks.c.file)


class RecordFileTable(ModelRows):
    def all(self) -> list[RecordFile]:
        return list(map(RecordFile._make, self._run(_FILES)))

    def named(self, names: Iterable[str]) -> dict[str, RecordFile]:
        return {row[0]: RecordFile._make(row) for row in self._for_keys(_NAMED, names)}

    def at_or_under(self, name: str, path: str, low: str, high: str) -> list[RecordFile]:
        return list(map(RecordFile._make, self._run(_AT_OR_UNDER, name=name, path=path, low=low, high=high)))

    def with_digest(self, digests: Iterable[str]) -> list[RecordFile]:
        return list(map(RecordFile._make, self._for_keys(_WITH_DIGEST, digests)))

    def put(self, rows: Collection[RecordFile]) -> None:
        list(self._for_keys(_DELETE_FILES, [row.name for row in rows]))
        self._insert(files, rows)

    def any_record(self, file: str) -> str | None:
        return next((name for (name,) in self._run(_ANY_RECORD, file=file)), None)

    def delete_unused(self, names: Iterable[str]) -> None:
        """Of these files, delete those that have neither a record nor a mark."""
        unused = [name for name in names if not (self.any_mark(name) or self.any_record(name))]
        list(self._for_keys(_DELETE_FILES, unused))

    def marks(self, file: str) -> dict[str, int]:
        """How many forgotten records have each mark."""
        return dict(self._run(_MARKS, file=file))

    def marks_among(self, file: str, wanted: Iterable[str]) -> dict[str, int]:
        return dict(self._for_keys(_MARKS_AMONG, wanted, file=file))

    def any_mark(self, file: str) -> str | None:
        return next((mark for mark, _ in self._run(_ANY_MARK, file=file)), None)

    def put_marks(self, file: str, records: Mapping[str, int]) -> None:
        list(self._for_keys(_DELETE_MARKS_AMONG, records, file=file))
        self._insert(marks, [(file, *pair) for pair in sorted(records.items())])

    def delete_marks(self, names: Iterable[str]) -> None:
        list(self._for_keys(_DELETE_MARKS, names))
