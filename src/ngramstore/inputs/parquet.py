"""Reads Parquet files, a batch of rows at a time."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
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
            schema = pa.schema(map(_in_microseconds, batch.schema))
            for record in (batch if schema == batch.schema else batch.cast(schema, safe=False)).to_pylist():
                number += 1
                yield f"row {number}", record


def _in_microseconds(field: Any) -> Any:
    """The field without nanoseconds at any depth, since Python's times cannot hold them."""
    kind = field.type
    if "[ns" not in str(kind):
        return field
    if pa.types.is_timestamp(kind):
        return field.with_type(pa.timestamp("us", kind.tz))
    if pa.types.is_time(kind) or pa.types.is_duration(kind):
        return field.with_type(pa.time64("us") if pa.types.is_time(kind) else pa.duration("us"))
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(map(_in_microseconds, kind)))
    if pa.types.is_map(kind):
        return field.with_type(pa.map_(_in_microseconds(kind.key_field), _in_microseconds(kind.item_field)))
    if hasattr(kind, "value_field"):
        return field.with_type(pa.large_list(_in_microseconds(kind.value_field)))
    return field
