"""Makes, saves and drops a model's row and totals."""

from dataclasses import replace

import sqlalchemy as sa

from ngramstore.core.settings import Settings
from ngramstore.core.smoothing import Totals
from ngramstore.db import tables
from ngramstore.db.connection import Connection
from ngramstore.db.counts import CountTable
from ngramstore.db.database import random_id
from ngramstore.db.models import ModelState
from ngramstore.db.statements import MODEL, of_model
from ngramstore.db.tables import models, totals

_CREATE = sa.insert(models).returning(models.c.id)
_SAVE = sa.update(models).where(models.c.id == MODEL)
_DROP = sa.delete(models).where(models.c.id == MODEL)
_SAVE_TOTALS = sa.update(totals).where(of_model(totals), totals.c.n == sa.bindparam("length"))


def _changing(state: ModelState) -> dict[str, int]:
    return {
        "max_n": state.settings.order,
        "counts_only": state.counts_only,
        "revision": state.revision,
        "stamp": state.stamp,
        "sources": state.sources,
        "next_id": state.next_id,
        "lineage": state.lineage,
    }


def create(connection: Connection, name: str, settings: Settings) -> ModelState:
    """A new, empty model, which `save` completes."""
    state = ModelState(0, name, settings, False, 0, 0, 0, 1, [Totals()] * settings.order)
    fixed = {"name": name, "tokenizer": settings.tokenizer, "lowercase": settings.lowercase}
    [(state.id,)] = connection.execute(_CREATE, {**fixed, **_changing(state)})
    set_order(connection, state, settings.order)
    return state


def set_order(connection: Connection, state: ModelState, order: int) -> None:
    """Give the model a row of totals for each length. The caller recounts, and saves."""
    state.settings = replace(state.settings, order=order)
    rows = [{"model_id": state.id, "n": n, **Totals()._asdict()} for n in range(1, order + 1)]
    connection.execute(sa.delete(totals).where(of_model(totals)), {"model": state.id})
    connection.execute(sa.insert(totals), rows)


def save(connection: Connection, state: ModelState) -> None:
    """Store the state as the next revision."""
    state.revision += 1
    state.stamp = random_id()
    connection.execute(_SAVE, {"model": state.id, **_changing(state)})
    connection.execute(
        _SAVE_TOTALS, [{"model": state.id, "length": n, **each._asdict()} for n, each in enumerate(state.totals, 1)]
    )


def drop(connection: Connection, state: ModelState) -> None:
    CountTable(connection, state.id).clear()
    for table in (tables.chunks, tables.tags, tables.marks, tables.files, tables.sources, totals):
        connection.execute(sa.delete(table).where(of_model(table)), {"model": state.id})
    connection.execute(_DROP, {"model": state.id})
    connection.owe_vacuum()
