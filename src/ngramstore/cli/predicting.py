"""Commands that say what comes next."""

from contextlib import ExitStack
from typing import Annotated

from typer import Argument, Context, Option

from ngramstore import ArgumentError, Explanation, IngestError, Mixture, NextWord, Store
from ngramstore.cli import options as o
from ngramstore.cli.groups import Only, Without
from ngramstore.cli.learning import show_failures
from ngramstore.cli.output import bar, counted, notify, progress_bar, show, show_json, show_sentences, show_table
from ngramstore.core.declarations import keywords
from ngramstore.core.json_form import listing
from ngramstore.core.settings import RequestedSettings
from ngramstore.generation.options import GenerateOptions
from ngramstore.inputs.options import ReadOptions


def next_words(
    *,
    ctx: Context,
    prefix: Annotated[str, Argument(metavar="PREFIX", help="The words so far.")] = "",
    top: o.Top = 10,
    temperature: o.Temperature = 1.0,
    smoothing: o.SmoothingIfAny = None,
    start: Annotated[bool, Option("--start", help="The prefix opens a sentence.")] = False,
    mix: o.Mix = None,
    database: o.OneModel,
    json: o.Json = False,
) -> None:
    """List the next words, likeliest first, with their counts and probabilities.

    Example: ngramstore next "of the" --top 5
    """
    o.refuse_beside(ctx, "mix", "model")
    with database.open_mixture(mix) as source:
        found = source.predict(prefix, top=top, temperature=temperature, smoothing=smoothing, start=start)
    if json:
        show_json(found)
        return
    seen = "" if found.total is None else f", seen {counted(found.total, 'time')}"
    notify(f"after {found.prefix!r}{seen}:" if found.prefix else "with no prefix:")
    show_table(
        (
            [w.word, "" if w.count is None else str(w.count), f"{w.probability:.4g}", bar(w.probability)]
            for w in found.words
        ),
        "<><<",
    )
    if found.rest:
        notify(f"all other words: {found.rest:.4g}")


def complete(
    *,
    ctx: Context,
    text: Annotated[str, Argument(metavar="TEXT", help="What has been typed; end it with a space for a new word.")],
    top: o.Top = 10,
    smoothing: o.Smoothing = "kneser-ney",
    bans: Annotated[GenerateOptions, Only({"ban", "ban_patterns"})],
    words_only: o.WordsOnly = False,
    min_count: Annotated[
        int | None, Option(metavar="N", help="Leave out words seen fewer times in the whole model.")
    ] = None,
    mix: o.Mix = None,
    database: o.OneModel,
    json: o.Json = False,
) -> None:
    """Suggest words as a keyboard does.

    Example: ngramstore complete "down to the ha"
    """
    o.refuse_beside(ctx, "mix", "model")
    with database.open_mixture(mix) as source:
        found = source.complete(
            text,
            top=top,
            smoothing=smoothing,
            ban=bans.ban,
            ban_patterns=bans.ban_patterns,
            words_only=words_only,
            min_count=min_count,
        )
    if json:
        show_json(found)
    else:
        show_table(([w.word, f"{w.probability:.4g}", bar(w.probability)] for w in found.words), "<<<")


def generate(
    *,
    ctx: Context,
    prompt: Annotated[str, Argument(metavar="PROMPT", help="How each sentence starts.")] = "",
    n: Annotated[int, Option("-n", metavar="N", help="How many sentences.")] = 1,
    generating: GenerateOptions,
    mix: o.Mix = None,
    explain: Annotated[bool, Option("--explain", help="Show each step's candidates and draw.")] = False,
    from_paths: Annotated[
        list[str] | None,
        Option("--from", metavar="PATH", help="Learn this into a throwaway model, and use that."),
    ] = None,
    settings: RequestedSettings,
    reading: Annotated[ReadOptions, Without({"name_field", "tag_fields", "time_field"})],
    database: o.ModelToRead,
    json: o.Json = False,
) -> None:
    """Make up sentences, and print each on a line as it is made. The options from --order to --exclude are for --from.

    Example: ngramstore generate "The ferry" -n 3 --max-words 25 --seed 1
    """
    request = keywords(generating)
    o.refuse_beside(ctx, "mix", "model")
    o.refuse_beside(ctx, "from_paths", "model", "db")
    if from_paths and (mix or database.tags):
        raise ArgumentError("--from makes a model of its own, so it cannot be used with --mix or --tag")
    if not from_paths and (settings, reading) != (RequestedSettings(), ReadOptions()):
        raise ArgumentError("options for reading text need --from; to look at fewer previous words, use --context")
    failures: tuple[str, ...] = ()
    with ExitStack() as stack:
        source: Mixture
        if from_paths:
            store = stack.enter_context(Store(":memory:", memory=database.memory))
            source = learner = store.model(create=True, **keywords(settings))
            try:
                with progress_bar() as progress:
                    learner.ingest(from_paths, progress=progress, **keywords(reading))
            except IngestError as error:
                if not error.report.added:
                    raise
                failures = error.report.failures
        else:
            source = stack.enter_context(database.open_mixture(mix))
        if explain:
            _show_explanations(source.explain(n, prompt, **request), json)
        else:
            show_sentences(source.iter_generate(n, prompt, **request), json)
    show_failures(failures)


def reply(
    *,
    message: Annotated[str, Argument(metavar="MESSAGE", help="What to answer.")],
    generating: Annotated[GenerateOptions, Without({"contains", "ends_with", "max_tokens", "smoothing", "unique"})],
    database: o.ModelToRead,
    json: o.Json = False,
) -> None:
    """Answer a message with a sentence around one of its words. It learns nothing.

    Example: ngramstore reply "When does the ferry leave?"
    """
    with database.open_model() as source:
        found = source.reply(message, **keywords(generating))
    if json:
        show_json(found)
    else:
        show(found.text)


def _show_explanations(explanations: list[Explanation], json: bool) -> None:
    if json:
        show_json(listing("generate", explanations))
        return
    for explanation in explanations:
        rows = [["prefix", "likeliest words", "draw", "chosen"]]
        for step in explanation.steps:
            draws = " then ".join(f"{draw:.3f}" for draw in step.draws)
            rows.append([step.prefix, _candidates(step.candidates), draws, f"{step.word} ({step.probability:.2g})"])
        show(explanation.text)
        show_table(rows, "><<<", indent="  ")


def _candidates(words: tuple[NextWord, ...]) -> str:
    rest = 1 - sum(word.probability for word in words)
    return " | ".join(
        [f"{word.word} {word.probability:.2f}" for word in words] + [f"others {rest:.2f}"] * (rest > 1e-9)
    )
