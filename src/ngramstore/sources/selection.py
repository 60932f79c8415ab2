"""Which sources are meant by names, paths, tags and a time."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self, TypeVar

from ngramstore.core.times import Moment, stored_time
from ngramstore.db.connection import Connection
from ngramstore.db.record_files import RecordFile, RecordFileTable
from ngramstore.db.sources import SourceRow, SourceTable, inside
from ngramstore.errors import ArgumentError, NotFoundError, option
from ngramstore.inputs.options import Paths, path_list
from ngramstore.inputs.path_names import source_name
from ngramstore.sources.sync import this_host
from ngramstore.text.characters import printable
from ngramstore.text.names import checked_all

Hosted = TypeVar("Hosted", SourceRow, RecordFile)


@dataclass
class Selected:
    rows: list[SourceRow] = field(default_factory=list)
    """In order of name."""
    whole_files: set[str] = field(default_factory=set)
    """The files of records that were named, with nothing to narrow them."""
    known: set[str] = field(default_factory=set)
    """Those of the names that mean anything at all."""
    other_hosts: int = 0


@dataclass(frozen=True)
class Selection:
    """The sources that have one of the names, every tag, and a time before `before`."""

    names: list[str]
    tags: list[str]
    before: str | None = None
    exact: bool = False
    all_hosts: bool = False

    @classmethod
    def of(
        cls, names: Paths, tags: Sequence[str], before: Moment | None, exact: bool = False, all_hosts: bool = False
    ) -> Self:
        listed = path_list(names)
        checked_all("source name", map(printable, listed))
        return cls(listed, checked_all("tag", tags), None if before is None else stored_time(before), exact, all_hosts)

    def require_selector(self) -> None:
        if not (self.names or self.tags or self.before):
            raise ArgumentError(
                f"say what to forget: a name, {option('--tag')} or {option('--before')}; "
                "to delete a whole model, run ngramstore drop"
            )

    def find(self, connection: Connection, model_id: int) -> Selected:
        table, found = SourceTable(connection, model_id), Selected()
        if not self.names:
            if self.tags:
                rows = list(table.named(table.tagged(self.tags)).values())
            else:
                rows = table.before(self.before) if self.before else table.all()
            found.rows = sorted(self._old_enough(rows))
            return found

        any_host = self.all_hosts or self.exact or not connection.shared_between_hosts
        host = None if any_host else this_host()
        sources, files = self._meant(table, RecordFileTable(connection, model_id), found.known, host)
        rows = self._old_enough(list({row.name: row for row in sources}.values()))
        if self.tags:
            tagged = set(table.having([row.name for row in rows], self.tags))
            rows = [row for row in rows if row.name in tagged]
        found.rows = sorted(_own(rows, host))
        found.other_hosts = len(rows) - len(found.rows)
        if not (self.tags or self.before):
            found.whole_files = {file.name for file in _own(files, host)}
        return found

    def _old_enough(self, rows: list[SourceRow]) -> list[SourceRow]:
        return [row for row in rows if row.time < self.before] if self.before else rows

    def _meant(
        self, table: SourceTable, file_table: RecordFileTable, known: set[str], host: str | None
    ) -> tuple[list[SourceRow], list[RecordFile]]:
        """What the names mean as they stand and, unless `exact`, as paths."""
        if self.exact:
            sources, files = table.named(map(printable, self.names)), file_table.named(map(printable, self.names))
            known.update(name for name in self.names if printable(name) in sources or printable(name) in files)
            return [*sources.values(), *table.records_of(files)], list(files.values())
        meant_sources: list[SourceRow] = []
        meant_files: list[RecordFile] = []
        for name in self.names:
            shown, path = printable(name), source_name(os.path.abspath(name))
            low, high = inside(os.path.join(path, ""))
            rows: list[SourceRow | RecordFile] = [
                *table.at_or_under(shown, path, low, high),
                *file_table.at_or_under(shown, path, low, high),
            ]
            by_name = [row for row in rows if row.name == shown]
            by_path = [
                row for row in rows if row.host and row.name != name and (row.name == path or low <= row.name < high)
            ]
            if any(not each.host for each in by_name) and any(host in (None, each.host) for each in by_path):
                raise ArgumentError(
                    f"{name!r} is the name of one source and the path of others, so nothing was forgotten; "
                    f"pass {option('--exact', True)} for the name, "
                    f"or write {os.path.join(os.curdir, name, '')!r} for the path"
                )
            if by_name or by_path:
                known.add(name)
            meant_sources += [each for each in by_name + by_path if isinstance(each, SourceRow)]
            meant_files += [each for each in by_name + by_path if isinstance(each, RecordFile)]
        return meant_sources + table.records_of(file.name for file in meant_files), meant_files

    def require_match(self, found: list[Selected], where: str) -> None:
        advice = f"see ngramstore sources, or pass {option('--missing-ok', True)}"
        if unknown := [name for name in self.names if not any(name in each.known for each in found)]:
            raise NotFoundError(f"{where} has no source {unknown[0]!r}, so nothing was forgotten; {advice}")
        if not any(each.rows or each.whole_files for each in found):
            if any(each.other_hosts for each in found):
                advice = f"those that do are another host's, which {option('--all-hosts', True)} takes too"
            raise NotFoundError(f"no source of {where} matches, so nothing was forgotten; {advice}")


def _own(rows: list[Hosted], host: str | None) -> list[Hosted]:
    return [row for row in rows if host is None or row.host in (None, host)]
