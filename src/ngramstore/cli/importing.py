"""The command that brings in other programs' models."""

from typing import Annotated

from typer import Argument, Option

from ngramstore.cli import options as o
from ngramstore.cli.output import counted, show, show_json


def import_model(
    *,
    path: Annotated[
        str,
        Argument(metavar="FILE", help="markovify's JSON or SRILM's counts, or - for standard input."),
    ],
    tokenizer: Annotated[
        str, Option(metavar="KIND", help="How the model cuts text: whitespace, words or chars.")
    ] = "whitespace",
    lowercase: Annotated[bool, Option("--lowercase", help="Make the model ignore letter case.")] = False,
    order: Annotated[int | None, Option(metavar="N", help="The longest n-gram, if not the file's own.")] = None,
    encoding: o.Encoding = None,
    replace: Annotated[bool, Option("--replace", help="Overwrite a model of the same name.")] = False,
    database: o.Database,
    json: o.Json = False,
) -> None:
    """Make a model from one of markovify's, or from SRILM's counts.

    Example: ngramstore import examples/chain.json -m tide
    """
    with database.open() as store:
        found = store.import_model(
            path,
            model=database.model,
            order=order,
            tokenizer=tokenizer,
            lowercase=lowercase,
            encoding=encoding,
            replace=replace,
        ).info()
    if json:
        show_json(found)
    else:
        kept = "counts only" if found.counts_only else "with its text"
        show(f"imported {found.name!r} at order {found.order}: {counted(sum(found.ngrams), 'n-gram')}, {kept}")
