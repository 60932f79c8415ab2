"""Reads a file as documents: the whole file as one, or each of its records."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, NamedTuple

from ngramstore.core.extras import require_parquet
from ngramstore.core.notices import log
from ngramstore.core.times import stored_time
from ngramstore.errors import ArgumentError, InputError, marked, option
from ngramstore.inputs import fields
from ngramstore.inputs.chats.recognition import recognised
from ngramstore.inputs.chats.rows import ChatRows
from ngramstore.inputs.fields import Condition, Field, Located, spelled
from ngramstore.inputs.not_prose import refuse_what_is_not_prose
from ngramstore.inputs.options import DOCUMENTS, FORMATS, ReadOptions
from ngramstore.inputs.sieve import Sieve
from ngramstore.inputs.streams import Content, lines
from ngramstore.inputs.walk import STDIN, BinaryFile, File, read_errors
from ngramstore.text.blocks import text_blocks
from ngramstore.text.characters import printable
from ngramstore.text.sentences import Block

_ENDINGS = {"ndjson": "jsonl", "tab": "tsv", "htm": "html", "xhtml": "html", "md": "markdown"}
_DAY_AND_MONTH = re.compile(r"\s*\d\d?[./-]\d\d?[./-]\d")


class Record(NamedTuple):
    key: str
    """What follows `FILE#` in its name: its name field, or its row's number."""
    texts: list[str]
    tags: list[str]
    time: str | None
    place: str


def format_of(file: File, options: ReadOptions) -> str:
    """The one that was asked for, or else the one that the path's ending names."""
    ending = os.path.splitext(file.plain_path)[1][1:].lower()
    kind = options.format or _ENDINGS.get(ending, ending)
    return kind if kind in FORMATS else "text"


@contextmanager
def opened(file: File, options: ReadOptions, tokenizer: str) -> Iterator["Reader"]:
    """Raises OSError or InputError if the file cannot be read, then or later."""
    with read_errors(), recognised(file, options) as file, file.open() as stream:
        if file.may_be_compressed:
            from ngramstore.inputs.compression import decompressed

            stream = decompressed(stream)
        kind = file.chat.name if file.chat else format_of(file, options)
        if (
            kind in ("text", *DOCUMENTS)
            and file.named
            and (options.field or options.column or options.where or options.describing_fields)
        ):
            what = "nothing says" if file.path == STDIN else "its name does not say"
            raise InputError(
                f"{what} that it has fields; give {option('--format', 'csv')}, tsv, json, jsonl or parquet"
            )
        if options.column and kind in ("json", "jsonl", "parquet"):
            raise InputError(f"has named fields; choose one with {option('--field', ...)}, not {option('--column')}")
        split = options.split_for(tokenizer)
        recipe = [split, options.codec.name] + ([] if kind == "text" else [kind, options.field or ""])
        content = Content(stream, options, "\n".join(recipe + options.recipe))
        if kind not in ("parquet", "epub") and content.is_binary(strict=not file.named):
            raise BinaryFile
        if options.format is None and not file.chat:
            refuse_what_is_not_prose(content.opening, kind)
        chat = ChatRows(file.chat, file.owner, content, options) if file.chat else None
        yield Reader(content, kind, chat.options if chat else options, split, chat)
        if count := content.broken.count:
            first = content.broken.first.partition(";")[0]
            what = "record" if kind != "text" else "line"
            name = "standard input" if file.path == STDIN else file.name
            log.warning(
                "%s: passed over %s broken %s; %s", name, f"{count:,}", what + "s" * (count > 1), printable(first)
            )


