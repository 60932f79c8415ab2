"""Long-lived stores, beside busy readers, stuck writers and upgrades."""

import math
import multiprocessing
import os
import sqlite3
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from ngramstore import ArgumentError, DatabaseError, SchemaError, Store
from ngramstore.core import kernels
from ngramstore.db import sqlite as engine
from tests.corpora import HARBOUR, as_text, zipf_lines
from tests.reference import sql
from tests.servers import wait_until

LIMIT = 2 << 20


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(engine, "WAL_LIMIT", LIMIT, raising=False)
    with Store("m.db") as store:
        store.model(create=True).learn(as_text(zipf_lines(2000, 1, 500)), split="lines")
        yield store.model()


def wal_after_learning(model, seed):
    model.learn(as_text(zipf_lines(2, seed, 500)))
    return os.path.getsize("m.db-wal")


def generate_until_done(number):
    kernels._SECONDS_TO_LOAD = math.inf  # compiling would make one of these short reads a long one
    with Store("m.db") as store:
        while not Path("done").exists():
            store.model().generate_many(10)
            Path(f"reading{number}").touch()


def test_the_wal_stays_small_among_readers_that_never_all_pause(model):
    with ProcessPoolExecutor(4, multiprocessing.get_context("spawn")) as processes:
        readers = processes.map(generate_until_done, range(4))
        try:
            wait_until(lambda: len(list(Path().glob("reading?"))) == 4)
            sizes = [wal_after_learning(model, seed) for seed in range(60)]
        finally:
            Path("done").touch()
        list(readers)
    assert max(sizes) < 4 * LIMIT


def test_a_writer_waits_for_a_long_read_once_and_the_wal_shrinks_after_it(model, monkeypatch):
    def rows(self, statement, parameters=()):
        waits.append("TRUNCATE" in statement)
        return plain(self, statement, parameters)

    waits, plain = [], engine.SqliteConnection.rows
    monkeypatch.setattr(engine.SqliteConnection, "rows", rows)
    with closing(sqlite3.connect("m.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM ngramstore_models").fetchall()
        assert max(wal_after_learning(model, seed) for seed in range(30)) > 2 * LIMIT
        assert sum(waits) <= 3
    assert wal_after_learning(model, 0) < LIMIT


def forked_as(user, work):
    if (child := os.fork()) == 0:
        try:
            os.setuid(user)
            work()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    return child


@pytest.mark.skipif(os.geteuid() != 0, reason="needs two users")
def test_the_owner_closes_just_as_a_reader_opens(monkeypatch):
    opened, looked, closed = (multiprocessing.get_context("fork").Event() for _ in range(3))

    def late_connect(*arguments, plain=sqlite3.connect, **options):
        looked.set()
        assert closed.wait(60)
        return plain(*arguments, **options)

    def read():
        monkeypatch.setattr(sqlite3, "connect", late_connect)
        assert opened.wait(60)
        with Store(path) as store:
            assert store.model().counts("a") == {"b": 1, "c": 1}

    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        with Store(path := Path(folder, "m.db")) as store:
            store.model(create=True).learn("a b")
            store.model().counts("a")
            reader = forked_as(65534, read)
            store.model().learn("a c")
            opened.set()
            assert looked.wait(60)
        closed.set()
        assert os.waitpid(reader, 0)[1] == 0
        assert {file.stat().st_uid for file in Path(folder).iterdir()} == {0}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs two users")
def test_readers_that_cannot_write_leave_nothing_in_the_owners_way():
    owner, guest = 65533, 65534
    with tempfile.TemporaryDirectory() as folder:
        path, done = Path(folder, "m.db"), Path(folder, "done")
        with Store(path) as store:
            store.model(create=True).learn("pair left\npair right", split="lines")
            store.model().counts("pair")  # so that all is imported before the rights to do so go
        os.chmod(folder, 0o1777), os.chown(path, owner, -1), os.chmod(path, 0o644)

        def write():
            for _ in range(150):
                with Store(path) as store:
                    store.model().learn("pair left\npair right", split="lines")

        def read():
            while not done.exists():
                with Store(path) as store:
                    counts = store.model().counts("pair")
                    assert counts["left"] == counts["right"]

        readers = [forked_as(guest, read) for _ in range(2)]
        status = os.waitpid(forked_as(owner, write), 0)[1]
        done.touch()
        assert [status, *(os.waitpid(reader, 0)[1] for reader in readers)] == [0, 0, 0]
        assert guest not in {file.stat().st_uid for file in Path(folder).iterdir()}


@pytest.mark.parametrize(
    "command",
    [["drop", "default", "--yes"], ["rebuild"], ["db", "vacuum"], ["db", "upgrade"], ["copy", "m.db", "--as", "b"]],
)
def test_a_wait_for_a_writer_ends_at_the_timeout(model, cli, command):
    before = model.info()
    with closing(sqlite3.connect("m.db", isolation_level=None)) as stuck:
        stuck.execute("BEGIN IMMEDIATE")
        cli(*command, "--db", "m.db", "--timeout", "0.1").assert_error("--timeout", "0.1 s")
    assert model.info() == before


def test_a_reader_that_is_locked_out_also_keeps_to_the_timeout(model):
    model.copy("handout.db")
    with closing(sqlite3.connect("handout.db", isolation_level=None)) as stuck:
        stuck.execute("BEGIN EXCLUSIVE")
        with pytest.raises(DatabaseError, match="raise timeout"):
            Store("handout.db", timeout=0).models()


@pytest.mark.parametrize("timeout", [-1, float("nan")])
def test_a_timeout_is_a_length_of_time(timeout):
    with pytest.raises(ArgumentError, match="timeout"):
        Store(timeout=timeout)


def test_a_pooled_reader_notices_an_upgrade(taught, db):
    model = taught("a b")
    assert model.count("a").count == 1
    sql(db, "UPDATE ngramstore_version SET version_num = '9999'")
    with pytest.raises(SchemaError, match="newer"):
        model.count("a")


def test_a_callback_may_use_a_throwaway_store(scratch):
    model = scratch.model(create=True)
    model.ingest(HARBOUR)
    Path("a").write_text("The tide is out."), Path("b").write_text("The tide is in.")
    expected, seen = model.perplexity(["a", "b"]), []

    def each(result):
        model.learn("Zebra")
        seen.append(model.count("Zebra").count)

    assert model.perplexity(["a", "b"], each=each) == expected
    assert seen == [1, 2] and model.count("Zebra").count == 2 and model.check().ok
