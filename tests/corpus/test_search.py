"""Search and tagged views against a brute-force scan and a model of their own, while another connection writes."""

import os
import pty
import random
import re
import subprocess
import sys
from collections import Counter

import pytest

from ngramstore import ArgumentError, CountsOnlyError, NotFoundError, Store, Text
from tests.answers import answers
from tests.corpora import HARBOUR, as_text

WORDS = ["a", "A", "b", "ab", "*", "é", "É", "猫"]


def occurrences(sources, pattern, ignore_case):
    fold = str.casefold if ignore_case else str
    return [
        (name, line[:start], line[start : start + len(pattern)], line[start + len(pattern) :])
        for name, (lines, _) in sources.items()
        for line in lines
        for start in range(len(line) - len(pattern) + 1)
        if all(
            wanted is None or fold(wanted) == fold(word) for wanted, word in zip(pattern, line[start:], strict=False)
        )
    ]


def assert_search_agrees(model, sources, rng):
    pattern, ignore_case = rng.choices([*WORDS, None, None], k=rng.randint(1, 4)), rng.random() < 0.4
    typed = " ".join("*" if token is None else token.replace("*", r"\*") for token in pattern)
    expected = occurrences(sources, pattern, ignore_case)
    found = model.search(typed, ignore_case=ignore_case, top=0, width=200)
    assert found.total == len(expected) == model.search(typed, ignore_case=ignore_case, top=1).total
    assert sorted((m.source, m.left.split(), m.match.split(), m.right.split()) for m in found.matches) == sorted(
        expected
    )
    for by, names in (
        ("source", [name for name, *_ in expected]),
        ("tag", [tag for name, *_ in expected for tag in sources[name][1]]),
        ("match", [" ".join(match) for _, _, match, _ in expected]),
    ):
        groups = model.search(typed, ignore_case=ignore_case, top=0, by=by).groups
        assert {group.name: group.count for group in groups} == Counter(names)
    phrase = rng.choices(WORDS[:2], k=rng.randint(1, 5))
    counted = model.count(" ".join(phrase))
    assert counted.count == len(occurrences(sources, phrase, False))
    assert counted.total == len(occurrences(sources, [None] * len(phrase), False))


@pytest.mark.parametrize("path", ["scanned", "followed"])
@pytest.mark.parametrize("seed", [1, 2])
def test_search_and_views_follow_another_connections_writes(db, path, seed, monkeypatch):
    monkeypatch.setattr("ngramstore.corpus.following.SCANS_PER_BUILD", 0 if path == "followed" else 1 << 30)
    monkeypatch.setattr("ngramstore.corpus.corpus._SHORT_TAIL", 25)
    rng, sources = random.Random(seed), {}
    settings = {"create": True, "order": 1 + seed, "tokenizer": "whitespace"}
    with Store(db) as writer, Store(db) as reader:
        written = writer.model(**settings)
        model = reader.model()
        for step in range(16):
            name = rng.choice(sorted(sources)) if step > 4 and rng.random() < 0.5 else f"source {step}"
            if name in sources and rng.random() < 0.6:
                written.forget(name, exact=True)
                del sources[name]
            else:
                lines = [rng.choices(WORDS, [9, 9, *[2] * 6], k=rng.randint(1, 9)) for _ in range(rng.randint(1, 3))]
                tags = set(rng.sample(["x", "y", "z"], 2))
                written.learn(as_text(lines), name=name, tags=sorted(tags))
                sources[name] = lines, tags | sources.get(name, ((), set()))[1]
            assert_search_agrees(model, sources, rng)

            tags = rng.sample(["x", "y"], rng.randint(1, 2))
            view, chosen = model.where(tags=tags), {n: s for n, s in sources.items() if s[1] >= set(tags)}
            assert_search_agrees(view, chosen, rng)
            assert [source.name for source in view.sources()] == sorted(chosen)
            if not chosen:
                with pytest.raises(NotFoundError, match="no text with"):
                    view.generate()
                continue
            with Store(":memory:") as apart:
                own = apart.model(**settings)
                own.learn_many(as_text(lines) for lines, _ in chosen.values())
                assert answers(view, "a b A new", step) == answers(own, "a b A new", step)
                assert (view.top(2, top=0), view.info().discounts) == (own.top(2, top=0), own.info().discounts)
        events = reader._source.events
        assert bool(events["text scanned"]) == (path == "scanned")
        assert (events["text followed"] > 10) == (path == "followed")


