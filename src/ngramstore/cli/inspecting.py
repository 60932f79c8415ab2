"""Commands that show what a database holds."""

import sys
from typing import Annotated

from typer import Argument, Context, Option

from ngramstore import ArgumentError, Model
from ngramstore.cli import options as o
from ngramstore.cli.groups import Only
from ngramstore.cli.output import counted, show, show_json, show_table
from ngramstore.core.json_form import listing


def count(
    *,
    phrase: Annotated[str, Argument(metavar="PHRASE", help="Any number of tokens.")],
    database: o.OneModel,
    json: o.Json = False,
) -> None:
    """Count a phrase.

    Example: ngramstore count "the harbour"
    """
    with database.open_model() as source:
        found = source.count(phrase)
    if json:
        show_json(found)
    else:
        show(f"{counted(found.count, 'time')} in {found.total:,}: probability {found.probability:.4g}")


def top(
    *,
    n: Annotated[int, Option("-n", metavar="N", help="The n-grams' length.")] = 1,
    top: o.Top = 10,
    markers: Annotated[bool, Option("--markers", help="Include n-grams with <s> or </s>.")] = False,
    words_only: o.WordsOnly = False,
    database: o.OneModel,
    json: o.Json = False,
) -> None:
    """List the commonest n-grams.

    Example: ngramstore top -n 2 --top 5
    """
    with database.open_model() as source:
        found = source.top(n, top=top, markers=markers, words_only=words_only)
    if json:
        show_json(listing("top", found))
    else:
        show_table(([each.ngram, str(each.count)] for each in found), "<>")


def sources(
    *,
    database: o.OneModel,
    json: o.Json = False,
) -> None:
    """List what a model has learned from.

    Example: ngramstore sources --tag user:alice
    """
    with database.open_model() as source:
        found = source.sources()
    if json:
        show_json(listing("sources", found))
        return
    rows = [[s.name, str(s.sentences), str(s.tokens), f"{s.time:%Y-%m-%d %H:%M}", " ".join(s.tags)] for s in found]
    show_table([["name", "sentences", "tokens", "time (UTC)", "tags"], *rows], "<>><<")


def models(database: Annotated[o.Database, Only({"db"})], json: o.Json = False) -> None:
    """List the models of a database.

    Example: ngramstore models
    """
    with database.open() as store:
        found = store.models()
    if json:
        show_json(listing("models", found))
        return
    columns = ["name", "order", "tokenizer", "sources", "sentences", "tokens", "vocabulary"]
    show_table([columns, *([str(getattr(each, column)) for column in columns] for each in found)], "<><>>>>")


def info(database: o.OneModel, json: o.Json = False) -> None:
    """Describe a model: its settings, sizes and Kneser-Ney discounts.

    Example: ngramstore info
    """
    with database.open_model() as source:
        found = source.info()
    if json:
        show_json(found)
        return
    rows = [
        ["model", found.name + " (counts only)" * found.counts_only],
        ["order", str(found.order)],
        ["tokenizer", found.tokenizer + ", lowercase" * found.lowercase],
        *([key, f"{getattr(found, key):,}"] for key in ("revision", "sources", "sentences", "tokens", "vocabulary")),
    ]
    if found.outdated:
        rows.append(["outdated", f"{counted(found.outdated, 'source')} read by older rules; ingest the files again"])
    for n, (size, discounts) in enumerate(zip(found.ngrams, found.discounts, strict=True), 1):
        rows.append([f"{n}-grams", f"{size:,} (discounts {', '.join(f'{each:.3f}' for each in discounts)})"])
    show_table([*rows, ["on disk", f"{found.database_bytes / 1e6:,.1f} MB, for all models of the database"]], "<<")


def export(
    *,
    ctx: Context,
    format: Annotated[
        str | None,
        Option(metavar="KIND", help="counts, csv, parquet, arpa or snapshot; else as --output ends, or counts."),
    ] = None,
    output: Annotated[
        str,
        Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A file, which .gz, .bz2, .xz or .zst compresses, or - for standard output.",
        ),
    ] = "-",
    min_count: Annotated[
        int | None, Option(metavar="N", help="Leave out rarer n-grams. Not for arpa or snapshot.")
    ] = None,
    prune: Annotated[
        str | None, Option(metavar="COUNTS", help="For each length, drop n-grams seen this often or less, as in 0,1,1.")
    ] = None,
    vocab: Annotated[str | None, Option(metavar="FILE", help="Keep only the words that this file lists.")] = None,
    mix: o.Mix = None,
    database: o.ModelToRead,
) -> None:
    """Write the counts, or the Kneser-Ney model, for other programs, or a snapshot that --db opens at once.

    Example: ngramstore export --format arpa --output model.arpa
    """
    if format in ("parquet", "snapshot") and output == "-" and sys.stdout.isatty():
        raise ArgumentError(f"--format {format} is not for a terminal; name a file with --output")
    o.refuse_beside(ctx, "mix", "model")
    if mix and (min_count, prune, vocab) != (None, None, None):
        raise ArgumentError("a mixture has no counts to prune by; export each model with those options, and mix these")
    counts = [] if prune is None else prune.replace(",", " ").split()
    if prune is not None and not (counts and all(count.isdecimal() and len(count) < 19 for count in counts)):
        raise ArgumentError(f"--prune takes a count for each length, such as 0,1,1, not {prune!r}")
    target = sys.stdout.buffer if output == "-" else output
    with database.open_mixture(mix) as source:
        if isinstance(source, Model):
            source.export(target, format=format, min_count=min_count, prune=list(map(int, counts)), vocab=vocab)
        else:
            source.export(target, format=format)
