"""Commands that stream text from files to other programs."""

import sys
from typing import Annotated

from typer import Argument, Context, Option

from ngramstore.cli import options as o
from ngramstore.cli.groups import Only, Without
from ngramstore.cli.output import notify
from ngramstore.core.declarations import keywords
from ngramstore.inputs.options import ReadOptions


def filter_file(
    *,
    ctx: Context,
    path: Annotated[str, Argument(metavar="FILE", help="JSON Lines, CSV, TSV or plain text, or - for standard input.")],
    max_perplexity: Annotated[float | None, Option(metavar="X", help="Drop what is more surprising.")] = None,
    min_perplexity: Annotated[float | None, Option(metavar="X", help="Drop what is less surprising.")] = None,
    output: Annotated[
        str, Option("--output", "-o", metavar="PATH", help="A file, compressed as it ends, or - for standard output.")
    ] = "-",
    smoothing: o.Smoothing = "kneser-ney",
    reading: Annotated[ReadOptions, Only({"split", "encoding", "format", "field", "column"})],
    mix: o.Mix = None,
    database: o.ModelToRead,
) -> None:
    """Pass on, unchanged, the records or lines whose perplexity is within bounds.

    Example: ngramstore filter examples/harbour.txt --max-perplexity 10
    """
    o.refuse_beside(ctx, "mix", "model")
    with database.open_mixture(mix) as source:
        report = source.filter(
            path,
            sys.stdout.buffer if output == "-" else output,
            max_perplexity=max_perplexity,
            min_perplexity=min_perplexity,
            smoothing=smoothing,
            split=reading.split,
            encoding=reading.encoding,
            format=reading.format,
            field=reading.field,
            column=reading.column,
        )
    notify(f"kept {report.kept:,} of {report.kept + report.dropped:,}")


def tokenize(
    *,
    paths: Annotated[list[str], Argument(metavar="PATH", help="Files, folders, archives, or - for standard input.")],
    reading: Annotated[ReadOptions, Without({"name_field", "tag_fields", "time_field", "time_format"})],
    database: Annotated[o.Database, Only({"db", "model"})],
) -> None:
    """Print files as the model's tokens, a sentence to a line, for programs that read its exports.

    Example: ngramstore tokenize examples/harbour.txt
    """
    with database.open_model() as source:
        sys.stdout.writelines(sentence + "\n" for sentence in source.tokenize(paths, **keywords(reading)))
