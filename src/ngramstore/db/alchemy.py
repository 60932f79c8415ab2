"""SQLAlchemy's connection over one of the driver's. Importing it is slow, so calls that only read never do."""

from typing import Any

import sqlalchemy as sa


def connect(dialect: str, driver: Any, options: dict[str, Any]) -> sa.Connection:
    """Its statements join the driver's transaction. The driver's owner still begins, ends and closes everything."""
    engine = sa.create_engine(
        f"{dialect}://",
        creator=lambda: driver,
        poolclass=sa.StaticPool,
        pool_reset_on_return=None,
        skip_autocommit_rollback=True,  # or the first use would roll back the transaction that it is in
        hide_parameters=True,
        **options,
    )
    sa.event.listen(engine, "handle_error", _stay_open)
    connection = engine.connect()
    connection.begin()  # it sends nothing, and tells Alembic to leave committing to us
    return connection


def _stay_open(context: Any) -> None:
    """SQLAlchemy would close the driver's connection on Ctrl-C, and a temporary database would go with it."""
    context.is_disconnect = False
