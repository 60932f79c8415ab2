"""Each route answers as its command does."""

import json
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ngramstore import Store
from tests.corpora import HARBOUR
from tests.reference import sql
from tests.servers import listening, wait_until

WITHOUT_TEXT = [
    ("next", {}, ""),
    ("next", {"prefix": "the", "top": 3, "temperature": 2}, "the --top 3 -t 2"),
    ("next", {"prefix": "A", "start": True, "smoothing": "kneser-ney"}, "A --start --smoothing kneser-ney"),
    ("complete", {"text": "down to the ha"}, "'down to the ha'"),
    ("complete", {"text": "the ", "ban": ["island"], "ban_patterns": ["^l"]}, "'the ' --ban island --ban-pattern ^l"),
    ("generate", {"seed": 1}, "--seed 1"),
    ("generate", {"prompt": "The", "n": 3, "seed": 2, "max_words": 12}, "The -n 3 --seed 2 --max-words 12"),
    ("generate", {"seed": 3, "explain": True}, "--seed 3 --explain"),
    ("score", {"text": "The zebra is out.", "explain": True}, "'The zebra is out.' --explain"),
    ("score", {"texts": ["qq", "The"], "smoothing": "none", "eos": False}, "qq The --smoothing none --no-eos"),
    ("count", {"phrase": "the harbour"}, "'the harbour'"),
    ("top", {"n": 2, "top": 3}, "-n 2 --top 3"),
]
WITH_TEXT = [
    ("reply", {"message": "Where is the ferry?", "seed": 1}, "'Where is the ferry?' --seed 1"),
    ("search", {"pattern": "the * is", "width": 9}, "'the * is' --width 9"),
    ("search", {"pattern": "the", "by": "tag"}, "the --by tag"),
    ("next", {"prefix": "the", "tags": ["town"]}, "the --tag town"),
    ("generate", {"contains": "market", "seed": 1, "tags": ["town"]}, "--contains market --seed 1 --tag town"),
]


def rounded(document):
    """Sums may be added up in another order, depending on what is cached."""
    return json.loads(document, parse_float=lambda text: f"{float(text):.9e}")


def assert_same(server, cli, cases):
    for verb, body, arguments in cases:
        served, printed = server.post(verb, body), cli(verb, *shlex.split(arguments), "--json", "--db", server.db)
        assert (served.status, printed.status) == (200, 0), (served, printed)
        assert rounded(served.body) == rounded(printed.out), (verb, body)


def fill(db):
    with Store(db) as store:
        model = store.model(create=True)
        model.ingest(HARBOUR)
        model.learn("Today the market is open.", tags=["town"])
    return db


def test_every_reading_route_also_after_another_process_writes(db, serve, cli):
    server = serve(fill(db))
    assert_same(server, cli, WITHOUT_TEXT + WITH_TEXT)
    before = server.post("next", {"prefix": "the", "tags": ["town"]}).json
    cli("learn", "Down to the hall, the harbour is a zebra.", "--tag", "town", "--name", "new", "--db", db)
    assert server.post("next", {"prefix": "the", "tags": ["town"]}).json != before
    assert_same(server, cli, WITHOUT_TEXT + WITH_TEXT)
    cli("forget", "new", "--db", db)
    assert_same(server, cli, WITHOUT_TEXT + WITH_TEXT)
    assert server.get("/v1/models").json["models"] == cli("models", "--json", "--db", db).json["models"]
    cli("drop", "default", "--yes", "--db", db)
    server.post("next").assert_error(404, "default")


def test_a_snapshot_with_two_workers(sqlite, serve, cli):
    cli("export", "-o", "m.snapshot", "--db", fill(sqlite))
    server = serve("m.snapshot", "--workers", 2)
    assert_same(server, cli, WITHOUT_TEXT)
    assert server.get("/v1/models").json["verbs"] == ["next", "complete", "generate", "score", "count", "top"]
    assert "snapshot" in server.post("search", {"pattern": "the"}).json["error"]
    assert server.close() == 0 and not listening(server.port)
    cli("serve", "--db", "m.snapshot", "--allow-writes").assert_error("snapshot", "--allow-writes", status=2)


def test_writes_make_the_database_and_take_no_path(db, serve, cli):
    server = serve(db, "--allow-writes")
    assert server.get("/v1/models").json["models"] == []
    learned = server.post("learn", {"text": "A dog barks.", "name": "one", "tags": ["a"], "order": 2}, model="a%2Fb")
    assert learned.json == cli("learn", "A dog barks.", "--name", "one", "--order", 2, "--json").json
    assert cli("info", "-m", "a/b", "--json", "--db", db).json["order"] == 2
    assert server.post("forget", {"tags": ["a"]}, model="a%2Fb").json == cli("forget", "one", "--json").json
    assert cli("sources", "-m", "a/b", "--json", "--db", db).json == {"sources": []}

    cli("ingest", HARBOUR, "--db", db)
    server.post("forget", {"names": [str(HARBOUR.parent)]}).assert_error(404, "has no source", option="missing_ok")
    server.post("forget", {"names": ["."], "exact": False}).assert_error(400, "no option", option="exact")
    server.post("learn", {"text": " "}).assert_error(400, "blank")
    assert server.post("forget", {"names": [str(HARBOUR)]}).json["removed"] == 1


