"""The jobs that have a speed target, each as a ratio to something measured in the same run."""

import gc
import random
import sqlite3

import psycopg

from benchmarks import peers
from benchmarks.report import Result
from benchmarks.timing import call, command, in_turns, into_file_cache, median
from ngramstore import Store
from ngramstore.text.tokens import Tokenizer


def ingest(work):
    times = {}
    for size, folder in work.sets.items():

        def ours(_, folder=folder):
            into_file_cache(folder.iterdir())
            return command(work.empty("sqlite", "ingest"), "ingest", folder)

        job, tokens, runs = f"Ingest {size} MB", work.tokenised(folder), work.runs if size <= 100 else 1
        if not peers.KENLM_PROGRAMS:
            [times[size]] = in_turns(runs, ours)
            continue
        times[size], theirs = in_turns(runs, ours, lambda _, tokens=tokens: peers.kenlm_build(tokens))
        times[size] = median([times[size], *map(ours, range(runs, work.runs))])  # only KenLM is spared its turns
        work.built[size], must = theirs, {10: 1.2, 100: 1.7, 500: 1.5}.get(size)
        yield Result(job, times[size].seconds, "KenLM", theirs.seconds, must, 2.5 if size >= 100 else 2)
        if size >= 100:
            yield Result(f"{job}, peak memory", times[size].megabytes, "KenLM", theirs.megabytes, None, None, "MB")
        if size == max(work.surveyed):
            yield from _book(work, size, theirs.seconds)
    smallest, largest = min(work.sets), max(work.surveyed)
    if work.large and 500 in times:
        yield Result(
            "Ingest 500 MB, growth", times[500].seconds, "5 × our 100 MB time", 5 * times[100].seconds, 1, None
        )
        yield Result("Ingest 500 MB, peak memory", times[500].megabytes, "1 GB", 1000, 1, 2, "MB")
    nltk = median(peers.nltk_fit(work.tokenised(work.sets[smallest])) for _ in range(work.runs))
    yield Result(f"Ingest {smallest} MB", times[smallest].seconds, "nltk.lm", nltk.seconds, None, 2)
    if work.large:
        yield Result("Ingest 100 MB, growth", times[100].seconds, "12 × our 10 MB time", 12 * times[10].seconds, 1, 1.2)
    whole = work.folder / "whole.txt"
    whole.write_bytes(b"\n\n".join(path.read_bytes() for path in sorted(work.sets[largest].iterdir())))
    as_one = work.empty("sqlite", "ingest")
    one_file = command(as_one, "ingest", whole)
    for shape, cost in (("files", times[largest]), ("one file", one_file)):
        yield Result(f"Ingest {largest} MB as {shape}, peak memory", cost.megabytes, "1 GB", 1000, 1, 2, "MB")
    yield from _again(work, largest, times[largest].seconds, as_one, whole, one_file.seconds)
    yield from _perplexity(work, times[work.small].seconds)


def _book(work, size, rebuild):
    def add_and_forget(db, *options):
        return command(db, "ingest", work.book).seconds, command(db, "forget", work.book, *options).seconds

    turns = [add_and_forget(work.model("sqlite", size), "--no-vacuum") for _ in range(work.runs)]
    for job, times in zip(("Add a 500 KB book", "Forget it, with --no-vacuum"), zip(*turns, strict=True), strict=True):
        yield Result(
            f"{job}, {size} MB model", median(times), "KenLM's rebuild", rebuild, 10 if size == 100 else None, 25
        )
        # Later turns find the pages that the book split already split.
        yield Result("The same, first turn alone", times[0], "KenLM's rebuild", rebuild, None, None)
    _, vacuumed = add_and_forget(work.model("sqlite", size, "vacuumed"))
    yield Result(f"Forget it and vacuum, {size} MB model", vacuumed, "KenLM's rebuild", rebuild, None, None)


