"""Finds a table's separator and header in its opening lines, and refuses what is in doubt."""

import importlib.util
import re
from collections import Counter
from collections.abc import Iterable
from operator import itemgetter
from typing import Any, NamedTuple

from ngramstore.errors import InputError, option
from ngramstore.inputs.fields import MAX_RECORD_CHARS, NUMBER_OR_DATE, folded, no_such_field

ONE_COLUMN = "\x1f"
NULLS = frozenset(["", "NULL", "\\N"])
_SEPARATORS = ",;\t|"
_NOTE = re.compile(r"sep=|# ")
_NAME = re.compile(r"\w[\w.\-]{0,40}( [\w\-]+){0,2}(?<!\.)")
# Above a lone column, any other word could as well be its first row.
_TEXT_NAME = re.compile(r"(\w+_)?(text|body|content|message|sentence|comment|review|tweet|title|description)s?")


class Layout(NamedTuple):
    separator: str
    width: int
    header: list[str]
    """Empty if there is none."""
    lines_above: int
    """Before the first row of data."""


def _own_csv() -> Any:
    """A second instance of the module behind `csv`, whose limit on a cell's size is not the whole process's."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_RECORD_CHARS)
    return module


csv = _own_csv()


def csv_reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def without_header(opening: list[str], tabs: bool) -> Layout:
    above = 1 if re.fullmatch(r"sep=.\s*", opening[0]) else 0
    lines = [line for line in opening[above:] if line.strip()]
    readings = [((0.5, 1), Layout(ONE_COLUMN, 1, [], above))]
    for separator in "\t" if tabs else _SEPARATORS:
        ways = [list(csv_reader(lines, separator))]
        if separator in "\t|":  # it may have no quoting
            ways.insert(0, [line.split(separator) for line in lines])
        for rows in ways:
            widths = Counter(len(row) for row in rows if "".join(row).strip())
            for width, alike in widths.items():
                # A space after the mark makes it punctuation, more likely than not.
                spaced = sum(line.count(separator + " ") for line in lines)
                share = alike / widths.total() + (separator == "\t" and (tabs or 2 * alike > widths.total()))
                if 1 not in widths:  # every line has cells, however ragged, so this is no single column
                    share = max(share, 0.51)
                if width > 1:
                    readings.append(((share, -spaced), Layout(separator, width, [], above)))
    return max(readings, key=itemgetter(0))[1]


def with_header(opening: list[str], tabs: bool, wanted: list[str]) -> Layout:
    """`wanted` names columns that the header must have. Titles and notes may stand above it."""
    names = set(map(folded, wanted))
    readings = []
    for separator in "\t" * tabs + _SEPARATORS:
        reader = csv_reader(opening, separator)
        rows = [([cell.strip() for cell in row], reader.line_num) for row in reader]
        if filled := _below_notes({number: row for number, (row, _) in enumerate(rows) if any(row)}, names):
            merit, number = _likeliest_header(filled, names)
            readings.append((merit, separator, number, filled, rows[number][1]))
    if not readings:
        raise InputError(f"has no header row; for prose, use {option('--format', 'text')}")
    _, separator, number, filled, lines_above = max(readings, key=itemgetter(0))
    header = filled[number]
    if not _is_surely_header(filled, number, names):
        first = next((row for row in filled.values() if len(row) == len(header)), header)
        raise InputError(
            f"has {separator.join(first)[:60]!r} where its header should be; if it has none, number the text's column "
            f"with {option('--column', ...)}. Otherwise delete any rows above the header, and name the column with "
            f"{option('--field', ...)}. For prose, use {option('--format', 'text')}"
        )
    for name in wanted:
        if (twins := [folded(cell) for cell in header].count(folded(name))) == 0:
            listed = ", ".join(cell[:60] for cell in header if cell)
            raise no_such_field(name, f"{listed}. If it has no header, use {option('--column', ...)}")
        if twins > 1 and header.count(name) != 1:
            raise InputError(f"has {twins} columns called {name!r}; rename all but one")
    return Layout(separator if len(header) > 1 else ONE_COLUMN, len(header), header, lines_above)


def _is_surely_header(rows: dict[int, list[str]], number: int, names: set[str]) -> bool:
    """Whether no row of data is lost if this one is the header."""
    header = rows[number]
    cells = [cell for cell in header if cell not in NULLS]
    has_numbers = any(map(NUMBER_OR_DATE.fullmatch, cells))
    alike = [at for at, row in rows.items() if at < number and len(row) == len(header) and sum(map(bool, row)) > 1]
    if alike and has_numbers:
        return False
    above = rows.get(number - 1, [])
    if len(above) == len(header) and sum(map(bool, above)) >= len(cells):
        is_title = min(rows) == number - 1 and not any(map(NUMBER_OR_DATE.fullmatch, filter(None, above)))
        if not (is_title and all(map(_NAME.fullmatch, cells)) and not has_numbers):
            return False
    if not all(map(NUMBER_OR_DATE.fullmatch, names)):
        return True
    if names and cells == [str(place) for place in range(len(cells))]:  # as pandas names columns
        return True
    if len(cells) == 1 and not names:
        return bool(_TEXT_NAME.fullmatch(folded(cells[0]).replace(" ", "_")))
    return bool(cells) and not has_numbers


def _below_notes(rows: dict[int, list[str]], names: set[str]) -> dict[int, list[str]]:
    notes = []
    while len(rows) > 1 and _NOTE.match(rows[min(rows)][0]):
        notes.append((min(rows), rows.pop(min(rows))))
    for number, row in reversed(notes):
        if _is_header(_unmarked(row, names), rows, names):
            rows = {number: row, **rows}
            break
    return {number: _unmarked(row, names) for number, row in rows.items()}


def _unmarked(row: list[str], names: set[str]) -> list[str]:
    """NumPy and others put # before the header, where it is no part of the first column's name."""
    bare = row[0].lstrip("# ")
    return [bare, *row[1:]] if folded(bare) in names and folded(row[0]) not in names else row


