import pytest

from ngramstore.errors import DatabaseError
from tests.answers import answers
from tests.reference import sql

UPDATE, DELETE = "UPDATE ngramstore_ngrams SET", "DELETE FROM ngramstore_ngrams WHERE"
SEEN_WHEN_FETCHED = [
    f"{UPDATE} count = 0, continuation = 0 WHERE prefix = 'a'",
    f"{UPDATE} count = -3 WHERE prefix = 'a b'",
    f"{UPDATE} count = 99999999999 WHERE prefix = 'a'",
    f"{UPDATE} continuation = 99999999999 WHERE n = 1",
    f"{DELETE} prefix = 'b'",
    f"{DELETE} prefix = '<s>'",
    f"{DELETE} n = 1 AND word = '</s>'",
    f"{DELETE} n = 1",
    f"{DELETE} n = 3",
]
SEEN_WHEN_BUILT = [
    f"{UPDATE} count = count + 1 WHERE prefix = 'a b'",
    f"{UPDATE} continuation = continuation + 1 WHERE prefix = 'a'",
    f"{UPDATE} word = 'stray' WHERE prefix = 'a b' AND word = 'c'",
    f"{UPDATE} word = 'c c c' WHERE n = 1 AND word = 'c'",
    "UPDATE ngramstore_totals SET ngrams = 1 WHERE n = 2",
]


@pytest.mark.parametrize(
    ("whole", "damage"),
    [(False, damage) for damage in SEEN_WHEN_FETCHED] + [(True, each) for each in SEEN_WHEN_FETCHED + SEEN_WHEN_BUILT],
)
def test_damaged_rows_are_reported_and_a_rebuild_mends_them(db, taught, read_whole, whole, damage):
    read_whole(whole)
    model = taught(["a b c", "a b d", "b c a"], order=3)
    sql(db, damage)
    with pytest.raises(DatabaseError, match=r"do not add up.*rebuild"):
        answers(model, "a b c")
    model.rebuild()
    assert model.predict("a b").total == 2
