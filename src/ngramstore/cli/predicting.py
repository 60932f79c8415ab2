"""Commands that say what comes next."""

import sys
from contextlib import ExitStack
from typing import Annotated

from typer import Argument, Context, Option

from ngramstore import ArgumentError, Explanation, IngestError, Mixture, NextWord, Store
from ngramstore.cli import options as o
from ngramstore.cli.learning import show_failures
from ngramstore.cli.output import bar, counted, notify, progress_bar, show, show_json, show_table
from ngramstore.core.settings import DEFAULT_MEMORY
from ngramstore.generation.options import GenerateArguments, GenerateOptions


def _refuse_beside(ctx: Context, option: str, *ignored: str) -> None:
    """A variable of the environment is set for all commands, so only an option that was typed is a mistake."""
    for name in ignored:
        source = ctx.get_parameter_source(name)
        if ctx.params[option] and source and source.name == "COMMANDLINE":
            flag = "--" + option.removesuffix("_paths")
            raise ArgumentError(f"{flag} takes the place of --{name}; drop one of them")


def next_words(
    ctx: Context,
    prefix: Annotated[str, Argument(metavar="PREFIX", help="The words so far.")] = "",
    top: o.Top = 10,
    temperature: o.Temperature = 1.0,
    smoothing: o.Smoothing = "none",
    start: Annotated[bool, Option("--start", help="The prefix opens a sentence.")] = False,
    mix: o.Mix = None,
    db: o.Db = o.DEFAULT_DB,
    model: o.ModelName = o.DEFAULT_MODEL,
    json: o.Json = False,
) -> None:
    """List the next words, likeliest first, with their counts and probabilities.

    Example: ngramstore next "of the" --top 5
    """
    _refuse_beside(ctx, "mix", "model")
    with o.open_mixture(db, model, mix) as source:
        found = source.predict(prefix, top=top, temperature=temperature, smoothing=smoothing, start=start)
    if json:
        show_json(found)
        return
    notify(f"after {found.prefix!r}, seen {counted(found.total, 'time')}:" if found.prefix else "with no prefix:")
    show_table(([w.word, str(w.count), f"{w.probability:.4g}", bar(w.probability)] for w in found.words), "<><<")
    if found.rest:
        notify(f"all other words: {found.rest:.4g}")


def complete(
    ctx: Context,
    text: Annotated[str, Argument(metavar="TEXT", help="What has been typed; end it with a space for a new word.")],
    top: o.Top = 10,
    smoothing: o.Smoothing = "kneser-ney",
    ban: o.Ban = None,
    ban_pattern: o.BanPattern = None,
    mix: o.Mix = None,
    db: o.Db = o.DEFAULT_DB,
    model: o.ModelName = o.DEFAULT_MODEL,
    json: o.Json = False,
) -> None:
    """Suggest words as a keyboard does.

    Example: ngramstore complete "down to the ha"
    """
    _refuse_beside(ctx, "mix", "model")
    with o.open_mixture(db, model, mix) as source:
        found = source.complete(text, top=top, smoothing=smoothing, ban=ban or (), ban_patterns=ban_pattern or ())
    if json:
        show_json(found)
    else:
        show_table(([w.word, f"{w.probability:.4g}", bar(w.probability)] for w in found.words), "<<<")


