"""Dropped connections and restarts."""

import random
import socket
import threading
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from ngramstore import DatabaseError, Store
from ngramstore.db import database
from tests.conftest import new_schema
from tests.corpora import as_text, zipf_lines
from tests.reference import assert_holds


class Proxy:
    """Forwards loopback connections to the test's server, and cuts them where `verdict` says."""

    def __init__(self, url):
        self._server = urlsplit(url)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self._server.port}/", f":{self._listener.getsockname()[1]}/") + "&sslmode=disable"
        self.verdict = lambda data: None
        self.cuts = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", self._server.port))
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._pump, args=(client, server, True), daemon=True).start()
                threading.Thread(target=self._pump, args=(server, client, False), daemon=True).start()

    def _pump(self, source, target, from_client):
        with suppress(OSError), source:
            while data := source.recv(65536):
                if verdict := from_client and self.verdict(data):
                    self.cuts += 1
                    source.shutdown(socket.SHUT_RDWR)  # first, so that no answer can get through
                    if verdict == "after":
                        target.sendall(data)
                    break
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


@pytest.fixture
def own_db(own_server):
    with new_schema(own_server.url) as url:
        yield url


@pytest.fixture
def proxy(own_db):
    with closing(Proxy(own_db)) as started:
        yield started


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_connection_lost_at_commit_counts_once(proxy, own_db, moment):
    armed = []

    def cut_the_writes_commit(data):
        if b"INSERT INTO ngramstore_receipts" in data and proxy.cuts < wanted:
            armed.append(True)
        return moment if b"COMMIT\0" in data and armed and armed.pop() else None

    with Store(proxy.url) as store:
        model = store.model(create=True)
        proxy.verdict, wanted = cut_the_writes_commit, 1
        assert model.learn("a b").added == 1
        model.learn("c", name="c")
        wanted = 2
        assert model.forget("c").removed == 1
    assert proxy.cuts == 2
    assert_holds(own_db, ["a b"])


def test_connections_cut_at_random(proxy, own_db):
    rng, lines = random.Random(3), zipf_lines(60)
    with Store(proxy.url) as store:
        model = store.model(create=True)
        proxy.verdict = lambda data: rng.choice(["before", "after"]) if rng.random() < 0.015 else None
        for number, line in enumerate(lines):
            assert model.learn(line, tags=[str(number % 3)]).added == 1
            assert model.generate("w0").startswith("w0")
        assert model.forget(tags=["0"]).removed == 20
    assert proxy.cuts > 10
    assert_holds(own_db, lines[1::3] + lines[2::3])


def test_retrying_is_bounded(proxy, monkeypatch):
    monkeypatch.setattr(database, "RETRY_SECONDS", 0.3)
    with Store(proxy.url) as store:
        model = store.model(create=True)
        proxy.verdict = lambda data: "before"
        with pytest.raises(DatabaseError, match="cannot connect"):
            model.learn("a")


def test_a_server_that_crashes_in_mid_ingest(own_server, own_db):
    books = [zipf_lines(1500, number) for number in range(4)]
    for number, lines in enumerate(books):
        Path(str(number)).write_text(as_text(lines))
    steps, restarts = iter(range(10**6)), []

    def crash_twice(stage, done, total):
        if stage == "counting" and next(steps) in (2, 25):
            restarts.append(own_server.control("restart"))

    with Store(own_db, memory="300K") as store:
        assert store.model(create=True).ingest(".", progress=crash_twice).added == 4
    assert len(restarts) == 2
    assert_holds(own_db, [line for lines in books for line in lines])
