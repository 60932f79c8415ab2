"""How to read files."""

import codecs
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, TypedDict

from ngramstore.core.declarations import Described
from ngramstore.errors import ArgumentError, one_of, option
from ngramstore.text.sentences import SPLITS

FORMATS = ("text", "csv", "tsv", "json", "jsonl", "parquet")
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def path_list(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


class ReadArguments(TypedDict, total=False):
    """The fields of `ReadOptions`, for type checkers."""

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
    split: Annotated[str | None, Described("Where sentences end: sentences (the default), prose or lines.", "HOW")] = (
        None
    )
    encoding: Annotated[str | None, Described("For files that have no BOM and are not UTF-8.", "NAME")] = None
    format: Annotated[
        str | None, Described("text, csv, tsv, json, jsonl or parquet, where the file's name does not say.", "KIND")
    ] = None
    field: Annotated[str | None, Described("The field that holds the text, such as messages[].content.", "PATH")] = None
    name_field: Annotated[str | None, Described("Name each record FILE#value by this field.", "PATH")] = None
    tag_fields: Annotated[
        Mapping[str, str] | None, Described("Tag each record LABEL:value. Repeatable.", "LABEL=PATH", ("--tag-field",))
    ] = None
    time_field: Annotated[str | None, Described("Take each record's time from this field.", "PATH")] = None
    include: Annotated[Sequence[str], Described("In folders, read only these files. Repeatable.", "GLOB")] = ()
    exclude: Annotated[Sequence[str], Described("In folders, leave these out. Repeatable.", "GLOB")] = ()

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
