"""Runs SQLAlchemy's statements on one model's rows, for any number of keys at the cost of one probe each."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa

from ngramstore.db.connection import Connection, Row

_KEYS_PER_STATEMENT = 2000
_FEW_ROWS = 32
MODEL: sa.BindParameter[int] = sa.bindparam("model")


def of_model(table: sa.Table, by_index: bool = False) -> sa.ColumnElement[bool]:
    """`by_index` hides the primary key from the planner, which has no statistics to tell it that the key is worse."""
    return (table.c.model_id + sa.literal_column("0") if by_index else table.c.model_id) == MODEL


def at_or_under(select: Any, column: sa.Column[Any]) -> sa.Executable:
    """The rows at `name`, at `path`, and from `low` up to `high`, as three probes. A row may come more than once."""
    name, path, low, high = (sa.bindparam(key, type_=sa.Text()) for key in ("name", "path", "low", "high"))
    return sa.union_all(*map(select.where, (column == name, column == path, (column >= low) & (column < high))))


class Keyed:
    """A selection or a deletion of the rows in which a column has one of some values."""

    def __init__(self, statement: Any, column: sa.Column[Any]) -> None:
        self._statement = statement
        self._column = column
        self.for_dialect = cache(self._build)
        self.for_one_key = statement.where(column == sa.bindparam("key"))

    def _build(self, dialect: str) -> sa.Executable:
        statement, column, keys = self._statement, self._column, sa.bindparam("keys", type_=sa.Text())
        if dialect == "sqlite":
            return statement.where(column.in_(sa.select(sa.func.json_each(keys).table_valued("value"))))  # type: ignore[no-any-return]
        # Postgres would scan the table for a long list, but cannot rearrange a subquery that has an OFFSET.
        wanted = sa.func.json_array_elements_text(sa.cast(keys, sa.JSON)).table_valued("value")
        is_wanted = column == (
            sa.cast(wanted.c.value, sa.BigInteger) if column.type.python_type is int else wanted.c.value
        )
        place: sa.ColumnClause[Any] = sa.column("ctid")
        rows = sa.select(place).where(statement.whereclause) if statement.is_delete else statement
        found = rows.where(is_wanted).correlate(wanted).offset(sa.literal_column("0")).lateral()
        each = sa.select(found).select_from(wanted.join(found, sa.true()))
        if not statement.is_delete:
            return each
        return sa.delete(column.table).where(place == sa.any_(sa.func.array(each.scalar_subquery())))


@cache
def _insertion(table: sa.Table) -> tuple[sa.Insert, list[str]]:
    return sa.insert(table), table.columns.keys()


class ModelRows:
    """The rows that some tables have for one model."""

    def __init__(self, connection: Connection, model_id: int) -> None:
        self._connection = connection
        self._id = model_id

    def _run(self, statement: sa.Executable, **parameters: Any) -> Sequence[Any]:
        return self._connection.execute(statement, {"model": self._id, **parameters})

    def _for_keys(
        self, statement: Keyed, keys: Iterable[Any], most: int = _KEYS_PER_STATEMENT, **parameters: Any
    ) -> Iterator[Row]:
        ordered = sorted(set(keys))
        if len(ordered) == 1 and self._connection.dialect == "sqlite":  # which builds a temporary table for any list
            yield from self._run(statement.for_one_key, key=ordered[0], **parameters)
            return
        for start in range(0, len(ordered), most):
            listed = json.dumps(ordered[start : start + most], ensure_ascii=False)
            yield from self._run(statement.for_dialect(self._connection.dialect), keys=listed, **parameters)

    def _insert(self, table: sa.Table, rows: Iterable[Row]) -> None:
        whole = [(self._id, *row) for row in rows]
        if len(whole) > _FEW_ROWS:
            self._connection.bulk_insert(table.name, whole)
        elif whole:
            statement, columns = _insertion(table)
            self._connection.execute(statement, [dict(zip(columns, row, strict=True)) for row in whole])
