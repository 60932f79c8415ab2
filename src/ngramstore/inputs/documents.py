"""Reads a file as documents: the whole file as one, or each of its records."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, NamedTuple

from ngramstore.core.extras import require_parquet
from ngramstore.core.times import stored_time
from ngramstore.errors import ArgumentError, InputError, marked, option
from ngramstore.inputs import fields
from ngramstore.inputs.fields import Field, Located
from ngramstore.inputs.options import FORMATS, ReadOptions
from ngramstore.inputs.streams import COMPRESSED, Content, lines
from ngramstore.inputs.walk import STDIN, BinaryFile, File, read_errors
from ngramstore.text.blocks import stream_blocks, text_blocks
from ngramstore.text.characters import printable
from ngramstore.text.sentences import Block


class Record(NamedTuple):
    key: str
    """What follows `FILE#` in its name: its name field, or its row's number."""
    texts: list[str]
    tags: list[str]
    time: str | None
    place: str


@contextmanager
def opened(file: File, options: ReadOptions, tokenizer: str) -> Iterator["Reader"]:
    """Raises OSError or InputError if the file cannot be read, then or later."""
    with read_errors(), file.open() as stream:
        stem, suffix = os.path.splitext(file.path.lower())
        if suffix in COMPRESSED or (file.named and not file.rereadable):
            from ngramstore.inputs.compression import decompressed

            stream = decompressed(stream)
            suffix = os.path.splitext(stem)[1] if suffix in COMPRESSED else suffix
        kind = options.format or {"ndjson": "jsonl", "tab": "tsv"}.get(suffix[1:], suffix[1:])
        kind = kind if kind in FORMATS else "text"
        if kind == "text" and file.named and (options.field or options.describing_fields):
            what = "nothing says" if file.path == STDIN else "its name does not say"
            raise InputError(
                f"{what} that it has fields; give {option('--format', 'csv')}, tsv, json, jsonl or parquet"
            )
        split = options.split_for(tokenizer)
        recipe = [split, options.codec.name] + ([] if kind == "text" else [kind, options.field or ""])
        content = Content(stream, options, "\n".join(recipe))
        if kind != "parquet" and content.is_binary(strict=not file.named):
            raise BinaryFile
        yield Reader(content, kind, options, split)


class Reader:
    def __init__(self, content: Content, kind: str, options: ReadOptions, split: str) -> None:
        self.content = content
        self.has_records = kind != "text"
        self.split = split
        self._kind = kind
        self._options = options

    def blocks(self) -> Iterator[Block]:
        """The whole file's text."""
        if not self.has_records:
            return stream_blocks(self.content.text(), self.split)
        return text_blocks((text for record in self.records() for text in record.texts), self.split)

    def records(self) -> Iterator[Record]:
        options = self._options
        described = options.describing_fields
        rows = self._rows([options.field, *described] if options.field else described)
        sample = list(islice(rows, fields.SAMPLE_RECORDS))
        if not sample:
            return
        text = Field(options.field or fields.only_text_field(sample))
        name, time = (Field(path) if path else None for path in (options.name_field, options.time_field))
        tags = {label: Field(path) for label, path in (options.tag_fields or {}).items()}
        located: Iterable[Located] = chain(sample, rows)
        if keys := fields.shared_list(text.path, described):
            located = ((place, item) for place, record in located for item in fields.one_item_each(record, keys))
        for number, (place, record) in enumerate(located, 1):
            try:
                texts = [value if type(value) is str else _as_text(value) for value in text.values(record)]
                if not described:
                    yield Record(str(number), texts, [], None, place)
                    continue
                key, moment = (_single(field, record, bool(texts), sample) if field else None for field in (name, time))
                labels = [
                    f"{label}:{_as_label(value)}" for label, field in tags.items() for value in _filled(field, record)
                ]
                if key is not None or not name:
                    key = _as_label(key) if name else str(number)
                    yield Record(key, texts, labels, None if moment is None else stored_time(moment), place)
            except (InputError, ArgumentError) as error:
                raise InputError(f"{place}: {marked(error)}") from None
        for field in (text, *tags.values()):
            if not field.found:
                raise fields.no_such_field(field.path, fields.field_names(sample))

    def _rows(self, wanted: list[str]) -> Iterator[Located]:
        if self._kind == "parquet":
            require_parquet(InputError)
            from ngramstore.inputs.parquet import parquet_records

            return parquet_records(self.content.pieces(), wanted if self._options.field else [])
        if self._kind in ("csv", "tsv"):
            from ngramstore.inputs.delimited import delimited_records

            return delimited_records(lines(self.content.text()), self._kind == "tsv", wanted)
        from ngramstore.inputs.json_records import json_records

        return json_records(self.content.text())


def _filled(field: Field, record: Any) -> list[Any]:
    return [value for value in field.values(record) if str(value).strip()]


def _single(field: Field, record: Any, needed: bool, sample: list[Located]) -> Any:
    values = _filled(field, record)
    if len(values) > 1 or (needed and not values):
        names = fields.field_names(sample)
        raise InputError(f"the record needs one value of {field.path!r} and has {len(values)}; the fields are: {names}")
    return values[0] if values else None


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        raise InputError(f"the field holds bytes, not text; choose another with {option('--field', ...)}")
    return str(value)


def _as_label(value: Any) -> str:
    # A column of ids with one null in it comes out of pandas as floats.
    label = printable(str(value).strip())
    return label[:-2] if label.endswith(".0") and label[:-2].isdigit() else label
