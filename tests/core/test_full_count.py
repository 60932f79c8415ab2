"""Counting through spilled runs equals a plain Counter."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ngramstore.core import full_count
from ngramstore.core.full_count import FullCount
from ngramstore.core.spill import Spill
from tests import reference
from tests.corpora import as_text, sentences, zipf_lines


def counted(corpus, order, memory):
    with FullCount((as_text([line]) for line in corpus), 10 * len(corpus), order, memory, None) as count:
        batches = [batch.spelled() for batch in count.rows()]
    for n in range(1, order + 1):
        keys = [key for batch in batches if batch.n == n for key in zip(batch.prefixes, batch.words, strict=True)]
        assert keys == sorted(set(keys))
    rows = {
        (*prefix.split(), word): (number, before)
        for _, *columns in batches
        for prefix, word, number, before in zip(*columns, strict=True)
    }
    return rows, count.totals


@settings(max_examples=60)
@given(
    corpus=sentences, copies=st.sampled_from([1, 30]), order=st.integers(1, 10), memory=st.sampled_from([4096, 1 << 29])
)
def test_any_corpus_at_any_order_in_any_memory(corpus, copies, order, memory):
    expected = reference.expected_rows(corpus * copies, order)
    assert counted(corpus * copies, order, memory) == (expected, reference.expected_totals(expected, order))


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_many_runs_and_parts_on_any_number_of_cores(threads, monkeypatch):
    put, spilled = Spill.put, []
    monkeypatch.setattr(Spill, "put", lambda spill, data: spilled.append(data.dtype.kind) or put(spill, data))
    monkeypatch.setattr(full_count, "thread_count", lambda: threads)
    corpus = [line.split() for line in zipf_lines(2000) + ["on and on and on and on"] * 500]
    assert counted(corpus, 4, 64 << 10)[0] == reference.expected_rows(corpus, 4)
    assert spilled.count("V") > 30
