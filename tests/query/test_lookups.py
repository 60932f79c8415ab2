import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ngramstore import ArgumentError, Store
from tests import reference
from tests.corpora import WORDS, as_text, sentences, zipf_lines

SMOOTHINGS = ["none", "softmax", "kneser-ney"]
contexts = st.lists(st.sampled_from([*WORDS, "unseen"]), max_size=5)


def shown(result):
    return {each.word: each.probability for each in result.words}


@given(
    corpus=sentences, order=st.integers(1, 5), context=contexts, start=st.booleans(), heat=st.sampled_from([0.4, 1, 3])
)
def test_each_smoothing_equals_its_formula_and_sums_to_one(taught, corpus, order, context, start, heat):
    model, plain = taught(corpus, order=order, tokenizer="whitespace"), reference.Model(corpus, order)
    for smoothing in SMOOTHINGS:
        expected = reference.tempered(plain.distribution(["<s>"] * start + context, smoothing), heat)
        unknown = expected.pop("<unk>")
        ask = {"smoothing": smoothing, "start": start, "temperature": heat}
        found = model.predict(" ".join(context), top=0, **ask)
        assert shown(found) == pytest.approx({word: p for word, p in expected.items() if p})
        assert found.rest == pytest.approx(unknown, abs=1e-12)
        prefix = plain.seen_prefix(["<s>"] * start + context)
        assert (found.prefix, found.total) == (" ".join(prefix), sum(plain.counts[prefix].values()))
        assert {each.word: each.count for each in found.words if each.count} == plain.counts[prefix]
        few = model.predict(" ".join(context), top=2, **ask)
        assert list(shown(few).values()) == pytest.approx(sorted(filter(None, expected.values()), reverse=True)[:2])
        assert sum(shown(few).values()) + few.rest == pytest.approx(1)


@given(texts=st.lists(sentences, min_size=2, max_size=4), gone=st.integers(0, 3), context=contexts)
def test_kneser_ney_is_exact_after_learning_and_forgetting(taught, texts, gone, context):
    base = zipf_lines(150)
    model = taught(base, order=3, tokenizer="whitespace")
    for number, text in enumerate(texts):
        model.learn(as_text(text), name=str(number))
        model.predict(" ".join(context), smoothing="kneser-ney")
    model.forget(str(gone := gone % len(texts)))
    plain = reference.Model(base + [line for text in texts[:gone] + texts[gone + 1 :] for line in text], 3)
    found = model.predict(" ".join(context), smoothing="kneser-ney", top=0)
    assert shown(found) | {"<unk>": found.rest} == pytest.approx(plain.distribution(context, "kneser-ney"))
    assert [list(each) for each in model.info().discounts] == [pytest.approx(each[1:]) for each in plain.discounts]


def test_temperature_on_large_counts(taught):
    model = taught(["x a"] * 3000 + ["x b"] * 1000)
    assert [shown(model.predict("x", temperature=t))["a"] for t in (1, 0.5, 0)] == pytest.approx([0.75, 0.9, 1])
    assert shown(model.predict("x", temperature=0, top=0)) == {"a": 1}
    assert shown(model.predict("x", smoothing="softmax"))["a"] == 1
    assert model.predict("x", smoothing="softmax", temperature=2000).words[1].probability == pytest.approx(
        1.6487 / (4.4817 + 1.6487 + 3), rel=1e-4
    )


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_a_greedy_tie_goes_to_the_first_word_in_code_point_order(taught, smoothing):
    model = taught(["x é", "x b", "x Z"])
    assert model.predict("x", temperature=0, smoothing=smoothing).words[0].word == "Z"
    assert model.generate(temperature=0, smoothing=smoothing) == "x Z"


def test_other_scripts_and_lowercase(taught):
    model = taught("Кот спит дома. Пёс спит тут.", lowercase=True)
    assert model.info().sentences == 2
    assert shown(model.predict("СПИТ")) == {"дома": 0.5, "тут": 0.5}


