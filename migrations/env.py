"""Runs the migrations on the connection that ngramstore hands over, or else on NGRAMSTORE_DB."""

from alembic import context
from sqlalchemy import Connection

from ngramstore.db.connection import VERSION_TABLE
from ngramstore.db.database import Database, default_target
from ngramstore.db.tables import metadata
from ngramstore.errors import NgramstoreError


def is_ours(name: str | None, kind: str, _parents: object) -> bool:
    return kind != "table" or str(name).startswith("ngramstore_")


def run(connection: Connection) -> None:
    def is_comparable(item: object, *_: object) -> bool:
        # SQLite has no identity columns, and older releases of Alembic report that as a difference.
        return connection.dialect.name != "sqlite" or getattr(item, "identity", None) is None

    context.configure(
        connection,
        target_metadata=metadata,
        version_table=VERSION_TABLE,
        include_name=is_ours,
        include_object=is_comparable,
    )
    context.run_migrations()


if "connection" in context.config.attributes:
    run(context.config.attributes["connection"])
else:
    database = Database(default_target())
    try:
        database.change_schema(lambda connection: run(connection.alchemy), create=True)
    except NgramstoreError as error:
        raise SystemExit(f"error: {error}") from None
    finally:
        database.close()
