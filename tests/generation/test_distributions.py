"""Each option samples the distribution that the docs state."""

import pytest

from ngramstore import Store
from tests import reference
from tests.corpora import HARBOUR
from tests.reference import assert_drawn_from, normalised

FIRST = ["x y a"] * 5 + ["x y b"] * 3 + ["x y c", "z y d", "z y d", "q y e", "y a", "y b c", "f", "g f", "x z", "x y"]
SECOND = ["x y b", "x y h", "x y h", "y i", "j"]
SMOOTHINGS = ["none", "softmax", "kneser-ney"]
OPTIONS = [
    {},
    {"temperature": 0.5},
    {"temperature": 2.5},
    {"top_k": 3},
    {"top_p": 0.83, "temperature": 1.5},
    {"top_k": 4, "top_p": 0.9},
    {"context": 1},
    {"context": 0, "temperature": 0.7},
    {"ban": ["A", "f"], "temperature": 2},
    {"ban_patterns": ["^[ad]"], "top_k": 2},
]


def stated(distribution, temperature=1, top_k=None, top_p=None, ban=(), ban_patterns=(), context=None):
    banned = {"<unk>", *map(str.lower, ban), *("ad" if ban_patterns else "")}
    allowed = reference.tempered({w: p for w, p in distribution.items() if p and w not in banned}, temperature)
    ranked = sorted(allowed, key=lambda word: (-round(allowed[word], 12), word))[:top_k]
    shares = normalised({word: allowed[word] for word in ranked})
    return normalised({w: shares[w] for i, w in enumerate(ranked) if sum(map(shares.get, ranked[:i])) < (top_p or 2)})


def words_after_prompt(source, **options):
    return [[*text.split(), "</s>"][2] for text in source.generate_many(4000, "x y", seed=11, **options)]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_one_model(taught_once, smoothing, options):
    context = ["x", "y"][2 - options.get("context", 2) :]
    expected = stated(reference.Model(FIRST, 3).distribution(context, smoothing), **options)
    assert_drawn_from(words_after_prompt(taught_once(FIRST, order=3), smoothing=smoothing, **options), expected)


@pytest.mark.parametrize("options", [OPTIONS[index] for index in (0, 1, 3, 4, 8)], ids=str)
@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_a_mixture(taught_once, scratch, smoothing, options):
    taught_once(FIRST, "first", order=3), taught_once(SECOND, "second", order=3)
    one, two = (reference.Model(corpus, 3).distribution(["x", "y"], smoothing) for corpus in (FIRST, SECOND))
    expected = stated({word: 0.7 * one.get(word, 0) + 0.3 * two.get(word, 0) for word in one | two}, **options)
    mixture = scratch.mix({"first": 7, "second": 3})
    assert_drawn_from(words_after_prompt(mixture, smoothing=smoothing, **options), expected)


def test_whole_sentences_follow_the_chain_and_limits_condition_it(taught_once):
    model = taught_once(["a", "a a", "a a a"], order=2)
    lengths = {n: 0.5**n for n in range(1, 60)}
    assert_drawn_from([len(text.split()) for text in model.generate_many(5000, seed=2)], lengths)
    for limits in ({"min_words": 2, "max_words": 4}, {"min_chars": 3, "max_chars": 7}):
        drawn = [len(text.split()) for text in model.generate_many(3000, seed=2, **limits)]
        assert_drawn_from(drawn, normalised({n: lengths[n] for n in (2, 3, 4)}))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"smoothing": "softmax"},
        {"smoothing": "kneser-ney", "temperature": 0.8},
        {"original": True},
        {"smoothing": "kneser-ney", "top_k": 5},
    ],
    ids=str,
)
def test_a_seed_gives_the_same_text_on_any_database_with_any_cache(sqlite, server_db, options):
    texts = []
    for db, memory, count in [
        (sqlite, "512M", 300),
        (sqlite, "100K", 12),
        (server_db, "512M", 300),
        (server_db, "512M", 12),
    ]:
        with Store(db, memory=memory) as store:
            model = store.model(create=True)
            model.ingest(HARBOUR)
            texts.append(model.generate_many(count, seed=4, **options)[:12])
            assert model.generate(seed=4, **options) == texts[0][0] != model.generate(seed=5, **options)
    assert texts == [texts[0]] * 4
