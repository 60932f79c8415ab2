"""Which rows a large write touches."""

import json
from pathlib import Path

import pytest

from ngramstore import Store
from ngramstore.core.memory import Budget
from tests.corpora import as_text, zipf_lines
from tests.reference import assert_holds, sql, stored_rows


def watch(db):
    sql(db, "CREATE TABLE events (kind)")
    for event in ("INSERT", "UPDATE", "DELETE"):
        note = f"INSERT INTO events VALUES ('{event}')"
        sql(db, f"CREATE TRIGGER on_{event} AFTER {event} ON ngramstore_ngrams BEGIN {note}; END")
    return lambda: dict(sql(db, "SELECT kind, count(*) FROM events GROUP BY kind"))


@pytest.mark.parametrize("shape", ["files", "records", "strings"])
def test_a_first_ingest_far_beyond_the_budget_appends_each_row_once(sqlite, shape):
    lines = zipf_lines(3000)
    with Store(sqlite, memory="100K") as store:
        model = store.model(create=True)
        events = watch(sqlite)
        if shape == "files":
            for number in range(10):
                Path(str(number)).write_text(as_text(lines[number::10]))
            model.ingest(".")
        elif shape == "records":
            Path("a.jsonl").write_text("\n".join(json.dumps({"id": n, "text": line}) for n, line in enumerate(lines)))
            assert model.ingest("a.jsonl", field="text", name_field="id").added == 3000
        else:
            assert model.learn_many(lines).added == 3000
        assert model.check().ok
    assert events() == {"INSERT": len(stored_rows(sqlite))}
    assert_holds(sqlite, lines)


@pytest.mark.parametrize(("before", "added", "is_recounted"), [(100, 3000, True), (3000, 100, False)])
def test_an_addition_is_merged_or_recounted_whichever_is_cheaper(sqlite, before, added, is_recounted):
    first, second = zipf_lines(before, 1), zipf_lines(added, 2)
    with Store(sqlite) as store:
        store.model(create=True).learn(as_text(first))
        events = watch(sqlite)
        store.model().learn(as_text(second))
    assert ("UPDATE" in events(), "DELETE" in events()) == (not is_recounted, is_recounted)
    assert_holds(sqlite, first + second)


def test_a_vocabulary_beyond_the_budget_is_still_counted_exactly(db, monkeypatch):
    monkeypatch.setattr(Budget, "vocabulary", 20_000)
    lines = zipf_lines(1500, vocabulary=3000)
    with Store(db, memory="100K") as store:
        store.model(create=True).learn_many(lines)
    assert_holds(db, lines)


@pytest.mark.parametrize("memory", ["512M", "100K"], ids=["one segment", "many segments"])
@pytest.mark.parametrize("in_a_file", [True, False])
def test_a_merge_whose_rows_are_looked_up_ahead_is_exact(sqlite, monkeypatch, memory, in_a_file):
    monkeypatch.setattr("ngramstore.sources.update._WORTH_A_THREAD", 0)
    base, first, second = zipf_lines(3000, 1), zipf_lines(600, 2), zipf_lines(600, 3)
    with Store(sqlite if in_a_file else ":memory:", memory=memory) as store:
        model = store.model(create=True)
        model.learn(as_text(base))
        for lines in (first, second):  # the second replaces the first, so rows both come and go
            model.learn(as_text(lines), name="changing")
            assert model.check().ok
        if in_a_file:
            assert_holds(sqlite, base + second)
        model.forget("changing")
        assert model.check().ok
    if in_a_file:
        assert_holds(sqlite, base)


def test_the_rest_of_a_recount_is_not_looked_up_in_the_old_counts(sqlite, monkeypatch):
    monkeypatch.setattr("ngramstore.sources.update._WORTH_A_THREAD", 0)
    monkeypatch.setattr(Budget, "vocabulary", 20_000)
    first, second = zipf_lines(300, 1, vocabulary=3000), zipf_lines(6000, 2, vocabulary=3000)
    with Store(sqlite, memory="1M") as store:
        store.model(create=True).learn(as_text(first))
        store.model().learn(as_text(second))
    assert_holds(sqlite, first + second)


def test_a_merge_leaves_a_commit_no_checksums_to_rewrite(sqlite, monkeypatch):
    """SQLite writes frames with no checksum once a page has gone to the WAL twice, and mends them all at the commit."""
    monkeypatch.setattr("ngramstore.db.sqlite_counts._ROWS_PER_STEP", 8)
    monkeypatch.setattr("ngramstore.db.sqlite._SETTINGS", "PRAGMA page_size = 16384; PRAGMA cache_size = 24")
    lines, salts = zipf_lines(8000), []

    def note_the_salts(stage, *_):
        wal = Path(f"{sqlite}-wal").read_bytes() if stage == "counting" else b""
        salts[:] = [wal[frame + 8 : frame + 16] for frame in range(32, len(wal), 24 + 16384)] or salts

    with Store(sqlite) as store:
        store.model(create=True, lazy=True, order=6).learn(as_text(lines))
        Path("again").write_text(as_text(lines[:1000]))
        store.model().ingest("again", progress=note_the_salts)
    assert len(salts) > 50 and bytes(8) not in salts


def test_rebuilding_on_postgres_writes_only_what_differs(postgres):
    lines = zipf_lines(1500)
    with Store(postgres) as store:
        store.model(create=True).learn(as_text(lines))
        sql(postgres, "UPDATE ngramstore_ngrams SET count = 1 WHERE prefix = 'w0' AND word = 'w1'")
        sql(postgres, "DELETE FROM ngramstore_ngrams WHERE prefix = 'w2 w0'")
        sql(postgres, "INSERT INTO ngramstore_ngrams VALUES (1, 3, 'w1 w1', 'stray', 2, 1)")
        versions = "SELECT prefix, word, xmin::text FROM ngramstore_ngrams"
        before = set(sql(postgres, versions))
        store.model().rebuild()
    assert {prefix for prefix, _, _ in set(sql(postgres, versions)) ^ before} == {"w0", "w2 w0", "w1 w1"}
    assert_holds(postgres, lines)
