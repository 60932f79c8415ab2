"""A second ingest loses no tag, and doubles no text."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.reference import assert_holds, sql
from tests.sources.test_forgetting import BY_ID, TEXT, write_chat


def tags_of(cli):
    return {Path(each["name"]).name: each["tags"] for each in cli("sources", "--json").json["sources"]}


@pytest.mark.parametrize("fewer", [TEXT[:2], TEXT, [*TEXT[:2], "--name-field", "id"]], ids=["all", "names", "tags"])
def test_leaving_out_a_files_fields_is_refused(on_db, fewer):
    write_chat("7,al,a")
    on_db("ingest", "chat.csv", *BY_ID)
    on_db("ingest", "chat.csv", *fewer).assert_error("--name-field id", "--tag-field user=user", "--replace")
    assert tags_of(on_db) == {"chat.csv#7": ["user:al"]}
    assert on_db("ingest", "chat.csv", *fewer, "--replace").status == 0
    assert tags_of(on_db) != {"chat.csv#7": ["user:al"]}


@pytest.mark.parametrize("flags", [BY_ID, TEXT], ids=["by id", "by row"])
@pytest.mark.parametrize("released", [False, True])
def test_tags_from_fields_follow_the_record_and_given_ones_stay(on_db, db, flags, released):
    write_chat("1,al,a")
    on_db("ingest", "chat.csv", *flags, "--tag", "chat")
    if released:  # as an upgrade leaves them
        sql(db, "UPDATE ngramstore_tags SET from_field = NULL")
        sql(db, "UPDATE ngramstore_files SET fields = NULL, digest = NULL")
        on_db("ingest", "chat.csv", *TEXT[:2]).assert_error("--tag-field user=", "--replace")
    write_chat("1,cy,a")
    on_db("ingest", "chat.csv", *flags, *["--tag", "chat"] * released)
    assert tags_of(on_db) == {"chat.csv#1": ["chat", "user:cy"]}


def test_a_file_that_is_split_into_records_hands_its_tags_on(cli):
    write_chat("1,al,a")
    cli("ingest", "chat.csv", *TEXT[:2], "--tag", "chat"), cli("ingest", "chat.csv", *BY_ID)
    assert tags_of(cli) == {"chat.csv#1": ["chat", "user:al"]}


@pytest.mark.parametrize("at_once", [True, False])
def test_a_renamed_file_keeps_its_tags_and_its_time(on_db, at_once):
    os.mkdir("notes"), Path("notes/a").write_text("a")
    on_db("ingest", "notes", "--tag", "diary", "--time", "2020-01-01")
    os.rename("notes/a", "notes/b")
    at_once or on_db("ingest", "notes")
    on_db("ingest", "notes", "--sync")
    [source] = on_db("sources", "--json").json["sources"]
    assert (source["name"][-2:], source["tags"], source["time"][:4]) == ("/b", ["diary"], "2020")


@pytest.mark.parametrize("flags", [BY_ID, TEXT[:2]], ids=["records", "whole"])
@pytest.mark.parametrize("left", ["", "id,user,text\n"], ids=["nothing", "the header"])
def test_a_file_that_has_become_empty_keeps_its_sources(cli, flags, left):
    write_chat("1,al,a")
    cli("ingest", "chat.csv", *flags)
    Path("chat.csv").write_text(left)
    cli("ingest", ".", "--sync", *flags).assert_error("chat.csv", "empty", "forget")
    assert_holds("ngrams.db", "a")


def test_sync_keeps_the_sources_of_a_subfolder_that_has_become_empty(cli):
    for name in ("mounted/deep/a", "deleted/b", "c"):
        Path("books", name).parent.mkdir(parents=True, exist_ok=True)
        Path("books", name).write_text(name[-1])
    cli("ingest", "books")
    shutil.rmtree("books/mounted/deep"), shutil.rmtree("books/deleted")
    cli("ingest", "books", "--sync").assert_error("mounted", "empty", "forget")
    assert_holds("ngrams.db", "ac")


def test_unnamed_input_goes_in_whole_or_not_at_all(on_db, db):
    lines = [json.dumps({"id": number, "text": "a"}) for number in range(2100)]
    flags = ["-", "--format", "jsonl", "--field", "text", "--name-field", "id", "--memory", "1M"]
    on_db("learn", "b")
    on_db("ingest", *flags, stdin="\n".join([*lines[:2090], "{broken", *lines[2090:]]).encode()).assert_error("2091")
    assert_holds(db, "b")
    assert on_db("ingest", *flags, "--json", stdin="\n".join(lines).encode()).json["added"] == 2100
    assert_holds(db, "b" + "a" * 2100)


def test_identical_files_of_records_count_once(on_db, db):
    for name in ("one.csv", "two.csv"):
        write_chat("1,al,a", "2,cy,a", name=name)
    assert on_db("ingest", "one.csv", "two.csv", *BY_ID, "--json").json["duplicates"] == 2
    assert_holds(db, "aa")
    on_db("forget", "one.csv")
    assert_holds(db, "aa")
    on_db("forget", "--tag", "user:al")
    assert_holds(db, "a")