def _is_header(note: list[str], rows: dict[int, list[str]], names: set[str]) -> bool:
    """Whether a line that starts like a note makes a better header than the rows below it."""
    if names:
        named = [len(names.intersection(map(folded, row))) for row in (note, *rows.values())]
        return named[0] > max(named[1:])

    def are_names(cells: list[str]) -> bool:
        return all(_NAME.fullmatch(cell) and not cell[0].isdigit() for cell in cells if cell)

    below = rows[min(rows)]
    return len(note) == len(below) > 1 and note[0][0] == "#" and are_names(note[1:]) and not are_names(below)


def _likeliest_header(rows: dict[int, list[str]], names: set[str]) -> tuple[tuple[int, ...], int]:
    """How well one separator's rows read as a table, and the number of the header among them."""
    first = min(rows)
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    named = {number: len(names.intersection(map(folded, row))) for number, row in rows.items()}
    if any(named.values()):
        header = max(rows, key=lambda number: (named[number], _looks_full(rows[number])))
    elif width > 1:
        header = next((number for number, row in rows.items() if len(row) >= width and _looks_full(row)), first)
    else:
        stands_apart = first + 1 not in rows and {first + 2, first + 3} <= rows.keys()
        header = first + 2 if stands_apart else first
    cells = len(rows[header])
    alike = [len(row) == cells for number, row in rows.items() if number >= header]
    # Commas in a single column's prose can pass for a table, but not for one whose rows are alike.
    if cells > 1 and (named[header] or header == first or sum(alike) > max(1, 0.7 * len(alike))):
        return (named[header], 1, sum(alike), cells), header
    return (named[header], 0, -cells), header


def _looks_full(row: list[str]) -> bool:
    """Whether a row has more in it than a title, which a spreadsheet pads with empty cells."""
    filled = sum(map(bool, row))
    return filled > 1 or (len(row) == 2 and not row[0])
