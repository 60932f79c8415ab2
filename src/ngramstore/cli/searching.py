"""The command that shows phrases in their context."""

import os
import shutil
import sys
from typing import Annotated

from typer import Argument, Option

from ngramstore import Match
from ngramstore.cli import options as o
from ngramstore.cli.output import counted, notify, show_json, show_table, width_of
from ngramstore.text.characters import printable

_HIGHLIGHT, _FAINT, _PLAIN = "\x1b[1;31m", "\x1b[2m", "\x1b[0m"
_DEFAULT_WIDTH, _LEAST_WIDTH, _SOURCE_WIDTH = 40, 10, 20


def search(
    *,
    pattern: Annotated[str, Argument(metavar="PATTERN", help=r"Tokens in a row; * is any one, and \* a star.")],
    ignore_case: Annotated[bool, Option("--ignore-case", "-i", help="Match in any letter case.")] = False,
    width: Annotated[int | None, Option(metavar="N", help="The characters on each side; 40, or what fits.")] = None,
    top: o.Top = 20,
    by: Annotated[str | None, Option(metavar="WHAT", help="Count by source, tag or match instead.")] = None,
    database: o.ModelToRead,
    json: o.Json = False,
) -> None:
    """Show a phrase in its context, with the sources that it is in.

    Example: ngramstore search "the * is" --top 5
    """
    on_terminal = sys.stdout.isatty() and not json
    if width is None:
        fitting = (shutil.get_terminal_size().columns - len(pattern) - _SOURCE_WIDTH - 12) // 2
        width = max(_LEAST_WIDTH, fitting) if on_terminal else _DEFAULT_WIDTH
    with database.open_model() as source:
        found = source.search(pattern, ignore_case=ignore_case, width=width, top=top, by=by)
    if json:
        show_json(found)
        return
    if by:
        show_table(([group.name, str(group.count)] for group in found.groups), "<>")
    elif on_terminal:
        _show_aligned(found.matches)
    else:
        show_table(([each.source, each.left, each.match, each.right] for each in found.matches), "<<<<")
    shown = "" if by or len(found.matches) == found.total else f", of which the first {len(found.matches):,} are shown"
    notify(counted(found.total, "occurrence") + shown)


def _show_aligned(matches: tuple[Match, ...]) -> None:
    lines = [[printable(part) for part in (each.source, each.left, each.match, each.right)] for each in matches]
    left_width = max((width_of(left) for _, left, _, _ in lines), default=0)
    right_width = max((width_of(match + right) for _, _, match, right in lines), default=0)
    highlight, faint, plain = ("", "", "") if os.environ.get("NO_COLOR") else (_HIGHLIGHT, _FAINT, _PLAIN)
    for source, left, match, right in lines:
        name = source if len(source) <= _SOURCE_WIDTH else "…" + source[1 - _SOURCE_WIDTH :]
        before, after = " " * (left_width - width_of(left)), " " * (right_width - width_of(match + right))
        print(f"{before}{left}{highlight}{match}{plain}{right}{after}  {faint}{name}{plain}")
