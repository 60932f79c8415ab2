"""Verifies that a model equals one built fresh from its stored tokens."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, zip_longest

from ngramstore.core.full_count import FullCount
from ngramstore.db.connection import Connection
from ngramstore.db.counts import CountTable
from ngramstore.db.models import ModelState
from ngramstore.db.sources import SourceTable
from ngramstore.errors import CountsOnlyError
from ngramstore.maintenance.differences import Difference, differences
from ngramstore.results import CheckReport, Progress
from ngramstore.sources.recount import full_count, text_of

_EXAMPLES = 10


def check(connection: Connection, state: ModelState, memory: int, progress: Progress | None) -> CheckReport:
    """Compares every row and total with a recount."""
    if state.counts_only:
        raise CountsOnlyError(state.name, "checking")
    order = state.settings.order
    examples: list[str] = []
    number = 0
    with full_count(text_of(connection, state), order, memory, progress) as count:
        rows = differences(CountTable(connection, state.id), count.rows(), order)
        found = chain(
            _source_differences(SourceTable(connection, state.id), state),
            map(_described, rows),
            _total_differences(state, count),
        )
        for number, difference in enumerate(found, 1):
            if number <= _EXAMPLES:
                examples.append(difference)
    return CheckReport(state.name, not number, sum(totals.ngrams for totals in count.totals), number, tuple(examples))


def _total_differences(state: ModelState, count: FullCount) -> Iterator[str]:
    for n, (stored, right) in enumerate(zip_longest(state.totals, count.totals, fillvalue=()), 1):
        if stored != right:
            yield f"the totals of {n}-grams are {tuple(stored)}, and should be {tuple(right)}"


def _source_differences(table: SourceTable, state: ModelState) -> Iterator[str]:
    sources = table.all()
    if len(sources) != state.sources:
        yield f"the model counts {state.sources} sources, and has {len(sources)}"
    stored: Counter[int] = Counter()
    for chunk in table.all_chunks():
        stored[chunk.text_id] += chunk.tokens
    for source in sources:
        if stored[source.text_id] != source.tokens:
            yield f"source {source.name!r} has {stored[source.text_id]} of its {source.tokens} tokens stored"
    for text_id in stored.keys() - {source.text_id for source in sources}:
        yield f"{stored[text_id]} stored tokens belong to no source"


def _described(difference: Difference) -> str:
    has, should = (
        f"count {row[0]} and continuation count {row[1]}" if row else "no row"
        for row in (difference.found, difference.right)
    )
    return f"{f'{difference.prefix} {difference.word}'.lstrip()!r} has {has}, and should have {should}"
