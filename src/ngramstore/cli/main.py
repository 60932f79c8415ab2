"""The program: its list of commands, and the one place where errors become messages and exit statuses."""

import gc
import logging
import signal
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Annotated, Any

import typer

from ngramstore import ArgumentError, NgramstoreError, __version__
from ngramstore.cli import options  # noqa: F401 (loads the slow libraries before main() takes over Ctrl-C)
from ngramstore.cli.conversion import Command, Group
from ngramstore.cli.groups import expanded
from ngramstore.cli.output import discard_output, notify, prepare_streams
from ngramstore.errors import Message

_STATUS_INTERRUPTED = 130


# Each command's module and function, in the order of the help.
_COMMANDS = {
    "ingest": "learning.ingest",
    "learn": "learning.learn",
    "forget": "learning.forget",
    "generate": "predicting.generate",
    "reply": "predicting.reply",
    "next": "predicting.next_words",
    "complete": "predicting.complete",
    "score": "scoring.score",
    "perplexity": "scoring.perplexity",
    "tune": "scoring.tune",
    "filter": "pipelines.filter_file",
    "tokenize": "pipelines.tokenize",
    "search": "searching.search",
    "count": "inspecting.count",
    "top": "inspecting.top",
    "info": "inspecting.info",
    "sources": "inspecting.sources",
    "models": "inspecting.models",
    "export": "inspecting.export",
    "serve": "serving.serve",
    "import": "importing.import_model",
    "copy": "managing.copy",
    "rebuild": "managing.rebuild",
    "drop": "managing.drop",
}
_DB_COMMANDS = {name: f"managing.{name}" for name in ("check", "vacuum", "upgrade", "distribute")}


class _OnDemand(Mapping[str, Any]):
    """Commands by name. Each is imported and built when it is asked for, since a run needs only one."""

    def __getitem__(self, name: str) -> Any:
        holder = typer.Typer(name=name, cls=Group, add_completion=False, rich_markup_mode=None)
        if name == "db":
            holder.info.help = "Look after the database itself.\n\nExample: ngramstore db check"
        for command, home in (_DB_COMMANDS if name == "db" else {name: _COMMANDS[name]}).items():
            module, function = home.split(".")
            holder.command(command, cls=Command)(expanded(getattr(import_module(f"ngramstore.cli.{module}"), function)))
        return typer.main.get_command(holder)

    def __iter__(self) -> Iterator[str]:
        return iter([*_COMMANDS, "db"])

    def __len__(self) -> int:
        return len(_COMMANDS) + 1


class _Commands(Group):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = _OnDemand()  # type: ignore[assignment]

    def invoke(self, ctx: Any) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # as in `| head`: the reader has all that it wants
            discard_output()
            return None
        return result


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notify(f"note: {record.msg.flags if isinstance(record.msg, Message) else record.getMessage()}")


app = typer.Typer(cls=_Commands, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"ngramstore {__version__}", flush=True)
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """An n-gram language model that lives in SQLite or Postgres."""


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    notices = _Notices(logging.WARNING)
    logging.getLogger("ngramstore").addHandler(notices)
    try:
        status = app(arguments or ["--help"], prog_name="ngramstore", standalone_mode=False) or 0
        if status == _STATUS_INTERRUPTED:
            notify("interrupted; nothing is left half done, and the same command finishes the job")
        return int(status)
    except NgramstoreError as error:
        for line in error.message.flags.split("\n"):
            notify(f"error: {line}")
        return 2 if isinstance(error, ArgumentError) else 1
    except typer.TyperException as error:
        notify(f"error: {error.format_message().rstrip('.')}; see --help")
        return error.exit_code
    except typer.Abort:
        notify("error: nothing was done")
    except OSError as error:
        notify(f"error: {error.strerror or error}")
    except MemoryError:
        notify("error: out of memory; try a smaller --memory")
    finally:
        logging.getLogger("ngramstore").removeHandler(notices)
    return 1


def main() -> None:
    prepare_streams()
    heard = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN]
    try:
        for number in heard:
            signal.signal(number, signal.default_int_handler)
        status = run(sys.argv[1:])
    except KeyboardInterrupt:  # before Typer began to listen, or after it stopped
        status = _STATUS_INTERRUPTED
    for number in heard:
        signal.signal(number, signal.SIG_DFL)
    try:
        sys.stdout.flush()
    except OSError:  # which has been reported, and would be again as the interpreter ends
        discard_output()
    gc.freeze()  # spares the interpreter a last sweep of all that was imported
    sys.exit(status)
