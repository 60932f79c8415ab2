"""SQLite files that are damaged, altered, private, or on unusual file systems."""

import errno
import fcntl
import os
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing, nullcontext
from pathlib import Path, PureWindowsPath

import pytest

from ngramstore import Store
from ngramstore.db import sqlite_backend
from ngramstore.db.database import Database
from tests.corpora import HARBOUR
from tests.reference import assert_holds, sql


def test_check_names_the_damaged_file(cli):
    cli("ingest", HARBOUR, "--db", "m.db")
    [(page,)] = sql("m.db", "SELECT rootpage FROM sqlite_master WHERE name = 'ngramstore_ngrams'")
    with open("m.db", "r+b") as file:
        file.seek((page - 1) * 16384)
        file.write(b"\xff" * 64)
    cli("db", "check", "--db", "m.db").assert_error("m.db is damaged")


@pytest.mark.parametrize(
    "columns", ["count, continuation", "count DESC, word, prefix, continuation", "prefix, count DESC, continuation"]
)
def test_an_added_index_changes_no_answer(columns):
    def answers():
        with Store("m.db") as store:
            model = store.model()
            return (
                model.generate_many(3, seed=1),
                model.score("The tide is out."),
                model.score_many(["The tide is out."] * 2000)[0],
            )

    with Store("m.db") as store:
        store.model(create=True).ingest(HARBOUR)
    before = answers()
    sql("m.db", f"CREATE INDEX theirs ON ngramstore_ngrams (model_id, n, {columns})")
    sql("m.db", "ANALYZE")
    assert answers() == before


def test_a_utf16_file_is_refused_and_left_alone(cli):
    with closing(sqlite3.connect("m.db")) as connection:
        connection.executescript("PRAGMA encoding = 'UTF-16le'; CREATE TABLE theirs (a)")
    before = Path("m.db").read_bytes()
    cli("learn", "a", "--db", "m.db").assert_error("UTF-16", "UTF-8")
    assert Path("m.db").read_bytes() == before


def test_a_unc_path_becomes_a_uri_that_sqlite_takes(tmp_path):
    # Two slashes at the start of a path mean the same as one here, so the "server" is the first folder.
    uri = sqlite_backend.file_uri(PureWindowsPath(f"/{tmp_path}/a #1.db"))
    with closing(sqlite3.connect(uri, uri=True)) as connection:
        connection.execute("CREATE TABLE a (b)")
    assert os.listdir() == ["a #1.db"]


def unsupported(*_):
    raise OSError(errno.ENOTSUP, "Operation not supported")


@pytest.mark.parametrize(("module", "call"), [(os, "fsync"), (fcntl, "flock")])
def test_a_file_system_that_lacks_a_call(cli, monkeypatch, module, call):
    monkeypatch.setattr(module, call, unsupported)
    assert cli("learn", "a b", "--db", "m.db").status == 0
    assert os.listdir() == ["m.db"]
    assert_holds("m.db", ["a b"])


def test_commits_ask_for_a_full_sync_on_macos():
    with closing(Database(":memory:")) as database:
        assert database.read(lambda connection: connection.rows("PRAGMA fullfsync")) == [(1,)]


@pytest.mark.parametrize("can_lock", [True, False])
@pytest.mark.parametrize("original", [0o600, 0o640])
def test_a_copy_is_no_more_readable_than_the_original(cli, monkeypatch, original, can_lock):
    cli("learn", "a b", "--db", "m.db")
    os.chmod("m.db", original)
    left_by_a_crash = Path("copy.db.ngramstore-draft")
    left_by_a_crash.touch(), left_by_a_crash.chmod(0o644)
    if not can_lock:
        monkeypatch.setattr(fcntl, "flock", unsupported)
    assert cli("copy", "copy.db", "--db", "m.db").status == 0
    assert stat.S_IMODE(os.stat("copy.db").st_mode) & ~original == 0
    assert_holds("copy.db", ["a b"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the flusher")
@pytest.mark.parametrize("fails", [False, True])
def test_the_flusher_of_a_large_write_ends_with_it(monkeypatch, fails):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *given, **more: started.append(start(*given, **more)) or started[0])
    Path("large.txt").write_text(" ".join(f"w{number}" for number in range(6000)))

    def progress(*_):
        if started:
            assert started[0].poll() is None
            if fails:
                raise KeyboardInterrupt

    with Store(os.fsdecode(b"caf\xe9.db")) as store:  # a name that is not UTF-8
        model = store.model(create=True)
        model.learn(" ".join(f"v{number % 50}" for number in range(50_000)))
        assert not started
        with pytest.raises(KeyboardInterrupt) if fails else nullcontext():
            model.ingest("large.txt", progress=progress)
        assert len(started) == 1 and started[0].poll() is not None
        assert model.count("w7 w8").count == (not fails)


def test_a_program_that_embeds_python_is_never_started_again(sqlite, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/opt/some-app")
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **__: pytest.fail("it started a process"))
    with Store(sqlite) as store:
        assert store.model(create=True).learn(" ".join(f"v{number % 50}" for number in range(50_000))).added
        assert store.model().learn(" ".join(f"w{number}" for number in range(6000))).added
