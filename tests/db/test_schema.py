import os
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.script import ScriptDirectory

from ngramstore import Store
from ngramstore.db.connection import SCHEMA_VERSIONS
from ngramstore.db.database import Database
from tests.corpora import ROOT, as_text, zipf_lines
from tests.reference import assert_holds, sql


def alembic(db, *arguments):
    command = [sys.executable, "-m", "alembic", *arguments]
    return subprocess.run(command, cwd=ROOT, env={**os.environ, "NGRAMSTORE_DB": db}, capture_output=True, text=True)


def test_the_program_knows_every_migration():
    revisions = [script.revision for script in ScriptDirectory(str(ROOT / "migrations")).walk_revisions()]
    assert revisions[::-1] == list(SCHEMA_VERSIONS)


def test_alembic_makes_the_tables_that_the_code_describes(on_db, db):
    assert alembic(db, "upgrade", "head").returncode == 0
    checked = alembic(db, "check")
    assert checked.returncode == 0, checked
    assert "already has" in on_db("db", "upgrade").out
    assert alembic(db, "downgrade", "base").returncode == 0
    assert "now has" in on_db("db", "upgrade").out
    assert on_db("learn", "a").status == 0


@pytest.mark.parametrize(("version", "advice"), [("9999", "upgrade ngramstore"), ("0000", "ngramstore db upgrade")])
def test_another_format_gets_advice_and_is_left_alone(on_db, db, version, advice):
    on_db("learn", "a")
    sql(db, f"UPDATE ngramstore_version SET version_num = '{version}'")
    on_db("learn", "b").assert_error(advice)
    on_db("generate").assert_error(advice)
    assert_holds(db, "a")


def test_it_lives_beside_an_applications_own_tables(on_db, db):
    sql(db, "CREATE TABLE alembic_version (version_num TEXT)")
    sql(db, "INSERT INTO alembic_version VALUES ('theirs')")
    on_db("learn", "a")
    assert_holds(db, "a")
    assert sql(db, "SELECT * FROM alembic_version") == [("theirs",)]


def test_the_views(store, db):
    model = store.model("m", create=True, order=2, tokenizer="whitespace")
    model.learn("a b\na <s>\na b", name="one", tags=["t"], time="2026-01-31T10:00:00+01:00")
    store.model("other", create=True).learn("a c")
    after = "FROM ngram_probabilities WHERE model = 'm' AND prefix"
    assert sql(db, f"SELECT * {after} = 'a' ORDER BY word") == [
        ("m", 2, "a", "\\<s>", 1, False, pytest.approx(1 / 3)),
        ("m", 2, "a", "b", 2, False, pytest.approx(2 / 3)),
    ]
    assert sql(db, f"SELECT probability {after} = 'a' AND word = 'b'") == [(pytest.approx(2 / 3),)]
    marked = sql(db, "SELECT prefix, word FROM ngram_counts WHERE model = 'm' AND has_marker ORDER BY 1, 2")
    assert marked == [("", "</s>"), ("<s>", "a"), ("\\<s>", "</s>"), ("b", "</s>")]
    assert sql(db, "SELECT * FROM ngram_models WHERE model = 'm'") == [
        ("m", 2, "whitespace", False, False, 2, 1, 3, 6, 3)
    ]
    assert sql(db, "SELECT * FROM ngram_sources WHERE model = 'm'") == [
        ("m", "one", 3, 6, "2026-01-31T09:00:00.000000Z")
    ]
    assert sql(db, "SELECT * FROM ngram_source_tags") == [("m", "one", "t")]


def test_a_prefix_lookup_through_the_views_uses_the_key(store, db):
    store.model(create=True).learn(as_text(zipf_lines(6000)))
    store.vacuum()
    for view in ("ngram_counts", "ngram_probabilities"):
        for length in ("", "AND n = 3"):
            query = f"SELECT * FROM {view} WHERE model = 'default' AND prefix = 'w5 w9' {length}"
            plan = [str(row[-1]) for row in sql(db, f"EXPLAIN {'' if '://' in db else 'QUERY PLAN'} {query}")]
            assert any(("Index Cond" in line or "USING PRIMARY KEY" in line) and "prefix" in line for line in plan), (
                plan
            )
            assert all("Task Count: 1" in line for line in plan if "Task Count" in line), plan
            assert ("citus" in db) == any("Task Count" in line for line in plan)


def test_a_lookup_of_many_prefixes_uses_the_key(server_db):
    with Store(server_db) as store:
        store.model(create=True).learn(as_text(zipf_lines(6000)))
        store.vacuum()
    query = "SELECT word, count FROM ngramstore_ngrams WHERE model_id = 1 AND n = 4 AND prefix {among}"
    prefixes = [f"w1 w2 w{number}" for number in range(500)]

    def explain(connection):
        run = connection.rows
        connection.rows = lambda sql, parameters: run(f"EXPLAIN {sql}", parameters)
        return [line for (line,) in connection.rows_among(query, [], prefixes)]

    with closing(Database(server_db)) as database:
        plan = database.read(explain)
    assert any("Index Cond" in line and "prefix" in line for line in plan), plan
