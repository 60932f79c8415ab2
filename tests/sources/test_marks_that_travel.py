"""Forgotten records stay out, and others stay in, across renames, hosts and merges."""

from pathlib import Path

import pytest

from ngramstore import ConflictError, IngestError, Store

BY_ID = {"field": "text", "name_field": "id", "tag_fields": {"user": "user"}}
BY_CONTENT = {"field": "text", "tag_fields": {"user": "user"}}


@pytest.fixture
def chat():
    Path("data").mkdir()
    path = Path("data/chat.csv").absolute()
    path.write_text("id,user,text\n7,al,secret\n8,cy,hello\n9,cy,hello\n")
    return path


@pytest.mark.parametrize("fields", [BY_CONTENT, {"field": "text"}])
def test_a_renamed_file_is_refused_if_its_marks_would_not_fit(store, chat, fields):
    model = store.model(create=True)
    model.ingest("data", **BY_ID)
    model.forget(tags=["user:al"])
    chat.rename("data/renamed.csv")
    with pytest.raises(IngestError, match="has forgotten records"):
        model.ingest("data", sync=True, **fields)
    assert model.counts() == {"hello": 2, "</s>": 2}
    model.ingest("data", sync=True, restore_forgotten=True, **fields)
    assert model.counts() == {"hello": 2, "secret": 1, "</s>": 3}


def test_a_host_with_the_same_file_cannot_clear_the_marks_of_another(server_db, chat, monkeypatch):
    with Store(server_db) as store:
        model = store.model(create=True)
        monkeypatch.setenv("NGRAMSTORE_HOST", "first")
        model.ingest(chat, **BY_ID)
        model.forget(tags=["user:al"])
        monkeypatch.setenv("NGRAMSTORE_HOST", "second")
        model.ingest(chat, **BY_ID)
        assert model.forget(chat, missing_ok=True).removed == 0
        monkeypatch.setenv("NGRAMSTORE_HOST", "first")
        assert model.ingest(chat, **BY_ID).forgotten == 1


def test_merging_again_keeps_the_copy_of_a_record_that_was_not_forgotten(store, db, chat):
    model = store.model(create=True)
    model.ingest(chat, **BY_CONTENT)
    model.forget(model.sources(tags=["user:cy"])[0].name)
    for _ in range(2):
        model.copy(db, name="merged", merge=True)
        assert store.model("merged").counts() == {"hello": 1, "secret": 1, "</s>": 2}


@pytest.mark.parametrize("fields", [BY_CONTENT, {"field": "text"}])
def test_a_merge_does_not_bring_back_records_that_were_read_in_another_way(store, db, chat, fields):
    target, other = store.model(create=True), store.model("other", create=True)
    target.ingest(chat, **BY_ID)
    target.forget(tags=["user:al"])
    other.ingest(chat, **fields)
    with pytest.raises(ConflictError, match="has forgotten records"):
        other.copy(db, name="default", merge=True, replace=True)
    assert target.counts() == {"hello": 2, "</s>": 2}


@pytest.mark.parametrize("content", [b"\n", b"\xef\xbb\xbf", b" \r\n"])
def test_a_file_that_has_become_blank_takes_nothing_away(scratch, content):
    model = scratch.model(create=True)
    Path("notes.txt").write_text("kept")
    model.ingest("notes.txt")
    Path("notes.txt").write_bytes(content)
    with pytest.raises(IngestError, match="is empty"):
        model.ingest("notes.txt")
    assert model.counts()["kept"] == 1