class Reader:
    def __init__(self, content: Content, kind: str, options: ReadOptions, split: str, chat: ChatRows | None) -> None:
        self.content = content
        self.chat = chat
        self.has_records = kind not in ("text", *DOCUMENTS)
        self.split = split
        self._kind = kind
        self._options = options
        self._sieve = Sieve(options)

    def blocks(self) -> Iterator[Block]:
        """The whole file's text."""
        if self._kind in DOCUMENTS:
            from ngramstore.inputs.prose.reading import prose

            return self._sieve.blocks(prose(self._kind, self.content), self.split)
        if not self.has_records:
            return self._sieve.blocks(self.content.text(), self.split)
        return text_blocks((text for record in self.records() for text in record.texts), self.split)

    def records(self) -> Iterator[Record]:
        options = self._options
        described = options.describing_fields
        conditions = [Condition.parse(condition) for condition in options.where]
        others = described + [condition.field.path for condition in conditions]
        path = str(options.column) if options.column else options.field
        broken = self.content.broken
        rows = self._rows([path, *others] if path else others)
        sample = list(islice(rows, fields.SAMPLE_RECORDS))
        if not sample:
            if broken.count:
                raise InputError(f"has only broken records: {broken.first}")
            return
        text = Field(path or fields.only_text_field(sample, self._kind in ("csv", "tsv")))
        name, time = (Field(path) if path else None for path in (options.name_field, options.time_field))
        tags = {label: Field(path) for label, path in (options.tag_fields or {}).items()}
        located: Iterable[Located] = chain(sample, rows)
        if keys := fields.shared_list(text.path, others):
            located = ((place, item) for place, record in located for item in fields.one_item_each(record, keys))
        tested = [condition.field for condition in conditions]
        kept = failed = 0
        for number, (place, record) in enumerate(located, 1):
            try:
                if conditions and False in [condition.holds(record) for condition in conditions]:
                    continue
                kept += 1
                texts = [value if type(value) is str else _as_text(value) for value in text.values(record)]
                if not described:
                    yield Record(str(number), self._sieve.texts(texts), [], None, place)
                    continue
                key, moment = (_single(field, record, bool(texts), sample) if field else None for field in (name, time))
                labels = [
                    f"{label}:{spelled(value)}" for label, field in tags.items() for value in _filled(field, record)
                ]
                if key is not None or not name:
                    when = None if moment is None else _time(moment, options.time_format, place)
                    yield Record(spelled(key) if name else str(number), self._sieve.texts(texts), labels, when, place)
            except _Unskippable:
                raise
            except InputError as error:
                if not broken.skip:
                    raise InputError(f"{place}: {marked(error)}") from None
                broken.met(f"{place}: {marked(error)}")
                failed += 1
        if failed and failed >= kept:
            raise InputError(f"has only broken records: {broken.first}")
        for field in (*tested, text, *tags.values()) if kept else tested:
            if not field.found:
                raise fields.no_such_field(field.path, fields.field_names(sample))

    def _rows(self, wanted: list[str]) -> Iterator[Located]:
        if self.chat:
            return self.chat.rows
        if self._kind == "parquet":
            require_parquet(InputError)
            from ngramstore.inputs.parquet import parquet_records

            return parquet_records(self.content.pieces(), wanted if self._options.field else [])
        if self._kind in ("csv", "tsv"):
            from ngramstore.inputs.delimited import delimited_records

            text = lines(self.content.marked_text())
            return delimited_records(text, self._kind == "tsv", wanted, not self._options.column, self.content.broken)
        from ngramstore.inputs.json_records import json_lines, json_records

        if self._kind == "jsonl" and self._options.skip_broken:
            return json_lines(lines(self.content.marked_text()), self.content.broken)
        return json_records(self.content.marked_text(), self.content.broken)


class _Unskippable(InputError):
    """The record is sound, and the options are at fault."""


def _time(moment: Any, time_format: str | None, place: str) -> str:
    try:
        return stored_time(moment, time_format)
    except ArgumentError as error:
        fault = marked(error) + f", or give {option('--time-format', ...)}" * (time_format is None)
        # Skipping these would quietly lose the first twelve days of each month, or all the others.
        if _DAY_AND_MONTH.match(str(moment)):
            raise _Unskippable(f"{place}: {fault}") from None
        raise InputError(fault) from None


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
