"""Large loads into SQLite, whose pages we lay out: in a new file itself, or in a scratch file for SQLite to copy."""

import os
import random
import tempfile

import pytest

from ngramstore import Store
from ngramstore.core.rows import NumberedRows
from ngramstore.db import sqlite_filling
from tests.corpora import as_text, zipf_lines
from tests.reference import assert_holds, sql

pytestmark = pytest.mark.skipif(os.name == "nt", reason="on Windows, SQLite makes all pages")
new_and_existing = pytest.mark.parametrize("is_new", [True, False], ids=["new file", "existing file"])


@pytest.fixture(autouse=True)
def every_load_is_large(monkeypatch, tmp_path):
    monkeypatch.setattr("ngramstore.db.sqlite_counts.WORTH_FILLING", 0)
    monkeypatch.setattr("ngramstore.db.sqlite_filling._ROWS_PER_REPORT", 100)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def ingest(db, lines, is_new=True, order=4, memory="512M"):
    """Returns the stages that it went through. SQLite's copying is "storing"."""
    stages = set()
    with open("text", "w", encoding="utf-8") as file:
        file.write(as_text(lines))
    with Store(db, memory=memory) as store:
        model = store.model(create=True, lazy=is_new, order=order, tokenizer="whitespace")
        model.ingest("text", split="lines", progress=lambda stage, *_: stages.add(stage))
        assert os.listdir() == ["text"]
    assert sql(db, "PRAGMA integrity_check") == [("ok",)]
    assert_holds(db, lines, order=order)
    return stages


@new_and_existing
@pytest.mark.parametrize("order", [1, 2, 4, 10])
@pytest.mark.parametrize("sentences", [1, 40, 1500])
def test_the_rows_equal_the_reference(sqlite, is_new, order, sentences, monkeypatch):
    monkeypatch.setattr(NumberedRows.batches, "__defaults__", (1 if sentences == 40 else 8192,))
    if not is_new:  # the scratch file's reader does not mind a page that is skipped
        monkeypatch.setattr("ngramstore.db.sqlite_tree.LOCK_PAGE", 9)
    rng = random.Random(sentences)
    longest = [" ".join(rng.choice("猫犬") * 85 for _ in range(12)) for _ in range(sentences // 10)]
    stages = ingest(sqlite, [*zipf_lines(sentences), *longest], is_new, order)
    assert ("storing" in stages) != is_new


def test_a_new_file_has_room_for_more_rows_and_takes_any_change(sqlite):
    lines, few, many = zipf_lines(3000), ["w1 w2 fresh w3 w40 words w7"], zipf_lines(800, seed=1)
    ingest(sqlite, lines)
    pages = sql(sqlite, "PRAGMA page_count")
    with Store(sqlite, vacuum=False) as store:
        store.model().learn(as_text(few), split="lines")
        assert sql(sqlite, "PRAGMA page_count") == pages
        store.model().learn(as_text(many), split="lines", name="many")
        assert_holds(sqlite, lines + few + many)
        store.model().forget("many")
    assert sql(sqlite, "PRAGMA integrity_check") == [("ok",)]
    assert_holds(sqlite, lines + few)


def test_a_new_file_holds_each_row_once(sqlite):
    ingest(sqlite, [f"secret{number:05}" for number in range(5000)], order=1)
    with open(sqlite, "rb") as file:
        assert file.read().count(b"secret0") == 5000


def test_a_vocabulary_too_large_for_one_count(sqlite, monkeypatch):
    """The rest of the text is then still being read from the new file."""
    monkeypatch.setattr("ngramstore.core.memory.Budget.vocabulary", 100_000)
    lines = [f"a{number} b{number} c" for number in range(6000)]
    assert "storing" in ingest(sqlite, lines, memory="200K")


def test_a_new_file_skips_the_page_that_sqlite_locks(sqlite, monkeypatch):
    def fill_after_a_gigabyte(connection, *rest, fill=sqlite_filling.fill):
        connection.rows("CREATE TABLE padding (zeros)")
        while (missing := (1 << 30) - 3 * 16384 - connection.size_on_disk()) > 0:
            connection.rows("INSERT INTO padding VALUES (zeroblob(?))", [missing // 2 - 100])
        return fill(connection, *rest)

    monkeypatch.setattr(sqlite_filling, "fill", fill_after_a_gigabyte)
    try:
        assert "storing" not in ingest(sqlite, zipf_lines(1500))
        assert os.path.getsize(sqlite) > (1 << 30) + 3 * 16384
    finally:
        os.remove(sqlite)


def test_a_connection_goes_on_working_after_many_loads_and_a_broken_one(sqlite):
    def interrupt(stage, *_):
        if stage == "storing":
            raise KeyboardInterrupt

    lines = zipf_lines(200)
    with open("text", "w") as file:
        file.write(as_text(lines))
    with Store(sqlite) as store:
        for number in range(12):
            model, stages = store.model(f"m{number}", create=True), set()
            with pytest.raises(KeyboardInterrupt):
                model.ingest("text", progress=interrupt)
            assert model.info().tokens == 0
            model.ingest("text", progress=lambda stage, *_, stages=stages: stages.add(stage))
            assert "storing" in stages and model.check().ok
            store.drop(model.name)


def test_a_new_file_takes_counts_of_every_width(sqlite):
    ingest(sqlite, ["a b"] * 40_000 + ["c d"] * 200 + ["e f"] * 2 + ["g"])


def test_counts_of_every_width_and_a_late_model_id_are_stored_as_sqlite_would(sqlite):
    lines = ["a b"] * 40_000 + ["c d"] * 200 + ["e f"] * 2 + ["g"]
    with Store(sqlite) as store:
        store.model("first", create=True)
        sql(sqlite, "UPDATE ngramstore_models SET id = 300")
        sql(sqlite, "UPDATE ngramstore_totals SET model_id = 300")
        store.model(create=True).learn(as_text(lines), split="lines")
        store.model().learn("a b")
    assert sql(sqlite, "PRAGMA integrity_check") == [("ok",)]
    assert_holds(sqlite, [*lines, "a b"])
