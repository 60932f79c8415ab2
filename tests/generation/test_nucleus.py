"""The ranking, and the test for the nucleus that does without one, against the formulas."""

import math
import random

import pytest

from ngramstore.generation.nucleus import can_test_nucleus, is_in_nucleus
from ngramstore.query.bans import bans
from ngramstore.query.predictor import Predictor, Recipe
from tests import reference
from tests.corpora import zipf_lines


def surveyed(source, context, smoothing, temperature, top_p, ban):
    """The ranking of all words, that of the nucleus, and the words that pass the test for it."""

    def work(blend):
        recipe = Recipe(smoothing, temperature, bans=bans(ban, (), "words"))
        everything = Predictor(blend, recipe).ranking(context, None, with_unknown=False)
        cut = Predictor(blend, recipe._replace(top_p=top_p))
        nucleus = cut.ranking(context, None).words
        ids = {word: number for number, word in enumerate(blend.words.after(0), 1)}
        tested = [word for word in everything.words if is_in_nucleus(cut, ids[word])] if can_test_nucleus(cut) else None
        return everything, nucleus, tested

    return source._with_blend(work)


@pytest.mark.parametrize("seed", range(40))
def test_every_way_finds_the_stated_nucleus(taught_once, scratch, seed):
    rng = random.Random(seed)
    weights, plain = {}, {}
    for name in "abc"[: rng.choice([1, 1, 2, 3])]:
        lines, order = zipf_lines(rng.randint(2, 14), rng.random(), rng.randint(4, 30)), rng.randint(1, 4)
        taught_once(lines, name, order=order)
        weights[name], plain[name] = rng.randint(1, 5), reference.Model(lines, order)
    for _ in range(12):
        context = ["<s>", *rng.choice(lines).split()][: rng.randint(1, 5)]
        smoothing, ban = rng.choice(["kneser-ney", "kneser-ney", "softmax"]), rng.choice([[], ["w0"], ["w1", "w3"]])
        temperature, top_p = rng.choice([0.1, 0.3, 1, 1, 2, 5]), rng.choice([0.25, 0.5, 0.75, 0.9, 0.99])
        mixed = {}
        for name, model in plain.items():
            for word, probability in model.distribution(context, smoothing).items():
                if word not in ("<unk>", *ban):
                    mixed[word] = mixed.get(word, 0) + weights[name] * probability
        expected = reference.tempered(reference.normalised(mixed), temperature)
        ranked = sorted(expected, key=lambda word: (-round(math.log(mixed[word]), 11), word))
        kept = [word for at, word in enumerate(ranked) if sum(map(expected.get, ranked[:at])) < top_p - 1e-9]

        everything, nucleus, tested = surveyed(scratch.mix(weights), context, smoothing, temperature, top_p, ban)
        assert dict(zip(everything.words, everything.probabilities, strict=True)) == pytest.approx(expected)
        assert everything.words == ranked
        assert nucleus == kept
        assert tested is None or tested == kept


@pytest.mark.parametrize("options", [{"temperature": 1000}, {"ban": ["a"]}], ids=str)
def test_a_softmax_mixture_whose_probabilities_are_too_small_for_floats(taught_once, scratch, options):
    (
        taught_once(["x a"] * 900 + ["x b", "x b", "x c"], "one", order=2),
        taught_once(["x a"] * 900 + ["x b"], "two", order=2),
    )
    counts = {"one": {"a": 900, "b": 2, "c": 1, "x": 0, "</s>": 0}, "two": {"a": 900, "b": 1, "x": 0, "</s>": 0}}
    # Both models' sums are e^900, to within rounding.
    logs = {
        word: top + math.log(sum(math.exp(each[word] - top) for each in counts.values() if word in each))
        for word, top in counts["one"].items()
        if word not in options.get("ban", ())
    }
    shares = reference.normalised({word: math.exp(log / options.get("temperature", 1)) for word, log in logs.items()})
    ranked = sorted(shares, key=lambda word: (-shares[word], word))
    kept = {word: shares[word] for at, word in enumerate(ranked) if sum(map(shares.get, ranked[:at])) < 0.6}
    texts = scratch.mix({"one": 1, "two": 1}).generate_many(300, "x", smoothing="softmax", top_p=0.6, seed=1, **options)
    reference.assert_drawn_from([[*text.split(), "</s>"][1] for text in texts], reference.normalised(kept))


@pytest.mark.parametrize("smoothing", ["none", "softmax", "kneser-ney"])
@pytest.mark.parametrize("weights", [{"one": 1}, {"one": 2, "two": 1}], ids=["one model", "a mixture"])
@pytest.mark.parametrize("top_p", [None, 0.9])
def test_the_ends_of_the_temperature_scale(taught_once, scratch, smoothing, weights, top_p):
    taught_once(["x a"] * 3 + ["x b"], "one", order=2), taught_once(["x a", "x a", "x b"], "two", order=3)
    source, options = scratch.mix(weights), {"smoothing": smoothing, "top_p": top_p, "seed": 1}
    assert set(source.generate_many(20, temperature=1e-300, **options)) == {"x a"}
    words = [[*text.split(), "</s>"][1] for text in source.generate_many(200, "x", temperature=math.inf, **options)]
    possible = ["a", "b"] if smoothing == "none" else ["a", "b", "x", "</s>"]
    reference.assert_drawn_from(words, dict.fromkeys(possible, 1 / len(possible)))
