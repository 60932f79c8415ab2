"""Every command, cold as a process and warm as an API call, on each database and at each size."""

import csv
import gzip
import json
import os
import tarfile
import zipfile

import pyarrow.parquet
from xopen import xopen

from benchmarks.exports import write_chats, write_documents
from benchmarks.timing import call, command, median
from benchmarks.workspace import sentences_of
from ngramstore import Store

LONG_JOB_SECONDS = 4
MESSAGES = 100_000


def _operations(work, kind):
    """A name, the command's arguments, the same as a call, and what undoes either."""
    line, book, held_out, out = work.unseen[7], work.book, work.held_out, work.folder / "export"
    copy = {}

    def target():
        copy["db"] = work.empty(kind, "copy")
        return copy["db"]

    def forget(model):
        model.forget(["timed", book], missing_ok=True)

    def export(format):
        return (
            f"export {format}",
            ["export", "--format", format, "-o", out],
            lambda m: m.export(out, format=format),
            None,
        )

    return [
        ("learn", ["learn", line, "--name", "timed"], lambda m: m.learn(line, name="timed"), forget),
        ("ingest a book", ["ingest", book], lambda m: m.ingest(book), forget),
        ("forget a book", ["forget", book, "--no-vacuum"], lambda m: m.forget(book), lambda m: m.ingest(book)),
        ("next", ["next", "one of the"], lambda m: m.predict("one of the"), forget),
        ("count", ["count", "of the"], lambda m: m.count("of the"), None),
        ("complete", ["complete", "one of the mo"], lambda m: m.complete("one of the mo"), None),
        ("generate", ["generate"], lambda m: m.generate(), None),
        ("generate 1,000", ["generate", "-n", 1000], lambda m: m.generate_many(1000), None),
        ("generate --original", ["generate", "--original"], lambda m: m.generate(original=True), None),
        ("score", ["score", line], lambda m: m.score(line), None),
        ("perplexity", ["perplexity", held_out], lambda m: m.perplexity(held_out), None),
        ("top -n 3", ["top", "-n", 3], lambda m: m.top(3), None),
        ("info", ["info"], lambda m: m.info(), None),
        ("sources", ["sources"], lambda m: m.sources(), None),
        *map(export, ("counts", "parquet", "arpa", "snapshot")),
        ("db check", ["db", "check"], lambda m: m.check(), None),
        ("rebuild", ["rebuild"], lambda m: m.rebuild(), None),
        ("copy", lambda: ["copy", target()], lambda m: m.copy(target()), None),
    ], copy


def _repeated(work, measure):
    first = measure()
    seconds = getattr(first, "seconds", first)
    return first if seconds > LONG_JOB_SECONDS else median([first, *(measure() for _ in range(work.runs - 1))])


def commands(work, kind, size):
    """(name, cold cost, warm seconds) for each operation. "on disk" has megabytes and n-grams as its cost."""
    db = work.empty(kind, "survey")
    yield "ingest", command(db, "ingest", work.sets[size]), None
    operations, copy = _operations(work, kind)
    with Store(db, vacuum=False) as store:
        model = store.model()
        megabytes = model.info().database_bytes / 1e6
        yield "on disk", (megabytes, sum(model.info().ngrams)), None
        for name, arguments, method, prepare in operations:

            def cold(arguments=arguments, prepare=prepare):
                prepare and prepare(model)
                return command(db, *(arguments() if callable(arguments) else arguments))

            def warm(method=method, prepare=prepare):
                prepare and prepare(model)
                return call(method, model)

            cost = _repeated(work, cold)
            # Starting up is lost in a long job, so there the call would only repeat the command.
            if cost.seconds < LONG_JOB_SECONDS:
                warm()
            yield name, cost, _repeated(work, warm) if cost.seconds < LONG_JOB_SECONDS else None
    yield "drop", command(copy["db"], "drop", "default", "--yes"), None
    work.empty(kind, "survey"), work.empty(kind, "copy")


def other_inputs(work, chinese):
    """(name, database, ingest's cost, cost of 1,000 sentences) for input of other shapes."""
    folder, chat = work.sets[work.small], work.folder / "chat.jsonl"
    lines = [line for line in sentences_of(work.sets[max(work.surveyed)]) if len(line) < 120][:MESSAGES]
    chat.write_text(
        "".join(json.dumps({"id": n, "user": n % 500, "text": line}) + "\n" for n, line in enumerate(lines))
    )
    shapes = {
        f"{len(lines):,} messages as sources": [
            chat,
            "--field",
            "text",
            "--name-field",
            "id",
            "--tag-field",
            "user=user",
        ],
        f"chars, {work.small} MB": [folder, "--tokenizer", "chars"],
        f"order 6, {work.small} MB": [folder, "--order", 6],
    }
    if chinese:
        shapes[f"Chinese, {os.path.getsize(chinese) / 1e6:.1f} MB"] = [chinese]
    for name, arguments in shapes.items():
        for kind in work.databases:
            db = work.empty(kind, "other")
            yield name, kind, command(db, "ingest", *arguments), command(db, "generate", "-n", 1000)


def formats(work):
    """(format, seconds) for the same sentences, each a line or a record."""
    lines, stem = list(sentences_of(work.sets[work.small])), work.folder / "format"
    text, records = "\n".join(lines).encode(), [{"id": number, "text": line} for number, line in enumerate(lines)]
    stem.with_suffix(".txt").write_bytes(text)
    stem.with_suffix(".gz").write_bytes(gzip.compress(text, 6))
    for suffix in (".bz2", ".xz", ".zst"):
        with xopen(stem.with_suffix(suffix), "wb", threads=0) as file:
            file.write(text)
    with zipfile.ZipFile(stem.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", text)
    with tarfile.open(stem.with_suffix(".tgz"), "w:gz") as archive:
        archive.add(stem.with_suffix(".txt"), "a.txt")
    for suffix, separator in ((".csv", ","), (".tsv", "\t")):
        with stem.with_suffix(suffix).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=separator).writerows([("id", "text"), *enumerate(lines)])
    stem.with_suffix(".jsonl").write_text("\n".join(map(json.dumps, records)))
    stem.with_suffix(".json").write_text(json.dumps(records))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), stem.with_suffix(".parquet"))
    write_documents(stem, lines)
    paths = sorted(work.folder.glob("format.*"), key=lambda path: (path.suffix != ".txt", path))
    for name, given in [*((path.suffix, [path]) for path in paths), *write_chats(work.folder / "chats", lines)]:
        yield (
            name,
            _repeated(work, lambda given=given: command(work.empty("sqlite", "other"), "ingest", *given)).seconds,
        )
