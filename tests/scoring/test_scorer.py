from collections import defaultdict
from itertools import product

import numpy as np
import pytest

from ngramstore.errors import ArgumentError
from tests.corpora import zipf_lines


def walk(scorer, words, bos=True):
    state, steps = scorer.start(bos), []
    for word in words:
        log10, state = scorer.step(state, word)
        steps.append(log10)
    return steps, state


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("bos", [True, False])
def test_steps_are_those_of_score(taught_once, order, bos):
    model = taught_once(zipf_lines(60, vocabulary=20), order=order)
    scorer = model.scorer()
    for line in zipf_lines(20, seed=1, vocabulary=30):
        steps, state = walk(scorer, line.split(), bos)
        score = model.score(line, bos=bos, explain=True)
        assert [*steps, scorer.end(state)] == pytest.approx([step.log10 for step in score.steps])
        assert sum(steps) + scorer.end(state) == pytest.approx(score.log10)


def test_histories_with_equal_states_have_equal_futures(taught_once):
    model = taught_once(["a b c", "b c a", "c c"], order=3)
    scorer, futures = model.scorer(), defaultdict(list)
    for history in product("abcx", repeat=3):
        steps = model.score(" ".join([*history, "c", "a"]), explain=True).steps[3:]
        futures[walk(scorer, history)[1]].append([step.log10 for step in steps])
    assert 1 < len(futures) < 16
    assert all(future == same[0] for same in futures.values() for future in same)


def test_unknown_words_and_the_end_marker(taught_once):
    scorer = taught_once(["a b", "a c"]).scorer()
    _, state = walk(scorer, ["a"])
    assert scorer.step(state, "zebra") == scorer.step(state, "猫") == scorer.step(state, "<unk>")
    assert scorer.step(state, "zebra")[1] == scorer.start(bos=False)
    assert scorer.step(state, "</s>")[0] == scorer.end(state)
    assert sum(10 ** scorer.step(state, word)[0] for word in ("a", "b", "c", "</s>", "<unk>")) == pytest.approx(1)


@pytest.mark.parametrize(
    ("settings", "words", "text"),
    [
        ({"lowercase": True}, ["THE", "Cat,", "sat"], "THE Cat, sat"),
        ({"tokenizer": "chars"}, "the cät", "the cät"),
        ({"tokenizer": "chars"}, ["the", " ", "cat"], "the cat"),
    ],
)
def test_words_are_read_as_the_model_reads_text(taught_once, settings, words, text):
    model = taught_once(["The cat, sat", "the cat"], **settings)
    assert sum(walk(model.scorer(), words)[0]) == pytest.approx(model.score(text, eos=False).log10)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_bad_state_or_word_is_a_clear_error(taught_once, kernels, compiled):
    scorer = taught_once(["a b"]).scorer()
    with kernels(compiled):
        assert scorer.step(np.int64(scorer.start()), "a") == scorer.step(scorer.start(), "a")
        for state, word in product([0, -1, scorer._index.used_nodes, 1 << 70, None, "1", 1.5, (1,)], ["a", "new", ""]):
            with pytest.raises(ArgumentError, match="not a state of this scorer"):
                scorer.step(state, word)
        for word in (None, 3, ["a"], b"a"):
            with pytest.raises(ArgumentError, match="must be a str"):
                scorer.step(scorer.start(), word)