def generate(
    ctx: Context,
    prompt: Annotated[str, Argument(metavar="PROMPT", help="How each sentence starts.")] = "",
    n: Annotated[int, Option("-n", metavar="N", help="How many sentences.")] = 1,
    temperature: o.Temperature = 1.0,
    seed: Annotated[int | None, Option(metavar="N", help="The same seed and counts give the same text.")] = None,
    smoothing: o.Smoothing = "none",
    top_k: Annotated[int | None, Option(metavar="K", help="Draw from the K likeliest words only.")] = None,
    top_p: Annotated[float | None, Option(metavar="P", help="Draw from the likeliest words that sum to P.")] = None,
    context: Annotated[int | None, Option(metavar="K", help="Look at only K previous tokens.")] = None,
    min_words: Annotated[int | None, Option(metavar="N", help="At least N words, with the prompt.")] = None,
    max_words: Annotated[int | None, Option(metavar="N", help="At most N words, with the prompt.")] = None,
    min_chars: Annotated[int | None, Option(metavar="N", help="At least N characters, with the prompt.")] = None,
    max_chars: Annotated[int | None, Option(metavar="N", help="At most N characters, with the prompt.")] = None,
    original: Annotated[bool, Option("--original", help="Share no long run of words with the corpus.")] = False,
    max_overlap: Annotated[
        float | None, Option(metavar="N", help="The longest run for --original: words, or a share below 1.")
    ] = None,
    unique: Annotated[bool, Option("--unique", help="No sentence twice.")] = False,
    ban: o.Ban = None,
    ban_pattern: o.BanPattern = None,
    mix: o.Mix = None,
    explain: Annotated[bool, Option("--explain", help="Show each step's candidates and draw.")] = False,
    from_paths: Annotated[
        list[str] | None,
        Option("--from", metavar="PATH", help="Learn this into a throwaway model, and use that."),
    ] = None,
    order: o.Order = None,
    tokenizer: o.Tokenizer = None,
    lowercase: o.Lowercase = False,
    split: o.Split = None,
    encoding: o.Encoding = None,
    format: o.Format = None,
    field: o.Field = None,
    include: o.Include = None,
    exclude: o.Exclude = None,
    memory: o.Memory = DEFAULT_MEMORY,
    db: o.Db = o.DEFAULT_DB,
    model: o.ModelName = o.DEFAULT_MODEL,
    json: o.Json = False,
) -> None:
    """Make up sentences, one a line. The options from --order to --exclude are for --from.

    Example: ngramstore generate "The ferry" -n 3 --max-words 25 --seed 1
    """
    request = GenerateArguments(
        temperature=temperature,
        seed=seed,
        smoothing=smoothing,
        top_k=top_k,
        top_p=top_p,
        context=context,
        min_words=min_words,
        max_words=max_words,
        min_chars=min_chars,
        max_chars=max_chars,
        original=original,
        max_overlap=max_overlap,
        unique=unique,
        ban=ban or (),
        ban_patterns=ban_pattern or (),
    )
    GenerateOptions(**request)  # a mistake should not have to wait for --from
    _refuse_beside(ctx, "mix", "model")
    _refuse_beside(ctx, "from_paths", "model", "db")
    if from_paths and mix:
        raise ArgumentError("--from makes a model of its own, so it cannot be used with --mix")
    if not from_paths and any(
        (order is not None, tokenizer, lowercase, split, encoding, format, field, include, exclude)
    ):
        raise ArgumentError("options for reading text need --from; to look at fewer previous words, use --context")
    failures: tuple[str, ...] = ()
    with ExitStack() as stack:
        source: Mixture
        if from_paths:
            store = stack.enter_context(Store(":memory:", memory=memory))
            source = learner = store.model(create=True, order=order, tokenizer=tokenizer, lowercase=lowercase)
            try:
                with progress_bar() as progress:
                    learner.ingest(
                        from_paths,
                        progress=progress,
                        split=split,
                        encoding=encoding,
                        format=format,
                        field=field,
                        include=include or (),
                        exclude=exclude or (),
                    )
            except IngestError as error:
                if not error.report.added:
                    raise
                failures = error.report.failures
        else:
            source = stack.enter_context(o.open_mixture(db, model, mix, memory))
        if explain:
            _show_explanations(source.explain(n, prompt, **request), json)
        elif json:
            show_json({"sentences": [{"text": text} for text in source.generate_many(n, prompt, **request)]})
        else:
            sys.stdout.write("\n".join([*source.generate_many(n, prompt, **request), ""]))
    show_failures(failures)


def _show_explanations(explanations: list[Explanation], json: bool) -> None:
    if json:
        show_json({"sentences": explanations})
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
