"""Large loads into SQLite, which go through a scratch file of our own pages."""

import os
import random
import tempfile

import pytest

from ngramstore import Store
from ngramstore.core.rows import NumberedRows
from tests.corpora import as_text, zipf_lines
from tests.reference import assert_holds, sql

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows does not stage")


@pytest.fixture(autouse=True)
def staging(monkeypatch, tmp_path):
    monkeypatch.setattr("ngramstore.db.sqlite_counts.WORTH_STAGING", 0)
    monkeypatch.setattr("ngramstore.db.sqlite_staging._ROWS_PER_REPORT", 100)
    monkeypatch.setattr("ngramstore.db.sqlite_staging.LOCK_PAGE", 9)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


@pytest.mark.parametrize("order", [1, 2, 4, 10])
@pytest.mark.parametrize("sentences", [1, 40, 1500])
def test_staged_rows_equal_the_reference(sqlite, order, sentences, monkeypatch):
    monkeypatch.setattr(NumberedRows.batches, "__defaults__", (7 if sentences == 40 else 8192,))
    rng = random.Random(sentences)
    longest = [" ".join(rng.choice("猫犬") * 85 for _ in range(12)) for _ in range(sentences // 10)]
    lines, stages = [*zipf_lines(sentences), *longest], set()
    with open("text", "w", encoding="utf-8") as file:
        file.write(as_text(lines))
    with Store(sqlite) as store:
        model = store.model(create=True, order=order, tokenizer="whitespace")
        model.ingest("text", split="lines", progress=lambda stage, *_: stages.add(stage))
        assert os.listdir() == ["text"]
    assert "storing" in stages
    assert sql(sqlite, "PRAGMA integrity_check") == [("ok",)]
    assert_holds(sqlite, lines, order=order)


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
