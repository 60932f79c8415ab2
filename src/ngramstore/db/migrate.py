"""Runs Alembic. Importing it is slow, so this module is loaded only when a schema must change."""

import threading
from pathlib import Path
from typing import Any

import sqlalchemy
from alembic import command
from alembic.config import Config

from ngramstore.db.connection import Connection

_ALEMBIC_IS_GLOBAL = threading.Lock()


class _Lent:
    """A driver's connection whose life and transaction stay with the lender."""

    def __init__(self, driver: Any) -> None:
        self._driver = driver

    def __getattr__(self, name: str) -> Any:
        return (lambda: None) if name in ("commit", "rollback", "close") else getattr(self._driver, name)


def bound(connection: Connection) -> sqlalchemy.Connection:
    """The same connection, in the same transaction, as SQLAlchemy's."""
    return sqlalchemy.create_engine(
        f"{connection.dialect}://",
        creator=lambda: _Lent(connection.driver),
        poolclass=sqlalchemy.NullPool,
        hide_parameters=True,
        **connection.engine_options,
    ).connect()


def upgrade(connection: Connection) -> None:
    # A wheel carries the migrations inside the package; a checkout has them at its top.
    location = Path(__file__).parents[1] / "_migrations"
    if not location.is_dir():
        location = Path(__file__).parents[3] / "migrations"
    config = Config(attributes={"connection": bound(connection)})
    config.set_main_option("script_location", str(location).replace("%", "%%"))
    try:
        with _ALEMBIC_IS_GLOBAL:
            command.upgrade(config, "head")
    except sqlalchemy.exc.DBAPIError as error:
        raise error.orig or error from None
