"""Selects sources, and subtracts them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from ngramstore.db import models
from ngramstore.db.connection import Connection
from ngramstore.db.models import ModelState
from ngramstore.db.sources import SourceRow, SourceTable, inside
from ngramstore.errors import ArgumentError, CountsOnlyError, NotFoundError
from ngramstore.ingest.destination import Destination
from ngramstore.ingest.exchange import Exchange
from ngramstore.inputs.options import Paths, path_list
from ngramstore.names import checked_all
from ngramstore.results import ForgetReport, Progress
from ngramstore.text.characters import printable
from ngramstore.times import Moment, stored_time


@dataclass(frozen=True)
class Selection:
    """The sources that have one of the names, every tag, and a time before `before`."""

    names: list[str]
    tags: list[str]
    before: str | None = None

    @classmethod
    def of(cls, names: Paths, tags: Sequence[str], before: Moment | None) -> "Selection":
        listed = checked_all("source name", map(printable, path_list(names)))
        return cls(listed, checked_all("tag", tags), None if before is None else stored_time(before))

    def require_selector(self) -> None:
        if not (self.names or self.tags or self.before):
            raise ArgumentError("say what to forget: a name, --tag or --before; to delete a whole model, use drop")

    def find(self, table: SourceTable) -> tuple[list[SourceRow], set[str]]:
        """The sources in order of name, and those of the names that mean any source at all."""
        known = set()
        if self.names:
            exact = table.named(self.names)
            meant = {name: [exact[name]] if name in exact else _by_path(table, name) for name in self.names}
            known = {name for name, rows in meant.items() if rows}
            rows = list({row.name: row for found in meant.values() for row in found}.values())
            if self.tags:
                tagged = set(table.having([row.name for row in rows], self.tags))
                rows = [row for row in rows if row.name in tagged]
        elif self.tags:
            rows = list(table.named(table.tagged(self.tags)).values())
        else:
            rows = table.before(self.before) if self.before else table.all()
        chosen = [row for row in rows if not self.before or row.time < self.before]
        return sorted(chosen), known

    def require_match(self, found: int, known: set[str], where: str) -> None:
        advice = "see ngramstore sources, or pass --missing-ok"
        if unknown := [name for name in self.names if name not in known]:
            raise NotFoundError(f"{where} has no source {unknown[0]!r}, so nothing was forgotten; {advice}")
        if not found:
            raise NotFoundError(f"no source of {where} matches, so nothing was forgotten; {advice}")


def _by_path(table: SourceTable, name: str) -> list[SourceRow]:
    """What a name means as a file of records, or as a path to a file or a folder."""
    path = printable(os.path.abspath(name))
    under = [*table.named([path]).values(), *table.between(*inside(os.path.join(path, "")))]
    return table.records_of([name]) or table.records_of([path]) + [row for row in under if row.host]


def _select(connection: Connection, state: ModelState, selection: Selection) -> tuple[list[SourceRow], set[str]]:
    if state.counts_only:
        raise CountsOnlyError(state.name, "forgetting")
    return selection.find(SourceTable(connection, state.id))


def forget(
    destinations: list[Destination],
    selection: Selection,
    dry_run: bool,
    missing_ok: bool,
    progress: Progress | None,
) -> ForgetReport:
    """Forget in each model in turn. A name must mean something in at least one of them."""
    selection.require_selector()
    several = len(destinations) != 1
    where = "this database" if several else f"model {destinations[0].name!r}"

    def remove(destination: Destination) -> list[SourceRow]:
        def work(connection: Connection, state: ModelState) -> list[SourceRow]:
            rows, known = _select(connection, state, selection)
            if not (missing_ok or several):
                selection.require_match(len(rows), known, where)
            if rows:
                Exchange(connection, state, rows, []).run(None, destination.memory, progress)
                models.save(connection, state)
            return rows

        return destination.write(work)

    found: list[SourceRow] = []
    if dry_run or several:
        previews = [each.read(lambda connection, state: _select(connection, state, selection)) for each in destinations]
        found = [row for rows, _ in previews for row in rows]
        if not missing_ok:
            selection.require_match(len(found), {name for _, known in previews for name in known}, where)
    if not dry_run:
        found = [row for destination in destinations for row in remove(destination)]
    return ForgetReport(len(found), tuple(row.name for row in found))
