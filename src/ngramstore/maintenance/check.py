"""Verifies that a model equals one built fresh from its stored tokens."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, zip_longest

from ngramstore.db import model_writes
from ngramstore.db.connection import Connection, Row
from ngramstore.db.counts import CountTable
from ngramstore.db.database import Database
from ngramstore.db.models import ModelState
from ngramstore.db.sources import SourceTable
from ngramstore.db.urls import TEMPORARY
from ngramstore.errors import CountsOnlyError
from ngramstore.results import CheckReport, Progress
from ngramstore.sources.recount import recount, text_of

_EXAMPLES = 10


def check(connection: Connection, state: ModelState, memory: int, progress: Progress | None) -> CheckReport:
    """Recounts into a temporary database, which bounds the memory, and compares the two in key order."""
    if state.counts_only:
        raise CountsOnlyError(state.name, "checking")
    actual = CountTable(connection, state.id)

    def compare(scratch: Connection) -> CheckReport:
        fresh = model_writes.create(scratch, state.name, state.settings)
        recount(scratch, fresh, text_of(connection, state), memory, progress)
        differences = chain(
            _source_differences(SourceTable(connection, state.id), state),
            _count_differences(actual, CountTable(scratch, fresh.id), state.settings.order),
            (
                f"the totals of {n}-grams are {tuple(stored)}, and should be {tuple(right)}"
                for n, (stored, right) in enumerate(zip_longest(state.totals, fresh.totals, fillvalue=()), 1)
                if stored != right
            ),
        )
        examples: list[str] = []
        number = 0
        for number, difference in enumerate(differences, 1):
            if number <= _EXAMPLES:
                examples.append(difference)
        return CheckReport(state.name, not number, fresh.ngrams, number, tuple(examples))

    database = Database(TEMPORARY)
    try:
        return database.write(state.name, compare)
    finally:
        database.close()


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


def _count_differences(actual: CountTable, expected: CountTable, order: int) -> Iterator[str]:
    for n in range(1, order + 1):
        found, right = (chain.from_iterable(table.pages(n)) for table in (actual, expected))
        one, other = next(found, None), next(right, None)
        while one or other:
            if one == other:
                one, other = next(found, None), next(right, None)
                continue
            key = min(row[:2] for row in (one, other) if row)
            has, should = (row if row and row[:2] == key else None for row in (one, other))
            yield f"{' '.join(key).lstrip()!r} has {_describe(has)}, and should have {_describe(should)}"
            one, other = next(found, None) if has else one, next(right, None) if should else other


def _describe(row: Row | None) -> str:
    return f"count {row[2]} and continuation count {row[3]}" if row else "no row"
