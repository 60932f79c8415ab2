"""Options that several commands share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from typer import Option

from ngramstore import ArgumentError, Mixture, Model, Store
from ngramstore.cli.groups import Only, Without, pairs, typer_option
from ngramstore.core.declarations import Described, declarations
from ngramstore.core.settings import DEFAULT_MEMORY
from ngramstore.generation.options import GenerateOptions
from ngramstore.inputs.options import ReadOptions


@dataclass(frozen=True)
class Database:
    memory: Annotated[str, Described("The memory budget, such as 256M or 2G.", "SIZE")] = DEFAULT_MEMORY
    timeout: Annotated[
        float | None, Described("The longest wait for another writer; no limit unless given.", "SECONDS")
    ] = None
    db: Annotated[
        str, Described("A SQLite file, a Postgres URL or, to read, a snapshot.", "PATH|URL", variable="NGRAMSTORE_DB")
    ] = "ngrams.db"
    model: Annotated[str, Described("The model.", "NAME", ("--model", "-m"), "NGRAMSTORE_MODEL")] = "default"

    def open(self, vacuum: bool = True) -> Store:
        return Store(self.db, memory=self.memory, timeout=self.timeout, vacuum=vacuum)

    @contextmanager
    def open_model(self) -> Iterator[Model]:
        with self.open() as store:
            yield store.model(self.model)


@dataclass(frozen=True)
class Reading(Database):
    tags: Annotated[
        Sequence[str],
        Described("Answer from the sources with this tag; if repeated, with all of them.", "TAG", ("--tag",)),
    ] = ()

    @contextmanager
    def open_model(self) -> Iterator[Model]:
        with super().open_model() as model:
            yield model.where(tags=self.tags)

    @contextmanager
    def open_mixture(self, mix: list[str] | None) -> Iterator[Mixture]:
        weights = {}
        for model, weight in pairs("--mix", "NAME=WEIGHT", mix).items():
            try:
                weights[model] = float(weight)
            except ValueError:
                raise ArgumentError(f"--mix needs a number as the weight of {model!r}, not {weight!r}") from None
        with self.open() as store:
            yield (store.mix(weights) if weights else store.model(self.model)).where(tags=self.tags)


@dataclass(frozen=True)
class NewModel:
    order: Annotated[int | None, Described("A new model's longest n-gram, 1 to 10; 4 unless given.", "N")] = None
    tokenizer: Annotated[
        str | None, Described("A new model's tokens: words (the default), whitespace or chars.", "KIND")
    ] = None
    lowercase: Annotated[bool | None, Described("Make a new model ignore letter case.")] = None


OneModel = Annotated[Reading, Only({"db", "model", "tags"})]
ModelToRead = Annotated[Reading, Without({"timeout"})]
WholeDatabase = Annotated[Database, Only({"timeout", "db"})]

Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Vacuum = Annotated[
    bool | None,
    Option("--vacuum/--no-vacuum", help="Vacuum in any case, or not at all; else a SQLite file is if it needs it."),
]
Tags = Annotated[list[str] | None, Option("--tag", metavar="TAG", help="A tag for the sources. Repeatable.")]
WithTags = Annotated[
    list[str] | None,
    Option("--tag", metavar="TAG", help="Only sources with this tag; if repeated, with all of them."),
]
Time = Annotated[str | None, Option(metavar="DATE", help="The sources' time, in ISO 8601; now unless given.")]
Top = Annotated[int, Option(metavar="N", help="How many to list; 0 is all.")]
WordsOnly = Annotated[bool, Option("--words-only", help="Leave out punctuation.")]
Mix = Annotated[
    list[str] | None,
    Option(metavar="NAME=WEIGHT", help="Use a mixture of models in place of --model. Repeatable."),
]

Split = Annotated[str | None, typer_option(declarations(ReadOptions)["split"])]
Encoding = Annotated[str | None, typer_option(declarations(ReadOptions)["encoding"])]
Smoothing = Annotated[str, typer_option(declarations(GenerateOptions)["smoothing"])]
Temperature = Annotated[float, typer_option(declarations(GenerateOptions)["temperature"])]
