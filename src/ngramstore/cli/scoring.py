"""Commands that judge text."""

import math
import re
import shlex
import sys
from itertools import islice
from typing import Annotated

from typer import Argument, Context, Option

from ngramstore import ArgumentError, Perplexity, PerplexityError, Score
from ngramstore.cli import options as o
from ngramstore.cli.groups import Without
from ngramstore.cli.learning import show_failures
from ngramstore.cli.output import counted, notify, show, show_json, show_table
from ngramstore.core.declarations import keywords
from ngramstore.core.json_form import listing
from ngramstore.inputs.options import ReadOptions

_LINES_PER_CALL = 50_000


def score(
    *,
    ctx: Context,
    texts: Annotated[
        list[str] | None, Argument(metavar="TEXT", help="Sentences; else each line of standard input.")
    ] = None,
    smoothing: o.Smoothing = "kneser-ney",
    no_bos: Annotated[bool, Option("--no-bos", help="The text need not open a sentence.")] = False,
    no_eos: Annotated[bool, Option("--no-eos", help="The text need not end a sentence.")] = False,
    explain: Annotated[bool, Option("--explain", help="Show each token's probability and matched length.")] = False,
    encoding: o.Encoding = None,
    mix: o.Mix = None,
    database: o.ModelToRead,
    json: o.Json = False,
) -> None:
    """Give each sentence's log10 probability; nearer to 0 is likelier.

    Example: ngramstore score "The tide is out." "The tide is was."
    """
    from ngramstore.inputs.streams import stdin_lines

    if not texts and sys.stdin.isatty():
        raise ArgumentError("give the sentences as arguments, or pipe them in, one a line")
    lines = iter(texts) if texts and texts != ["-"] else stdin_lines(encoding)
    scores: list[Score] = []
    o.refuse_beside(ctx, "mix", "model")
    with database.open_mixture(mix) as source:
        while batch := list(islice(lines, _LINES_PER_CALL)):
            found = source.score_many(batch, smoothing=smoothing, bos=not no_bos, eos=not no_eos, explain=explain)
            if json:
                scores += found
            else:
                _show_scores(found, explain)
    if json:
        show_json(listing("score", scores))


def _show_scores(scores: list[Score], explain: bool) -> None:
    def log10(value: float) -> str:
        return f"{value:.4f}" if math.isfinite(value) else "impossible"

    for group in [[each] for each in scores] if explain else [scores]:
        show_table(([log10(each.log10), each.text] for each in group), "><")
        steps = [
            [
                step.token,
                log10(step.log10),
                f"{10**step.log10:.4g}",
                f"{step.length}-gram" if step.length else "unknown",
            ]
            for step in group[0].steps
        ]
        show_table(steps, "<><<", indent="  ")


def perplexity(
    *,
    ctx: Context,
    paths: Annotated[list[str], Argument(metavar="PATH", help="Files, folders, archives, or - for standard input.")],
    smoothing: o.Smoothing = "kneser-ney",
    each: Annotated[bool, Option("--each", help="Print a line of JSON for each file or record instead.")] = False,
    reading: Annotated[ReadOptions, Without({"tag_fields", "time_field"})],
    mix: o.Mix = None,
    database: o.ModelToRead,
    json: o.Json = False,
) -> None:
    """Measure how surprising held-out text is; lower is closer to the corpus.

    Example: ngramstore perplexity examples/harbour.txt
    """
    failures: tuple[str, ...] = ()
    o.refuse_beside(ctx, "mix", "model")
    with database.open_mixture(mix) as source:
        try:
            result = source.perplexity(
                paths, smoothing=smoothing, each=show_json if each else None, **keywords(reading)
            )
        except PerplexityError as error:
            result, failures = error.result, error.failures
    if result.tokens and not each:
        (show_json if json else _show_perplexity)(result)
    show_failures(failures)


def _show_perplexity(result: Perplexity) -> None:
    overall, known = (
        f"{value:.6g}" if math.isfinite(value) else "infinite" for value in (result.perplexity, result.perplexity_known)
    )
    unknown = counted(result.unknown, "unknown word")
    show(f"perplexity {overall} over {counted(result.tokens, 'token')}; {known} without the {unknown}")


def tune(
    *,
    paths: Annotated[list[str], Argument(metavar="HELD_OUT", help="Text that is like what you will score.")],
    members: Annotated[list[str], Option("--mix", metavar="NAME", help="A model or a snapshot. Give two or more.")],
    reading: Annotated[ReadOptions, Without({"name_field", "tag_fields", "time_field"})],
    database: Annotated[o.TaggedDatabase, Without({"timeout", "model"})],
    json: o.Json = False,
) -> None:
    """Find the weights under which a mixture has the lowest perplexity.

    Example: ngramstore tune examples/harbour.txt --mix default --mix chat
    """
    with database.open_mixture([re.sub(r"(=[\d.]+)?$", "=1", member, count=1) for member in members]) as source:
        found = source.tune(paths, **keywords(reading))
    if json:
        show_json(found)
        return
    show(shlex.join(part for name, weight in found.weights.items() for part in ("--mix", f"{name}={weight:.4g}")))
    notify(f"perplexity {found.perplexity:.6g}")
