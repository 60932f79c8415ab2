"""Forgotten text leaves the bytes of a SQLite database's files."""

import random
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from ngramstore import Store, Text
from ngramstore.db import erasure
from ngramstore.db.sqlite import SqliteConnection
from tests.reference import sql
from tests.servers import wait_until


@pytest.fixture(autouse=True)
def messages(in_scratch_folder, monkeypatch):
    monkeypatch.setattr(erasure, "PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(erasure, "CLOSING_SECONDS", 0.1)
    numbers = random.Random(1).sample(range(10**6), 300)
    with Store("m.db") as store:
        model = store.model(create=True)
        model.learn("This stays.")
        for start in range(0, 300, 20):
            model.learn_many(
                Text(f"My word is secret{n}x today.", f"m{n}", ["private"]) for n in numbers[start : start + 20]
            )
    assert len(traces()) == 300


def traces():
    # Another process reads them, as closing one of these files here would drop this process's locks.
    data = subprocess.run(["cat", *Path().glob("m.db*")], capture_output=True).stdout
    return set(re.findall(rb"secret\d+x", data))


def owed():
    return bool(sql("m.db", "SELECT * FROM ngramstore_vacuum_debts"))


def wal_bytes():
    return Path("m.db-wal").stat().st_size


def reading():
    reader = sqlite3.connect("m.db", isolation_level=None)
    reader.execute("BEGIN")
    reader.execute("SELECT * FROM ngramstore_models").fetchall()
    return closing(reader)


def test_the_wal_is_emptied_at_once_and_the_file_is_vacuumed_at_close():
    with Store("m.db") as other:
        other.models()  # keeps the WAL from being deleted
        with Store("m.db") as store:
            store.model().learn("And secret0x.", tags=["private"])
            store.model().forget(tags=["private"])
            assert wal_bytes() == 0 and owed()
        assert not traces() and not owed()
        assert other.model().check().ok and other.model().count("This stays").count == 1


def test_the_wal_is_emptied_when_a_long_read_ends():
    with Store("m.db") as store:
        with reading():
            store.forget(tags=["private"])
            assert wal_bytes()
        wait_until(lambda: wal_bytes() == 0)


def test_many_forgets_share_one_vacuum():
    def vacuums():
        return sql("m.db", "PRAGMA schema_version")[0][0]  # each one raises it

    before = vacuums()
    with Store("m.db") as store:
        for source in store.model().sources(tags=["private"])[:10]:
            store.model().forget(source.name)
        wait_until(lambda: wal_bytes() == 0)
    assert vacuums() == before + 1
    with Store("m.db") as store:
        store.forget("nothing", missing_ok=True)
    assert vacuums() == before + 1


def test_a_debt_waits_for_the_next_forget_even_if_that_matches_nothing():
    with Store("m.db", vacuum=False) as store:
        store.forget(tags=["private"])
    with Store("m.db") as store:
        store.model().learn("More.")
    assert owed()
    with Store("m.db") as store:
        store.forget("nothing", missing_ok=True)
    assert not traces() and not owed()


@pytest.mark.parametrize("flags", [[], ["--vacuum"], ["--no-vacuum"]])
def test_drop(cli, flags):
    assert cli("drop", "default", "--yes", "--db", "m.db", *flags).status == 0
    assert owed() == (flags == ["--no-vacuum"])
    if owed():
        assert cli("db", "vacuum", "--db", "m.db").status == 0
    assert not traces() and not owed()


def test_an_applications_rowids_are_left_alone(cli):
    sql("m.db", "CREATE TABLE theirs (note)")
    sql("m.db", "INSERT INTO theirs (rowid, note) VALUES (7, 'a')")
    outcome = cli("forget", "--tag", "private", "--db", "m.db")
    assert outcome.status == 0 and "rowids" in outcome.err and "db vacuum" in outcome.err
    assert owed() and sql("m.db", "SELECT rowid FROM theirs") == [(7,)]
    cli("db", "vacuum", "--db", "m.db")
    assert not traces() and not owed()


def test_a_busy_database_at_close_is_a_notice(caplog):
    with reading(), Store("m.db") as store:
        assert store.forget(tags=["private"]).removed == 300
    assert "db vacuum" in caplog.text and owed()


def test_a_forget_during_a_vacuum_is_still_owed(monkeypatch):
    def rows(self, statement, parameters=()):
        result = plain(self, statement, parameters)
        if statement == "VACUUM":
            store.forget(tags=["private"])
        return result

    plain = SqliteConnection.rows
    monkeypatch.setattr(SqliteConnection, "rows", rows)
    with Store("m.db", vacuum=False) as store:
        store.model().forget(store.model().sources(tags=["private"])[0].name)
        store.vacuum()
    assert owed()


def run_after_forgetting(ending):
    start = "import logging, ngramstore, os, resource; logging.basicConfig(); store = ngramstore.Store('m.db')"
    program = f"{start}; store.forget(tags=['private']); {ending}"
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)


def test_a_store_that_is_never_closed_pays_at_exit():
    assert not run_after_forgetting("del store").stderr
    assert not traces() and not owed()


def test_a_crash_leaves_the_debt():
    run_after_forgetting("os._exit(0)")
    assert owed()


def test_a_disk_with_no_room_at_close_is_a_notice():
    outcome = run_after_forgetting("resource.setrlimit(resource.RLIMIT_FSIZE, (40000, 40000)); store.close()")
    assert "db vacuum" in outcome.stderr and owed()
    with Store("m.db") as store:
        assert store.model().check().ok