@pytest.fixture(scope="module")
def server(serve_for_module, tmp_path_factory):
    db = fill(str(tmp_path_factory.mktemp("served") / "m.db"))
    with Store(db) as store:
        store.model("loop", create=True, order=2).learn("a a a a a")
    return serve_for_module(db)


@pytest.mark.parametrize(
    ("verb", "body", "status", "phrase", "option"),
    [
        ("generate", {"min_words": 9, "max_words": 2}, 400, '"min_words": 9 is above', "min_words"),
        ("generate", {"prompt": "The old man", "max_words": 1}, 422, "prompt alone", "max_words"),
        ("next", {"smoothing": "x"}, 400, "must be one of", "smoothing"),
        ("next", {"top": "3"}, 400, "top should be a valid integer", "top"),
        ("next", {"topp": 3}, 400, "use prefix, top", "topp"),
        ("next", b'{"temperature": NaN}', 400, "temperature", "temperature"),
        ("complete", {}, 400, "needs text", "text"),
        ("score", {"text": "a", "texts": []}, 400, "either", "text"),
        ("next", b"{", 400, "JSON object", None),
        ("next", b"[]", 400, "JSON object", None),
        ("next", b'{"prefix": "\xff"}', 400, "UTF-8", None),
        ("next", b"[" * 100_000, 400, "JSON object", None),
        ("ingest", {}, 404, "no verb", None),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_errors(server, verb, body, status, phrase, option):
    server.post(verb, body).assert_error(status, phrase, option=option)


def test_other_addresses(server):
    assert server.get("/healthz").json == {"ok": True}
    server.get("/nowhere").assert_error(404, "/openapi.json")
    server.get("/v1/models/default/next").assert_error(405, "POST")
    server.post("next", model="other").assert_error(404, "other", "the NAME in the URL")
    server.post("complete", {"txt": "a"}).assert_error(400, "no option 'txt'", "text", option="txt")
    server.post("generate", {"tags": ["nobody"]}).assert_error(404, '"tags": ["nobody"]', option="tags")


def test_the_page_may_load_only_its_own_files(server):
    for path in ("/", "/static/index.html"):
        page = server.get(path)
        policy = page.headers["content-security-policy"]
        assert page.status == 200 and "default-src 'none'" in policy and "unsafe" not in policy
    server.get("/static/../app.py").assert_error(404)


def test_a_notice_goes_only_to_the_request_that_caused_it(server):
    def notices(number):
        return server.post("generate", {"temperature": number % 2}, model="loop").json.get("notices")

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(notices, range(20)))
    assert found == [["the greedy sentence would repeat for ever, so it is cut short"], None] * 10
    assert "greedy" not in server.log


def test_openapi_describes_each_body_and_answer(server):
    paths = server.get("/openapi.json").json["paths"]
    for verb, body, _ in WITHOUT_TEXT + WITH_TEXT:
        post = paths[f"/v1/models/{{model}}/{verb}"]["post"]
        taken, given = (
            part["content"]["application/json"]["schema"] for part in (post["requestBody"], post["responses"]["200"])
        )
        answer = server.post(verb, body).json
        assert set(body) <= set(taken["properties"])
        assert {*answer, "notices"} == set(given["properties"])
        for sentence in answer.get("sentences", ()):
            described = given["properties"]["sentences"]["items"]
            assert set(described["required"]) <= set(sentence) <= set(described["properties"])


def test_it_survives_a_restart_of_the_database(own_server, serve, cli):
    sql(own_server.url, "CREATE SCHEMA served")
    server = serve(fill(f"{own_server.url}?options=-csearch_path%3Dserved"), "--allow-writes", "--time-limit", 2)
    assert_same(server, cli, WITHOUT_TEXT[:1])
    own_server.control("stop")
    try:
        server.post("next").assert_error(504, "2 seconds")
        assert server.get("/healthz").status == 200
    finally:
        own_server.control("start")
    wait_until(lambda: server.post("next").status == 200)
    assert server.post("learn", {"text": "Back again.", "name": "back"}).status == 200
    assert_same(server, cli, WITHOUT_TEXT)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_finishes_what_it_began_and_stops_cleanly_even_while_compiling(sqlite, serve, stop, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    server, body = serve(fill(sqlite), "--allow-writes", warm_up=True), b'{"text": "Last words."}'
    with server.connect() as connection:
        connection.request("POST", "/v1/models/default/learn", body[:5], {"content-length": len(body)})
        server.get("/healthz")
        server.process.send_signal(stop)
        wait_until(lambda: not listening(server.port))
        connection.send(body[5:])
        assert json.load(connection.getresponse())["added"] == 1
    assert server.process.wait(60) == 0
    assert server.log == f"serving at {server.url}/ until Ctrl-C\n"


def test_what_keeps_it_from_starting(server, cli):
    cli("serve", "--db", "missing.db").assert_error("missing.db")
    cli("serve", "--db", server.db, "--port", server.port).assert_error("in use", "--port")
    cli("serve", "--cors", "example.org").assert_error("https://example.org", status=2)
    cli("serve", "--time-limit", 0).assert_error("--time-limit", status=2)


def test_without_the_extra_it_says_what_to_install():
    program = "import sys; sys.modules['fastapi'] = None; from ngramstore.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "serve"], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and ".[serve]" in done.stderr
