"""Throwaway servers on loopback, made from the machine's own binaries."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest


def missing(what):
    """Skip, except where the tests are told that everything is installed."""
    (pytest.fail if os.environ.get("NGRAMSTORE_TEST_NO_SKIPS") else pytest.skip)(what)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def postgres_binaries():
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Unprivileged:
    """A scratch folder and a user to run a server as: neither Postgres nor PgBouncer will run as root."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ngramstore-test-"))
        self.port = free_port()
        self.process_options = {"cwd": self.folder, "env": {**os.environ, "HOME": str(self.folder), "LC_ALL": "C"}}
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
            self.process_options["user"] = "nobody"


class Postgres(Unprivileged):
    def __init__(self, *settings):
        super().__init__()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        with open(self.folder / "data" / "postgresql.conf", "a") as config:
            address = [f"port = {self.port}", "listen_addresses = '127.0.0.1'", "unix_socket_directories = ''"]
            config.write("\n".join([*address, *settings, ""]))
        self.control("start")

    def _run(self, program, *arguments):
        command = [postgres_binaries() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self.process_options)

    def control(self, action):
        self._run("pg_ctl", "-w", "-m", "immediate", "-l", self.folder / "log", action)

    def close(self):
        self.control("stop")
        shutil.rmtree(self.folder)


class PgBouncer(Unprivileged):
    def __init__(self, program, server, database="pooled"):
        super().__init__()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/pooled"
        (self.folder / "config.ini").write_text(
            f"[databases]\npooled = host=127.0.0.1 port={server.port} dbname={database} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
            "ignore_startup_parameters = options\n"
        )
        self._process = subprocess.Popen([program, "-q", "config.ini"], **self.process_options)
        wait_until(lambda: listening(self.port))

    def close(self):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self.folder)
