"""Completion over HTTP, beside a route that does nothing."""

import json
import random
import shutil
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from http import HTTPStatus
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from benchmarks.report import Result
from benchmarks.timing import call, command, median
from ngramstore import Store
from ngramstore.server.running import UVICORN_SETTINGS
from ngramstore.server.warm_up import compile_kernels
from tests.server.running import Server
from tests.servers import free_port, listening, wait_until

ROUTE = "/v1/models/default/complete"
CONNECTIONS, SECONDS, WARMING_SECONDS, LEARNS_A_SECOND = 16, 4, 8, 10
LOADING_SECONDS, WARMING_SENTENCES = 2, 20_000
SCRIPT = """
local requests, turn = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("POST", nil, nil, body) end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status
  print(summary.requests, summary.duration, latency:percentile(99), failed)
end
"""


def cut_short(sentences):
    """Sentences cut off anywhere, as a text box sends them."""
    rng = random.Random(1)
    return [each[: rng.randint(1, min(len(each), 200))] for each in sentences]


def waits(server, verb, bodies):
    """One client's wait for each answer, on one connection."""

    def ask(body):
        connection.request("POST", f"/v1/models/default/{verb}", json.dumps(body).encode())
        response = connection.getresponse()
        if (answer := response.read()) and response.status != HTTPStatus.OK:
            raise SystemExit(f"a timed request failed: {answer}")

    with server.connect() as connection:
        connection.connect()
        return [call(ask, body) for body in bodies]


def warm_server(db):
    """One that has its compiled code, and has been asked enough to hold the whole model."""
    compile_kernels(threading.Event())
    server = Server(db, "--allow-writes", "--time-limit", 600, warm_up=True)
    time.sleep(LOADING_SECONDS)
    for body in ({"n": 10}, {"n": 100}):  # these go to different lanes
        waits(server, "generate", [body] * (WARMING_SENTENCES // body["n"]))
    return server


def load(work, port, sentences, seconds, may_fail=False):
    """The seconds for each request, and the 99th percentile of the waits."""
    script, bodies = work.folder / "load.lua", work.folder / "bodies.jsonl"
    script.write_text(SCRIPT)
    bodies.write_text("".join(json.dumps({"text": text}) + "\n" for text in cut_short(sentences)))
    settings = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=30s", "-s", script]
    output = subprocess.check_output(["wrk", *settings, f"http://127.0.0.1:{port}{ROUTE}", bodies], text=True)
    requests, microseconds, slow, failed = map(float, output.splitlines()[-1].split())
    if (failed or not requests) and not may_fail:
        raise SystemExit(f"requests failed:\n{output}")
    return microseconds / 1e6 / max(requests, 1), slow / 1e6


@contextmanager
def learning(db, sentences):
    stop = threading.Event()

    def learn(model):
        start = time.monotonic()
        for number, sentence in enumerate(sentences):
            if stop.wait(start + number / LEARNS_A_SECOND - time.monotonic()):
                return
            model.learn(sentence)

    with Store(db) as store:
        (thread := threading.Thread(target=learn, args=[store.model()])).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


@contextmanager
def empty_server():
    port = free_port()
    with subprocess.Popen([sys.executable, "-m", __name__, str(port)], cwd=Path(__file__).parents[1]) as process:
        try:
            wait_until(lambda: listening(port))
            yield port
        finally:
            process.terminate()


def http(work):
    if not shutil.which("wrk"):
        print("wrk is not on PATH, so the rows for HTTP are left out.", file=sys.stderr)
        return
    command(db := work.empty("sqlite", "http"), "ingest", work.sets[work.small])
    compile_kernels(threading.Event())  # so that the server only has to load them
    warming, typed, learned = (work.unseen[part::3] for part in range(3))
    with closing(Server(db, warm_up=True)) as server, empty_server() as port:
        load(work, server.port, warming, WARMING_SECONDS, may_fail=True)
        turns = []
        for run in range(work.runs):
            with learning(db, learned[run :: work.runs]):
                ours = load(work, server.port, typed, SECONDS)
            turns.append((*ours, *load(work, port, typed, SECONDS)))
        ours, our_slow, theirs, their_slow = map(median, zip(*turns, strict=True))
    work.empty("sqlite", "http")
    job, other = f"`complete` over HTTP, with {LEARNS_A_SECOND} learns a second", "an empty FastAPI route"
    yield Result(job, ours, other, theirs, 0.4, 0.8)
    yield Result(f"The same, 99th percentile with {CONNECTIONS} clients", our_slow, other, their_slow, None, None)


JOBS = [http]

if __name__ == "__main__":
    app = FastAPI()

    @app.post(ROUTE)
    async def empty():
        return {}

    uvicorn.run(app, port=int(sys.argv[1]), **UVICORN_SETTINGS)
