"""Replacing, syncing and forgetting."""

import os
import shutil
from pathlib import Path

import pytest

from ngramstore import ArgumentError, NotFoundError, Store
from ngramstore.core.stored_tokens import unpack
from tests.corpora import as_text, zipf_lines
from tests.reference import assert_holds, sql


@pytest.fixture
def books():
    Path("books").mkdir()
    for name in "abc":
        Path("books", name).write_text(name)


def test_an_unchanged_source_changes_nothing(store, books):
    model = store.model(create=True)
    model.ingest("books")
    model.learn("x", name="x")
    before = model.info().revision, model.sources()
    assert (model.ingest("books").unchanged, model.learn("x", name="x").unchanged) == (3, 1)
    assert (model.info().revision, model.sources()) == before


def test_other_options_are_other_content(store, db):
    Path("a").write_text("x. Y")
    store.model(create=True).ingest("a")
    assert store.model().ingest("a", split="lines").replaced == 1
    assert_holds(db, ["x . Y"])


@pytest.mark.parametrize("place", [0, 4000, 8000])
def test_adding_a_line_touches_only_its_rows(sqlite, place):
    lines = [line + " " + "x" * 30 for line in zipf_lines(8000)]
    with Store(sqlite) as store:
        model = store.model(create=True, order=2, tokenizer="whitespace")
        Path("log").write_text(as_text(lines))
        model.ingest("log")
        sql(sqlite, "CREATE TABLE touched (ngram)")
        for event, row in (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old")):
            note = f"INSERT INTO touched VALUES (trim({row}.prefix || ' ' || {row}.word))"
            sql(sqlite, f"CREATE TRIGGER on_{event} AFTER {event} ON ngramstore_ngrams BEGIN {note}; END")
        chunks = set(sql(sqlite, "SELECT id FROM ngramstore_chunks"))
        lines.insert(place, "w1 new")
        Path("log").write_text(as_text(lines))
        assert model.ingest("log").replaced == 1
    assert {ngram for (ngram,) in sql(sqlite, "SELECT * FROM touched")} == {
        "w1",
        "new",
        "</s>",
        "<s> w1",
        "w1 new",
        "new </s>",
    }
    assert len(chunks) > 3 and len(chunks - set(sql(sqlite, "SELECT id FROM ngramstore_chunks"))) == 1
    assert_holds(sqlite, lines, 2)


def test_identical_files_count_once_and_identical_strings_each_time(on_db, db):
    for name in "ab":
        Path(name).write_text("x")
        on_db("learn", "y")
    assert "1 identical" in on_db("ingest", "a", "b").out
    on_db("forget", "a")
    assert_holds(db, "xyy")
    on_db("forget", "b")
    assert_holds(db, "yy")


def test_sync_forgets_only_files_that_are_gone(on_db, db, books):
    Path("books2").write_text("d")
    on_db("ingest", "books", "books2")
    os.remove("books/a"), os.remove("books2")
    Path("books/b").write_bytes(b"\xff\xfdno longer text")
    outcome = on_db("ingest", "books", "--sync", "--exclude", "c", "--json")
    assert (outcome.status, outcome.json["removed"]) == (1, 1)
    assert_holds(db, "bcd")


def test_sync_sees_a_file_turn_into_a_folder_and_back(cli, books):
    cli("ingest", "books")
    os.remove("books/a"), os.mkdir("books/a"), Path("books/a/x").write_text("x")
    cli("ingest", "books", "--sync")
    assert_holds("ngrams.db", "xbc")
    shutil.rmtree("books/a"), Path("books/a").write_text("y")
    cli("ingest", "books", "--sync")
    assert_holds("ngrams.db", "ybc")


def test_sync_refuses_a_missing_or_empty_folder(cli, books):
    cli("ingest", "books")
    shutil.rmtree("books")
    cli("ingest", "books", "--sync").assert_error("books")
    os.makedirs("books/lost+found")
    os.makedirs("books/.Trash")
    Path("books/.keep").touch(), Path("books/.Trash/info").touch()
    cli("ingest", "books", "--sync").assert_error("empty", "forget")
    assert_holds("ngrams.db", "abc")


def test_two_hosts_do_not_share_a_path(on_db, db, books, monkeypatch):
    monkeypatch.setenv("NGRAMSTORE_HOST", "one")
    on_db("ingest", "books")
    monkeypatch.setenv("NGRAMSTORE_HOST", "two")
    os.remove("books/a")
    Path("books/b").write_text("x")
    outcome = on_db("ingest", "books", "--sync")
    if "://" not in db:
        assert_holds(db, "xc")
        return
    outcome.assert_error("'one'", "--replace", "--name")
    assert_holds(db, "abc")
    on_db("ingest", "books", "--sync", "--replace")
    assert_holds(db, "axc")


def test_tags_accumulate_and_a_selection_needs_everything_it_names(store):
    model = store.model(create=True)
    model.learn("x", name="old", tags=["a"], time="2020-01-01")
    model.learn("x", name="old", tags="bee")
    model.learn("y", name="new", tags=["a", "bee"])
    model.learn("z", name="new", tags=["c"])
    assert [source.tags for source in model.sources()] == [("a", "bee", "c"), ("a", "bee")]
    assert model.forget(tags=["a", "c"], dry_run=True).names == ("new",)
    assert model.forget(["old", "new"], tags=["a"], before="2021-01-01").names == ("old",)


def test_a_folder_is_forgotten_without_its_namesakes(on_db, db, books):
    Path("books2").write_text("d")
    on_db("ingest", ".")
    assert on_db("forget", "books/", "--dry-run").out.endswith("would forget 3 sources\n")
    shutil.rmtree("books")
    on_db("forget", "books")
    assert_holds(db, "d")


def test_forgetting_what_was_never_learned_changes_nothing(store, db):
    model = store.model(create=True)
    model.learn("x", name="known")
    for selector in ({"names": ["known", "unknown"]}, {"tags": ["none"]}):
        with pytest.raises(NotFoundError, match="nothing was forgotten"):
            model.forget(**selector)
    for selector in ({}, {"names": []}, {"names": [""]}, {"tags": [""]}, {"before": ""}):
        with pytest.raises(ArgumentError):
            model.forget(**selector, missing_ok=True)
    assert model.forget("unknown", missing_ok=True).removed == 0
    assert_holds(db, "x")


def test_a_forgotten_person_is_nowhere(on_db, db):
    for model in ("default", "other"):
        on_db("learn", "my code is zqx", "--tag", "user:alice", "-m", model)
        on_db("learn", "my code is fine", "--tag", "user:bob", "-m", model)
    assert on_db("forget", "--tag", "user:alice", "--all-models", "--vacuum", "--json").json["removed"] == 2
    assert [each["word"] for each in on_db("next", "my code is", "--json").json["words"]] == ["fine"]
    tables = [sql(db, f"SELECT * FROM ngramstore_{name}") for name in ("ngrams", "sources", "tags", "models")]
    texts = [unpack(data) for (data,) in sql(db, "SELECT data FROM ngramstore_chunks")]
    everything = repr([tables, texts, on_db("export").out, on_db("export", "--format", "arpa").out])
    assert "fine" in everything and "zqx" not in everything and "alice" not in everything


def test_after_a_vacuum_no_stale_byte_remains(sqlite):
    with Store(sqlite) as store, Store(sqlite) as bystander:
        model = store.model(create=True)
        model.learn(as_text(zipf_lines(3000)))
        model.learn(as_text(f"w1 zqx{number} w2" for number in range(2000)), name="secret")
        assert bystander.model().count("zqx7").count == 1
        model.forget("secret")
        store.vacuum()
        # Reading the live file here would drop this process's locks on it, so another process does.
        assert os.system(f"grep -q w17 {sqlite}") == 0
        assert os.system(f"grep -q zqx {sqlite}*") != 0


def test_dropping_a_model_leaves_the_others_and_no_stale_cache(on_db, store, db):
    on_db("learn", "x"), on_db("learn", "y", "-m", "other")
    model = store.model("other")
    assert model.generate() == "y"
    on_db("drop", "other").assert_error("--yes", status=2)
    on_db("drop", "other", "--yes")
    assert [each["name"] for each in on_db("models", "--json").json["models"]] == ["default"]
    assert len(sql(db, "SELECT * FROM ngramstore_chunks")) == 1
    on_db("learn", "z", "-m", "other")
    assert model.generate() == "z"


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE ngramstore_ngrams SET count = count + 1 WHERE prefix = 'a' AND word = 'b'",
        "UPDATE ngramstore_ngrams SET continuation = 9 WHERE prefix = '' AND word = 'b'",
        "DELETE FROM ngramstore_ngrams WHERE prefix = 'a' AND word = 'b'",
        "INSERT INTO ngramstore_ngrams VALUES (1, 2, 'b', 'b', 0, 0)",
        "UPDATE ngramstore_totals SET t1 = t1 + 1 WHERE n = 2",
        "DELETE FROM ngramstore_totals WHERE n = 4",
    ],
)
def test_check_catches_damage_and_rebuild_repairs_it(on_db, db, damage):
    on_db("learn", "a b c\na b")
    assert on_db("db", "check").status == 0
    sql(db, damage)
    outcome = on_db("db", "check")
    assert outcome.status == 1 and "1 difference;" in outcome.out
    on_db("rebuild")
    assert on_db("db", "check", "--json").json["ok"]
    assert_holds(db, ["a b c", "a b"])
