"""The counts as SRILM's text, CSV or Parquet."""

import csv
import io
from collections.abc import Iterator
from typing import IO

from ngramstore.core.extras import require_parquet
from ngramstore.db.connection import Row
from ngramstore.db.models import ModelState
from ngramstore.errors import OutputError
from ngramstore.index.source import NgramRows

_COLUMNS = ("n", "prefix", "word", "count")
_FORMULA_STARTS = frozenset("=+-@＝＋－＠")
_ROWS_PER_GROUP = 250_000


def _pages(state: ModelState, rows: NgramRows, min_count: int | None) -> Iterator[tuple[int, list[Row]]]:
    return ((n, page) for n in range(1, state.settings.order + 1) for page in rows.pages(n, min_count))


def write_counts(state: ModelState, rows: NgramRows, output: IO[bytes], min_count: int | None) -> None:
    for n, page in _pages(state, rows, min_count):
        space = " " * (n > 1)
        output.write("".join([f"{prefix}{space}{word}\t{count}\n" for prefix, word, count, *_ in page]).encode())


def write_csv(state: ModelState, rows: NgramRows, output: IO[bytes], min_count: int | None) -> None:
    def as_text(cell: str) -> str:
        return "'" + cell if cell[:1] in _FORMULA_STARTS else cell

    output.write((",".join(_COLUMNS) + "\n").encode())
    for n, page in _pages(state, rows, min_count):
        lines = io.StringIO()
        # Quoting all text keeps a cell whole in spreadsheets that also split at semicolons.
        writer = csv.writer(lines, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerows([(n, as_text(prefix), as_text(word), count) for prefix, word, count, *_ in page])
        output.write(lines.getvalue().encode())


def write_parquet(state: ModelState, rows: NgramRows, output: IO[bytes], min_count: int | None) -> None:
    require_parquet(OutputError)
    import pyarrow as pa
    import pyarrow.parquet

    schema = pa.schema(zip(_COLUMNS, (pa.int16(), pa.string(), pa.string(), pa.int64()), strict=True))
    held = []
    with pyarrow.parquet.ParquetWriter(output, schema, compression="zstd") as writer:
        for n, page in _pages(state, rows, min_count):
            held.append(pa.table([[n] * len(page), *list(zip(*page, strict=True))[:3]], schema=schema))
            if sum(map(len, held)) >= _ROWS_PER_GROUP:
                writer.write_table(pa.concat_tables(held))
                held = []
        if held:
            writer.write_table(pa.concat_tables(held))
