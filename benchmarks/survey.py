"""Every command: cold as a process, warm as a call, and over HTTP, on each database and at each size."""

from collections import deque
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from benchmarks import report
from benchmarks.serving import waits, warm_server
from benchmarks.timing import call, command, median
from ngramstore import Store

LONG_JOB_SECONDS = 4
QUICK_SECONDS, QUICK_TURNS = 0.02, 50


class Operation(NamedTuple):
    name: str
    arguments: list
    method: Callable
    """The same as a call on the model."""
    body: dict | None = None
    """The same for the HTTP verb that the command's name is."""
    prepare: Callable | None = None
    """Undoes the last turn."""


def _reading(work, store):
    line, held_out, message = work.unseen[7], work.held_out, "Is the captain still in the garden?"
    lines, out = work.tokenised(held_out), work.folder / "export"
    mix = ["--mix", "default", "--mix", "other"]

    def generate(flags, **options):
        return Operation(" ".join(["generate", *flags]), ["generate", *flags], lambda m: m.generate(**options), options)

    return [
        Operation("next", ["next", "one of the"], lambda m: m.predict("one of the"), {"prefix": "one of the"}),
        Operation(
            "complete", ["complete", "one of the m"], lambda m: m.complete("one of the m"), {"text": "one of the m"}
        ),
        generate([]),
        generate(["--original"], original=True),
        generate(["--contains", "garden"], contains="garden"),
        generate(["--tag", "few"], tags=["few"])._replace(method=lambda m: m.where(tags=["few"]).generate()),
        Operation("generate -n 1000", ["generate", "-n", 1000], lambda m: m.generate_many(1000)),
        Operation("reply", ["reply", message], lambda m: m.reply(message), {"message": message}),
        Operation("score", ["score", line], lambda m: m.score(line), {"text": line}),
        Operation("count", ["count", "of the"], lambda m: m.count("of the"), {"phrase": "of the"}),
        Operation("search", ["search", "end of the"], lambda m: m.search("end of the"), {"pattern": "end of the"}),
        Operation("top -n 3", ["top", "-n", 3], lambda m: m.top(3), {"n": 3}),
        Operation("info", ["info"], lambda m: m.info()),
        Operation("sources", ["sources"], lambda m: m.sources()),
        Operation("perplexity, 3 MB", ["perplexity", held_out], lambda m: m.perplexity(held_out)),
        Operation(
            "tune, 3 MB", ["tune", held_out, *mix], lambda _: store.mix({"default": 1, "other": 1}).tune(held_out)
        ),
        Operation(
            "filter, 3 MB",
            ["filter", lines, "--max-perplexity", 200],
            lambda m: m.filter(lines, out, max_perplexity=200),
        ),
        Operation("tokenize, 3 MB", ["tokenize", held_out], lambda m: deque(m.tokenize(held_out), 0)),
    ]


def _writing(work):
    line, book = work.unseen[7], work.book

    def forget(model):
        model.forget(["timed", book], missing_ok=True)

    return [
        Operation("learn", ["learn", line], lambda m: m.learn(line), {"text": line}),
        Operation("ingest a book", ["ingest", book], lambda m: m.ingest(book), prepare=forget),
        Operation(
            "forget a book", ["forget", book, "--no-vacuum"], lambda m: m.forget(book), prepare=lambda m: m.ingest(book)
        ),
    ]


def _whole_model(work, copy):
    """Starting up is lost in these, so they are timed only as commands."""
    exports = [["export", "--format", format] for format in ("counts", "parquet", "arpa", "snapshot")]
    for arguments in [*exports, [*exports[-1], "--prune", "0,1,1"]]:
        yield " ".join(arguments), [*arguments, "-o", work.folder / "export"]
    yield from {"db check": ["db", "check"], "rebuild": ["rebuild"], "copy": ["copy", copy]}.items()


def _repeated(work, measure):
    first = measure()
    seconds = getattr(first, "seconds", first)
    turns = 1 if seconds > LONG_JOB_SECONDS / 4 else QUICK_TURNS if seconds < QUICK_SECONDS else work.runs
    return median([first, *(measure() for _ in range(turns - 1))])


def _timed(work, db, model, server, operation):
    def cold():
        operation.prepare and operation.prepare(model)
        return command(db, *operation.arguments)

    def warm():
        operation.prepare and operation.prepare(model)
        return call(operation.method, model)

    def over_http():
        return waits(server, operation.arguments[0], [operation.body])[0]

    seconds = [_repeated(work, cold).seconds]
    for measure in [warm] + [over_http] * (operation.body is not None):
        if (seconds_taken := measure()) < LONG_JOB_SECONDS / 4 or not operation.prepare:
            measure()  # a cache may fill only at the second call
            seconds_taken = _repeated(work, measure)
        seconds.append(seconds_taken)
    return "; ".join(map(report.amount, seconds))


def commands(work, kind, size):
    """Each operation's name, and its figures as text."""
    db, copy = work.empty(kind, "survey"), work.empty(kind, "copy")
    yield "ingest", report.cost(command(db, "ingest", work.sets[size]))
    with Store(db, vacuum=False) as store:
        model = store.model()
        size_on_disk, ngrams = model.info().database_bytes, sum(model.info().ngrams)
        yield "on disk", f"{size_on_disk / 1e6:,.0f} MB, {size_on_disk / ngrams:.0f} B an n-gram"
        for name, arguments in _whole_model(work, copy):
            yield name, report.cost(command(db, *arguments))
        yield "drop", report.cost(command(copy, "drop", "default", "--yes"))
        store.model("other", create=True).ingest(work.book)
        model.learn("\n".join(work.unseen[:300]), tags=["few"])
        model.generate_many(20_000)  # as a process that has been at work
        with closing(warm_server(db)) as server:
            for operation in _reading(work, store) + _writing(work):
                yield operation.name, _timed(work, db, model, server, operation)
    work.empty(kind, "survey"), work.empty(kind, "copy")
