"""Counts a model afresh from stored tokens, its own or another's."""

from collections.abc import Iterable
from typing import NamedTuple

from ngramstore.core.smoothing import Totals
from ngramstore.core.stored_tokens import unpack
from ngramstore.db.connection import Connection
from ngramstore.db.counts import CountTable
from ngramstore.db.models import ModelState
from ngramstore.results import Progress
from ngramstore.sources import update


class StoredText(NamedTuple):
    chunks: Iterable[bytes]
    size: int
    """Its tokens and markers, for showing progress."""


def text_of(connection: Connection, state: ModelState) -> StoredText:
    return StoredText(CountTable(connection, state.id).stored_tokens(), state.tokens + 2 * state.sentences)


def recount(
    connection: Connection, state: ModelState, text: StoredText, memory: int, progress: Progress | None
) -> None:
    """Replace the counts and totals with those of the text. The caller saves."""
    CountTable(connection, state.id).clear()
    state.start_lineage()
    state.totals = [Totals()] * state.settings.order
    update.apply(connection, state, ((1, unpack(data)) for data in text.chunks), text.size, memory, progress)
