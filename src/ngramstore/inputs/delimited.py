"""Reads CSV and TSV as spreadsheets and programs save them."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from ngramstore.errors import InputError
from ngramstore.inputs.broken import UNDECODED, Broken, undecoded
from ngramstore.inputs.fields import Located
from ngramstore.inputs.table_layout import (
    NULLS,
    ONE_COLUMN,
    Layout,
    csv,
    csv_reader,
    with_header,
    without_header,
)

_OPENING_LINES = 200
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def delimited_records(
    lines: Iterator[str], tabs: bool, wanted: list[str], has_header: bool, broken: Broken
) -> Iterator[Located]:
    """Each row as a dict, by its header's cells or else by numbers from 1. It must have the `wanted` columns."""
    opening = []
    for first in lines:  # however many blank lines come first, they keep their numbers
        opening.append(first)
        if first.strip():
            break
    else:
        return
    opening += islice(lines, _OPENING_LINES)
    try:
        layout = with_header(opening, tabs, wanted) if has_header else without_header(opening, tabs)
    except csv.Error as error:
        raise InputError(f"opens with a broken record ({error}); check its quotes") from None
    names = _column_names(layout)
    if missing := [name for name in wanted if not has_header and name not in names]:
        raise InputError(f"has no column {missing[0]!r}; with no header, its columns are 1 to {layout.width}")
    for line, row in _Rows(opening, lines, layout, tabs, broken):
        if row != layout.header or len(row) == 1:  # files that were joined repeat their header
            cells = row if NULLS.isdisjoint(row) else [None if cell in NULLS else cell for cell in row]
            yield f"line {line}", dict(zip(names, cells, strict=False))


def _column_names(layout: Layout) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(layout.header, 1):
        names[cell if cell and cell not in names else f"column {number}"] = None
    return list(names) or [str(number) for number in range(1, layout.width + 1)]


def _is_csv(opening: list[str], separator: str) -> bool:
    try:
        list(csv_reader(opening, separator, strict=True))
    except csv.Error as error:
        return "end of data" in str(error) and len(opening) > _OPENING_LINES
    return True


class _Rows:
    """The rows that are not empty, each with its line's number.

    Files with tabs, and some with bars, are as often written with no quoting. In them a quote never joins lines that
    are each a whole row.
    """

    def __init__(self, opening: list[str], rest: Iterator[str], layout: Layout, tabs: bool, broken: Broken) -> None:
        self._ahead = deque(opening[layout.lines_above :])
        self._rest = rest
        self._layout = layout
        self._broken = broken
        self._least = max((number for number, cell in enumerate(layout.header, 1) if cell), default=layout.width)
        separator = layout.separator
        header_is_quoted = bool(layout.header) and opening[layout.lines_above - 1].rstrip().endswith('"')
        tabs = separator == "\t" or (tabs and separator == ONE_COLUMN)
        self._may_lack_quoting = not header_is_quoted and (tabs or (separator == "|" and not _is_csv(opening, "|")))
        quoted = [[cell for cell in self._split(line) if '"' in cell] for line in opening if line.strip()]
        bare = any(cell[0] != '"' and cell[-1] != '"' for cells in quoted for cell in cells)
        wrapped = [any(map(_QUOTED.fullmatch, cells)) for cells in quoted]
        self._quotes_all = not self._may_lack_quoting or (not bare and 2 * sum(wrapped) >= len(wrapped))
        self._quotes_commas = not bare

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        number = self._layout.lines_above + 1
        while (line := self._next_line()) is not None:
            taken = [line]
            try:
                row = self._quoted_row(taken) if '"' in line else self._split(line)
            except csv.Error as error:
                self._put_back(taken)
                self._broken.met(f"line {number} starts a broken record ({error}); check its quotes")
                row = []
            if text := "".join(row).strip():
                if UNDECODED in text:
                    self._broken.met(undecoded(number))
                elif self._fits(row):
                    yield number, row
                else:
                    self._broken.met(
                        f"line {number} has {len(row)} cells where the table has {self._least} "
                        f"(a cell that holds {self._layout.separator!r} needs quotes); mend or delete it"
                    )
            number += len(taken)

    def _next_line(self) -> str | None:
        return self._ahead.popleft() if self._ahead else next(self._rest, None)

    def _put_back(self, taken: list[str]) -> None:
        """All but the first."""
        self._ahead.extendleft(taken[:0:-1])
        del taken[1:]

    def _split(self, line: str) -> list[str]:
        return [cell.lstrip(" ") for cell in line.removesuffix("\n").split(self._layout.separator)]

    def _fits(self, row: list[str]) -> bool:
        width = self._layout.width
        return len(row) == width or (len(row) >= self._least and not "".join(row[width:]).strip())

    def _quoted_row(self, taken: list[str]) -> list[str]:
        """The row that starts with the line in `taken`, to which its further lines are added."""
        rows = csv_reader(self._lines_of_row(taken), self._layout.separator, strict=True)
        if not self._may_lack_quoting and self._layout.separator != ONE_COLUMN:
            return list(next(rows))
        plain = self._split(taken[0])
        try:
            row: list[str] = next(rows)
            if self._fits(row) and (len(taken) > 1 or len(row) != len(plain)):
                return row
        except csv.Error:
            pass
        self._put_back(taken)
        return list(map(self._unquoted, plain))

    def _lines_of_row(self, taken: list[str]) -> Iterator[str]:
        yield taken[0]
        whole_rows = int(self._fits(self._split(taken[0])))
        while (line := self._next_line()) is not None:
            taken.append(line)
            if self._may_lack_quoting and line.strip():
                whole_rows += self._fits(self._split(line))
                if whole_rows > 1:
                    return
            yield line

    def _unquoted(self, cell: str) -> str:
        """Quotes that the file's writer had no reason to add are part of the text."""
        if found := _QUOTED.fullmatch(cell):
            text = found[1]
            if self._quotes_all or not text or '"' in text or (self._quotes_commas and "," in text):
                return text.replace('""', '"')
        return cell