def _again(work, size, first, one_file_db, whole, one_file_first):
    def append(db, path, ingested):
        with path.open("a") as file:
            file.write("One more line is added.\n")
        return command(db, "ingest", ingested)

    db, folder, must = work.model("sqlite", size), work.sets[size], 20 if size == 100 else None
    largest = max(folder.iterdir(), key=lambda path: path.stat().st_size)
    original = largest.read_bytes()
    same, longer, one = in_turns(
        work.runs,
        lambda _: command(db, "ingest", folder),
        lambda _: append(db, largest, folder),
        lambda _: append(one_file_db, whole, whole),
    )
    largest.write_bytes(original)  # the peers were given the text as it was
    command(db, "ingest", folder)
    yield Result(f"Ingest {size} MB again, unchanged", same.seconds, "our first ingest", first, must, 50)
    yield Result(f"Ingest {size} MB again, a line appended", longer.seconds, "our first ingest", first, must, 50)
    yield Result("The same, as one file", one.seconds, "our first ingest", one_file_first, None, 50)


def _perplexity(work, our_ingest):
    ours = median(command(work.model("sqlite", work.small), "perplexity", work.held_out) for _ in range(work.runs))
    yield Result("Perplexity of 3 MB, cold", ours.seconds, "our ingest of the model", our_ingest, 1, None)
    if peers.KENLM_PROGRAMS:
        work.kenlm_build(work.small)
        tokens, held_out = work.tokenised(work.sets[work.small]), work.tokenised(work.held_out)
        theirs = median(peers.kenlm_query(tokens, held_out) for _ in range(work.runs))
        yield Result("Perplexity of 3 MB, cold", ours.seconds, "KenLM's query", theirs.seconds, None, 1)


def learn(work):
    import markovify

    sentences = random.Random(0).sample(work.unseen, min(300, len(work.unseen)))
    databases = [work.model("sqlite", size) for size in filter(None, (work.small, work.large))]
    if work.large:
        databases.append(work.model("sqlite", work.large, "vacuumed"))
        command(databases[-1], "db", "vacuum")
    into_file_cache(databases)
    stores = [Store(db, vacuum=False) for db in databases]
    models = [store.model() for store in stores]
    times = in_turns(len(sentences), *(lambda run, m=m: call(m.learn, sentences[run], tags=["timed"]) for m in models))
    for store, model in zip(stores, models, strict=True):
        model.forget(tags=["timed"])
        store.close()
    theirs, one = peers.markovify_model(work.tokenised(work.sets[work.small])), markovify.Text("A b c.", state_size=3)
    combine = median(call(markovify.combine, [theirs, one]) for _ in range(work.runs))
    yield Result("Learn a sentence, durably", times[0], "markovify's combine", combine, 150, 500)
    if work.large:
        yield Result("Learn a sentence, 100 MB model", times[1], "our 10 MB time", times[0], 1 / 1.5, 1 / 1.1)
        yield Result("The same, just after a vacuum", times[2], "our 10 MB time", times[0], None, None)


def generate(work):
    db, saved = work.model("sqlite", work.small), work.folder / "markovify.json"
    theirs = peers.markovify_model(work.tokenised(work.sets[work.small]))
    saved.write_text(theirs.to_json())
    cold = in_turns(work.runs, lambda _: command(db, "generate"), lambda _: peers.markovify_first_sentence(saved))
    yield Result("First sentence, cold", cold[0].seconds, "markovify", cold[1].seconds, 15, 50)
    theirs.compile(inplace=True)
    gc.freeze()  # or each side's collections would be charged for markovify's millions of objects
    tokenizer = Tokenizer("words", False)

    def per_token(make):
        made = []
        seconds = call(lambda: made.extend(make()))
        return seconds / sum(len(tokenizer.tokens(each) if isinstance(each, str) else each) for each in made) * 1e6

    def warm(run, count, **options):
        with Store(db) as store:
            store.model().generate_many(count, seed=-1, **options)
            return per_token(lambda: store.model().generate_many(count, seed=run, **options))

    ours, smoothed, walks = in_turns(
        work.runs,
        lambda run: warm(run, 50_000),
        lambda run: warm(run, 50_000, smoothing="kneser-ney"),
        lambda _: per_token(lambda: [theirs.chain.walk() for _ in range(50_000)]),
    )
    yield Result("Generate 50,000 sentences, warm, per token", ours, "markovify, compiled", walks, 1, 5, "µs")
    yield Result("The same with Kneser-Ney", smoothed, "our default smoothing", ours, 1 / 5, 1 / 2, "µs")

    def their_original(_):
        made = []
        return call(lambda: made.extend(theirs.make_sentence() for _ in range(100))) / sum(map(bool, made))

    with Store(db) as store:
        model = store.model()
        model.generate_many(1000, original=True)
        bulk, made = in_turns(
            work.runs,
            lambda run: call(model.generate_many, 1000, original=True, seed=run) / 1000,
            their_original,
        )
    yield Result("Generate 1,000 with --original, warm, each", bulk, "markovify", made, 10, 50)
    gc.unfreeze()


