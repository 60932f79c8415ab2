"""The command that brings in other programs' models."""

from typing import Annotated

from typer import Argument, Option

from ngramstore import ArgumentError, Store, import_arpa
from ngramstore.cli import options as o
from ngramstore.cli.output import counted, show, show_json


def import_model(
    *,
    path: Annotated[
        str,
        Argument(metavar="FILE", help="markovify's JSON, SRILM's counts or an ARPA file, or - for standard input."),
    ],
    output: Annotated[
        str | None, Option("--output", "-o", metavar="PATH", help="The snapshot that an ARPA file becomes.")
    ] = None,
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
    """Make a model from one of markovify's, or from SRILM's counts, or a snapshot from an ARPA file.

    Example: ngramstore import examples/chain.json -m tide
    """
    if output is not None:
        if order is not None or output == "-":
            raise ArgumentError(
                "an ARPA file becomes a snapshot at its own order; give --output a file, and no --order"
            )
        import_arpa(path, output, tokenizer=tokenizer, lowercase=lowercase, encoding=encoding)
        with Store(output) as store:
            found = store.model().info()
    else:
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
        kept = "as a snapshot" if output else "counts only" if found.counts_only else "with its text"
        show(f"imported {found.name!r} at order {found.order}: {counted(sum(found.ngrams), 'n-gram')}, {kept}")
