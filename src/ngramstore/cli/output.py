"""Results go to standard output; progress, notices and errors to standard error."""

import io
import math
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ngramstore.core.json_form import as_json, listed, listing
from ngramstore.errors import hide_passwords
from ngramstore.results import Progress
from ngramstore.text.characters import printable

_BAR_CELLS = 24
_SECONDS_BETWEEN_FLUSHES = 0.05


def show_json(value: Any) -> None:
    print(as_json(value, lambda message: message.flags))


def show_sentences(sentences: Iterable[str], json: bool) -> None:
    """Print each as it comes. If they stop short, those that came stay, and JSON is still one whole document."""
    opening, bracket, closing = as_json(listing("generate", [])).partition("]")
    started, flushed = False, -math.inf
    try:
        for text in sentences:
            sys.stdout.write((", " if started else opening) + as_json(listed(text)) if json else text + "\n")
            started = True
            if (now := time.monotonic()) - flushed > _SECONDS_BETWEEN_FLUSHES:
                sys.stdout.flush()
                flushed = now
        if json and not started:
            show_json(listing("generate", []))
    finally:
        if json and started:
            print(bracket + closing)
        sys.stdout.flush()


def show(line: str) -> None:
    print(printable(line))


def prepare_streams() -> None:
    if sys.stdout is None:  # as after `>&-`
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    elif isinstance(sys.stdout.buffer, io.FileIO):
        # Under PYTHONUNBUFFERED, the rest of a write that Ctrl-Z had broken off would be dropped.
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(sys.stdout.buffer), line_buffering=True)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def discard_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def notify(message: str) -> None:
    print(printable(hide_passwords(message)), file=sys.stderr)


def show_table(rows: Iterable[Sequence[str]], alignment: str, indent: str = "") -> None:
    """Aligned columns on a terminal, and tabs elsewhere. `alignment` has < or > for each column."""
    cells = [list(map(printable, row)) for row in rows]
    if not sys.stdout.isatty():
        sys.stdout.writelines(indent + "\t".join(row).rstrip("\t") + "\n" for row in cells)
        return
    widths = [max(map(width_of, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - width_of(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [
            cell + gap if side == "<" else gap + cell for cell, gap, side in zip(row, gaps, alignment, strict=True)
        ]
        print(indent + "  ".join(padded).rstrip())


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def bar(probability: float) -> str:
    """A bar on a terminal, and nothing elsewhere."""
    whole, eighths = divmod(round(probability * _BAR_CELLS * 8), 8)
    return ("█" * whole + " ▏▎▍▌▋▊▉"[eighths]).rstrip() if sys.stdout.isatty() else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress as Bars

    with Bars(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        tasks = {}

        def update(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=None)
            bars.update(tasks[stage], completed=done, total=max(total, done) if total else None)

        yield update
