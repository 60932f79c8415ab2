"""Restricted clients, poolers, URLs and passwords."""

import io
import os
import shutil
import subprocess
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from ngramstore import DatabaseError, NgramstoreError, Store
from ngramstore.db.urls import backend_for
from tests.corpora import HARBOUR
from tests.reference import assert_holds, sql
from tests.servers import PgBouncer, free_port, missing


def read_everything(model):
    model.export(io.BytesIO(), format="arpa")
    assert model.check().ok and model.sources() and model.info().tokens and model.top(2)
    assert model.generate_many(200, original=True) and model.complete("the ha").words
    assert model.score("The tide is out.").log10 < 0


def test_a_role_that_may_only_select(own_server):
    sql(own_server.url, "CREATE DATABASE shared")
    url = own_server.url.removesuffix("postgres") + "shared"
    with Store(url) as store:
        store.model(create=True).ingest(HARBOUR)
    sql(url, "CREATE ROLE reader LOGIN; REVOKE TEMPORARY ON DATABASE shared FROM PUBLIC; CREATE ROLE writer LOGIN")
    sql(url, "GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader")
    sql(url, "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO writer")
    with Store(url.replace("postgresql://postgres", "postgres://reader")) as store:
        read_everything(store.model(create=True))
        with pytest.raises(DatabaseError, match=r"permission denied.*grant"):
            store.model().learn("a")
    with Store(url.replace("postgresql://postgres", "postgresql+psycopg://writer")) as store:
        store.model().copy(url.replace("postgres@", "writer@"), name="theirs")
        assert store.model("theirs").forget(HARBOUR).removed == 1


def test_a_read_only_file_in_a_read_only_folder():
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "m.db")
        with Store(path) as store:
            store.model(create=True).ingest(HARBOUR)
            read_everything(store.model())  # so that all is imported before the rights to do so go
        os.chmod(path, 0o444), os.chmod(folder, 0o555)
        if (child := os.fork()) == 0:
            try:
                if os.geteuid() == 0:
                    os.setuid(65534)
                read_everything(Store(path).model())
                with pytest.raises(DatabaseError, match="read-only"):
                    Store(path).model().learn("a")
                os._exit(0)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        assert os.listdir(folder) == ["m.db"]


@pytest.fixture
def program():
    found = shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")
    return found or missing("needs PgBouncer: on Debian, apt-get install pgbouncer")


def test_a_schema_that_pgbouncer_ignores_is_not_swapped_for_another(own_server, program, cli):
    sql(own_server.url, "CREATE DATABASE schemas")
    direct = own_server.url.removesuffix("postgres") + "schemas"
    sql(direct, "CREATE SCHEMA mine")
    options = "?options=-csearch_path%3Dmine"
    with closing(PgBouncer(program, own_server, "schemas")) as pooler:
        cli("learn", "a", "--db", pooler.url + options).assert_error("search_path", "ALTER ROLE")
    sql(direct, "ALTER ROLE postgres IN DATABASE schemas SET search_path = mine")
    with closing(PgBouncer(program, own_server, "schemas")) as pooler:
        assert cli("learn", "a", "--db", pooler.url + options).status == 0
    assert sql(direct, "SELECT DISTINCT schemaname FROM pg_tables WHERE tablename ~ '^ngramstore'") == [("mine",)]


def test_behind_pgbouncer_in_transaction_mode(own_server, program):
    sql(own_server.url, "CREATE DATABASE pooled")
    with closing(PgBouncer(program, own_server)) as pooler, Store(pooler.url) as store:
        with ThreadPoolExecutor(6) as threads:
            list(threads.map(lambda number: store.model(create=True).learn(f"a b{number % 4}"), range(48)))
        store.model().ingest(HARBOUR)
        read_everything(store.model())
        store.model().forget(HARBOUR)
        store.vacuum()
        assert_holds(pooler.url, [f"a b{number % 4}" for number in range(48)])


