"""Subtracts sources."""

from ngramstore.core.notices import log
from ngramstore.db import model_writes
from ngramstore.db.connection import Connection
from ngramstore.db.models import ModelState
from ngramstore.db.record_files import RecordFileTable
from ngramstore.errors import CountsOnlyError, NotFoundError
from ngramstore.results import ForgetReport, Progress
from ngramstore.sources.marks import add_marks
from ngramstore.sources.selection import Selected, Selection
from ngramstore.sources.source_change import SourceChange
from ngramstore.sources.stored_model import StoredModel


def forget(
    stored_models: list[StoredModel],
    selection: Selection,
    dry_run: bool,
    missing_ok: bool,
    progress: Progress | None,
) -> ForgetReport:
    """Forget in each model in turn. A name must mean something in at least one of them."""
    selection.require_selector()
    several = len(stored_models) != 1

    def select(connection: Connection, state: ModelState) -> Selected:
        found = selection.find(connection, state.id)
        if not (missing_ok or several):
            try:
                selection.require_match([found], f"model {state.name!r}")
            except NotFoundError:
                if state.counts_only:
                    raise CountsOnlyError(state.name, "forgetting what it was copied with") from None
                raise
        return found

    def remove(stored: StoredModel) -> Selected:
        def work(connection: Connection, state: ModelState) -> Selected:
            found = select(connection, state)
            if state.counts_only:
                log.warning("model %r is a counts-only copy, and can forget only what it has learned since", state.name)
            if found.rows or found.whole_files:
                files = RecordFileTable(connection, state.id)
                add_marks(files, [row for row in found.rows if row.file not in found.whole_files])
                SourceChange(connection, state, found.rows, [], {}).run(None, stored.memory, progress)
                files.delete_marks(found.whole_files)
                files.delete_unused(found.whole_files)
                if not found.rows:
                    connection.owe_vacuum()  # for the files' names
                model_writes.save(connection, state)
            return found

        try:
            return stored.write(work)
        finally:
            stored.database.after_forget()

    found: list[Selected] = []
    if dry_run or several:
        found = [stored.read(select) for stored in stored_models]
        if several and not missing_ok:
            selection.require_match(found, "this database")
    if not dry_run:
        found = list(map(remove, stored_models))
    names = tuple(row.name for each in found for row in each.rows)
    return ForgetReport(len(names), names, sum(each.other_hosts for each in found))
