"""Many clients of one model."""

import multiprocessing
import os
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

from ngramstore import NotFoundError, Store
from tests.corpora import as_text, zipf_lines
from tests.reference import assert_holds
from tests.servers import wait_until

ROUNDS = 6


def lines_of(writer, round):
    # Every source has both of these lines, so a reader that sees one without the other has seen half of it.
    return ["pair left", *zipf_lines(15, writer * 100 + round, 40), "pair right"]


def write(db, writer):
    with Store(db) as store:
        model = store.model(create=True, lazy=writer % 2)
        for round in range(ROUNDS):
            text = as_text(lines_of(writer, round))
            if round % 2:
                model.learn(text, name=f"{writer}-{round}")
            else:
                Path(f"{writer}-{round}").write_text(text)
                model.ingest(f"{writer}-{round}")
        model.forget([f"{writer}-0", f"{writer}-1"])


def read(db):
    states = set()
    with Store(db) as store:
        while not states or not Path("done").exists():
            try:
                counts = store.model().counts("pair")
                left, right = store.model().score_many(["pair left", "pair right"])
            except NotFoundError:
                continue
            assert counts.get("left") == counts.get("right") and left.log10 == right.log10
            states.add(counts.get("left"))
    return states


def test_eight_writers_and_four_readers_from_an_empty_start(db):
    with ProcessPoolExecutor(12, multiprocessing.get_context("spawn")) as processes:
        readers = [processes.submit(read, db) for _ in range(4)]
        try:
            list(processes.map(write, [db] * 8, range(8)))
        finally:
            Path("done").touch()
        assert len(set().union(*(reader.result() for reader in readers))) > 1
    assert_holds(db, [line for writer in range(8) for round in range(2, ROUNDS) for line in lines_of(writer, round)])


def learn_100_times(db):
    with Store(db) as store:
        for _ in range(100):
            store.model(create=True).learn("one line")


def test_two_processes_learn_the_same_line(store, db):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as processes:
        list(processes.map(learn_100_times, [db] * 2))
    assert store.model().count("one line").count == 200


def test_threads_share_a_store_and_a_source_is_subtracted_once(store, db):
    def work(number):
        model = store.model(create=True)
        model.learn(f"a b{number}")
        model.learn("contested", name="contested")
        assert model.generate("a", seed=number).startswith("a b")
        assert len(model.score_many(["a b1"] * 800)) == 800

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(18)))
        assert sum(threads.map(lambda _: store.model().forget("contested", missing_ok=True).removed, range(6))) == 1
    assert_holds(db, [f"a b{number}" for number in range(18)])


def test_a_writer_says_that_it_waits_and_a_reader_does_not_wait(store, db, caplog):
    model = store.model(create=True)
    model.learn("a")
    Path("b").write_text("b")
    locked, release = threading.Event(), threading.Event()

    def stall(stage, done, total):
        if stage == "counting":
            locked.set()
            assert release.wait(60)

    with ThreadPoolExecutor(2) as threads, Store(db) as other:
        first = threads.submit(model.ingest, "b", progress=stall)
        try:
            assert locked.wait(60)
            second = threads.submit(other.model().learn, "c")
            wait_until(lambda: "waiting for another writer" in caplog.text)
            assert other.model().counts(start=True) == {"a": 1}
        finally:
            release.set()
        first.result(), second.result()
        assert other.model().counts(start=True) == {"a": 1, "b": 1, "c": 1}


def test_a_forked_worker_outlives_its_parents_connections(store, db):
    model = store.model(create=True)
    model.learn("a")
    context = multiprocessing.get_context("fork")
    started, closed = context.Event(), context.Event()

    def work():
        model.learn("b")
        started.set()
        closed.wait(60)
        model.learn("c")
        os._exit(0)

    child = context.Process(target=work)
    child.start()
    assert started.wait(60) and model.count("b").count == 1
    store.close()
    closed.set()
    child.join()
    assert_holds(db, "abc")
