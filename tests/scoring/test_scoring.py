import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ngramstore import PerplexityError, Store
from tests import reference
from tests.corpora import HARBOUR, WORDS, as_text, sentences, zipf_lines

SMOOTHINGS = ["none", "softmax", "kneser-ney"]


@given(
    corpus=sentences,
    order=st.integers(1, 5),
    held_out=st.lists(st.lists(st.sampled_from([*WORDS, "new"]), max_size=6), min_size=1, max_size=4),
)
def test_scores_equal_the_formulas_alone_and_in_bulk(taught, corpus, order, held_out):
    model, plain = taught(corpus, order=order, tokenizer="whitespace"), reference.Model(corpus, order)
    lines = [*held_out, corpus[0]]
    for copies in (1, 700):
        for smoothing in SMOOTHINGS:
            scores = model.score_many([" ".join(line) for line in lines] * copies, smoothing=smoothing)[-len(lines) :]
            assert [score.log10 for score in scores] == pytest.approx([plain.log10(line, smoothing) for line in lines])
            assert [score.tokens for score in scores] == [len(line) + 1 for line in lines]
            assert [score.unknown for score in scores] == [sum(w not in plain.outcomes for w in line) for line in lines]


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_no_score_depends_on_the_cache(taught, db, smoothing):
    model, held_out = taught(zipf_lines(1500)), zipf_lines(400, 9, 400)
    bulk = model.score_many(held_out, smoothing=smoothing, explain=True)
    with Store(db, memory="400K") as small:
        assert small.model(model.name).score_many(held_out, smoothing=smoothing, explain=True) == bulk


def test_good_english_is_likelier_and_explained(taught):
    model = taught(HARBOUR.read_text())
    assert model.score("a dog is barking").log10 > model.score("a dog is was").log10 > -math.inf
    score = model.score("A dog is\nzebra", explain=True)
    assert [(step.token, step.length) for step in score.steps] == [
        ("A", 2),
        ("dog", 3),
        ("is", 4),
        ("zebra", 0),
        ("</s>", 1),
    ]
    assert sum(step.log10 for step in score.steps) == pytest.approx(score.log10)


def test_a_fragment(on_db):
    on_db("learn", "we are here\nwe are late")
    [score] = on_db("score", "we are here", "--no-bos", "--no-eos", "--smoothing", "none", "--json").json["sentences"]
    assert (10 ** score["log10"], score["tokens"]) == (pytest.approx(1 / 6), 3)


def test_an_impossible_sentence_is_said_to_be_so_in_valid_json(cli):
    cli("learn", "we are here")
    found = cli(
        "score", "--smoothing", "none", "--json", "--explain", stdin=b"\xef\xbb\xbfwe are here\r\n\r\nhere we"
    ).json
    assert [(each["log10"], each["impossible"]) for each in found["sentences"]] == [
        (0, False),
        (None, True),
        (None, True),
    ]
    assert cli("score", "here we", "--smoothing", "none").out == "impossible\there we\n"
    assert cli("perplexity", "-", "--smoothing", "none", "--json", stdin=b"here we").json["perplexity"] is None


@pytest.mark.parametrize("memory", ["512M", "200K"])
def test_perplexity_overall_and_for_each_file(taught, db, memory):
    corpus, files = zipf_lines(300, vocabulary=40), {name: zipf_lines(40, ord(name), 60) for name in "cab"}
    plain, name = reference.Model(corpus, 3), taught(corpus, order=3).name
    for path, lines in files.items():
        Path(path).write_text(as_text(lines))
    each = []
    with Store(db, memory=memory) as store:
        overall = store.model(name).perplexity(list(files), each=each.append)
        scores = store.model(name).score_many([line for lines in files.values() for line in lines], explain=True)
    for found, lines in zip([*each, overall], [*files.values(), [score.text for score in scores]], strict=True):
        tokens = sum(len(line.split()) + 1 for line in lines)
        log10 = sum(plain.log10(line.split(), "kneser-ney") for line in lines)
        assert (found.perplexity, found.tokens) == (pytest.approx(10 ** (-log10 / tokens)), tokens)
    known = [step.log10 for score in scores for step in score.steps if step.length]
    assert overall.unknown == overall.tokens - len(known) > 0
    assert overall.perplexity_known == pytest.approx(10 ** (-sum(known) / len(known)))


def test_one_unreadable_file_does_not_lose_the_rest(taught_once):
    Path("good").write_text("a b")
    Path("bad").write_bytes(b"a b\n" * 400_000 + b"\xff")
    with pytest.raises(PerplexityError, match="bad") as caught:
        taught_once(["a b"]).perplexity(["bad", "good"])
    assert caught.value.result.tokens == 3
