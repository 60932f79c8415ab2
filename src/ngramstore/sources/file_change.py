"""What a batch means for the files that its sources come from: what is stale, refused or forgotten."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ngramstore.db.connection import Connection
from ngramstore.db.record_files import RecordFile, RecordFileTable
from ngramstore.db.sources import SourceRow, SourceTable
from ngramstore.sources import refusals
from ngramstore.sources.batch import Batch, PendingSource
from ngramstore.sources.marks import forgotten_names
from ngramstore.sources.record_fields import RecordFields


class FileChange:
    def __init__(self, connection: Connection, model_id: int, batch: Batch, existing: Mapping[str, SourceRow]) -> None:
        """`existing` has the stored sources that are named as one of the batch's sources or files."""
        self._batch = batch
        self._existing = existing
        self._table = SourceTable(connection, model_id)
        self._files = RecordFileTable(connection, model_id)
        self._held = self._files.named(batch.files)
        self._formers = self._find_formers()
        rows = self._held_sources()
        self.stale = [row for row in rows if self._is_stale(row)]
        """The sources that their files no longer have."""
        self.refused = self._unfit_fields()
        """The files that must change nothing, each with the reason."""
        if connection.shared_between_hosts:
            self.refused |= self._of_other_hosts(rows)
        formers = (former.name for name in self.refused for former in self._formers.get(name, ()))
        self.untouched = {*self.refused, *formers}
        """The refused files, under their present and their former names."""

    def _find_formers(self) -> dict[str, list[RecordFile]]:
        """For each new file, the files of records that had its content and are gone: it is they, renamed."""
        new = defaultdict(list)
        for name, read in self._batch.files.items():
            is_new = name not in self._held and (read.fields or name not in self._existing)
            if is_new and read.digest and not read.restore:
                new[read.digest].append(name)
        formers = defaultdict(list)
        for former in self._files.with_digest(new):
            if former.digest and self._batch.is_gone(former.name, former.host):
                for name in new[former.digest]:
                    formers[name].append(former)
        return dict(formers)

    def _held_sources(self) -> list[SourceRow]:
        """The sources that came from the batch's files. While more records are to come, one stands for all."""
        ended = [name for name in self._held if self._batch.files[name].names is not None]
        samples = filter(None, map(self._files.any_record, self._held.keys() - ended))
        whole = [self._existing[name] for name in self._batch.files if name in self._existing]
        return [*self._table.records_of(ended), *self._table.named(samples).values(), *whole]

    def _is_stale(self, row: SourceRow) -> bool:
        read = self._batch.files.get(row.origin)
        return read is not None and (row.file is None if read.names is None else row.name not in read.names)

    def _unfit_fields(self) -> dict[str, str]:
        reasons: list[tuple[str, str | None]] = []
        for name, formers in self._formers.items():
            reasons += [(name, refusals.would_restore(file, self._batch.files[name], self._files)) for file in formers]
        for name, file in self._held.items():
            read = self._batch.files[name]
            loses = not read.replace and refusals.would_lose_fields(file, read, self._files, self._table)
            reasons.append((name, loses or (None if read.restore else refusals.would_restore(file, read, self._files))))
        return {name: reason for name, reason in reasons if reason}

    def _of_other_hosts(self, held: list[SourceRow]) -> dict[str, str]:
        changing = {row.origin for row in self.stale}
        changing.update(
            source.origin
            for source in self._batch.sources.values()
            if not source.is_same_as(self._existing.get(source.name))
        )
        changing -= {name for name in self._held if self._is_read_as_before(name)}  # it lacks only forgotten records
        return {
            row.origin: refusals.from_another_host(row.host)
            for row in held
            if row.host and row.origin in changing and (read := self._batch.files.get(row.origin))
            if not read.replace and read.host not in (None, row.host)
        }

    def _is_read_as_before(self, name: str) -> bool:
        held, read = self._held[name], self._batch.files[name]
        same = held.digest == read.digest and RecordFields.stored(held) == read.fields
        return same and read.digest is not None and not read.restore

    def save(self) -> None:
        """Store the files of records that were not refused, and clear or inherit their marks."""
        reads = {name: read for name, read in self._batch.files.items() if name not in self.refused}
        self._files.delete_marks(name for name, read in reads.items() if read.restore and name in self._held)
        changed = []
        for name, read in reads.items():
            if not read.fields:
                continue
            for former in self._formers.get(name, ()):
                self._files.put_marks(name, self._files.marks(former.name))
            held = self._held.get(name)
            # Records that are unchanged stay with the host that brought them, so their file and its marks do too.
            host = held.host if held and held.host and read.host and held.digest == read.digest else read.host
            if (row := RecordFile(name, host, read.digest, read.fields.as_json())) != held:
                changed.append(row)
        self._files.put(changed)

    def forgotten(self, sources: list[PendingSource]) -> set[str]:
        """The names of those of the sources that marks keep out. Call `save` first."""
        records = defaultdict(list)
        for source in sources:
            if source.file:
                records[source.file].append(source)
        names: set[str] = set()
        for name, file in self._files.named(records).items():
            if marks := self._files.marks(name):
                names |= forgotten_names(records[name], marks, RecordFields.stored(file))
        return names

    def delete_unused(self, removed: Iterable[SourceRow]) -> None:
        self._files.delete_unused({row.file for row in removed if row.file} | self._held.keys())
