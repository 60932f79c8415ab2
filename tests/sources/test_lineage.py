"""A reader can follow a model by its new chunks alone, for as long as its lineage lasts."""

from collections import Counter
from contextlib import closing

from ngramstore.core.stored_tokens import unpack
from ngramstore.db import models
from ngramstore.db.database import Database


def snapshot(db):
    def work(connection):
        state = models.require(connection, "default")
        chunks = connection.rows("SELECT id, data FROM ngramstore_chunks WHERE model_id = ?", [state.id])
        words = connection.rows(
            "SELECT word, count FROM ngramstore_ngrams WHERE model_id = ? AND n = 1 AND word <> '</s>'", [state.id]
        )
        return state, dict(chunks), Counter(dict(words))

    with closing(Database(db)) as database:
        return database.read(work)


def test_only_appending_keeps_the_lineage(store, db):
    model = store.model(create=True, order=2)
    other = store.model("other", create=True, order=2)
    other.learn("from elsewhere")
    model.learn("zero")  # an empty model is counted afresh, and has no reader to follow it
    steps = [
        (True, lambda: model.learn("one two three four five six", name="a")),
        (True, lambda: model.learn_many(["two three", "seven"])),
        (True, lambda: model.learn("eight", name="b")),
        (True, lambda: model.learn("eight", name="b", tags=["new"])),
        (True, lambda: other.copy(db, name="default", merge=True)),
        (False, lambda: model.learn("nine", name="b")),
        (False, lambda: model.forget("b")),
        (False, lambda: model.forget("a")),
        (False, lambda: model.rebuild()),
        (False, lambda: model.rebuild(order=3)),
        (False, lambda: other.copy(db, name="default", replace=True)),
        (False, lambda: other.copy(db, name="default", replace=True, counts_only=True)),
    ]
    for appends, step in steps:
        before, _, words = snapshot(db)
        step()
        after, chunks, words_after = snapshot(db)
        assert after.stamp != before.stamp
        assert (after.lineage == before.lineage) == appends
        if appends:
            new = [word for key, data in chunks.items() if key >= before.next_id for word in unpack(data).split()]
            assert words + Counter(new) == words_after
