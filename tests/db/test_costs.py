"""What a small request reads does not follow the size of the model."""

import sqlite3
from pathlib import Path

import pytest

from ngramstore import Store, Text
from tests.corpora import as_text, zipf_lines
from tests.reference import sql
from tests.servers import wait_until

SOURCES = 4000


def fill(db):
    with Store(db) as store:
        texts = (Text("a", f"m{n}", ["common", f"user:{n}"]) for n in range(SOURCES))
        store.model(create=True).learn_many(texts)
    Path("small.txt").write_text("b")
    Path("small.csv").write_text("id,text\n1,c\n")


REQUESTS = {
    "ingest a file": lambda model: model.ingest("small.txt"),
    "ingest records": lambda model: model.ingest("small.csv", field="text", name_field="id"),
    "forget a name with a common tag": lambda model: model.forget("m7", tags=["common"]),
    "forget by a rare and a common tag": lambda model: model.forget(tags=["common", "user:8"]),
    "list a tag": lambda model: model.sources(tags=["user:9"]),
}


def steps_of(request, db, monkeypatch):
    """Of SQLite's virtual machine."""
    connect, hundreds = sqlite3.connect, []

    def counting(*arguments, **keywords):
        connection = connect(*arguments, **keywords)
        connection.set_progress_handler(lambda: hundreds.append(1), 100)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    with Store(db, vacuum=False) as store:
        model = store.model()
        model.info()
        hundreds.clear()
        request(model)
    return 100 * len(hundreds)


@pytest.mark.parametrize("request_name", REQUESTS)
def test_sqlite_takes_fewer_steps_than_there_are_sources(sqlite, monkeypatch, request_name):
    fill(sqlite)
    assert steps_of(REQUESTS[request_name], sqlite, monkeypatch) < SOURCES


@pytest.mark.parametrize("has_statistics", [False, True])
def test_learning_and_forgetting_take_fewer_steps_than_there_are_ngrams(sqlite, monkeypatch, has_statistics):
    def learn_and_forget(model):
        model.learn(as_text(zipf_lines(20, seed=1)), name="few")
        model.forget("few")

    with Store(sqlite) as store:
        store.model(create=True).learn(as_text(zipf_lines(20_000)))
    if has_statistics:
        sql(sqlite, "ANALYZE")
    [(ngrams,)] = sql(sqlite, "SELECT count(*) FROM ngramstore_ngrams")
    assert steps_of(learn_and_forget, sqlite, monkeypatch) < ngrams


def test_statistics_do_not_make_a_large_merge_scan_the_table(sqlite, monkeypatch):
    def learn_and_forget(model):
        model.learn(as_text(zipf_lines(300, seed=1)), name="many")
        model.forget("many")

    with Store(sqlite) as store:
        store.model(create=True).learn(as_text(zipf_lines(20_000)))
    without_statistics = steps_of(learn_and_forget, sqlite, monkeypatch)
    sql(sqlite, "ANALYZE")
    assert steps_of(learn_and_forget, sqlite, monkeypatch) < 2 * without_statistics


def test_postgres_reads_fewer_rows_than_there_are_sources(postgres):
    def rows_read():
        others = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'costs'"
        wait_until(lambda: not sql(postgres, others))  # a backend reports what it read as it ends
        ours = "WHERE schemaname = current_schema() AND relname <> 'ngramstore_ngrams'"
        scanned = sql(postgres, f"SELECT sum(seq_tup_read) FROM pg_stat_user_tables {ours}")
        return scanned[0][0] + sql(postgres, f"SELECT sum(idx_tup_read) FROM pg_stat_user_indexes {ours}")[0][0]

    fill(url := postgres + "&application_name=costs")
    before = rows_read()
    with Store(url) as store:
        for request in REQUESTS.values():
            request(store.model())
    assert 0 < rows_read() - before < SOURCES / 2
