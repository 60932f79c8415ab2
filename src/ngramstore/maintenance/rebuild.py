"""Recounts a model from its stored tokens."""

from collections.abc import Iterator
from itertools import groupby, islice

import numpy as np

from ngramstore.core.memory import Budget
from ngramstore.core.rows import ROWS_PER_BATCH, CountRows
from ngramstore.core.spill import Spill
from ngramstore.db import model_writes
from ngramstore.db.connection import Connection
from ngramstore.db.counts import CountTable
from ngramstore.db.models import ModelState
from ngramstore.db.sources import SourceTable
from ngramstore.errors import CountsOnlyError
from ngramstore.maintenance.differences import Difference, differences
from ngramstore.results import Progress
from ngramstore.sources.recount import full_count, text_of
from ngramstore.sources.update import analyse_if_doubled


def rebuild(
    connection: Connection, state: ModelState, order: int | None, memory: int, progress: Progress | None
) -> None:
    if state.counts_only:
        raise CountsOnlyError(state.name, "rebuilding")
    table = SourceTable(connection, state.id)
    texts = [source.text_id for source in table.all()]
    owned = set(texts)
    table.delete_chunks([chunk for chunk in table.all_chunks() if chunk.text_id not in owned])
    state.sources = len(texts)
    model_writes.set_order(connection, state, order or state.settings.order)
    _correct_counts(connection, state, memory, progress)
    model_writes.save(connection, state)


def _correct_counts(connection: Connection, state: ModelState, memory: int, progress: Progress | None) -> None:
    """Write only the rows that differ. They wait in a spill, since the table is being read until the last is known."""
    table, order, before = CountTable(connection, state.id), state.settings.order, state.ngrams
    table.clear(longer_than=order)
    with full_count(text_of(connection, state), order, memory, progress) as count, Spill(Budget(memory).spool) as spill:
        waiting = [
            (is_new, spill.put_object(rows)) for is_new, rows in _changes(differences(table, count.rows(), order))
        ]
        table.load(spill.get_object(extent) for is_new, extent in waiting if is_new)
        with table.adding() as plan:
            for done, (is_new, extent) in enumerate(waiting, 1):
                if not is_new:
                    add = plan(spill.get_object(extent))
                    add()
                if progress:
                    progress("correcting", done, len(waiting))
    state.start_lineage()
    state.totals = count.totals
    analyse_if_doubled(connection, state, before)


def _changes(found: Iterator[Difference]) -> Iterator[tuple[bool, CountRows]]:
    """Batches of what to add to the rows, each with whether all of its rows are new."""
    for n, of_length in groupby(found, key=lambda difference: difference.n):
        while batch := sorted(islice(of_length, ROWS_PER_BATCH)):
            _, prefixes, words, stored, right = zip(*batch, strict=True)
            numbers = np.array([row or (0, 0) for row in right]) - np.array([row or (0, 0) for row in stored])
            yield not any(stored), CountRows(n, list(prefixes), list(words), numbers[:, 0], numbers[:, 1])
