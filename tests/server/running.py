"""The real server, as a process on loopback."""

import http.client
import json
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from typing import Any, NamedTuple

from tests.servers import free_port, listening, wait_until


class Answer(NamedTuple):
    status: int
    headers: Any
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def assert_error(self, status, *phrases, option=None):
        assert (self.status, list(self.json), self.json["option"]) == (status, ["error", "option"], option), self.body
        assert all(phrase in self.json["error"] for phrase in phrases), self.body


class Client:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60))

    def request(self, method, path, body=None, headers=None):
        with self.connect() as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def post(self, verb, body=None, headers=None, model="default"):
        data = body if isinstance(body, bytes) else json.dumps(body or {})
        return self.request("POST", f"/v1/models/{model}/{verb}", data, headers)


class Server(Client):
    def __init__(self, db, *flags, token="", warm_up=False):
        super().__init__(free_port())
        self.db = str(db)
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        flags = ["--db", db, "--port", self.port, *flags, "--warm-up" if warm_up else "--no-warm-up"]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "ngramstore", "serve", *map(str, flags)],
            env={**os.environ, "NGRAMSTORE_TOKEN": token},
            stdout=self._log,
            stderr=self._log,
        )
        wait_until(lambda: self.process.poll() is not None or listening(self.port))
        assert self.process.poll() is None, self.log

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    def close(self):
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()
