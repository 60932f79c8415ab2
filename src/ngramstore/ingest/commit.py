"""Commits a batch: decides, under the write lock, what each of its sources means for the model."""

from collections.abc import Sequence
from dataclasses import fields

from ngramstore.db import models
from ngramstore.db.connection import Connection
from ngramstore.db.models import ModelState
from ngramstore.db.sources import SourceRow, SourceTable
from ngramstore.ingest.batch import Batch, Draft
from ngramstore.ingest.exchange import Exchange
from ngramstore.results import IngestReport, Progress


def combined(first: IngestReport, second: IngestReport) -> IngestReport:
    return IngestReport(*(getattr(first, field.name) + getattr(second, field.name) for field in fields(first)))


def commit(
    connection: Connection,
    state: ModelState,
    batch: Batch,
    memory: int,
    progress: Progress | None = None,
    replace: bool = False,
    vanished: Sequence[SourceRow] = (),
) -> IngestReport:
    """`vanished` are sources to forget, unless someone has changed them since they were listed."""
    table = SourceTable(connection, state.id)
    existing = table.named({*batch.drafts, *batch.files, *(row.name for row in vanished)})
    candidates = table.records_of(batch.files) + [existing[name] for name in batch.files if name in existing]
    stale = [row for row in candidates if _is_stale(row, batch)]
    refused = {} if replace or not connection.shared_between_hosts else _foreign(batch, existing, candidates, stale)
    stale = [row for row in stale if row.origin not in refused]
    removed = {row.name: row for row in stale + [row for row in vanished if existing.get(row.name) == row]}
    removed = {name: row for name, row in removed.items() if name not in batch.drafts}

    arriving: list[Draft] = []
    unchanged: list[Draft] = []
    empty = 0
    for draft in batch.drafts.values():
        old = existing.get(draft.name)
        if draft.origin in refused:
            continue
        if draft.chunks is None or (old and (old.kind, old.digest) == (draft.kind, draft.digest)):
            unchanged.append(draft)
        elif draft.chunks or old or draft.keep_empty:
            arriving.append(draft)
        else:
            empty += 1

    replaced = [existing[draft.name] for draft in arriving if draft.name in existing]
    exchange = Exchange(connection, state, [*removed.values(), *replaced], arriving)
    if changed := bool(arriving or removed):
        batch.free_tokenizer()
        exchange.run(batch, memory, progress)
    present = [draft for draft in unchanged if draft.name in existing]
    if _relabel(table, existing, present, arriving) or changed:
        models.save(connection, state)
    return IngestReport(
        added=len(arriving) - len(replaced),
        replaced=len(replaced),
        unchanged=len(unchanged),
        removed=len(removed),
        duplicates=exchange.duplicates,
        skipped=empty,
        sentences=sum(row.sentences for row in exchange.rows),
        tokens=sum(row.tokens for row in exchange.rows),
        failures=tuple(
            f"{file}: the model has other content under this path, from the host {host!r}; "
            "use --replace to overwrite it, or --name to keep both"
            for file, host in refused.items()
        ),
    )


def _is_stale(row: SourceRow, batch: Batch) -> bool:
    names = batch.files[row.origin].names
    return row.file is None if names is None else row.name not in names


def _foreign(
    batch: Batch, existing: dict[str, SourceRow], held: list[SourceRow], stale: list[SourceRow]
) -> dict[str, str]:
    """The files that would change although another host put them there, each with that host."""
    changing = {row.origin for row in stale}
    for draft in batch.drafts.values():
        if draft.chunks is not None and not ((old := existing.get(draft.name)) and old.digest == draft.digest):
            changing.add(draft.origin)
    owners = {(row.origin, row.host) for row in held}
    return {
        file: host for file, host in owners if file in changing and host and batch.files[file].host not in (None, host)
    }


def _relabel(table: SourceTable, existing: dict[str, SourceRow], unchanged: list[Draft], arriving: list[Draft]) -> bool:
    """Add the drafts' tags, and give unchanged sources their stated times. Returns whether anything changed."""
    table.delete_tags(draft.name for draft in arriving if not draft.keep_tags and draft.name in existing)
    tagged = [draft for draft in unchanged + arriving if draft.tags]
    held = table.tags_of(draft.name for draft in tagged if draft.name in existing)
    new_tags = {(draft.name, tag) for draft in tagged for tag in draft.tags if tag not in held.get(draft.name, ())}
    for name, tag in new_tags:
        table.add_tags({name: {tag: False}})
    retimed = [
        existing[draft.name]._replace(time=draft.time)
        for draft in unchanged
        if draft.time and draft.time != existing[draft.name].time
    ]
    table.delete(row.name for row in retimed)
    table.add(retimed)
    return bool(new_tags or retimed)
