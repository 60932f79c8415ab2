"""Sources that an earlier version of the rules read."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from ngramstore import Store
from ngramstore.text import chunking, tokens
from tests.reference import assert_holds, sql

TYPED, OLD = "try !vote now", "try ! vote now"
FIELDS = {"field": "text", "name_field": "id", "tag_fields": {"user": "user"}}


@contextmanager
def old_rules(db):
    """Whatever is learned inside has its `!` cut off, and is marked as the first release marked it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunking, "RULES", 1)
        patch.setattr(tokens, "cut_words", lambda stretch: stretch.replace("!", "! ").split())
        yield
    sql(db, "UPDATE ngramstore_sources SET rules = 1")


def described(model):
    return [(source.name, source.tags, source.time) for source in model.sources()]


@pytest.fixture
def model(db):
    for name in ("a.txt", "b.txt"):
        Path(name).write_text(TYPED)
    for name in ("a.csv", "b.csv"):
        Path(name).write_text(f"id,user,text\n1,al,{TYPED}\n2,bo,gone\n")
    with Store(db) as store:
        yield store.model(create=True, order=3)


def test_a_file_is_read_again_and_a_string_keeps_its_tokens(db, model, cli):
    with old_rules(db):
        model.ingest("a.txt", tags=["chat"], time="2020-01-01")
        model.learn(TYPED)
    before = described(model)
    assert "2 sources read by older rules" in cli("info", "--db", db).out
    assert model.where(tags=["chat"]).info().outdated == 1
    report = model.ingest("a.txt")
    assert (report.replaced, report.unchanged, model.info().outdated) == (1, 0, 1)
    assert described(model) == before
    assert_holds(db, [TYPED, OLD], 3)
    assert model.ingest("a.txt").unchanged == 1


@pytest.mark.parametrize("again", ["a", "ab", "c"])
@pytest.mark.parametrize(("ending", "options"), [(".txt", {}), (".csv", FIELDS)])
def test_identical_files_still_count_once(db, model, ending, options, again):
    with old_rules(db):
        model.ingest(["a" + ending, "b" + ending], tags=["chat"], **options)
    before = described(model)
    Path("c" + ending).write_text(Path("a" + ending).read_text())
    model.ingest([name + ending for name in again], **options)
    assert model.info().outdated == 0
    assert described(model)[: len(before)] == before
    assert_holds(db, [TYPED, "gone"] if options else [TYPED], 3)
    assert model.check().ok


def test_forgotten_records_stay_out(db, model):
    with old_rules(db):
        model.ingest("a.csv", **FIELDS)
    model.forget(tags=["user:bo"])
    report = model.ingest("a.csv", **FIELDS)
    assert (report.replaced, report.forgotten) == (1, 1)
    assert_holds(db, [TYPED], 3)


def test_a_copy_keeps_the_version_and_a_merge_takes_the_newer(db, model):
    with old_rules(db):
        model.ingest("a.txt")
        model.ingest("a.csv", **FIELDS)
    model.copy("other.db")
    model.ingest("a.txt")
    model.ingest("a.csv", **FIELDS)
    with Store("other.db") as other:
        assert other.model().info().outdated == 3
        assert other.model().copy(db, merge=True).unchanged == 3
        assert model.copy("other.db", merge=True).replaced == 3
        assert other.models()[0].outdated == 0
    for each in (db, "other.db"):
        assert_holds(each, [TYPED, TYPED, "gone"], 3)
