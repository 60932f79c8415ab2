"""Databases that the first release wrote. The dumps beside this file are of the same commands on each engine."""

import os
import signal
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from ngramstore import DatabaseError, SchemaError, Store
from tests.conftest import CITUS, new_schema
from tests.corpora import as_text, zipf_lines
from tests.reference import assert_holds, sql

TIDE, FERRY, AL, BO = "the tide is out", "the ferry is late", "gulls cry", "the gulls sleep"
STRINGS = ["A dog is barking .", "猫 \\<s>"]
EVERYTHING = [TIDE, FERRY, AL, BO, *STRINGS]
RELEASED = [
    "* FROM ngramstore_ngrams",
    "* FROM ngramstore_totals",
    "* FROM ngramstore_chunks",
    "model_id, name, kind, digest, file, host, time, text_id, sentences, tokens FROM ngramstore_sources",
    *(f"* FROM ngram_{view}" for view in ("counts", "probabilities", "models", "sources", "source_tags")),
]
SHOW_SHARDS = "-ccitus.show_shards_for_app_name_prefixes%3D*"
on_servers = pytest.mark.parametrize("old", ["postgres", *CITUS], indirect=True)


def dump(name):
    return (Path(__file__).parent / name).read_text("utf-8")


def contents(db):
    return [sorted(sql(db, f"SELECT {query}")) for query in RELEASED]


def upgrade(db):
    with Store(db) as store:
        store.upgrade()


@contextmanager
def role(db):
    name = f"role_{uuid.uuid4().hex}"
    sql(db, f"CREATE ROLE {name} LOGIN; GRANT USAGE ON SCHEMA {sql(db, 'SELECT current_schema()')[0][0]} TO {name}")
    try:
        yield name, f"{db}&user={name}"
    finally:
        sql(db, f"DROP OWNED BY {name} CASCADE")
        sql(db, f"DROP ROLE {name}")


@pytest.fixture(params=["sqlite", "postgres", *CITUS])
def old(request):
    """The first format. On a server it has been analysed, and its owner is no superuser."""
    if request.param == "sqlite":
        with closing(sqlite3.connect("old.db")) as connection:
            connection.executescript(dump("format_0001.sql"))
        yield "old.db"
        return
    citus = request.param == "citus"
    server = os.environ["NGRAMSTORE_TEST_CITUS"] if citus else request.getfixturevalue("own_server").url
    with new_schema(server, " -ccitus.shard_count=4" * citus) as admin, role(admin) as (owner, url):
        sql(admin, f"GRANT CREATE ON SCHEMA {sql(admin, 'SELECT current_schema()')[0][0]} TO {owner}")
        sql(url, dump("format_0001_postgres.sql"))
        analyse(url)
        if citus:
            sql(url, "SELECT create_distributed_table('ngramstore_ngrams', 'prefix', colocate_with => 'none')")
            sql(url, "SELECT truncate_local_data_after_distributing_table('ngramstore_ngrams')")
            analyse(url)
        yield url


def as_superuser(url):
    return url.rpartition("&user=")[0]


