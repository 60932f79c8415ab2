"""Every count, continuation count and total equals a plain Counter's."""

import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ngramstore import Store, Text
from ngramstore.core import counting
from tests.corpora import as_text, sentences, zipf_lines
from tests.reference import assert_holds


@given(corpus=sentences, order=st.integers(1, 10))
def test_any_corpus_at_any_order(taught, db, corpus, order):
    assert_holds(db, corpus, order, taught(corpus, order=order, tokenizer="whitespace").name)


@given(corpus=sentences, order=st.integers(1, 6), files=st.integers(1, 3))
def test_any_corpus_that_overflows_the_memory_budget(db, corpus, order, files):
    name = uuid.uuid4().hex
    texts = [[*corpus, [str(number)]] * (6000 // sum(map(len, corpus)) // files) for number in range(files)]
    Path(name).mkdir()
    for number, text in enumerate(texts):
        Path(name, str(number)).write_text(as_text(text))
    with Store(db, memory="64K") as store:
        store.model(name, create=True, order=order, tokenizer="whitespace").ingest(name)
    assert_holds(db, [line for text in texts for line in text], order, name)


@pytest.mark.parametrize(("order", "memory"), [(3, "512M"), (9, "512M"), (4, "300K")])
def test_a_corpus_that_takes_many_ranges_windows_and_statements(db, order, memory, monkeypatch):
    monkeypatch.setattr(counting, "_SORT_RANGE", 3000)
    monkeypatch.setattr(counting, "_WINDOW", 1000)
    first, second = zipf_lines(2500, 1, 3000), zipf_lines(2400, 2, 3000)
    with Store(db, memory=memory) as store:
        model = store.model(create=True, order=order, tokenizer="whitespace")
        model.learn(as_text(first))
        model.learn(as_text(second), name="second")
        assert_holds(db, first + second, order)
        model.forget("second")
        assert_holds(db, first, order)


def test_files_in_one_call_or_two_in_either_order_give_the_same_tables(store, db):
    Path("a").write_text("x y z\n")
    Path("b").write_text("w y z\nx y\n")
    for name, calls in {"one": [["a", "b"]], "two": [["a"], ["b"]], "reversed": [["b"], ["a"]]}.items():
        for paths in calls:
            store.model(name, create=True).ingest(paths)
        assert_holds(db, ["x y z", "w y z", "x y"], name=name)


def test_many_named_tagged_strings_in_one_call(db):
    lines = zipf_lines(700)
    texts = [Text(line, f"m{number}", [f"user:{number % 3}"], "2026-01-01") for number, line in enumerate(lines)]
    with Store(db, memory="1M") as store:
        model = store.model(create=True)
        report = model.learn_many(iter([*texts, "unnamed", " "]))
        assert (report.added, report.skipped) == (701, 1)
        assert model.learn_many(texts).unchanged == 700
        assert model.forget(tags=["user:0"]).removed == 234
    assert_holds(db, [*lines[1::3], *lines[2::3], "unnamed"])


def test_odd_short_messages_are_all_learned(store, db):
    Path("chat.txt").write_text("hello there :)\n(\n\n")
    assert store.model(create=True).ingest("chat.txt").sentences == 2
    assert_holds(db, ["hello there :)", "("])


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_memory_does_not_follow_the_size_of_a_file_with_no_line_break():
    program = """if True:
        import sys, ngramstore
        ngramstore.Store(sys.argv[1] + ".db", memory="16M").model(create=True).ingest(sys.argv[1])
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""
    peaks = []
    for megabytes in (4, 24):
        Path(str(megabytes)).write_text("on and on " * 100_000 * megabytes)
        peaks.append(int(subprocess.check_output([sys.executable, "-c", program, str(megabytes)])))
    assert peaks[1] < peaks[0] + 15_000
