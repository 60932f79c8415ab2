"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Option

from ngramstore import ArgumentError, Mixture, Model, Store
from ngramstore.core.settings import DEFAULT_MEMORY

DEFAULT_DB = "ngrams.db"
DEFAULT_MODEL = "default"

Db = Annotated[str, Option("--db", envvar="NGRAMSTORE_DB", metavar="PATH|URL", help="A SQLite file or a Postgres URL.")]
ModelName = Annotated[str, Option("--model", "-m", envvar="NGRAMSTORE_MODEL", metavar="NAME", help="The model.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Memory = Annotated[str, Option(metavar="SIZE", help="The memory budget, such as 256M or 2G.")]
Timeout = Annotated[
    float | None, Option(metavar="SECONDS", help="The longest wait for another writer; no limit unless given.")
]
Vacuum = Annotated[
    bool | None,
    Option("--vacuum/--no-vacuum", help="Vacuum in any case, or not at all; else a SQLite file is if it needs it."),
]

Order = Annotated[int | None, Option(metavar="N", help="A new model's longest n-gram, 1 to 10; 4 unless given.")]
Tokenizer = Annotated[
    str | None, Option(metavar="KIND", help="A new model's tokens: words (the default), whitespace or chars.")
]
Lowercase = Annotated[bool, Option("--lowercase", help="Make a new model ignore letter case.")]
Tags = Annotated[list[str] | None, Option("--tag", metavar="TAG", help="A tag for the sources. Repeatable.")]
WithTags = Annotated[
    list[str] | None,
    Option("--tag", metavar="TAG", help="Only sources with this tag; if repeated, with all of them."),
]
Time = Annotated[str | None, Option(metavar="DATE", help="The sources' time, in ISO 8601; now unless given.")]

Split = Annotated[
    str | None, Option(metavar="HOW", help="Where sentences end: sentences (the default), prose or lines.")
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="For files that have no BOM and are not UTF-8.")]
Format = Annotated[
    str | None,
    Option(metavar="KIND", help="text, csv, tsv, json, jsonl or parquet, where the file's name does not say."),
]
Field = Annotated[str | None, Option(metavar="PATH", help="The field that holds the text, such as messages[].content.")]
NameField = Annotated[str | None, Option(metavar="PATH", help="Name each record FILE#value by this field.")]
Include = Annotated[list[str] | None, Option(metavar="GLOB", help="In folders, read only these files. Repeatable.")]
Exclude = Annotated[list[str] | None, Option(metavar="GLOB", help="In folders, leave these out. Repeatable.")]

Smoothing = Annotated[str, Option(metavar="KIND", help="none, softmax or kneser-ney.")]
Temperature = Annotated[float, Option("--temperature", "-t", metavar="T", help="0 is greedy; above 1 is wilder.")]
Top = Annotated[int, Option(metavar="N", help="How many to list; 0 is all.")]
Mix = Annotated[
    list[str] | None,
    Option(metavar="NAME=WEIGHT", help="Use a mixture of models in place of --model. Repeatable."),
]
Ban = Annotated[list[str] | None, Option(metavar="WORD", help="Never say this, in any letter case. Repeatable.")]
BanPattern = Annotated[list[str] | None, Option(metavar="REGEX", help="Never say what matches. Repeatable.")]


def pairs(option: str, form: str, values: list[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for value in values or ():
        key, _, rest = value.rpartition("=")
        if not (key and rest) or key in found:
            raise ArgumentError(f"{option} takes {form}, with each name once, not {value!r}")
        found[key] = rest
    return found


@contextmanager
def open_model(db: str, name: str, memory: str = DEFAULT_MEMORY, timeout: float | None = None) -> Iterator[Model]:
    with Store(db, memory=memory, timeout=timeout) as store:
        yield store.model(name)


@contextmanager
def open_mixture(db: str, name: str, mix: list[str] | None, memory: str = DEFAULT_MEMORY) -> Iterator[Mixture]:
    weights = {}
    for model, weight in pairs("--mix", "NAME=WEIGHT", mix).items():
        try:
            weights[model] = float(weight)
        except ValueError:
            raise ArgumentError(f"--mix needs a number as the weight of {model!r}, not {weight!r}") from None
    with Store(db, memory=memory) as store:
        yield store.mix(weights) if weights else store.model(name)
