"""How to read files."""

import codecs
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from ngramstore.errors import ArgumentError, one_of, option
from ngramstore.text.sentences import SPLITS

FORMATS = ("text", "csv", "tsv", "json", "jsonl", "parquet")
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def path_list(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


class ReadArguments(TypedDict, total=False):
    split: str | None
    encoding: str | None
    format: str | None
    field: str | None
    name_field: str | None
    tag_fields: Mapping[str, str] | None
    time_field: str | None
    include: Sequence[str]
    exclude: Sequence[str]


@dataclass(frozen=True)
class ReadOptions:
    split: str | None = None
    encoding: str | None = None
    format: str | None = None
    field: str | None = None
    name_field: str | None = None
    tag_fields: Mapping[str, str] | None = None
    time_field: str | None = None
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.split is not None:
            one_of("--split", self.split, SPLITS)
        if self.format is not None:
            one_of("--format", self.format, FORMATS)
        try:
            b"a".decode(self.codec.name, "replace")
        except (LookupError, ValueError):
            raise ArgumentError(
                f"{option('--encoding')} {self.encoding!r} is not a text encoding; try latin-1, utf-16 or shift_jis"
            ) from None

    @property
    def codec(self) -> codecs.CodecInfo:
        return codecs.lookup(self.encoding or "utf-8")

    @property
    def describing_fields(self) -> list[str]:
        """The fields that say something about a record. With any of them, each record is a source."""
        fields = [self.name_field, self.time_field, *(self.tag_fields or {}).values()]
        return [field for field in fields if field]

    def split_for(self, tokenizer: str) -> str:
        return self.split or ("lines" if tokenizer == "whitespace" else "sentences")
