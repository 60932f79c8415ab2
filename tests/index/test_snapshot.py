import io
import json
import multiprocessing
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ngramstore import Store
from ngramstore.errors import DatabaseError, NgramstoreError, NotFoundError, SchemaError
from ngramstore.index import snapshot
from tests.answers import answers
from tests.corpora import ROOT, WORDS, zipf_lines

LINES = zipf_lines(40, vocabulary=20)
FORMAT_1 = Path(__file__).with_name("format-1.snapshot")


@pytest.fixture
def original(taught_once):
    model = taught_once(LINES, "books", order=3)
    model.export("m.snapshot")
    return model


def everything(model, text):
    order = model.info().order
    said = answers(model, text)
    for format in ("arpa", "counts", "csv", "parquet", "snapshot"):
        model.export(stream := io.BytesIO(), format=format)
        said[format] = stream.getvalue()
    model.export(stream := io.BytesIO(), format="counts", min_count=2)
    said["common"] = stream.getvalue()
    said["top"] = [
        model.top(n, top=top, markers=markers) for n in range(1, order + 1) for top in (0, 3) for markers in (0, 1)
    ]
    said["count"] = [model.count(text[0]), model.count("ж"), model.counts(start=order > 1)]
    if order > 1:
        said["after"] = [model.counts(text[0]), model.counts("ж")]
    Path("held.txt").write_text(f"{text}\n", "utf-8")
    said["perplexity"] = model.perplexity("held.txt")
    scorer = model.scorer()
    said["step"] = scorer.step(scorer.start(), text)[0]
    said["info"] = (model.info().ngrams, model.info().discounts, model.info().tokens, model.check().ok)
    return said


@pytest.mark.parametrize(
    ("lines", "settings"),
    [
        (LINES, {"order": 1}),
        (LINES, {"order": 2}),
        (["a b", "b", "a c"], {"order": 6}),
        (["abc abd", "née 猫"], {"order": 4, "tokenizer": "chars"}),
        (
            [" ".join(WORDS), " ".join(WORDS[::-1]), "É 😀"],
            {"order": 3, "tokenizer": "whitespace", "lowercase": True},
        ),
    ],
)
def test_a_snapshot_answers_and_exports_as_its_database_does(taught, lines, settings):
    model = taught(lines, **settings)
    model.export("m.snapshot")
    with Store("m.snapshot") as store:
        assert everything(store.model(), f"{lines[0]} unseen") == everything(model, f"{lines[0]} unseen")


def test_it_is_known_by_its_content_and_answers_to_the_default_name(original):
    Path("m.snapshot").rename("looks-like.db")
    with Store("looks-like.db") as store:
        assert store.model().score("w0") == store.model("books").score("w0") == original.score("w0")
        assert [info.name for info in store.models()] == ["books"]
        with pytest.raises(NotFoundError, match="only 'books'"):
            store.model("other")


def test_writes_are_refused(original):
    before = Path("m.snapshot").read_bytes()
    Path("a.txt").write_text("a b")
    with Store("m.snapshot") as store:
        model = store.model()
        for write in (
            lambda: model.learn("a"),
            lambda: model.ingest("a.txt"),
            lambda: model.forget("a"),
            lambda: store.forget("a"),
            lambda: store.drop("books"),
            model.rebuild,
            store.vacuum,
            store.upgrade,
        ):
            with pytest.raises(DatabaseError, match="is a snapshot"):
                write()
    assert Path("m.snapshot").read_bytes() == before


def test_a_newer_version_asks_for_an_upgrade(original, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(snapshot, "VERSION", snapshot.VERSION + 1)
        original.export("new.snapshot")
    with pytest.raises(SchemaError, match="upgrade ngramstore"):
        Store("new.snapshot")


def test_a_file_of_format_1_still_opens(taught_once):
    model = taught_once([f"a {word} a" for word in "bcdefghijké"], order=3)  # enough after "a" for it to have slots
    with Store(FORMAT_1) as store:
        assert answers(store.model(), "a é a k") == answers(model, "a é a k")


def test_one_that_is_published_over_stays_readable(original):
    expected = answers(original, "w0 novel")
    with Store("m.snapshot") as old:
        original.learn("w0 novel")
        original.export("m.snapshot")
        assert answers(old.model(), "w0 novel") == answers(old.with_own_cache().model(), "w0 novel") == expected
    with Store("m.snapshot") as new:
        assert new.model().score("w0 novel").unknown == 0


def test_threads_of_a_forked_worker_take_turns(original):
    with Store("m.snapshot") as store:
        source, inside, order = store._source, threading.Event(), []

        def slow(indexes):
            inside.set()
            threading.Event().wait(0.1)
            order.append("first")

        def in_child():
            with ThreadPoolExecutor(1) as thread:
                task = thread.submit(source.read, ["books"], slow)
                inside.wait()
                source.read(["books"], lambda indexes: order.append("second"))
                task.result()
            assert order == ["first", "second"]

        child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
        child.start()
        child.join(60)
        assert child.exitcode == 0


def test_truncations_and_flipped_bytes_are_errors(original):
    data, rng = Path("m.snapshot").read_bytes(), random.Random(0)
    places = [*range(0, 40, 3), *rng.sample(range(len(data)), 150), len(data) - 1]
    for place in places:
        flipped = data[:place] + bytes([data[place] ^ 1 << rng.randrange(8)]) + data[place + 1 :]
        for number, damaged in enumerate([data[:place], flipped]):
            (path := Path(f"{place}-{number}")).write_bytes(damaged)
            with pytest.raises(NgramstoreError), Store(path) as store:
                store.model().score("w0")


UNCHECKED = """
import collections, json, random, sys
from ngramstore import Store
from ngramstore.core.kernels import Kernel
from ngramstore.index import snapshot

sys.path.append(sys.argv[1])
from tests.answers import questions

Kernel.compiling = True
snapshot.CHECKED_AT_ONCE = 0
snapshot.Snapshot.check = lambda self: None
data, rng, outcomes = open("m.snapshot", "rb").read(), random.Random(0), collections.Counter()
for trial in range(150):
    damaged = bytearray(data)
    for _ in range(rng.choice([1, 10, 100])):
        damaged[rng.randrange(1024, len(data))] = rng.choice([0, 1, 127, 255, rng.randrange(256)])
    with open(f"{trial}.snapshot", "wb") as file:
        file.write(damaged)
    model = Store(f"{trial}.snapshot").model()
    calls = [*questions(model, "w0 w1 w2 unseen w0", trial).values(), lambda: model.top(3), model.generate]
    for call in calls:
        try:
            call()
            outcomes["answered"] += 1
        except Exception:
            outcomes["raised"] += 1
print(json.dumps(outcomes))
"""


def test_compiled_code_survives_damage_that_no_checksum_has_caught(original):
    done = subprocess.run([sys.executable, "-c", UNCHECKED, ROOT], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout).keys() == {"answered", "raised"}


def test_a_call_that_trips_over_unchecked_damage_reports_it(original, monkeypatch, kernels):
    monkeypatch.setattr(snapshot, "CHECKED_AT_ONCE", 0)
    data = Path("m.snapshot").read_bytes()
    Path("bad.snapshot").write_bytes(data[:1024] + b"\x7f" * (len(data) - 1024))
    with kernels(compiled=False), Store("bad.snapshot") as store, pytest.raises(DatabaseError, match="damaged"):
        store.model().score("w0 w1")
