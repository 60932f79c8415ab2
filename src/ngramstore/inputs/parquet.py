"""Reads Parquet files, a batch of rows at a time."""

import re
import tempfile
from collections.abc import Iterable, Iterator

import pyarrow.parquet

from ngramstore.inputs.fields import Located, folded, no_such_field


def parquet_records(pieces: Iterable[bytes], wanted: list[str]) -> Iterator[Located]:
    """Each row as a dict, of only the columns that `wanted` leads into, if it names any."""
    # The format is read from its end, which a pipe or an archive's member cannot do.
    with tempfile.TemporaryFile() as copy:
        copy.writelines(pieces)
        copy.flush()
        table = pyarrow.parquet.ParquetFile(copy)
        names = table.schema_arrow.names
        columns = []
        for path in wanted:
            matching = [name for name in names if re.match(re.escape(folded(name)) + r"($|\.|\[)", folded(path))]
            if not matching:
                raise no_such_field(path, ", ".join(names))
            columns += matching
        number = 0
        for batch in table.iter_batches(batch_size=1024, columns=list(dict.fromkeys(columns)) or None):
            for record in batch.to_pylist():
                number += 1
                yield f"row {number}", record
