"""Merges signed text into a model's counts, continuation counts and totals."""

from collections.abc import Callable, Iterable
from contextlib import closing

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.counting import Changes, Segment, segments
from ngramstore.core.smoothing import Totals, tally
from ngramstore.core.threads import map_ahead
from ngramstore.db.connection import Connection
from ngramstore.db.count_writer import Addition, Planner
from ngramstore.db.counts import CountTable
from ngramstore.db.models import ModelState
from ngramstore.errors import damaged_counts
from ngramstore.results import Progress

_WORTH_A_THREAD = 20_000
_WORTH_ANALYSING = 50_000
_BATCHES_AHEAD = 6


def merge(
    connection: Connection,
    state: ModelState,
    texts: Iterable[tuple[int, str]],
    size: int,
    memory: int,
    progress: Progress | None,
    is_first_change: bool,
) -> None:
    """Add (+1) or subtract (-1) each tokenised text. `size` is their tokens and markers, for `progress`.

    `is_first_change` says that the counts are still those that were saved with the state's stamp.
    """
    order, table = state.settings.order, CountTable(connection, state.id)
    before, done = state.ngrams, 0

    def advance(positions: int) -> None:
        nonlocal done
        done += positions
        if progress:
            progress("counting", done // order, size)

    for segment in segments(texts, order, memory):
        with table.adding(state.stamp if is_first_change and segment.size > _WORTH_A_THREAD else None) as plan:
            _merge_segment(plan, state, segment, advance)
        is_first_change = False
        del segment  # before the next is gathered
    analyse_if_doubled(connection, state, before)


def analyse_if_doubled(connection: Connection, state: ModelState, ngrams_before: int) -> None:
    if state.ngrams > max(2 * ngrams_before, _WORTH_ANALYSING):
        connection.after_load()


def _merge_segment(plan: Planner, state: ModelState, segment: Segment, advance: Callable[[int], None]) -> None:
    """Longest first: only the database knows which n-grams appear or vanish, and that moves shorter ones."""

    def planned(changes: Changes) -> tuple[Changes, Addition]:
        return changes, plan(changes.rows.spelled())

    appeared, threads = None, 1 if segment.size > _WORTH_A_THREAD else 0
    for n in range(state.settings.order, 0, -1):
        found, appeared, done = segment.changes(n, appeared), np.zeros(segment.size, np.int8), 0
        with closing(map_ahead(planned, found, threads, _BATCHES_AHEAD)) as ready:
            for changes, add in ready:
                appeared[changes.positions] = _update_totals(state, changes, *add())
                advance(changes.reached - done)
                done = changes.reached
        advance(segment.size - done)


def _update_totals(state: ModelState, changes: Changes, counts: Array, continuations: Array) -> Array:
    """From the rows' new numbers. Returns +1 for each row that appeared and -1 for each that vanished."""
    rows, marked, n = changes.rows, changes.marked, len(changes.rows.tokens)
    if counts.min() < 0 or continuations.min() < 0:
        raise damaged_counts(state.name)
    old_counts = counts - rows.counts
    change = tally(counts, continuations, marked) - tally(old_counts, continuations - rows.continuations, marked)
    state.totals[n - 1] = Totals(*(change + state.totals[n - 1]).tolist())
    appeared: Array = np.sign(counts) - np.sign(old_counts)
    return appeared
