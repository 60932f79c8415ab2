"""Large counts on SQLite, whose pages we lay out in a draft: a new file, or a copy that SQLite then copies back."""

import errno
import os
import random
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from ngramstore import DatabaseError, OutputError, Store
from ngramstore.core.rows import NumberedRows
from ngramstore.db import sqlite_drafts
from ngramstore.db.sqlite import SqliteConnection
from ngramstore.db.sqlite_tree import Tree
from tests.corpora import as_text, zipf_lines
from tests.reference import assert_holds, sql

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows has no drafts")
OLD = zipf_lines(100, seed=9)
PWRITE = getattr(os, "pwrite", None)


@pytest.fixture(autouse=True)
def trees(monkeypatch, tmp_path):
    """Makes every count a large one, and lists the trees that are written."""
    written, fill = [], Tree.fill
    monkeypatch.setattr(Tree, "fill", lambda tree, *rest: written.append(tree) or fill(tree, *rest))
    monkeypatch.setattr("ngramstore.db.sqlite_counts.LARGE_RECOUNT", 0)
    monkeypatch.setattr("ngramstore.sources.batch_writer.LARGE_RECOUNT", 0)
    monkeypatch.setattr("ngramstore.sources.recount._ALWAYS_MERGED", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return written


@pytest.fixture
def existing(sqlite, trees):
    with Store(sqlite) as store:
        store.model(create=True, tokenizer="whitespace").learn(as_text(OLD), split="lines")
    trees.clear()
    return sqlite


def ingest(db, lines, held=(), lazy=True, order=4, progress=None):
    Path("text").write_text(as_text(lines), "utf-8")
    with Store(db) as store:
        model = store.model(create=True, lazy=lazy, order=order, tokenizer="whitespace")
        model.ingest("text", split="lines", progress=progress)
        assert os.listdir() == ["text"]
    assert sql(db, "PRAGMA integrity_check") == [("ok",)]
    assert_holds(db, [*held, *lines], order=order)


@pytest.mark.parametrize("lazy", [True, False], ids=["new file", "existing file"])
@pytest.mark.parametrize("order", [1, 2, 4, 10])
@pytest.mark.parametrize("sentences", [1, 40, 1500])
def test_the_rows_equal_the_reference(sqlite, trees, lazy, order, sentences, monkeypatch):
    monkeypatch.setattr(NumberedRows.batches, "__defaults__", (1 if sentences == 40 else 8192,))
    rng = random.Random(sentences)
    longest = [" ".join(rng.choice("猫犬") * 85 for _ in range(12)) for _ in range(sentences // 10)]
    ingest(sqlite, [*zipf_lines(sentences), *longest], lazy=lazy, order=order)
    assert len(trees) == 1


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
    """The rest of the text is then still being read from the draft."""
    monkeypatch.setattr("ngramstore.core.memory.Budget.vocabulary", 100_000)
    monkeypatch.setattr("ngramstore.core.memory.Budget.joined_text", 1000)
    ingest(sqlite, [f"a{number} b{number} c" for number in range(6000)])


def test_a_draft_skips_the_page_that_sqlite_locks(sqlite, trees, monkeypatch):
    def fill_after_a_gigabyte(draft, *rest, fill=sqlite_drafts.Draft.fill_counts):
        draft.rows("CREATE TABLE padding (zeros)")
        while (missing := (1 << 30) - 3 * 16384 - draft.size_on_disk()) > 0:
            draft.rows("INSERT INTO padding VALUES (zeroblob(?))", [missing // 2 - 100])
        return fill(draft, *rest)

    monkeypatch.setattr(sqlite_drafts.Draft, "fill_counts", fill_after_a_gigabyte)
    try:
        ingest(sqlite, zipf_lines(1500))
        assert trees and os.path.getsize(sqlite) > (1 << 30) + 3 * 16384
    finally:
        os.remove(sqlite)


def test_counts_of_every_width_and_a_late_model_id_are_stored_as_sqlite_would(sqlite, trees):
    with Store(sqlite) as store:
        store.model(create=True, tokenizer="whitespace")
    sql(sqlite, "UPDATE ngramstore_models SET id = 300")
    sql(sqlite, "UPDATE ngramstore_totals SET model_id = 300")
    ingest(sqlite, ["a b"] * 40_000 + ["c d"] * 200 + ["e f"] * 2 + ["g"])
    assert trees


def test_pages_whose_end_is_reserved_as_on_macos(sqlite, trees):
    sql(sqlite, "PRAGMA user_version = 1")
    with closing(sqlite3.connect(sqlite)) as connection:
        connection.executescript("PRAGMA page_size = 16384; VACUUM")
    page = bytearray(Path(sqlite).read_bytes())
    page[20], page[105:107] = 12, (16384 - 12).to_bytes(2)
    Path(sqlite).write_bytes(page)
    ingest(sqlite, zipf_lines(3000))
    assert trees and Path(sqlite).read_bytes()[20] == 12


def test_an_addition_keeps_all_else_and_its_readers(existing, trees):
    sql(existing, "CREATE VIEW mine AS SELECT count(*) FROM ngramstore_sources")
    sql(existing, "PRAGMA user_version = 7")
    lines = zipf_lines(1500)
    with closing(sqlite3.connect(existing, isolation_level=None)) as reader, Store(existing) as other:
        before = other.model().counts("w0")
        reader.execute("BEGIN")
        assert reader.execute("SELECT * FROM mine").fetchall() == [(1,)]
        ingest(existing, lines, held=OLD)
        assert reader.execute("SELECT * FROM mine").fetchall() == [(1,)]
        reader.execute("COMMIT")
        assert reader.execute("SELECT * FROM mine").fetchall() == [(2,)]
        assert other.model().counts("w0")["w0"] > before["w0"]
    kept = "SELECT * FROM pragma_user_version, pragma_journal_mode, pragma_freelist_count"
    assert trees and sql(existing, kept) == [(7, "wal", 0)]


@pytest.mark.parametrize(
    "change",
    [
        "CREATE INDEX by_word ON ngramstore_ngrams (word)",
        "CREATE TRIGGER noting AFTER INSERT ON NGRAMSTORE_NGRAMS BEGIN SELECT 1; END",
        "CREATE TABLE mine (text)",
        "PRAGMA auto_vacuum = FULL; VACUUM",
        "PRAGMA journal_mode = DELETE; PRAGMA page_size = 4096; VACUUM",
    ],
)
def test_a_database_that_someone_has_adapted_is_left_to_sqlite(existing, trees, change):
    with closing(sqlite3.connect(existing)) as connection:
        connection.executescript(change)
    ingest(existing, zipf_lines(1500), held=OLD)
    assert not trees


def test_a_writer_that_gets_in_before_a_draft_is_published_loses_nothing(existing, trees, monkeypatch):
    def learn_in_between(connection, plain=SqliteConnection.expect_large_write):
        if trees and type(connection) is SqliteConnection and not learned:
            learned.append("in between")
            with Store(existing) as other:
                other.model().learn("in between")
        plain(connection)

    learned = []
    monkeypatch.setattr(SqliteConnection, "expect_large_write", learn_in_between)
    ingest(existing, zipf_lines(1500), held=[*OLD, "in between"])


def test_other_writers_wait_while_a_draft_is_made(existing, trees):
    def try_to_write(stage, *_):
        if stage == "writing":
            with closing(sqlite3.connect(existing, timeout=0)) as other, pytest.raises(sqlite3.OperationalError):
                other.execute("BEGIN IMMEDIATE")
            tried.append(stage)

    tried = []
    ingest(existing, zipf_lines(1500), held=OLD, progress=try_to_write)
    assert trees and tried


def test_a_file_that_only_moved_is_not_worth_a_draft(sqlite, monkeypatch):
    ingest(sqlite, lines := zipf_lines(1500))
    os.rename("text", "moved")
    monkeypatch.setattr(sqlite_drafts, "_copy_of", lambda *_: pytest.fail("the database was copied"))
    with Store(sqlite) as store:
        assert store.model().ingest("moved", split="lines").duplicates == 1
    assert_holds(sqlite, lines)


@pytest.mark.parametrize("lazy", [True, False], ids=["new file", "existing file"])
def test_the_callers_own_error_is_not_blamed_on_the_disk(sqlite, lazy):
    def give_up(stage, *_):
        if stage == "writing":
            raise TimeoutError("my deadline")

    with pytest.raises(TimeoutError, match="my deadline"):
        ingest(sqlite, zipf_lines(1500), lazy=lazy, progress=give_up)


def fill_the_disk(descriptor, data, offset):
    if offset + len(data) > os.fstat(descriptor).st_size:
        raise OSError(errno.ENOSPC, "No space left on device")
    return PWRITE(descriptor, data, offset)


def test_a_new_file_that_fills_the_disk_is_not_left(sqlite, monkeypatch):
    monkeypatch.setattr(os, "pwrite", fill_the_disk)
    with pytest.raises(DatabaseError, match="the disk is full"):
        ingest(sqlite, zipf_lines(1500))
    assert not os.listdir(Path(sqlite).parent)


@pytest.mark.parametrize("moment", ["in the draft", "while it is published", "with no temporary space"])
def test_a_broken_addition_changes_nothing(existing, monkeypatch, moment):
    def interrupt(*_):
        raise KeyboardInterrupt

    lines = zipf_lines(1500)
    with Store(existing) as store:
        with monkeypatch.context() as patches, pytest.raises((KeyboardInterrupt, OutputError)) as caught:
            if moment == "in the draft":
                patches.setattr(Tree, "_join", interrupt)
            elif moment == "while it is published":
                publish = sqlite_drafts._publish
                patches.setattr(sqlite_drafts, "_publish", lambda draft, live, _: publish(draft, live, interrupt))
            else:
                patches.setattr(os, "pwrite", fill_the_disk)
            store.model().learn(as_text(lines), split="lines")
        assert ("TMPDIR" in str(caught.value)) == (moment == "with no temporary space")
        assert_holds(existing, OLD)
        store.model().learn(as_text(lines), split="lines")
    assert not os.listdir()
    assert_holds(existing, OLD + lines)
