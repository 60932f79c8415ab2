"""Killed processes and full disks leave every source wholly in or wholly out."""

import os
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ngramstore import Store
from tests.corpora import as_text, zipf_lines
from tests.reference import assert_holds
from tests.servers import wait_until

BOOKS = {f"{number}.txt": zipf_lines(900, number) for number in range(10)}
EARLIER = zipf_lines(4000, 99)


@pytest.fixture
def start_ingest(tmp_path):
    for folder in ("books", "temporary"):
        Path(folder).mkdir()
    for name, lines in BOOKS.items():
        Path("books", name).write_text(as_text(lines))

    def start(db, memory="200K", **options):
        command = [sys.executable, "-m", "ngramstore", "ingest", "books", "--db", db, "--memory", memory]
        environment = {**os.environ, "TMPDIR": str(tmp_path / "temporary")}
        return subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
        )

    return start


def assert_whole(db):
    with Store(db) as store:
        assert store.model().check().ok
        names = [Path(source.name).name for source in store.model().sources()]
    assert_holds(db, [line for name in names for line in BOOKS.get(name, EARLIER)])
    return len(BOOKS.keys() & names)


def assert_finishes(db, start_ingest):
    rerun = start_ingest(db)
    assert rerun.communicate()[1] == "" and rerun.returncode == 0
    assert assert_whole(db) == len(BOOKS)
    assert os.listdir("temporary") == []


def test_kills_at_random_moments(store, db, start_ingest):
    model, rng = store.model(create=True), random.Random(5)
    model.learn(as_text(EARLIER), name="earlier")  # with so much there, the books are merged a batch at a time
    progress = []
    for blow in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        revision, process = model.info().revision, start_ingest(db)
        wait_until(lambda: model.info().revision > revision or process.poll() is not None)  # noqa: B023
        time.sleep(rng.random() * 0.06)
        process.send_signal(blow)
        assert "Traceback" not in process.communicate()[1]
        progress.append(assert_whole(db))
    assert progress[0] < len(BOOKS)
    assert_finishes(db, start_ingest)


@pytest.mark.skipif(sys.platform != "linux", reason="watches the process through /proc")
def test_kills_while_a_first_ingest_has_spilled(store, db, start_ingest, tmp_path):
    def spills():
        listing = subprocess.run(["ls", "-l", f"/proc/{process.pid}/fd"], capture_output=True, text=True).stdout
        return listing.count(str(tmp_path / "temporary"))

    store.model(create=True)
    for wanted in (1, 3):
        process = start_ingest(db)
        wait_until(lambda: spills() >= wanted)  # noqa: B023
        process.kill()
        process.communicate()
        assert assert_whole(db) == 0
    assert_finishes(db, start_ingest)


def test_running_out_of_temporary_space_is_a_clear_error(sqlite, start_ingest):
    with Store(sqlite) as store:
        store.model(create=True).learn("", name="nothing")
    process = start_ingest(sqlite, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000)))
    error = process.communicate()[1]
    assert process.returncode == 1 and "TMPDIR" in error and error.count("\n") == 1
    assert assert_whole(sqlite) == 0


def test_a_kill_while_the_file_is_being_made(sqlite, start_ingest):
    process = start_ingest(sqlite, memory="512M")
    wait_until(lambda: os.listdir(Path(sqlite).parent))
    process.kill()
    process.communicate()
    assert_finishes(sqlite, start_ingest)
    assert os.listdir(Path(sqlite).parent) == ["test.db"]


@pytest.mark.parametrize("exists", [True, False])
def test_a_disk_that_fills_up(sqlite, start_ingest, exists):
    if exists:
        with Store(sqlite) as store:
            store.model(create=True)

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    process = start_ingest(sqlite, memory="200K" if exists else "512M", preexec_fn=small_disk)
    error = process.communicate()[1]
    assert process.returncode == 1 and "disk" in error and error.count("\n") == 1
    assert assert_whole(sqlite) < len(BOOKS) if exists else os.listdir(Path(sqlite).parent) == []
    assert_finishes(sqlite, start_ingest)
