"""Sentences that are grown around a phrase, and replies."""

import random
from collections import Counter

import pytest

from ngramstore import ArgumentError, GenerationError, Store
from tests import reference
from tests.corpora import HARBOUR, zipf_lines


def assert_drawn_from(drawn, weights):
    reference.assert_drawn_from(list(drawn.elements()), reference.normalised(weights))


@pytest.mark.parametrize("temperature", [1, 0.6])
@pytest.mark.parametrize("order", [2, 3])
def test_leftward_draws_follow_the_counts_of_what_precedes(taught_once, order, temperature):
    lines = zipf_lines(300, vocabulary=4)
    model, padded = taught_once(lines, order=order), [["<s>", *line.split()] for line in lines]
    drawn = {}
    for explained in model.explain(1200, contains="w2 w1", temperature=temperature, seed=1, context=order - 1):
        tokens = ["w2", "w1"]
        for step in explained.steps:
            drawn.setdefault(tuple(tokens[: order - 1]), Counter())[step.word] += 1
            if step.word == "<s>":
                break
            tokens.insert(0, step.word)
        assert explained.text.startswith(" ".join(tokens))
    for following in sorted(drawn, key=lambda key: -drawn[key].total())[:3]:
        before = Counter(
            line[at - 1]
            for line in padded
            for at in range(1, len(line))
            if tuple(line[at : at + order - 1]) == following
        )
        assert_drawn_from(drawn[following], {word: count ** (1 / temperature) for word, count in before.items()})


def test_conditions_apply_and_a_seed_repeats(store):
    model = store.model(create=True, order=3)
    model.ingest(HARBOUR)
    options = {"contains": "the ferry", "original": True, "max_words": 14, "ban": ["baker"], "seed": 3}
    made = model.generate_many(30, **options)
    assert all("the ferry" in text and len(text.split()) <= 14 and "baker" not in text for text in made)
    assert not any(
        text in " ".join(HARBOUR.read_text().split()) for text in made if text[0].isupper() and len(text) > 40
    )
    assert made[:4] == model.generate_many(4, **options) and len(set(made)) > 10
    assert all(text.rstrip('."').endswith("the pier") for text in model.generate_many(30, ends_with="the pier"))
    assert "ferry" in model.generate(contains="FERRY", temperature=0)


def test_what_cannot_be_grown_is_refused(scratch, taught_once):
    model, other = taught_once("The tide is out."), taught_once("The ferry is late.")
    for options in ({"prompt": "The"}, {"smoothing": "softmax"}, {"ends_with": "out"}):
        with pytest.raises(ArgumentError, match="contains"):
            model.generate(contains="tide", **options)
    with pytest.raises(ArgumentError, match="mixture"):
        scratch.mix({model.name: 1, other.name: 1}).generate(contains="tide")
    with pytest.raises(ArgumentError, match="ends_with"):
        model.generate(ends_with=" ")
    with pytest.raises(GenerationError, match="never seen 'tide out'"):
        model.generate(contains="tide out")


def test_a_keyword_is_drawn_in_inverse_proportion_to_its_count(taught_once):
    rng = random.Random(0)
    counts = {"rare": 10, "usual": 20, "common": 40}
    lines = [
        f"a{rng.randrange(9)} {word} b{rng.randrange(9)} c{rng.randrange(9)}" for word in Counter(counts).elements()
    ]
    model = taught_once(lines, order=2)
    replies = [model.reply("a rare, usual and common thing", seed=seed) for seed in range(500)]
    assert all(reply.keyword in reply.text.split() and reply.text not in lines for reply in replies)
    assert_drawn_from(Counter(reply.keyword for reply in replies), {word: 1 / n for word, n in counts.items()})


def test_a_reply_is_never_the_message_and_learns_nothing(taught_once):
    model = taught_once("The tide is out. Gulls cry.")
    revision = model.info().revision
    assert {model.reply("the tide is out", seed=seed).text for seed in range(9)} == {"Gulls cry."}
    assert model.reply("Which gulls?").text == "Gulls cry."
    assert model.reply("nothing known").keyword is model.reply("").keyword is None
    assert model.info().revision == revision
    with pytest.raises(GenerationError, match="not the message"):
        taught_once("Hello.").reply("hello")


def test_originality_follows_learning_without_reading_the_text_again(db):
    with Store(db) as writer, Store(db) as reader:
        writer.model(create=True, order=2).learn_many(["a x b", "c x d"])
        assert set(reader.model().generate_many(40, original=True, seed=1)) == {"a x d", "c x b"}
        writer.model().learn("a x d")
        assert set(reader.model().generate_many(40, original=True, seed=1)) == {"c x b"}
        assert (reader._source.events["text built"], reader._source.events["text followed"]) == (1, 1)
