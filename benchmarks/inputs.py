"""Single calls on other kinds of text and of model than the targets have."""

import json
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks import report
from benchmarks.serving import cut_short, waits, warm_server
from benchmarks.timing import call, command, each_call, median
from benchmarks.workspace import sentences_of
from ngramstore import Store

COLUMNS = ["Input", "Database", "Ingest", "`generate`", "`score`", "`complete`", "`complete` over HTTP"]
CALLS, LEARNS = 300, 20
_AS_SOURCES = ["--field", "text", "--name-field", "id", "--tag-field", "user=user"]


def _inputs(work, comments, chinese):
    """A name, the arguments that ingest it, and sentences of its kind that it does not hold."""
    books = work.sets[work.small]
    for name, options in (
        ("Books", []),
        ("Books, chars", ["--tokenizer", "chars"]),
        ("Books, order 6", ["--order", 6]),
    ):
        yield name, [books, *options], work.unseen
    if work.large:
        yield f"Books, {work.large} MB", [work.sets[work.large]], work.unseen
    if comments:
        lines, path = Path(comments).read_text("utf-8").splitlines(), work.folder / "comments.jsonl"
        records = [{"id": n, "user": n % 500, "text": line} for n, line in enumerate(lines[4 * CALLS :])]
        path.write_text("\n".join(map(json.dumps, records)))
        yield f"{len(records):,} comments", [path, *_AS_SOURCES], lines[: 4 * CALLS]
    if chinese:
        lines, path = list(sentences_of(chinese)), work.folder / "chinese.txt"
        path.write_text("\n".join(lines[2 * CALLS :]), "utf-8")
        yield f"Chinese, {path.stat().st_size / 1e6:.1f} MB", [path], lines[: 2 * CALLS]


def _quiet_and_after_a_learn(writer, reading, asked, learned):
    def after_a_learn(text, sentence):
        writer.learn(sentence)
        return call(reading, text)

    quiet = each_call(reading, asked)
    return f"{report.amount(quiet)}; {report.amount(median(map(after_a_learn, asked, learned)))}"


def rows(work, comments, chinese):
    for name, arguments, unseen in _inputs(work, comments, chinese):
        asked, earlier = unseen[:CALLS], unseen[CALLS : 2 * CALLS]
        for kind in work.databases:
            db = work.empty(kind, "other")
            cells = [name, kind, report.cost(command(db, "ingest", *arguments))]
            with Store(db) as store, Store(db) as other:
                model = store.model()
                model.generate_many(20_000)  # as a process that has been at work
                calls = [
                    (lambda _, model=model: model.generate(), list),
                    (model.score, list),
                    (model.complete, cut_short),
                ]
                for turn, (reading, given) in enumerate(calls):
                    each_call(reading, given(earlier))
                    learned = earlier[turn * LEARNS :][:LEARNS]
                    cells.append(_quiet_and_after_a_learn(other.model(), reading, given(asked), learned))
            with closing(warm_server(db)) as server:
                complete = partial(waits, server, "complete")
                complete([{"text": text} for text in cut_short(earlier)])
                cells.append(report.amount(mean(complete([{"text": text} for text in cut_short(asked)]))))
            yield cells
    for kind in work.databases:
        work.empty(kind, "other")
