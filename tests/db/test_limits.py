"""Postgres's limits on time and connections, and ours on waiting."""

import time
from contextlib import closing

import psycopg
import pytest

from ngramstore import DatabaseError, Store
from ngramstore.db import database
from ngramstore.db.database import Database
from tests.conftest import new_schema
from tests.reference import assert_holds, sql
from tests.servers import Postgres


def test_a_wait_for_a_suspended_writer_is_bounded(server_db):
    with Store(server_db, timeout=0.1) as store, closing(Database(server_db)) as other:
        model = store.model(create=True)
        with pytest.raises(DatabaseError, match=r"another writer.*raise timeout"):
            other.write("default", lambda _: model.learn("a"))
        model.learn("b")
    assert_holds(server_db, ["b"])


@pytest.mark.parametrize("table", ["ngramstore_version", "ngramstore_models"])
def test_a_wait_for_a_locked_table_is_bounded(postgres, table):
    with Store(postgres, timeout=0.05) as store, psycopg.connect(postgres) as other:
        model = store.model(create=True)
        other.execute(f"LOCK {table}")
        for call in (store.vacuum, lambda: model.learn("a"), store.models):
            store.close()
            with pytest.raises(DatabaseError, match="raise timeout"):
                call()


def test_an_ordinary_role_waits_for_a_full_server(monkeypatch):
    with closing(Postgres("fsync = off", "max_connections = 4")) as server:
        sql(server.url, "CREATE ROLE ann LOGIN; GRANT CREATE ON SCHEMA public TO ann")
        url = server.url.replace("postgres@", "ann@")
        # Three slots are kept for superusers, so this takes the last ordinary one.
        with closing(psycopg.connect(server.url)) as holder, Store(url) as store:
            with monkeypatch.context() as patch, pytest.raises(DatabaseError, match="is full"):
                patch.setattr(database, "RETRY_SECONDS", 0.05)
                store.models()
            monkeypatch.setattr(database.log, "warning", lambda *_: holder.close())
            store.model(create=True).learn("a")
        assert_holds(server.url, ["a"])


def test_a_long_job_outlasts_the_servers_time_limits(own_server):
    pauses = []
    limits = " -cstatement_timeout=200 -cidle_in_transaction_session_timeout=200"

    def slow(connection):
        pauses.append(time.sleep(0.3))
        connection.rows("SELECT pg_sleep(0.3)")

    with new_schema(own_server.url, limits) as url, Store(url) as store, closing(Database(url)) as same:
        store.model(create=True).learn("a")
        same.write("default", slow)
        same.read(slow)
        assert len(pauses) == 2
        with psycopg.connect(url.partition("%20")[0]) as other:
            other.execute("LOCK ngramstore_tags")
            with pytest.raises(DatabaseError, match="statement_timeout"):
                store.vacuum()
