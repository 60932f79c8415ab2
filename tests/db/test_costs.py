"""What a small request reads does not follow the number of sources."""

import sqlite3
from pathlib import Path

import pytest

from ngramstore import Store, Text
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


@pytest.mark.parametrize("request_name", REQUESTS)
def test_sqlite_takes_fewer_steps_than_there_are_sources(sqlite, monkeypatch, request_name):
    fill(sqlite)
    connect, hundreds = sqlite3.connect, []

    def counting(*arguments, **keywords):
        connection = connect(*arguments, **keywords)
        connection.set_progress_handler(lambda: hundreds.append(1), 100)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    with Store(sqlite, vacuum=False) as store:
        model = store.model()
        model.info()
        hundreds.clear()
        REQUESTS[request_name](model)
    assert 100 * len(hundreds) < SOURCES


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
