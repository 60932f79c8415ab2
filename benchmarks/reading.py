"""Reading the way people do it: one call at a time, between another client's writes, and from snapshots."""

import gc
import os
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from functools import partial

from benchmarks import peers
from benchmarks.report import Result
from benchmarks.timing import OUR_PROGRAM, call, command, each_call, in_turns, median, process
from ngramstore import Store

SMOOTHINGS = ("none", "softmax", "kneser-ney")
LINES_PER_TURN = 2000
LEARNS = 100


@contextmanager
def working(work, target):
    """A model in a process that has been at work for a while, on other text than it will be given."""
    seen = work.lines(work.sets[work.small])
    with Store(target) as store:
        model = store.model()
        model.score_many(seen[: len(work.lines(work.held_out))])
        for line in seen[:3000]:
            model.score(line), model.generate()
        model.complete("of the ")
        gc.freeze()  # or collections that the peers' millions of objects cause would be charged to whoever runs
        yield model
        gc.unfreeze()


def single(work):
    theirs, lines = work.kenlm(work.small), work.lines(work.held_out)
    turns = [lines[start : start + LINES_PER_TURN] for start in range(0, len(lines), LINES_PER_TURN)][:9]
    for place, target, must in (
        ("", work.model("sqlite", work.small), 0.15),
        (", snapshot", work.snapshot(work.small), 0.4),
    ):
        with working(work, target) as model:
            ours, other = in_turns(
                len(turns),
                lambda run: each_call(model.score, turns[run]),
                lambda run: each_call(theirs.score, turns[run]),
            )
        yield Result(f"score(), one at a time{place}", ours, "the kenlm module", other, must, 1)
    yield from _steps(work, theirs, turns)

    chain = peers.markovify_model(work.tokenised(work.sets[work.small])).compile(inplace=True)
    with working(work, work.model("sqlite", work.small)) as model:
        ours, other = in_turns(
            9,
            lambda _: each_call(lambda _: model.generate(), range(2000)),
            lambda _: each_call(lambda _: chain.make_sentence(test_output=False), range(2000)),
        )
        yield Result("generate(), one at a time", ours, "markovify, compiled", other, 0.33, 1)
        rows = "SELECT word, count FROM ngramstore_ngrams WHERE model_id = 1 AND n = 3 AND prefix = 'of the'"
        with closing(sqlite3.connect(work.model("sqlite", work.small))) as bare:
            ours, other = in_turns(
                200, lambda _: call(model.complete, "of the "), lambda _: call(lambda: bare.execute(rows).fetchall())
            )
        yield Result('complete("of the ")', ours, "one bare query", other, 1, 5)


def _steps(work, theirs, turns):
    import kenlm

    def our_steps(words):
        state = scorer.start()
        for word in words:
            _, state = scorer.step(state, word)

    def their_steps(words):
        state, following = kenlm.State(), kenlm.State()
        theirs.BeginSentenceWrite(state)
        for word in words:
            theirs.BaseScore(state, word, following)
            state, following = following, state

    words = [" ".join(lines).split() for lines in turns]
    with working(work, work.snapshot(work.small)) as model:
        scorer = model.scorer()
        our_steps(" ".join(work.lines(work.sets[work.small])[:10_000]).split())
        ours, other = in_turns(
            len(words), *(lambda run, f=f: call(f, words[run]) / len(words[run]) for f in (our_steps, their_steps))
        )
    yield Result("scorer.step, snapshot", ours, "kenlm's BaseScore", other, 0.1, 0.3)


def score(work):
    lines, seen = work.lines(work.held_out), work.lines(work.sets[work.small])
    targets = [(f"{work.small} MB model", work.small, work.model("sqlite", work.small))]
    if work.large:
        targets.append((f"{work.large} MB snapshot", work.large, work.snapshot(work.large)))
    for name, size, target in targets:
        theirs = work.kenlm(size)

        def ours(_, target=target):
            with Store(target) as store:
                store.model().score_many(seen[: len(lines)])
                gc.freeze()
                return call(store.model().score_many, lines)

        times = in_turns(2 * work.runs + 1, ours, lambda _, f=theirs.score: call(lambda: [f(line) for line in lines]))
        gc.unfreeze()
        yield Result(f"score_many, 3 MB, {name}", times[0], "the kenlm module", times[1], 1.5, 3)


