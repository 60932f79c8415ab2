"""Options that several commands share."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Annotated

from typer import Context, Option

from ngramstore import ArgumentError, Mixture, Model, NotFoundError, Store
from ngramstore.cli.groups import Only, Without, pairs, typer_option
from ngramstore.core.declarations import Described, declarations
from ngramstore.core.settings import DEFAULT_MEMORY
from ngramstore.generation.options import GenerateOptions
from ngramstore.index.snapshot import is_snapshot
from ngramstore.inputs.options import ReadOptions
from ngramstore.mixture import labelled_mix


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
class TaggedDatabase(Database):
    """For commands that only read, and so can be narrowed to the sources with some tags."""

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
        for member, weight in pairs("--mix", "NAME=WEIGHT", mix).items():
            try:
                weights[member] = float(weight)
            except ValueError:
                raise ArgumentError(f"--mix needs a number as the weight of {member!r}, not {weight!r}") from None
        with ExitStack() as stack:
            store = stack.enter_context(self.open())

            def model_of(member: str) -> Model:
                if not _is_path(member):
                    return store.model(member)
                if not is_snapshot(os.path.expanduser(member)):
                    raise NotFoundError(f"there is no snapshot at {member}; make one with export or import")
                return stack.enter_context(Store(member, memory=self.memory)).model()

            if any(map(_is_path, weights)):
                source = labelled_mix({member: (model_of(member), weight) for member, weight in weights.items()})
            else:
                source = store.mix(weights) if weights else store.model(self.model)
            yield source.where(tags=self.tags)


def _is_path(member: str) -> bool:
    is_file = (os.sep in member or member.endswith(".snapshot")) and os.path.isfile(os.path.expanduser(member))
    return is_file or member.startswith(("./", "../"))


def refuse_beside(ctx: Context, option: str, *ignored: str) -> None:
    """A variable of the environment is set for all commands, so only an option that was typed is a mistake."""
    for name in ignored:
        source = ctx.get_parameter_source(name)
        if ctx.params[option] and source and source.name == "COMMANDLINE":
            flag = "--" + option.removesuffix("_paths")
            raise ArgumentError(f"{flag} takes the place of --{name}; drop one of them")


OneModel = Annotated[TaggedDatabase, Only({"db", "model", "tags"})]
ModelToRead = Annotated[TaggedDatabase, Without({"timeout"})]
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
    Option(
        metavar="NAME=WEIGHT", help="Mix models, or snapshots such as ./lm.snapshot, in place of --model. Repeatable."
    ),
]

Encoding = Annotated[str | None, typer_option(declarations(ReadOptions)["encoding"])]
Smoothing = Annotated[str, typer_option(declarations(GenerateOptions)["smoothing"])]
SmoothingIfAny = Annotated[str | None, typer_option(declarations(GenerateOptions)["smoothing"])]
Temperature = Annotated[float, typer_option(declarations(GenerateOptions)["temperature"])]