def analyse(db):
    for (table,) in sql(db, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"):
        sql(db, f"ANALYZE {table}")


def sampled(db):
    """The columns that have statistics, on the coordinator or on any shard."""
    schema = sql(db, "SELECT current_schema()")[0][0]
    query = f"SELECT string_agg(attname, ' ') FROM pg_stats WHERE schemaname = '{schema}'"
    found = sql(db, query)
    if "citus" in db:
        for host, port in sql(db, "SELECT nodename, nodeport FROM pg_dist_node WHERE groupid > 0"):
            on_worker = sql(f"{db}&host={host}&port={port}&options={SHOW_SHARDS}", query)
            assert "count" in on_worker[0][0].split()
            found += on_worker
    return {column for (columns,) in found for column in columns.split()}


PRIVATE = {"prefix", "word", "name", "source", "tag", "file", "host", "digest", "fields", "mark", "data"}


def test_everything_is_kept_and_can_be_forgotten_exactly(old, cli):
    before = contents(old)
    assert all(before)
    cli("info", "--db", old).assert_error("db upgrade")
    assert cli("db", "upgrade", "--db", old).status == 0
    assert contents(old) == before
    assert cli("db", "check", "--db", old).status == 0
    assert_holds(old, EVERYTHING, 3)
    with Store(old) as store:
        model = store.model()
        fresh = store.model("fresh", create=True, order=3)
        fresh.learn_many(
            ["the tide is out", "the ferry is late", "gulls cry", "the gulls sleep", "A dog is barking.", "猫 <s>"]
        )
        assert model.score("the gulls cry") == fresh.score("the gulls cry")
        outdated = model.info().outdated
        assert outdated == model.info().sources
        assert model.learn("A dog is barking.", name="first").replaced == 1
        assert model.info().outdated == outdated - 1
        assert model.forget(tags=["user:al"]).removed == 1
        assert model.forget("/tmp/corpus/tide.txt", all_hosts=True).removed == 1
        assert_holds(old, [TIDE, FERRY, BO, *STRINGS], 3)  # its twin remains
        assert model.forget(tags=["harbour"]).removed == 2
        assert model.forget("/tmp/corpus/chat.csv", all_hosts=True).removed == 1
        assert model.check().ok
        store.model("new", create=True).learn("a")
    assert_holds(old, STRINGS, 3)
    assert_holds(old, EVERYTHING, 3, "handout")


KILLED = """
import os, signal, sys
from sqlalchemy import Engine, event
from ngramstore import Store

@event.listens_for(Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if connection.dialect.name == "sqlite":
        cursor.connection.execute("PRAGMA cache_size = 1")  # so that uncommitted pages reach the disk
    if sys.argv[2] in statement:
        os.kill(os.getpid(), signal.SIGKILL)

Store(sys.argv[1]).upgrade()
"""


def test_killing_the_upgrade_loses_nothing(old):
    before = contents(old)
    for moment in ("CREATE TABLE ngramstore_marks", "UPDATE ngramstore_version"):
        assert subprocess.run([sys.executable, "-c", KILLED, old, moment]).returncode == -signal.SIGKILL
        assert contents(old) == before
        with Store(old) as store, pytest.raises(SchemaError, match="db upgrade"):
            store.models()
    upgrade(old)
    assert contents(old) == before
    with Store(old) as store:
        assert store.model().check().ok


@on_servers
def test_the_upgrade_drops_statistics_of_text_for_good(old):
    assert sampled(old) >= PRIVATE - {"fields", "mark"}
    upgrade(old)
    assert not sampled(old) & PRIVATE
    sql(old, "INSERT INTO ngramstore_marks VALUES (1, 'file', 'mark', 1)")
    analyse(old)
    assert "records" in sampled(old) and not sampled(old) & PRIVATE


def test_a_new_database_gathers_no_statistics_of_text(server_db):
    with Store(server_db) as store:
        store.model(create=True).learn(as_text(zipf_lines(200)), tags=["user:al"])
        store.vacuum()
    assert "count" in sampled(server_db) and not sampled(server_db) & PRIVATE


@on_servers
@pytest.mark.parametrize("upgrader", [str, as_superuser], ids=["owner", "superuser"])
def test_roles_keep_their_rights(old, upgrader):
    tables = f"ALL TABLES IN SCHEMA {sql(old, 'SELECT current_schema()')[0][0]}"
    with role(as_superuser(old)) as (reader, reading), role(as_superuser(old)) as (writer, writing):
        sql(old, f"GRANT SELECT ON {tables} TO {reader}; GRANT SELECT, INSERT, UPDATE, DELETE ON {tables} TO {writer}")
        upgrade(upgrader(old))
        rights = """SELECT DISTINCT relowner, ARRAY(SELECT unnest(relacl)::text ORDER BY 1) FROM pg_class
                    WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'v')"""
        assert len(sql(old, rights)) == 1
        with Store(writing) as store:
            assert store.model().forget(tags=["user:al"]).removed == 1
        with Store(reading) as store:
            assert store.model().check().ok
        assert contents(reading) == contents(old)


@on_servers
def test_an_applications_views_survive(old):
    sql(old, 'CREATE VIEW "100% :mine" WITH (security_barrier) AS SELECT word, count FROM ngramstore_ngrams')
    sql(old, "CREATE MATERIALIZED VIEW kept AS SELECT tag FROM ngram_source_tags")
    sql(old, "CREATE MATERIALIZED VIEW blocking AS SELECT tag FROM ngramstore_tags")
    with pytest.raises(DatabaseError, match=r"materialized view blocking.*drop that"):
        upgrade(old)
    sql(old, "DROP MATERIALIZED VIEW blocking")
    upgrade(old)
    assert sorted(sql(old, 'TABLE "100% :mine"')) == sorted(sql(old, "SELECT word, count FROM ngramstore_ngrams"))
    options = """SELECT reloptions FROM pg_class WHERE oid = '"100% :mine"'::regclass"""
    assert sql(old, options) == [(["security_barrier=true"],)]
    assert len(sql(old, "TABLE kept")) == 6
