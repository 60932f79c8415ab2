"""`max_tokens` gives the first tokens of the whole sentence."""

import pytest

from ngramstore import ArgumentError, Store
from tests.corpora import HARBOUR


@pytest.fixture
def harbour(tmp_path):
    with Store(tmp_path / "harbour.db") as store:
        model = store.model(create=True)
        model.ingest(HARBOUR)
        yield model


@pytest.mark.parametrize("options", [{}, {"temperature": 0}, {"smoothing": "kneser-ney", "top_k": 4}])
def test_a_stopped_sentence_is_the_start_of_the_whole_one(harbour, options, caplog):
    [whole] = harbour.explain(1, "The", seed=1, **options)
    length = len(whole.steps)
    for most in (1, 3, length - 1, length, 10**30):
        [part] = harbour.explain(1, "The", seed=1, max_tokens=most, **options)
        assert part.steps == whole.steps[:most]
        assert whole.text.startswith(part.text) and (part.text == whole.text) == (most >= length - 1)
    assert not caplog.messages


def test_what_needs_a_whole_sentence_refuses_it(harbour):
    for call in (
        lambda: harbour.generate(max_tokens=0),
        lambda: harbour.generate(contains="baker", max_tokens=3),
        lambda: harbour.reply("baker", max_tokens=3),
    ):
        with pytest.raises(ArgumentError, match="max_tokens"):
            call()