def test_a_database_that_is_not_utf8_is_refused(own_server, cli):
    sql(own_server.url, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    cli("learn", "a", "--db", own_server.url.removesuffix("postgres") + "latin").assert_error("UTF8")


def test_a_password_with_special_characters_reaches_the_server(own_server, cli):
    sql(own_server.url, "CREATE ROLE guarded LOGIN SUPERUSER PASSWORD 'p@s/s#w:d'")
    sql(own_server.url, "CREATE DATABASE guarded")
    rules = own_server.folder / "data" / "pg_hba.conf"
    rules.write_text("host all guarded 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
    own_server.control("restart")
    place = f"127.0.0.1:{own_server.port}/guarded"
    for url in (
        f"guarded:p@s/s#w:d@{place}",
        f"guarded:p%40s%2Fs%23w%3Ad@{place}",
        f"guarded@{place}?password=p@s/s#w:d",
    ):
        assert cli("learn", "a", "--db", f"postgresql://{url}").status == 0
    refused = cli("info", "--db", f"postgresql://guarded:hunter2@{place}")
    refused.assert_error("authentication failed")
    assert "hunter2" not in refused.err


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:hunter2@{place}/db",
        "postgres://ann:hunter2@hunter2@{place}/db",
        "postgresql://ann:hun/ter?2#hunter2@{place}/db",
        "postgresql://ann:%zzhunter2%@{place}/db",
        "postgresql://{place}/db?password=hunter2",
        "postgresql://{place}/db?user=ann&password=a@hunter2&sslpassword=hunter2",
        "postgresql://{place}/db?password=a&hunter2=b",
        "postgresql://{place}/db&password=hunter2",
        "postgresql://ann:hunter2@127.0.0.1:port/db",
        "postgresql://ann:hunter2/db",
        "postgresql:/ann:hunter2@{place}/db",
        "mysql://ann:hunter2@{place}/db",
        "sqlite://ann:hunter2@{place}/db",
        "ann:hunter2@{place}/db",
        "postgresql://ann:hun?ter=hunter2@{place}/db",
        "postgresql://ann:hunter2@{place}/my@db",
        "postgresql://ann:p@{place}/hunter2@db",
        "host=127.0.0.1 port={port} password=hunter2",
        "host=127.0.0.1 port={port} password=a hunter2",
        "host=127.0.0.1;password=hunter2",
        "Server=127.0.0.1;Password=hunter2",
    ],
)
def test_a_password_appears_in_no_output_log_or_traceback(cli, caplog, url):
    port = free_port()
    url = url.format(place=f"127.0.0.1:{port}", port=port)
    cli("learn", "a")
    outcomes = [cli("learn", "a", "--db", url), cli("copy", url), cli("db", "upgrade", "--db", url)]
    if "@" in url and "://" in url:
        outcomes += [cli("info", url), cli("ingest", url)]
    with pytest.raises(NgramstoreError) as caught, Store(url) as store:
        assert "hunter2" not in repr(store)
        store.models()
    assert all(outcome.status for outcome in outcomes)
    assert "hunter2" not in repr([outcomes, traceback.format_exception(caught.value), caplog.text, os.listdir()])


def test_what_libpq_takes_is_understood(own_server, cli, monkeypatch):
    sql(own_server.url, 'CREATE DATABASE "my@db"')
    place = f"127.0.0.1:{own_server.port}"
    monkeypatch.setenv("PGPORT", str(own_server.port))
    targets = [
        f"host=127.0.0.1 port={own_server.port} user=postgres dbname=my@db",
        "sslmode=disable dbname = 'my@db' user=postgres host=127.0.0.1",
        f"postgresql://postgres@{place}/my@db",
        f"postgresql://postgres:unused@{place}/my@db",
        f"postgresql://{place}/my@db?user=postgres&",
        "postgresql://postgres@127.0.0.1:/my%40db?options=-c search_path=public",
    ]
    for target in targets:
        assert cli("learn", "a", "--db", target).status == 0
    assert_holds(targets[2], ["a"] * len(targets))
    cli("info", "--db", f"{own_server.url}?ssl=true").assert_error("SSL")
    assert not os.listdir()


@pytest.mark.parametrize("target", ["sqlite:///x.db?timeout=30", "file:x.db?mode=ro", "sqlite:x.db", "port=x user=y"])
def test_what_is_no_path_makes_no_file(cli, target):
    outcome = cli("learn", "a", "--db", target)
    assert outcome.status and "URL" in outcome.err and not os.listdir()


def test_libpqs_variables_win_over_our_defaults(postgres, monkeypatch):
    def settings():
        with closing(backend_for(postgres).connect(create=False)) as connection:
            return connection.rows("SHOW application_name")[0][0], connection.driver.info.get_parameters()

    for variable in ("PGAPPNAME", "PGCONNECT_TIMEOUT"):
        monkeypatch.delenv(variable, raising=False)
    name, parameters = settings()
    assert (name, parameters["connect_timeout"]) == ("ngramstore", "10")
    monkeypatch.setenv("PGAPPNAME", "mine")
    monkeypatch.setenv("PGCONNECT_TIMEOUT", "77")
    name, parameters = settings()
    assert name == "mine" and parameters.get("connect_timeout", "77") == "77"


def test_without_the_driver_the_extra_is_named():
    program = "import sys; sys.modules['psycopg'] = None; from ngramstore.cli.main import main; main()"
    outcome = subprocess.run(
        [sys.executable, "-c", program, "info", "--db", "postgres://127.0.0.1:1/x"], capture_output=True
    )
    assert outcome.returncode == 1 and b".[postgres]" in outcome.stderr


@pytest.mark.parametrize("target", ["what? #1 100%.db", "sqlite:///what? #1 100%.db"])
def test_a_path_may_hold_any_character(cli, target):
    cli("learn", "a", "--db", target)
    assert [path.name for path in Path().iterdir()] == ["what? #1 100%.db"]


def test_only_citus_can_be_distributed(on_db, db):
    on_db("learn", "a b")
    outcome = on_db("db", "distribute")
    if "citus" in db:
        assert "4 shards" in outcome.out
    else:
        outcome.assert_error("Citus")
    assert_holds(db, ["a b"])
