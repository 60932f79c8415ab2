"""The command that serves models over HTTP."""

from typing import Annotated

from typer import Option

from ngramstore import ArgumentError, NotFoundError
from ngramstore.cli import options as o
from ngramstore.cli.groups import Only
from ngramstore.cli.output import notify
from ngramstore.server import require_extra
from ngramstore.server.options import ServerOptions


def serve(
    *,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The port; 0 is any that is free.")] = 8000,
    serving: ServerOptions,
    workers: Annotated[int, Option(metavar="N", min=1, help="How many processes answer.")] = 1,
    database: Annotated[o.Database, Only({"db", "memory"})],
) -> None:
    """Serve the models over HTTP, with a playground at /. If NGRAMSTORE_TOKEN is set, clients must send it.

    Example: ngramstore serve --cors http://localhost:3000
    """
    require_extra()
    serving.checked_token()
    if database.db == ":memory:" and workers > 1:
        raise ArgumentError("each of the --workers would have its own :memory: database; name a file with --db")
    with database.open() as store:
        serving.check_store(store)
        try:
            store.models()
        except NotFoundError:
            if not serving.allow_writes:
                raise
    from ngramstore.server import running

    port = running.free_port(serving.host, port)
    host = f"[{serving.host}]" if ":" in serving.host else serving.host
    notify(f"serving at http://{host}:{port}/ until Ctrl-C")
    running.run(database.db, database.memory, serving, port, workers)