def after_learning(work):
    db, unseen = work.model("sqlite", work.small), iter(work.unseen)
    with working(work, db) as model, Store(db, vacuum=False) as other:
        calls = {f"generate(smoothing={name!r})": partial(model.generate, smoothing=name) for name in SMOOTHINGS}
        calls |= {"score()": lambda: model.score(next(unseen)), "complete()": lambda: model.complete("of the ")}
        for name, reading in calls.items():

            def after_a_learn(_, reading=reading):
                other.model().learn(next(unseen), tags=["timed"])
                return call(reading)

            quiet = median(call(reading) for _ in range(5 * LEARNS))
            [after] = in_turns(LEARNS, after_a_learn)
            yield Result(f"{name} after another client's learn, extra", max(after - quiet, 1e-6), "3 ms", 3e-3, 1, 6)
        other.model().forget(tags=["timed"])


def mixtures(work):
    db = work.empty("sqlite", "mixtures")
    command(work.model("sqlite", work.small), "copy", db)
    command(db, "ingest", work.held_out, "--model", "other")
    smoothed = {"smoothing": "kneser-ney"}
    top_k, top_p = {"top_k": 40, **smoothed}, {"top_p": 0.9, **smoothed}
    with Store(db) as store:
        model, mixture = store.model(), store.mix({"default": 3, "other": 1})
        for job, source, options, base in (
            ("a mixture", mixture, {}, {}),
            ("a Kneser-Ney mixture", mixture, smoothed, smoothed),
            ("Kneser-Ney with top-k 40", model, top_k, smoothed),
            ("Kneser-Ney with top-p 0.9", model, top_p, smoothed),
            ("a Kneser-Ney mixture with top-k 40", mixture, top_k, top_k),
            ("a Kneser-Ney mixture with top-p 0.9", mixture, top_p, top_p),
        ):
            source.generate_many(3000, **options), model.generate_many(3000, **base)
            asks = partial(source.generate, **options), partial(model.generate, **base)
            ours, plain = in_turns(work.runs, *(lambda _, ask=ask: each_call(ask, [""] * 1000) for ask in asks))
            is_cut = base in (top_k, top_p)  # a mixture that is also cut has only a goal
            other, bounds = ("one model, so cut", (None, 0.1)) if is_cut else ("one model, uncut", (0.1, None))
            yield Result(f"generate(), {job}", ours, other, plain, *bounds)


def snapshots(work):
    size = work.large or work.small
    if not peers.KENLM_PROGRAMS:
        return
    db, path, tokens = work.model("sqlite", size), work.snapshot(size), work.tokenised(work.sets[size])
    ours, theirs = median(command(db, "export", "-o", path) for _ in range(work.runs)), work.kenlm_build(size)
    yield Result(f"Write the {size} MB snapshot", ours.seconds, "KenLM's build", theirs.seconds, 2, 4)
    yield Result(f"Write the {size} MB snapshot, peak memory", ours.megabytes, "1 GB", 1000, 1, None, "MB")
    sizes = [os.path.getsize(each) / 1e6 for each in (path, f"{tokens}.binary")]
    yield Result(f"The {size} MB snapshot's size", sizes[0], "KenLM's probing file", sizes[1], 0.66, 1, "MB")
    for name, text, must, goal in (("3 MB", work.held_out, 0.25, 1), ("100 MB", work.other_text, 1, 2)):
        if text:
            given = work.tokenised(text)
            ours, theirs = in_turns(
                work.runs,
                lambda _, given=given: command(path, "perplexity", given, "--split", "lines"),
                lambda _, given=given: peers.kenlm_query(tokens, given),
            )
            job = f"Perplexity of {name}, cold, {size} MB snapshot"
            yield Result(job, ours.seconds, "KenLM's query", theirs.seconds, must, goal)


def first_sentence(work):
    db = work.model("sqlite", work.small)

    def with_nothing_compiled(_):
        with tempfile.TemporaryDirectory() as empty:
            return process("env", f"NUMBA_CACHE_DIR={empty}", *OUR_PROGRAM, "generate", "--db", db)

    first, later = in_turns(3 * work.runs, with_nothing_compiled, lambda _: command(db, "generate"))
    yield Result("First sentence after installing", first.seconds, "a later cold start", later.seconds, 0.5, 1)


JOBS = [single, score, after_learning, mixtures, snapshots, first_sentence]
