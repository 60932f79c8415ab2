"""Reads CSV and TSV as spreadsheets save them."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from ngramstore.errors import InputError
from ngramstore.inputs.fields import MAX_RECORD_CHARS, Located, folded, no_such_field

_SEPARATORS = ",;\t|"
_ONE_COLUMN = "\x1f"
_OPENING_LINES = 200
_NULLS = frozenset(["", "NULL", "\\N"])


def delimited_records(lines: Iterator[str], tabs: bool, wanted: list[str]) -> Iterator[Located]:
    """Each row below the header, as a dict. `wanted` names columns that the header must have."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    opening = list(islice(lines, _OPENING_LINES))
    if not any(line.strip() for line in opening):
        return
    separator, header_row, header = _find_header(opening, "\t" + _SEPARATORS if tabs else _SEPARATORS, wanted)
    for name in wanted:
        if (twins := [folded(cell) for cell in header].count(folded(name))) == 0:
            raise no_such_field(name, ", ".join(filter(None, header)))
        if twins > 1 and header.count(name) != 1:
            raise InputError(f"has {twins} columns called {name!r}; rename all but one")
    if len(header) == 1:
        separator = _ONE_COLUMN
    # Tab-separated files are as often written with no quoting at all, and then a cell may open with a quote.
    quoted = separator not in ("\t", _ONE_COLUMN) or _quotes_are_syntax(opening, separator)
    reader = _reader(chain(opening, lines), separator, quoted, strict=True)
    names = [cell or f"column {number}" for number, cell in enumerate(header, 1)]
    least = max(number for number, cell in enumerate(header, 1) if cell)
    line = 1
    try:
        for number, row in enumerate(reader):
            if number > header_row and "".join(row).strip() and row != header:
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
    best: tuple[tuple[float, ...], str, int, list[str]] = ((), ",", 0, [])
    for separator in separators:
        rows = [[cell.strip() for cell in row] for row in _reader(opening, separator)]
        filled = [(number, row) for number, row in enumerate(rows) if any(row)]
        if not filled:
            continue
        naming = [(number, row) for number, row in filled if names & set(map(folded, row))]
        width, regular = Counter(len(row) for _, row in filled).most_common(1)[0]
        if naming:
            number, row = max(naming, key=lambda pair: (len(names & set(map(folded, pair[1]))), _looks_full(pair[1])))
        else:
            number, row = next((pair for pair in filled if len(pair[1]) >= width and _looks_full(pair[1])), filled[0])
            if len(row) == 1 and number + 2 < len(rows) and not any(rows[number + 1]) and any(rows[number + 2]):
                number, row = number + 2, rows[number + 2]
        # Commas in a single column's prose can pass for a table, but not for one with every row alike.
        table = len(row) > 1 and (bool(naming) or regular >= 0.7 * len(filled) or number == filled[0][0])
        rank = (bool(naming), table, regular if table else -number, len(row) if table else -len(row))
        if rank > best[0]:
            best = (rank, separator, number, row)
    if not best[3]:
        raise InputError("has no header row; for prose, use --format text")
    return best[1:]


def _looks_full(row: list[str]) -> bool:
    """Whether a row has more in it than a title, which a spreadsheet pads with empty cells."""
    filled = sum(map(bool, row))
    return filled > 1 or (len(row) == 2 and not row[0])
