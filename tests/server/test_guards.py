"""Closed defaults, the token, and the limits."""

import json
import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
import uvicorn

from ngramstore import ArgumentError, Model, Store
from ngramstore.generation.walk import Walker
from ngramstore.server import create_app
from ngramstore.server.options import MAX_BODY_BYTES
from tests.corpora import HARBOUR
from tests.server.running import Client
from tests.servers import wait_until

TOKEN = "s3cret-token"
WITH_TOKEN = {"authorization": f"Bearer {TOKEN}"}
PUBLIC = {"next": {}, "complete": {"text": "a"}, "generate": {}, "reply": {"message": "a"}, "score": {"text": "a"}}
PRIVATE = {"count": {"phrase": "a"}, "top": {}, "search": {"pattern": "a"}}
WRITES = {"learn": {"text": "A cat.", "name": "cat"}, "forget": {"names": ["cat"]}}


@pytest.fixture(scope="module")
def harbour(tmp_path_factory):
    with Store(path := str(tmp_path_factory.mktemp("guarded") / "private-name.db")) as store:
        store.model(create=True).ingest(HARBOUR, tags=["story"])
    return path


@pytest.fixture
def app(harbour):
    """`with app(**options)` runs `create_app` on loopback in this process, which starts sooner than the command."""

    @contextmanager
    def running(token="", **options):
        with Store(harbour) as store, socket.create_server(("127.0.0.1", 0)) as listener:
            made = create_app(store, token=token, warm_up=False, **options)
            server = uvicorn.Server(uvicorn.Config(made, log_config=None, access_log=False))
            (thread := threading.Thread(target=server.run, args=[[listener]])).start()
            try:
                yield Client(listener.getsockname()[1])
            finally:
                server.should_exit = True
                thread.join()

    return running


def revision(db):
    with Store(db) as store:
        return store.model().info().revision


def test_it_is_read_only_by_default(app, harbour):
    before = revision(harbour)
    with app() as server:
        assert server.get("/v1/models").json["verbs"] == [*PUBLIC, *PRIVATE]
        for verb, body in WRITES.items():
            server.post(verb, body).assert_error(403, "--allow-writes")
    assert revision(harbour) == before


def test_a_foreign_host_or_origin_is_refused_before_it_acts(app, harbour):
    before = revision(harbour)
    with app(allow_writes=True) as server:
        for host in ("other.example", f"localhost.other.example:{server.port}", "127.0.0.1.example", "", "a@localhost"):
            server.post("learn", WRITES["learn"], {"host": host}).assert_error(403, "--allow-host")
            server.get("/", {"host": host}).assert_error(403)
        for origin in ("https://other.example", "null", "http://127.0.0.1:1", f"{server.url}.example"):
            server.post("learn", WRITES["learn"], {"origin": origin}).assert_error(403, "--cors")
        for host in (f"localhost:{server.port}", "[::1]:80", "127.0.0.1"):
            assert server.post("next", {}, {"host": host, "origin": f"http://{host}"}).status == 200
    assert revision(harbour) == before


def test_the_command_opens_named_hosts_and_origins_and_logs_no_text_or_token(serve, harbour):
    flags = ["--cors", "https://App.example/", "--allow-host", "lm.example", "--allow-writes"]
    server, page = serve(harbour, *flags, token=TOKEN), {"origin": "https://app.example"}
    asking = {"access-control-request-method": "POST", "access-control-request-headers": "authorization,content-type"}
    assert server.request("OPTIONS", "/v1/models/default/next", headers=page | asking).status == 200
    for headers, status in ((page | WITH_TOKEN | {"host": "lm.example:443"}, 200), (page, 401)):
        answer = server.post("next", {}, headers)
        assert (answer.status, answer.headers["access-control-allow-origin"]) == (status, page["origin"])
    server.post("next", {}, WITH_TOKEN | {"origin": "http://app.example"}).assert_error(403)
    server.post("next", {}, WITH_TOKEN | {"host": "other.example"}).assert_error(403)

    server.get(f"/?text=zqx&token={TOKEN}")
    server.post("generate", {"prompt": "zqx", "zqx": 1}, WITH_TOKEN)
    server.post("generate", {"prompt": "zqx"}, WITH_TOKEN)
    server.post("forget", {"names": ["zqx"]}, WITH_TOKEN, model="zqx")
    assert server.close() == 0
    assert server.log == f"serving at {server.url}/ until Ctrl-C\n"


