"""Runs Alembic. Importing it is slow, so this module is loaded only when a schema must change."""

import threading
from pathlib import Path

from alembic import command
from alembic.config import Config

from ngramstore.db.connection import Connection

_ALEMBIC_IS_GLOBAL = threading.Lock()


def upgrade(connection: Connection) -> None:
    # A wheel carries the migrations inside the package; a checkout has them at its top.
    location = Path(__file__).parents[1] / "_migrations"
    if not location.is_dir():
        location = Path(__file__).parents[3] / "migrations"
    config = Config(attributes={"connection": connection.alchemy})
    config.set_main_option("script_location", str(location).replace("%", "%%"))
    with _ALEMBIC_IS_GLOBAL, connection.driver_errors():
        command.upgrade(config, "head")
