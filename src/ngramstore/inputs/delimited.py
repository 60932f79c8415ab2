"""Reads CSV and TSV as spreadsheets save them."""

import importlib.util
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from ngramstore.errors import InputError, option
from ngramstore.inputs.fields import MAX_RECORD_CHARS, Located, folded, no_such_field

_SEPARATORS = ",;\t|"
_ONE_COLUMN = "\x1f"
_OPENING_LINES = 200
_NOTE = re.compile(r"sep=|# ")
_NAME = re.compile(r"\w[\w.\-]{0,40}( [\w\-]+){0,2}(?<!\.)")
_NULLS = frozenset(["", "NULL", "\\N"])


def _own_csv() -> Any:
    """A second instance of the module behind `csv`, whose limit on a cell's size is not the whole process's."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_RECORD_CHARS)
    return module


csv = _own_csv()


def delimited_records(lines: Iterator[str], tabs: bool, wanted: list[str]) -> Iterator[Located]:
    """Each row below the header, as a dict. `wanted` names columns that the header must have."""
    opening = []
    for first in lines:  # however many blank lines come first, they keep their numbers
        opening.append(first)
        if first.strip():
            break
    else:
        return
    opening += islice(lines, _OPENING_LINES)
    separator, header_row, header = _find_header(opening, "\t" + _SEPARATORS if tabs else _SEPARATORS, wanted)
    for name in wanted:
        if (twins := [folded(cell) for cell in header].count(folded(name))) == 0:
            raise no_such_field(name, ", ".join(filter(None, header)))
        if twins > 1 and header.count(name) != 1:
            raise InputError(f"has {twins} columns called {name!r}; rename all but one")
    if len(header) == 1:
        if not (wanted or _NAME.fullmatch(header[0])):
            raise InputError(
                f"opens with {header[0][:40]!r}, which is no header; name the column with {option('--field', ...)}, "
                f"or use {option('--format', 'text')} if it has none"
            )
        separator = _ONE_COLUMN
    # Tab-separated files are as often written with no quoting at all, and then a cell may open with a quote.
    quoted = separator not in ("\t", _ONE_COLUMN) or _quotes_are_syntax(opening, separator)
    reader = _reader(chain(opening, lines), separator, quoted, strict=True)
    names = [cell or f"column {number}" for number, cell in enumerate(header, 1)]
    least = max(number for number, cell in enumerate(header, 1) if cell)
    line = 1
    try:
        for number, row in enumerate(reader):
            if number > header_row and "".join(row).strip() and (row != header or len(row) == 1):
                if len(row) != len(names) and (len(row) < least or "".join(row[len(names) :]).strip()):
                    raise InputError(
                        f"line {line} has {len(row)} cells where the header has {least}; "
                        f"mend or delete it (a cell that holds {separator!r} needs quotes)"
                    )
                if not _NULLS.isdisjoint(row):
                    row = [None if cell in _NULLS else cell for cell in row]
                yield f"line {line}", dict(zip(names, row, strict=False))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} starts a broken record ({error}); check its quotes") from None


def _reader(lines: Iterable[str], separator: str, quoted: bool = True, strict: bool = False) -> Any:
    return csv.reader(
        lines, delimiter=separator, quotechar='"' if quoted else None, skipinitialspace=True, strict=strict
    )


def _quotes_are_syntax(opening: list[str], separator: str) -> bool:
    try:
        list(_reader(opening, separator, strict=True))
    except csv.Error as error:
        return "end of data" in str(error)
    return True


def _find_header(opening: list[str], separators: str, wanted: list[str]) -> tuple[str, int, list[str]]:
    """The separator, and the header's row number and cells. Titles and notes may stand above it."""
    names = set(map(folded, wanted))
    readings = []
    for separator in separators:
        rows = {number: [cell.strip() for cell in row] for number, row in enumerate(_reader(opening, separator))}
        filled = {number: row for number, row in rows.items() if any(row)}
        notes = []
        while len(filled) > 1 and _NOTE.match(filled[min(filled)][0]):
            notes.append((min(filled), filled.pop(min(filled))))
        for number, row in reversed(notes):
            if _is_header(_unmarked(row, names), filled, names):
                filled = {number: row, **filled}
                break
        filled = {number: _unmarked(row, names) for number, row in filled.items()}
        if filled:
            merit, number = _likeliest_header(filled, names)
            readings.append((merit, separator, number, filled[number]))
    if not readings:
        raise InputError(f"has no header row; for prose, use {option('--format', 'text')}")
    return max(readings, key=itemgetter(0))[1:]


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