def lookups(work):
    db, tokenizer = work.model("sqlite", work.small), Tokenizer("words", False)
    bare = sqlite3.connect(db)
    rows_after = "SELECT word, count FROM ngramstore_ngrams WHERE model_id = 1 AND n = ? AND prefix = ?"

    def fetch(context):
        return bare.execute(rows_after, (len(context) + 1, " ".join(context))).fetchall()

    def fetch_for_completion(context, stem):
        query = " UNION ALL ".join([rows_after] * 4) + " AND word >= ? AND word < ?"
        keys = [value for start in range(4) for value in (4 - start, " ".join(context[start:]))]
        return bare.execute(query, [*keys, stem, stem + "\U0010ffff"]).fetchall()

    # Each ends in another word, so that no part of any has been cached.
    runs = [tokens[i : i + 4] for tokens in map(tokenizer.tokens, work.unseen[:5000]) for i in range(len(tokens) - 3)]
    seen = {run[2]: (run[:3], run[3][:2]) for run in runs if "".join(run).isalpha() and fetch(run[:3])}
    cases = list(seen.values())[:1000]
    for name in ("counts", "predict", "complete"):
        with Store(db) as store:
            ask, typing = getattr(store.model(), name), name == "complete"
            texts = [" ".join([*context, stem] if typing else context) for context, stem in cases]
            bare.close()
            bare = sqlite3.connect(db)
            ours, theirs = in_turns(
                len(cases),
                lambda run, ask=ask, texts=texts: call(ask, texts[run]),
                lambda run, typing=typing: (
                    call(fetch_for_completion, *cases[run]) if typing else call(fetch, cases[run][0])
                ),
            )
        yield Result(f"{name}, prefix not cached", ours, "one bare query", theirs, 1 / 10, 1 / 3)
    bare.close()


def postgres(work):
    if "postgres" not in work.databases:
        return
    db = work.model("postgres", work.small)
    with psycopg.connect(db) as connection, connection.cursor().copy("COPY ngramstore_ngrams TO STDOUT") as rows:
        dump = b"".join(map(bytes, rows))

    def bare_copy(_):
        def load():
            with (
                psycopg.connect(empty) as connection,
                connection.cursor().copy("COPY ngramstore_ngrams FROM STDIN") as copy,
            ):
                copy.write(dump)

        command(empty := work.empty("postgres", "ingest"), "db", "upgrade")
        return call(load)

    ours, floor = in_turns(
        work.runs, lambda _: command(work.empty("postgres", "ingest"), "ingest", work.sets[work.small]), bare_copy
    )
    yield Result(f"Postgres: ingest {work.small} MB", ours.seconds, "a bare COPY", floor, 1 / 1.5, 1)
    remote, local = in_turns(
        work.runs,
        *(lambda _, db=db: command(db, "generate", "-n", 1000) for db in (db, work.model("sqlite", work.small))),
    )
    yield Result("Postgres: generate 1,000, cold", remote.seconds, "our SQLite time", local.seconds, 1 / 2, 1 / 1.2)


JOBS = [ingest, learn, generate, lookups, postgres]
