"""Reads a file's lines or records together with the very bytes that they came from."""

import codecs
import io
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise, tee
from typing import NamedTuple

from ngramstore.errors import InputError
from ngramstore.inputs.compression import decompressed
from ngramstore.inputs.documents import Record, format_of, opened
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.streams import lines, stream_of
from ngramstore.inputs.walk import File, read_errors

_PIECE_BYTES = 1 << 16
_WIDE_CODECS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_EMPTY_ROW = " \t\r\n,;|"


class Item(NamedTuple):
    data: bytes
    texts: list[str] | None
    """None for what stands above the first line or record: a byte order mark, a title, a header."""


def items(file: File, options: ReadOptions, tokenizer: str) -> Iterator[Item]:
    """The bytes are those after decompression. Raises OSError or InputError if the file cannot be read."""
    kind = format_of(file, options)
    if kind in ("parquet", "epub"):
        raise InputError("has no lines to pass on; give JSON Lines, CSV or plain text")
    with read_errors(), file.open() as stream:
        pieces = iter(partial(decompressed(stream).read, _PIECE_BYTES), b"")
        head = next(pieces, b"")
        codec, mark = _line_codec(head, options)
        # The parser takes one copy of the bytes. The other follows it, line by line.
        parsed, kept = tee(chain([head], pieces) if head else pieces)
        del pieces
        copy = stream_of(kept)
        opening = copy.read(len(mark))
        raw = io.TextIOWrapper(copy, codec, newline="")
        source = nullcontext(stream_of(parsed))
        # It counts as examined, since a chat export's messages could not be passed on as lines.
        plain = replace(file, path=file.plain_path, open=lambda: source, rereadable=True, examined=True)
        with opened(plain, options, tokenizer) as reader:
            yield Item(opening, None)
            if reader.has_records:
                found = _records(reader.records(), raw, kind in ("csv", "tsv"))
            else:
                found = ((line, [text]) for text, line in zip(lines(reader.content.text()), raw, strict=False))
            for line, texts in found:
                yield Item(line.encode(codec), texts)


def _line_codec(head: bytes, options: ReadOptions) -> tuple[str, bytes]:
    """A codec that finds the line ends and gives back every byte, and the file's byte order mark."""
    for codec in _WIDE_CODECS:
        if head.startswith(mark := "\ufeff".encode(codec)):
            return codec, mark
    if head.startswith(codecs.BOM_UTF8):
        return "latin-1", codecs.BOM_UTF8
    return next((codec for codec in _WIDE_CODECS if codec.startswith(options.codec.name)), "latin-1"), b""


def _records(records: Iterator[Record], raw: Iterator[str], is_table: bool) -> Iterator[tuple[str, list[str] | None]]:
    """A record's lines run up to the next record's first. Empty rows and repeated headers are left out."""
    starts = ((int(record.place.removeprefix("line ")), record.texts) for record in records)
    header: list[str] = []
    for (start, texts), (end, _) in pairwise(chain([(1, None)], starts, [(0, None)])):
        own = list(islice(raw, end - start if end else None))
        if texts is None:
            header = own[-1:]
        while texts is not None and len(own) > 1 and (not own[-1].strip(_EMPTY_ROW) or own[-1] in header):
            own.pop()
        text = "".join(own)
        if not is_table and (text.lstrip().startswith("[") or (texts is not None and not own)):
            raise InputError(
                f"line {start} starts a JSON array or holds several records; "
                "write one record to a line, as jq -c '.[]' does"
            )
        yield text, texts
