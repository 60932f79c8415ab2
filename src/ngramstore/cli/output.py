"""Results go to standard output; progress, notices and errors to standard error."""

import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from datetime import datetime
from typing import Any

from ngramstore.errors import Message, hide_passwords
from ngramstore.results import Progress
from ngramstore.text.characters import printable

_BAR_CELLS = 24
_UNESCAPED = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(value: Any) -> Any:
    """`value` as JSON can hold it. Infinity and NaN, which it cannot, become null."""
    if isinstance(value, Message):
        return value.flags
    if isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return value.isoformat() if isinstance(value, datetime) else value


def show_json(value: Any) -> None:
    document = json.dumps(plain(value), ensure_ascii=False)
    print(_UNESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", document))


def show(line: str) -> None:
    print(printable(line))


def notify(message: str) -> None:
    print(printable(hide_passwords(message)), file=sys.stderr)


def show_table(rows: Iterable[Sequence[str]], alignment: str, indent: str = "") -> None:
    """Aligned columns on a terminal, and tabs elsewhere. `alignment` has < or > for each column."""
    cells = [list(map(printable, row)) for row in rows]
    if not sys.stdout.isatty():
        sys.stdout.writelines(indent + "\t".join(row).rstrip("\t") + "\n" for row in cells)
        return
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [
            cell + gap if side == "<" else gap + cell for cell, gap, side in zip(row, gaps, alignment, strict=True)
        ]
        print(indent + "  ".join(padded).rstrip())


def _width(text: str) -> int:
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
