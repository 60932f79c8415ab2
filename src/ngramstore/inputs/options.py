"""How to read files."""

import codecs
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, TypedDict

from ngramstore.core.declarations import Described
from ngramstore.core.times import check_time_format
from ngramstore.errors import ArgumentError, at_least, one_of, option
from ngramstore.inputs.cleaning import CLEANINGS
from ngramstore.inputs.fields import Condition
from ngramstore.text.patterns import Patterns
from ngramstore.text.sentences import SPLITS

DOCUMENTS = ("html", "epub", "markdown", "srt", "vtt")
FORMATS = ("text", "csv", "tsv", "json", "jsonl", "parquet", *DOCUMENTS)
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def path_list(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


class ReadArguments(TypedDict, total=False):
    """The fields of `ReadOptions`, for type checkers."""

    split: str | None
    encoding: str | None
    format: str | None
    field: str | None
    column: int | None
    where: Sequence[str]
    clean: Sequence[str]
    skip: Sequence[str]
    skip_broken: bool
    name_field: str | None
    tag_fields: Mapping[str, str] | None
    time_field: str | None
    time_format: str | None
    include: Sequence[str]
    exclude: Sequence[str]


@dataclass(frozen=True)
class ReadOptions:
    split: Annotated[str | None, Described("Where sentences end: sentences (the default), prose or lines.", "HOW")] = (
        None
    )
    encoding: Annotated[str | None, Described("For files that have no BOM and are not UTF-8.", "NAME")] = None
    format: Annotated[str | None, Described(f"Where the file's name does not say: {', '.join(FORMATS)}.", "KIND")] = (
        None
    )
    field: Annotated[str | None, Described("The field that holds the text, such as messages[].content.", "PATH")] = None
    column: Annotated[int | None, Described("The text's column, from 1, in a file with no header.", "N")] = None
    where: Annotated[
        Sequence[str], Described("Keep only such records; PATH!=VALUE keeps the others. Repeatable.", "PATH=VALUE")
    ] = ()
    clean: Annotated[Sequence[str], Described("Take out html, markdown, urls or mentions. Repeatable.", "KIND")] = ()
    skip: Annotated[
        Sequence[str], Described("Leave out the records, strings or sentences that match. Repeatable.", "REGEX")
    ] = ()
    skip_broken: Annotated[bool, Described("Pass over records and lines that cannot be parsed or decoded.")] = False
    name_field: Annotated[str | None, Described("Name each record FILE#value by this field.", "PATH")] = None
    tag_fields: Annotated[
        Mapping[str, str] | None, Described("Tag each record LABEL:value. Repeatable.", "LABEL=PATH", ("--tag-field",))
    ] = None
    time_field: Annotated[str | None, Described("Take each record's time from this field.", "PATH")] = None
    time_format: Annotated[
        str | None, Described("How to read dates that have two readings, such as %d/%m/%Y.", "FORMAT")
    ] = None
    include: Annotated[Sequence[str], Described("In folders, read only these files. Repeatable.", "GLOB")] = ()
    exclude: Annotated[Sequence[str], Described("In folders, leave these out. Repeatable.", "GLOB")] = ()

    def __post_init__(self) -> None:
        for keyword in ("where", "clean", "skip"):
            given = getattr(self, keyword) or ()
            values = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
            if not all(isinstance(value, str) and value for value in values):
                raise ArgumentError(f"{option('--' + keyword)} takes text that is not empty")
            object.__setattr__(self, keyword, values)
        for kind in self.clean:
            one_of("--clean", kind, CLEANINGS)
        for condition in self.where:
            Condition.parse(condition)
        Patterns("--skip", self.skip)
        at_least("--column", self.column, 1)
        if self.column and self.field:
            raise ArgumentError(
                f"{option('--field')} is for a file with a header and {option('--column')} for one without; give one"
            )
        if self.time_format is not None:
            check_time_format(self.time_format)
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

    @property
    def recipe(self) -> list[str]:
        """For a digest, the options that select or change the text. Those that are not given add nothing."""
        given = {key: getattr(self, key) for key in ("column", "skip_broken", "time_format")}
        given |= {key: sorted(set(getattr(self, key))) for key in ("where", "clean", "skip")}
        return [f"{keyword}={value!a}" for keyword, value in given.items() if value]

    @property
    def overrides_exports(self) -> bool:
        """Whether the user has said how to read the files, so that none is taken for a chat export."""
        return bool(self.field or self.column or self.format)

    def split_for(self, tokenizer: str) -> str:
        return self.split or ("lines" if tokenizer == "whitespace" else "sentences")