def test_counts_and_phrases(taught):
    model = taught(["a dog is barking", "a dog is here", "a dog"], order=3)
    assert model.counts("a dog") == {"is": 2, "</s>": 1}
    assert (model.counts("", start=True), model.counts("the dog")) == ({"a": 3}, {})
    found = model.count("dog is")
    assert (found.count, found.total, found.probability) == (2, 7, 2 / 7)
    assert model.count("</s>").count == 0
    assert [(each.ngram, each.count) for each in model.top(2, top=3)] == [
        ("a dog", 3),
        ("dog is", 2),
        ("is barking", 1),
    ]
    assert model.top(2, top=1, markers=True)[0].ngram == "<s> a"
    assert model.count("a dog is here").probability == 1 / 2
    for too_long in (lambda: model.counts("a dog is"), lambda: model.top(4)):
        with pytest.raises(ArgumentError, match="order 3"):
            too_long()


def test_a_mixture_weighs_probabilities_not_counts(taught, store):
    taught(["go left"] * 100, "a"), taught(["go right", "left turn"], "b")
    mixture = store.mix({"a": 3, "b": 1})
    assert shown(mixture.predict("go")) == pytest.approx({"left": 0.75, "right": 0.25})
    assert shown(mixture.predict("go", temperature=0.5)) == pytest.approx({"left": 0.9, "right": 0.1})
    assert shown(mixture.predict("go left")) == {"</s>": 1}
    assert set(mixture.generate_many(200, "go", seed=1)) == {"go left", "go right"}
    assert [each.word for each in mixture.complete("go ", top=2).words] == ["left", "right"]
    taught(["go"], "c", lowercase=True)
    with pytest.raises(ArgumentError, match="cannot be mixed"):
        store.mix({"a": 1, "c": 1}).predict("go")


@pytest.mark.parametrize("smoothing", SMOOTHINGS[1:])
@given(first=sentences, second=sentences, context=contexts)
def test_a_smoothed_mixture_is_the_weighted_sum(taught_once, scratch, smoothing, first, second, context):
    models = [taught_once(corpus, order=order, tokenizer="whitespace") for corpus, order in ((first, 3), (second, 2))]
    one, two = (
        reference.Model(first, 3).distribution(context, smoothing),
        reference.Model(second, 2).distribution(context, smoothing),
    )
    expected = reference.tempered({word: 0.2 * one.get(word, 0) + 0.8 * two.get(word, 0) for word in one | two}, 2)
    mixture = scratch.mix({models[0].name: 1, models[1].name: 4})
    found = mixture.predict(" ".join(context), smoothing=smoothing, top=0, temperature=2)
    assert shown(found) | {"<unk>": found.rest} == pytest.approx(expected)


def test_completion(taught):
    lines = ["I don't know .", "I don't care .", "I do .", "Doris knows .", "McDonald knows 100 ."]
    model, plain = taught(lines), reference.Model(lines, 4)
    after_i = plain.distribution(["<s>", "I"], "kneser-ney")
    assert shown(model.complete("I don'")) == pytest.approx({"don't": after_i["don't"]})
    assert shown(model.complete("Yes. I DO")) == pytest.approx({w: after_i[w] for w in ("don't", "do", "Doris")})
    assert list(shown(model.complete("I do", ban=["DON'T"]))) == ["do", "Doris"]
    assert list(shown(model.complete("mcd"))) == ["McDonald"]
    assert list(shown(model.complete("I ", top=2))) == ["don't", "do"]
    assert list(shown(model.complete("I do. ", top=1))) == ["I"]
    assert list(shown(model.complete("I d", smoothing="none"))) == ["don't", "do"]
    assert model.complete("I do.").words == model.complete("").words and "</s>" not in shown(
        model.complete("I do ", top=0)
    )
    assert [model.complete(text).words for text in ("I %", "I _", "I <", "I </s>")] == [()] * 4


def test_one_query_takes_no_more_memory_on_a_bigger_model(sqlite):
    peaks = []
    for size in (2_000, 40_000):
        with Store(sqlite) as store:
            store.model(str(size), create=True).learn(
                as_text(f"a {n % 50} b{n} c{n} d" for n in range(size)), split="lines"
            )
            store.model(str(size)).learn("x y z")
        with Store(sqlite) as store:
            tracemalloc.start()
            model = store.model(str(size))
            model.predict("x y"), model.generate("x"), model.score("x y z"), model.complete("x y")
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] < peaks[0] + 100_000
