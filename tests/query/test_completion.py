"""Completion, against a plain search of the whole vocabulary."""

import random
import sys
import unicodedata
from collections import Counter, defaultdict

import pytest

from ngramstore import Store
from ngramstore.query import completion
from ngramstore.query.spelling import bare, initials
from tests import reference
from tests.corpora import as_text

LATIN = "the The THE tHe don't don’t Don't dont ça ca Ça 'tis ’Tis tis straße STRASSE"
WORDS = f"{LATIN} όλα Όλα ολα ёж Еж 한국 µm μm , ?".split()
STEMS = ["", "", "t", "TH", "don'", "dont", "c", "ç", "'", "'t", "strass", "ß", "ο", "Ό", "е", "한", "μ", "zz"]


def folded(word):
    return word.casefold().replace("’", "'")


def matches(word, stem):
    def plain(text):
        letters = unicodedata.normalize("NFD", folded(text))
        return "".join(each for each in letters if each != "'" and not unicodedata.combining(each))

    return plain(word).startswith(plain(stem)) if plain(stem) else folded(word).startswith(stem)


def suggestions(corpora, weights, context, stem, smoothing, min_count, words_only):
    models = {name: reference.Model(corpora[name], 3) for name in weights}
    if smoothing == "none":
        longest = max(len(model.seen_prefix(context)) for model in models.values())
        models = {name: model for name, model in models.items() if len(model.seen_prefix(context)) == longest}
    seen = Counter(folded(word) for name in weights for line in corpora[name] for word in line)
    groups = defaultdict(Counter)
    for name, model in models.items():
        for word, probability in model.distribution(context, smoothing).items():
            is_shown = seen[folded(word)] >= min_count and not (words_only and word in ",?")
            if probability and is_shown and matches(word, stem):
                groups[folded(word)][word] += probability * weights[name] / sum(map(weights.get, models))
    return {min(group, key=lambda word: (-round(group[word], 13), word)): group.total() for group in groups.values()}


@pytest.mark.parametrize("seed", range(6))
def test_any_index_gives_what_a_plain_search_does(sqlite, seed):
    rng = random.Random(seed)
    corpora = {name: [rng.choices(WORDS, k=rng.randint(2, 6)) for _ in range(30)] for name in "ab"}
    with Store(sqlite) as whole:
        for name, lines in corpora.items():
            model = whole.model(name, create=True, order=3, tokenizer="whitespace")
            model.learn(as_text(lines), split="lines")
            model.generate_many(1000)
        whole.model("a").export("a.snapshot", format="snapshot")
        for _ in range(25):
            weights, stem = rng.choice([{"a": 1}, {"a": 1, "b": 9}]), rng.choice(STEMS)
            context = rng.choice(corpora["a"])[: rng.randint(0, 2)]
            options = {
                "smoothing": rng.choice(["none", "softmax", "kneser-ney"]),
                "min_count": rng.choice([1, 1, 6]),
                "words_only": rng.random() < 0.5,
            }
            expected = suggestions(corpora, weights, ["<s>", *context], stem, **options)
            text, top = " ".join([*context, stem]), rng.choice([0, 1, 2])
            found = whole.mix(weights).complete(text, top=top, **options)
            probabilities = [each.probability for each in found.words]
            assert probabilities == pytest.approx(sorted(expected.values(), reverse=True)[: top or None])
            assert probabilities == pytest.approx([expected[each.word] for each in found.words])
            assert found.start == len(text) - len(stem)
            for db in [sqlite] + ["a.snapshot"] * (len(weights) == 1):
                with Store(db) as fresh:
                    source = fresh.mix(weights) if len(weights) > 1 else fresh.model("a")
                    assert source.complete(text, top=top, **options) == found


@pytest.mark.parametrize("compiled", [False, True])
def test_a_shortlist_gives_the_first_of_all_suggestions(scratch, kernels, compiled, monkeypatch):
    rng, shortlisted = random.Random(0), []
    words = [rng.choice(["ta", "Ta", "to", "TO", "s"]) + str(rank // 3) for rank in range(400)]
    for name in "ab":
        rng.shuffle(words)
        lines = [rng.choices(words, [1 / rank for rank in range(1, 401)], k=8) for _ in range(150)]
        scratch.model(name, create=True, order=3, tokenizer="whitespace").learn(as_text(lines), split="lines")
    model = scratch.model("b")
    model.export("pruned.snapshot", prune=[0, 0, 1])
    model.scorer()  # which reads it whole, so that it follows what it learns
    model.learn("ta0new s1 taA")
    likeliest = completion._likeliest
    monkeypatch.setattr(
        completion, "_likeliest", lambda *given: shortlisted.append(likeliest(*given)) or shortlisted[-1]
    )
    with kernels(compiled), Store("pruned.snapshot") as pruned:
        for source in (model, scratch.mix({"a": 1, "b": 2}), pruned.model()):
            for line in lines[:12]:
                text, top = " ".join([*line[: rng.randint(0, 3)], rng.choice(["t", "ta", "s"])]), rng.choice([1, 5])
                options = rng.choice([{}, {"min_count": 4}, {"ban_patterns": ["1"]}])
                assert (
                    source.complete(text, top=top, **options).words
                    == source.complete(text, top=0, **options).words[:top]
                )
    assert sum(ceiling > 0 for _, ceiling in shortlisted) >= 30


@pytest.mark.parametrize(
    ("lines", "typed", "expected"),
    [
        (["I can't find it.", "we see", "we see", "you see"], "I can’t ", "find"),
        (["the Devil"] * 3 + ["the devil", "the DEVIL"], "the dev", "Devil"),
        (["ça va bien"], "ca", "ça"),
    ],
)
def test_text_as_people_type_it(taught_once, lines, typed, expected):
    words = [each.word for each in taught_once(lines).complete(typed).words]
    assert words[0] == expected and list(map(folded, words)).count(folded(expected)) == 1


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize(
    ("before", "stem"),
    [
        ("un cafe\u0301 ", "E\u0301t"),
        ("😀 one\r\ntwo ", "İS"),
        ("ΟΔΟΣ (", "ΟΔΟΣ"),
        ("a ", unicodedata.normalize("NFD", "한국")),
        ("a ", "Do" + "\xad" * 90 + "n’"),
        ("a ", "D\x1b[0mo"),
        ("a ", "A" * 50),
        ("a done\u200b", ""),
        ("a\r\n", ""),
    ],
    ids=range(9),
)
def test_start_counts_the_text_as_it_was_sent(taught_once, lowercase, before, stem):
    assert taught_once("a b", lowercase=lowercase).complete(before + stem).start == len(before)


def test_a_stem_fetches_every_word_that_it_matches():
    letters = (chr(code) for code in range(0x21, min(sys.maxunicode, 0x1FFFF)))
    changed = (each for each in letters if each.casefold() != each or unicodedata.decomposition(each))
    stored = [each for each in changed if unicodedata.is_normalized("NFC", each)]
    assert [each for each in stored if each not in initials(bare(each))] == []


def test_a_typed_end_marker_in_capitals_is_an_unknown_word(taught_once):
    model = taught_once(["the cat"], tokenizer="whitespace")
    assert model.complete("cat </S> ").words == model.complete("cat zzz ").words
    assert model.generate("</S>", seed=1).removeprefix("</S>") == model.generate("zzz", seed=1).removeprefix("zzz")