def test_a_token_is_needed_on_loopback_too(app):
    with app(TOKEN, allow_writes=True) as server:
        for sent in (None, "Bearer wrong", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", "Bearer", "Bearer é"):
            headers = {"authorization": sent} if sent else {}
            server.get("/v1/models", headers).assert_error(401, "token")
            for verb, body in (PUBLIC | PRIVATE | WRITES).items():
                (answer := server.post(verb, body, headers)).assert_error(401, "Bearer")
                assert answer.headers["www-authenticate"] == "Bearer" and TOKEN.encode() not in answer.body
        for verb, body in (PUBLIC | PRIVATE | WRITES).items():
            assert server.post(verb, body, WITH_TOKEN).status == 200
        assert server.get("/healthz").status == 200


@pytest.mark.parametrize(("token", "status"), [("", 403), (TOKEN, 401)])
def test_what_a_public_server_withholds(app, token, status):
    with app(token, public=True, allow_writes=bool(token)) as server:
        assert server.get("/v1/models").json["verbs"] == list(PUBLIC)
        for verb, body in PUBLIC.items():
            assert server.post(verb, body).status == 200
            server.post(verb, body | {"tags": ["story"]}).assert_error(status, "tags", option="tags")
        for verb, body in (PRIVATE | WRITES).items():
            server.post(verb, body).assert_error(status)
        missing = server.post("next", model="other")
        assert missing.status == 404 and b"private-name" not in missing.body
        if token:
            assert server.get("/v1/models", WITH_TOKEN).json["verbs"] == [*PUBLIC, *PRIVATE, *WRITES]
            assert server.post("top", {"tags": ["story"]}, WITH_TOKEN).status == 200
            server.post("next", {}, {"authorization": "Bearer wrong"}).assert_error(401, "wrong")


def test_beyond_loopback_it_needs_a_token_or_to_be_public(app, scratch, cli, monkeypatch):
    monkeypatch.setenv("NGRAMSTORE_TOKEN", " ")
    # There is no database here, so no listening could follow even if these were let through.
    cli("serve", "--host", "0.0.0.0").assert_error("NGRAMSTORE_TOKEN", "--public", status=2)
    with pytest.raises(ArgumentError, match="NGRAMSTORE_TOKEN"):
        create_app(scratch, public=True, allow_writes=True)
    with app(TOKEN, host="0.0.0.0") as server:
        assert server.post("next", {}, WITH_TOKEN | {"host": "lm.example"}).status == 200
        server.post("next", {}, WITH_TOKEN | {"origin": "https://other.example"}).assert_error(403)


def test_oversized_requests(app):
    with app() as server:
        assert server.post("next", b"{}".ljust(MAX_BODY_BYTES)).status == 200
        server.post("next", b"{}".ljust(MAX_BODY_BYTES + 1)).assert_error(413, "262,144")
        server.request("POST", "/v1/models/default/next", iter([b" " * 100_000] * 3)).assert_error(413)
        assert len(server.post("generate", {"n": 100}).json["sentences"]) == 100
        server.post("generate", {"n": 101}).assert_error(400, "100", option="n")
        server.post("search", {"pattern": "*", "width": 1001}).assert_error(400, "1,000", option="width")
        for top in (0, 1001):
            server.post("next", {"top": top}).assert_error(400, "1,000", option="top")


def assert_serving(server):
    for verb, body in (PUBLIC | PRIVATE).items():
        assert server.post(verb, body).status == 200, verb


def test_a_body_that_never_arrives_holds_up_nobody(app):
    with app(time_limit=2) as server, server.connect() as connection:
        connection.request("POST", "/v1/models/default/next", b"{", {"content-length": 2})
        assert_serving(server)
        response = connection.getresponse()
        assert response.status == 408 and "2 seconds" in json.load(response)["error"]


def test_slow_requests_that_hold_the_models_lock_hold_up_no_ordinary_one(app, monkeypatch):
    holding, released = threading.Event(), threading.Event()

    def endless(*_):
        holding.set()
        released.wait(60)
        return "short"

    monkeypatch.setattr(
        "ngramstore.generation.generator.length_fault", lambda text, options: endless() if options.min_words else None
    )
    with app(time_limit=2) as server, ThreadPoolExecutor(8) as pool:
        try:
            slow = [pool.submit(server.post, "generate", {"min_words": 500, "temperature": 0}) for _ in range(8)]
            wait_until(holding.is_set)
            assert_serving(server)
            for each in slow:
                each.result().assert_error(504, "2 seconds", "ask for less")
        finally:
            released.set()


def test_generation_stops_when_its_time_is_up(app, monkeypatch):
    released, batches, walk = threading.Event(), [], Walker.walk

    def held(*arguments):
        batches.append(released.wait(60))
        return walk(*arguments)

    monkeypatch.setattr(Walker, "walk", held)
    with app(time_limit=1) as server:
        server.post("generate", {"min_words": 500}).assert_error(504)
        released.set()
    assert batches == [True]


def test_a_write_that_waits_for_another_writer_holds_up_no_reader(app, harbour):
    with app(time_limit=2, allow_writes=True) as server, ThreadPoolExecutor() as pool:
        with closing(sqlite3.connect(harbour)) as other:
            other.execute("BEGIN IMMEDIATE")
            waiting = pool.submit(server.post, "learn", {"text": "Late.", "name": "late"})
            assert_serving(server)
            waiting.result().assert_error(504, "may still be saved")
        assert server.post("forget", {"names": ["late"]}).json["removed"] == 1


def test_a_failure_is_logged_without_its_message(app, monkeypatch, caplog):
    monkeypatch.setattr(Model, "top", lambda *_, **__: {}["zq" + "x"])
    with app() as server:
        server.post("top").assert_error(500, "log")
    assert "KeyError" in caplog.text and "zqx" not in caplog.text
