"""Counts a model afresh from stored tokens, its own or another's."""

from collections.abc import Iterable
from typing import NamedTuple

from ngramstore.core.full_count import FullCount
from ngramstore.core.stored_tokens import unpack
from ngramstore.db.connection import Connection
from ngramstore.db.counts import CountTable
from ngramstore.db.models import ModelState
from ngramstore.db.stored_text import StoredTextTable
from ngramstore.results import Progress
from ngramstore.sources import update

_ALWAYS_MERGED = 20_000


class StoredText(NamedTuple):
    chunks: Iterable[bytes]
    size: int
    """Its tokens and markers."""


def text_of(connection: Connection, state: ModelState) -> StoredText:
    table = CountTable(connection, state.id)
    return StoredText((chunk.data for chunk in StoredTextTable(connection, state.id).chunks()), table.stored_size())


def is_cheaper_to_recount(state: ModelState, growth: int) -> bool:
    """Whether counting everything afresh beats merging a change of this many tokens, which costs several times more."""
    if state.counts_only:
        return False
    return not state.tokens or -2 * growth > state.tokens or 2 * growth > max(state.tokens, _ALWAYS_MERGED)


def full_count(text: StoredText, order: int, memory: int, progress: Progress | None) -> FullCount:
    return FullCount(map(unpack, text.chunks), text.size, order, memory, progress)


def recount(
    connection: Connection, state: ModelState, text: StoredText, memory: int, progress: Progress | None
) -> None:
    """Replace the counts and totals with those of the text. The caller saves."""
    table = CountTable(connection, state.id)
    table.clear()
    state.start_lineage()
    with full_count(text, state.settings.order, memory, progress) as count:
        table.load_counted(count.rows(bounded=True), text.size)
        state.totals = count.totals
    rest = ((1, each) for each in count.uncounted)
    update.merge(connection, state, rest, text.size, memory, progress, is_first_change=False)
    update.analyse_if_doubled(connection, state, 0)
