import os
from pathlib import Path

import pytest

from ngramstore import ArgumentError, ConflictError, CountsOnlyError, Store
from tests.corpora import HARBOUR
from tests.reference import assert_holds, sql, stored_rows

VIEWS = ["ngram_counts", "ngram_models", "ngram_sources", "ngram_source_tags"]


def test_a_round_trip_gives_identical_tables_and_text(sqlite, server_db):
    Path("twin.txt").write_bytes(HARBOUR.read_bytes())
    with Store(sqlite) as first, Store(server_db) as second, Store("back.db") as third:
        model = first.model(create=True, order=3, lowercase=True)
        model.ingest([HARBOUR, "twin.txt"], tags=["book"])
        model.learn("Back\\slash 猫.", time="2020-01-01")
        model.learn("gone", name="emptied"), model.learn("", name="emptied")
        model.copy(server_db)
        second.model().copy("back.db")
        for db, store in ((server_db, second), ("back.db", third)):
            assert stored_rows(db) == stored_rows(sqlite)
            for view in VIEWS:
                assert sorted(sql(db, f"SELECT * FROM {view}")) == sorted(sql(sqlite, f"SELECT * FROM {view}"))
            assert store.model().generate_many(50, seed=3) == model.generate_many(50, seed=3)
            assert store.model().ingest(HARBOUR).unchanged == 1
            assert store.model().check().ok


def test_a_merge_equals_ingesting_both_and_doubles_nothing(store, db, scratch):
    Path("shared").write_text("s")
    ours, theirs = store.model(create=True), scratch.model(create=True, order=2)
    for model, own in ((ours, "a b c"), (theirs, "d e f")):
        model.ingest("shared", tags=[own[0]])
        model.learn(own)
    assert (theirs.copy(db, merge=True).added, theirs.copy(db, merge=True).added) == (1, 0)
    assert_holds(db, ["s", "a b c", "d e f"])
    assert ours.sources()[0].tags == ("a", "d")


def test_nothing_is_overwritten_silently(store, db, scratch):
    ours, theirs = store.model(create=True), scratch.model(create=True)
    ours.learn("a", name="same"), ours.learn("k"), theirs.learn("b", name="same"), theirs.learn("c")
    for attempt in (lambda: theirs.copy(db), lambda: theirs.copy(db, merge=True), lambda: ours.copy(db, replace=True)):
        with pytest.raises(ConflictError):
            attempt()
    with pytest.raises(ArgumentError, match="tokenizer"):
        scratch.model("letters", create=True, tokenizer="chars").copy(db, name="default", merge=True)
    assert_holds(db, "ak")
    theirs.copy(db, merge=True, replace=True)
    assert_holds(db, "bck")
    theirs.copy(db, replace=True)
    assert_holds(db, "bc")


def test_a_model_of_one_persons_sources(on_db, db):
    on_db("learn", "a", "--tag", "user:alice"), on_db("learn", "b", "--tag", "user:bob")
    on_db("copy", db, "--as", "alice", "--tag", "user:alice")
    assert_holds(db, "a", name="alice")
    on_db("copy", "nobody.db", "--tag", "user:carol").assert_error("tags")
    assert os.listdir() == []


def test_a_counts_only_copy_works_without_its_text_and_says_what_cannot(store, db, scratch):
    original = scratch.model(create=True)
    original.ingest(HARBOUR, tags=["private"])
    original.copy(db, counts_only=True)
    copy = store.model()
    before = stored_rows(db)
    assert not any(sql(db, f"SELECT * FROM ngramstore_{table}") for table in ("chunks", "sources", "tags"))
    for attempt in (
        lambda: copy.forget(tags=["private"]),
        lambda: copy.generate(original=True),
        copy.rebuild,
        copy.check,
        lambda: original.copy(db, merge=True),
        lambda: copy.copy("x.db", merge=True),
    ):
        with pytest.raises(CountsOnlyError, match="counts-only"):
            attempt()
    assert store.check() == [] and store.forget(tags=["private"], missing_ok=True).removed == 0
    copy.copy("handout.db")
    assert stored_rows(db) == stored_rows("handout.db") == before
    assert sql("handout.db", "PRAGMA journal_mode") == [("delete",)]
    with Store("handout.db") as handout:
        handout.model().copy("handout.db", name="again")
    assert stored_rows("handout.db", "again") == before
    for model in (original, copy):
        model.learn("One more thing.")
    assert copy.score("The tide is one thing.") == original.score("The tide is one thing.")
