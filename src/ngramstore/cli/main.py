"""The program: its list of commands, and the one place where errors become messages and exit statuses."""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ngramstore import ArgumentError, NgramstoreError, __version__
from ngramstore.cli import inspecting, learning, managing, predicting, scoring
from ngramstore.cli.output import notify
from ngramstore.errors import Message

_STATUS_INTERRUPTED = 130


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # as in `| head`: the reader has all that it wants
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return None
        return result


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notify(f"note: {record.msg.flags if isinstance(record.msg, Message) else record.getMessage()}")


app = typer.Typer(cls=_Commands, pretty_exceptions_enable=False, rich_markup_mode=None)
db = typer.Typer(help="Look after the database itself.\n\nExample: ngramstore db check", rich_markup_mode=None)
_COMMANDS: list[tuple[typer.Typer, list[Callable[..., None]]]] = [
    (app, [learning.ingest, learning.learn, learning.forget]),
    (
        app,
        [predicting.generate, predicting.next_words, predicting.complete, scoring.score, scoring.perplexity],
    ),
    (app, [inspecting.count, inspecting.top, inspecting.info, inspecting.sources, inspecting.models]),
    (app, [inspecting.export, managing.copy, managing.rebuild, managing.drop]),
    (db, [managing.check, managing.vacuum, managing.upgrade, managing.distribute]),
]
for group, commands in _COMMANDS:
    for command in commands:
        group.command("next" if command is predicting.next_words else None)(command)
app.add_typer(db, name="db")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"ngramstore {__version__}")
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
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.set_threshold(200_000)  # rows are many small objects with no cycles, and collecting them only costs time
    heard = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN]
    try:
        for number in heard:
            signal.signal(number, signal.default_int_handler)
        status = run(sys.argv[1:])
    except KeyboardInterrupt:  # before Typer began to listen, or after it stopped
        status = _STATUS_INTERRUPTED
    for number in heard:
        signal.signal(number, signal.SIG_DFL)
    gc.freeze()  # spares the interpreter a last sweep of all that was imported
    sys.exit(status)
