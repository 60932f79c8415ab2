"""Tokenising on several cores gives what one gives, whoever calls."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ngramstore import Store
from ngramstore.core.memory import Budget
from ngramstore.sources import tokenising, workers
from ngramstore.text import blocks
from tests.corpora import HARBOUR, as_text, zipf_lines
from tests.reference import assert_holds, sql

LINES = zipf_lines(1500)


@pytest.fixture
def answers(monkeypatch):
    """Makes small texts go to workers, and lists the jobs that they answered."""
    monkeypatch.setattr(tokenising, "WORTH_WORKERS", 0)
    monkeypatch.setattr(Budget, "tokenising_job", 2000)
    monkeypatch.setattr(blocks, "BLOCK_CHARS", 500)
    monkeypatch.setattr(workers, "cores", lambda: 2)
    ask, answered = workers._Worker.chunks, []

    def noting(worker, job):
        answered.append(ask(worker, job))
        return answered[-1]

    monkeypatch.setattr(workers._Worker, "chunks", noting)
    return answered


def test_any_number_of_cores_stores_the_same(answers, monkeypatch):
    Path("lines.txt").write_text(as_text(LINES))
    tables = []
    for cores in (1, 2, 4):
        monkeypatch.setattr(workers, "cores", lambda cores=cores: cores)
        with Store(db := f"{cores}.db") as store:
            store.model(create=True).ingest([HARBOUR, "lines.txt"], time="2026-01-01")
        tables.append([sql(db, f"SELECT * FROM ngramstore_{name}") for name in ("chunks", "sources", "ngrams")])
        assert bool(answers) == (cores > 1)
    assert tables == [tables[0]] * 3


def test_a_worker_that_dies_loses_nothing(answers, monkeypatch):
    ask = workers._Worker.chunks
    monkeypatch.setattr(workers._Worker, "chunks", lambda w, job: (len(answers) > 2 and w.kill()) or ask(w, job))
    with Store("m.db") as store:
        store.model(create=True).learn_many(LINES)
    assert 2 < len(answers) < 50
    assert_holds("m.db", LINES)


def test_threads_of_a_server_ingest_at_once(answers, store, db):
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda name: store.model(name, create=True).learn(as_text(LINES)), "ab"))
    assert answers
    for name in "ab":
        assert_holds(db, LINES, name=name)


def test_a_script_with_no_main_guard_runs_once():
    Path("big.txt").write_text(as_text(LINES) * 100)
    Path("pickle.py").write_text("raise SystemExit('a worker imported from the working folder')")
    Path("scripts").mkdir()
    Path("scripts/run.py").write_text(
        "import ngramstore; print('start')\n"
        "print(ngramstore.Store('m.db').model(create=True, order=1).ingest('big.txt').sentences)"
    )
    assert subprocess.check_output([sys.executable, "scripts/run.py"], text=True).split() == ["start", "150000"]