def test_a_forgotten_word_is_in_no_later_result(store, db):
    model = store.model(create=True)
    model.learn_many([Text("The tide is out.", tags=["u"]), Text("The zqx is out.", name="secret", tags=["u"])])
    readers = [model, model.where(tags=["u"])]
    assert [each.reply("zqx").keyword for each in readers] == ["zqx", "zqx"]
    with Store(db) as other:
        other.model().forget("secret")
    for each in readers:
        assert (each.search("zqx").total, each.reply("zqx").keyword) == (0, None)
        assert set(each.generate_many(20, contains="is out")) == {"The tide is out."}


def test_a_line_reads_as_prose_and_is_cut_to_the_width(taught_once):
    model = taught_once('She said, "Go (quickly) home," and left. Go away.')
    [first, second] = model.search("Go", width=11).matches
    assert (first.left, first.match, first.right) == ('She said, "', "Go", " (quickly) ")
    assert (second.left, second.right) == ("", " away.")
    assert taught_once("我爱北京。").search("爱*京").matches[0].match == "爱北京"
    assert taught_once("banana", tokenizer="chars").search("a*a").total == 2


def test_identical_files_count_once(scratch, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text("The tide is out.")
    model = scratch.model(create=True)
    model.ingest(["a", "b"], tags=["t"])
    assert model.search("tide").total == model.where(tags=["t"]).count("tide").count == 1


def test_a_view_refuses_writes(taught_once):
    view = taught_once("a b").where(tags=["x"])
    for call in (lambda: view.learn("c"), view.rebuild, view.check, lambda: view.forget(tags=["x"])):
        with pytest.raises(ArgumentError, match="view"):
            call()


@pytest.mark.parametrize(("target", "kind"), [("counts.db", "counts-only"), ("m.snapshot", "snapshot")])
def test_a_model_with_no_text_says_what_it_lacks(taught_once, target, kind):
    original = taught_once("The tide is out.", name="default", order=2)
    original.copy("counts.db", counts_only=True), original.export("m.snapshot")
    with Store(target) as store:
        model = store.model()
        for call in (
            lambda: model.search("tide"),
            lambda: model.count("The tide is"),
            lambda: model.reply("tide"),
            lambda: model.generate(contains="tide"),
            lambda: model.generate(ends_with="out"),
            lambda: model.generate(original=True),
            lambda: model.where(tags=["x"]).generate(),
        ):
            with pytest.raises(CountsOnlyError, match=f"{kind}.*needs its text"):
                call()


def test_the_commands(on_db):
    on_db("learn", "The tide is out.", "--name", "one", "--tag", "u:a")
    on_db("learn", "The ferry is late.", "--name", "two", "--tag", "u:b")
    found = on_db("search", "the * is", "--ignore-case", "--tag", "u:b", "--json").json
    assert found["matches"] == [{"source": "two", "left": "", "match": "The ferry is", "right": " late."}]
    assert on_db("search", "is", "--by", "tag").out == "u:a\t1\nu:b\t1\n"
    assert on_db("count", "The tide is out.", "--json").json["count"] == 1
    assert on_db("generate", "--tag", "u:a", "-n", 9).out == "The tide is out.\n" * 9
    assert on_db("next", "The", "--tag", "u:b", "--mix", "default=1").out.split()[0] == "ferry"
    assert on_db("reply", "Any ferry?", "--json").json == {"text": "The ferry is late.", "keyword": "ferry"}
    on_db("generate", "--tag", "nobody").assert_error("--tag nobody")
    on_db("search", " ").assert_error("tokens", status=2)
    on_db("search", "a", "--by", "time").assert_error("--by", status=2)


def test_on_a_terminal_the_matches_are_aligned_and_highlighted(cli):
    cli("ingest", HARBOUR)
    ours, theirs = pty.openpty()
    environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
    subprocess.run(
        [sys.executable, "-m", "ngramstore", "search", "ferry", "--top", "5"], stdout=theirs, env=environment
    )
    lines = os.read(ours, 1 << 16).decode().splitlines()
    os.close(ours), os.close(theirs)
    assert len(lines) == 5 and len({re.search(r"\x1b\[1;31mferry", line).start() for line in lines}) == 1
