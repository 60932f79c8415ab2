"""What a forget takes and leaves, and that it lasts."""

import os
from pathlib import Path

import pytest

from ngramstore import ArgumentError, NotFoundError, Store
from tests.reference import assert_holds, sql

TEXT = ["--field", "text", "--tag-field", "user=user"]
BY_ID = [*TEXT, "--name-field", "id"]


def write_chat(*rows, name="chat.csv"):
    Path(name).write_text("id,user,text\n" + "".join(row + "\n" for row in rows))


@pytest.mark.parametrize("flags", [BY_ID, TEXT], ids=["by id", "by content"])
def test_forgotten_records_stay_out_and_new_ones_come_in(on_db, db, flags):
    write_chat("1,al,zqx", "2,cy,b")
    on_db("ingest", "chat.csv", *flags), on_db("forget", "--tag", "user:al")
    write_chat("0,cy,c", "1,al,zqx", "2,cy,b", "3,al,d")
    assert "1 forgotten before" in on_db("ingest", "chat.csv", *flags).out
    assert_holds(db, "bcd")
    assert "zqx" not in repr([sql(db, f"SELECT * FROM ngramstore_{table}") for table in ("marks", "files")])
    assert on_db("ingest", "chat.csv", *flags, "--restore-forgotten", "--json").json["forgotten"] == 0
    assert_holds(db, ["zqx", *"bcd"])


def test_saying_a_forgotten_thing_again_is_a_new_record(cli):
    write_chat("1,al,hi", "2,cy,b")
    cli("ingest", "chat.csv", *TEXT), cli("forget", "--tag", "user:al")
    write_chat("1,al,hi", "2,cy,b", "3,al,hi")
    cli("ingest", "chat.csv", *TEXT)
    assert_holds("ngrams.db", ["hi", "b"])


def test_marks_are_salted_and_go_with_their_file(on_db, db):
    for name in ("chat.csv", "other.csv"):
        write_chat("1,al,a", name=name)
        on_db("ingest", name, *BY_ID), on_db("forget", "--tag", "user:al")
    assert len(set(sql(db, "SELECT mark FROM ngramstore_marks"))) == 2
    assert on_db("forget", "chat.csv").status == 0
    on_db("ingest", "chat.csv", "other.csv", *BY_ID)
    assert [name[-10:] for (name,) in sql(db, "SELECT name FROM ngram_sources")] == ["chat.csv#1"]


def test_marks_survive_a_copy_and_hold_against_a_merge(cli):
    write_chat("1,al,a", "2,cy,b")
    cli("ingest", "chat.csv", *BY_ID), cli("copy", "before.db"), cli("forget", "--tag", "user:al")
    cli("copy", "after.db")
    cli("ingest", "chat.csv", *BY_ID, "--db", "after.db")
    cli("copy", "after.db", "--merge", "--db", "before.db")
    assert_holds("after.db", "b")


def test_other_fields_do_not_bring_forgotten_records_back(cli):
    write_chat("1,al,a", "2,cy,b")
    cli("ingest", "chat.csv", *BY_ID), cli("forget", "--tag", "user:al")
    for flags in (TEXT, TEXT[:2]):
        cli("ingest", "chat.csv", *flags, "--replace").assert_error("--name-field id", "--restore-forgotten")
    assert_holds("ngrams.db", "b")


def test_a_counts_only_copy_forgets_what_it_has_learned_since(on_db, db, scratch):
    scratch.model(create=True).learn("a b")
    scratch.model().copy(db, counts_only=True)
    on_db("learn", "a zqx", "--tag", "user:al")
    on_db("copy", db, "--as", "second")
    outcome = on_db("forget", "--tag", "user:al", "--all-models")
    assert "forgot 2" in outcome.out and "counts-only" in outcome.err
    for name in ("default", "second"):
        assert_holds(db, ["a b"], name=name)


def test_an_argument_that_is_both_a_name_and_a_path_is_refused(store, db):
    Path("notes").mkdir(), Path("notes/a").write_text("a")
    model = store.model(create=True)
    model.ingest("notes"), model.learn("b", name="notes")
    with pytest.raises(ArgumentError, match=r"exact=True.*\./notes"):
        model.forget("notes", missing_ok=True)
    assert [model.forget("notes", exact=True, missing_ok=True).removed for _ in range(2)] == [1, 0]
    assert_holds(db, "a")
    model.learn("b", name="notes")
    assert model.forget("./notes").removed == 1
    assert_holds(db, "b")


def test_a_path_means_this_hosts_files(server_db, cli, monkeypatch):
    monkeypatch.setenv("NGRAMSTORE_DB", server_db)
    os.mkdir("data")
    for host in ("one", "two"):
        monkeypatch.setenv("NGRAMSTORE_HOST", host)
        Path("data", host).write_text(host)
        cli("ingest", f"data/{host}")
    assert "left 1 source of other hosts" in cli("forget", "./data").out
    assert_holds(server_db, ["one"])
    with pytest.raises(NotFoundError, match="all_hosts=True"), Store(server_db) as store:
        store.model().forget(os.path.abspath("data/one"))
    cli("forget", "./data", "--all-hosts")
    assert_holds(server_db, [])


@pytest.mark.parametrize("fields", [{}, {"field": "text", "name_field": "id"}], ids=["whole", "records"])
def test_a_source_forgotten_during_its_ingest_is_decided_under_the_lock(store, db, fields):
    name = "chat.csv" if fields else "a.txt"
    Path(name).write_text("id,text\n1,a\n" if fields else "a")
    model = store.model(create=True)
    model.ingest(name, **fields)
    forgotten = []

    def forget_once(stage, done, total):
        if not forgotten:
            forgotten.append(model.forget(name).removed)

    report = model.ingest(name, progress=forget_once, **fields)
    assert (forgotten, report.added, report.unchanged) == ([1], 1, 0)
    assert_holds(db, "a")
