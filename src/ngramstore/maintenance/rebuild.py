"""Recounts a model from its stored tokens."""

from ngramstore.db import model_writes
from ngramstore.db.connection import Connection
from ngramstore.db.models import ModelState
from ngramstore.db.sources import SourceTable
from ngramstore.errors import CountsOnlyError
from ngramstore.results import Progress
from ngramstore.sources.recount import recount, text_of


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
    recount(connection, state, text_of(connection, state), memory, progress)
    model_writes.save(connection, state)
