import importlib
import io
import json
import os
import sys
import uuid
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.reference")

from ngramstore import Store  # noqa: E402
from ngramstore.cli.main import run  # noqa: E402
from ngramstore.core.kernels import KERNELS, Kernel  # noqa: E402
from tests import servers  # noqa: E402
from tests.corpora import as_text  # noqa: E402
from tests.reference import sql  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

CITUS = ["citus"] if os.environ.get("NGRAMSTORE_TEST_CITUS") else []


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    for variable in ("NGRAMSTORE_DB", "NGRAMSTORE_MODEL", "NGRAMSTORE_HOST"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def own_server():
    """A server that tests may restart, and make roles and databases on."""
    if not servers.postgres_binaries():
        servers.missing("needs Postgres: install it (on Debian, apt-get install postgresql), with initdb on PATH")
    with closing(servers.Postgres("fsync = off")) as server:
        yield server


@contextmanager
def new_schema(url, options=""):
    name = f"test_{uuid.uuid4().hex}"
    sql(url, f"CREATE SCHEMA {name}")
    try:
        yield f"{url}{'&' if '?' in url else '?'}options={quote(f'-csearch_path={name}{options}')}"
    finally:
        sql(url, f"DROP SCHEMA {name} CASCADE")


@pytest.fixture
def postgres(request):
    url = os.environ.get("NGRAMSTORE_TEST_POSTGRES") or request.getfixturevalue("own_server").url
    with new_schema(url) as schema:
        yield schema


@pytest.fixture
def citus():
    with new_schema(os.environ["NGRAMSTORE_TEST_CITUS"], " -ccitus.shard_count=4") as url, Store(url) as store:
        store.upgrade()
        store.distribute()
        yield url


@pytest.fixture
def sqlite(tmp_path_factory):
    return str(tmp_path_factory.mktemp("db") / "test.db")


@pytest.fixture(params=["sqlite", "postgres", *CITUS])
def db(request):
    """A path or URL with no models, on each database in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["postgres", *CITUS])
def server_db(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def store(db):
    with Store(db) as opened:
        yield opened


def _teacher(store):
    def teach(lines, name=None, **settings):
        model = store.model(name or uuid.uuid4().hex, create=True, **settings)
        model.learn(
            lines if isinstance(lines, str) else as_text(lines), split=None if isinstance(lines, str) else "lines"
        )
        return model

    return teach


@pytest.fixture
def taught(store):
    """Makes a model on each database, from prose or from a list of sentences."""
    return _teacher(store)


@pytest.fixture
def scratch():
    with Store(":memory:") as opened:
        yield opened


@pytest.fixture
def taught_once(scratch):
    """The same on SQLite alone, for behaviour that no database takes part in."""
    return _teacher(scratch)


@pytest.fixture
def kernels():
    """`with kernels(compiled=...)` runs every kernel that way, whatever earlier tests have decided."""
    for module in ("formats.arpa", "scoring.perplexity"):  # a kernel is listed only once it is imported
        importlib.import_module(f"ngramstore.{module}")

    @contextmanager
    def running(compiled):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Kernel, "compiling", compiled)
            for kernel in () if compiled else KERNELS:
                patch.setattr(kernel, "run", kernel.function)
            yield

    return running


@pytest.fixture
def read_whole(monkeypatch):
    """Call it to decide whether small jobs get a whole index or a partial one, which otherwise depends on timing."""
    return lambda whole: monkeypatch.setattr("ngramstore.index.cache.IndexCache._wants_whole", lambda *_: whole)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(self.out, parse_constant=refuse)

    def assert_error(self, *phrases, status=1):
        assert self.status == status, self
        assert self.err.startswith("error: ") and self.err.count("\n") == 1, self
        assert all(phrase in self.err for phrase in phrases), self


@pytest.fixture
def cli(capsys, monkeypatch):
    def invoke(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capsys.readouterr()
        status = run(list(map(str, arguments)))
        return Outcome(status, *capsys.readouterr())

    return invoke


@pytest.fixture
def on_db(db, monkeypatch, cli):
    """The command line, pointed at each database."""
    monkeypatch.setenv("NGRAMSTORE_DB", db)
    return cli
