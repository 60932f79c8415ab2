"""Prompts, limits, bans, originality and explanations."""

import random
import re

import pytest

from ngramstore import ArgumentError, GenerationError, Store
from tests.corpora import HARBOUR

PROSE = HARBOUR.read_text()


@pytest.mark.parametrize(
    ("corpus", "prompt", "expected", "notice"),
    [
        ("You need tea.\n" + "We need milk.\n" * 9, "you need", "you need tea.", "from 'You need'"),
        ("You need tea.", "zebra need", "zebra need tea.", "from 'need'"),
        ("We like word chains.", "word", "word chains.", "from inside"),
        ("Tea is good.\n" + "We like Tea hot.\n" * 9, "Tea", "Tea is good.", ""),
        ("Ask McDonald now.", "so MCDONALD", "so MCDONALD now.", "from 'McDonald'"),
        ("a b c d e f", "x y z b c d", "x y z b c d e f", ""),
    ],
)
def test_prompts(on_db, corpus, prompt, expected, notice):
    on_db("learn", corpus)
    outcome = on_db("generate", prompt, "-n", 30)
    assert set(outcome.out.splitlines()) == {expected}
    assert notice in outcome.err and bool(notice) == bool(outcome.err)


def test_a_prompt_of_unknown_words_is_still_continued(taught_once, caplog):
    assert taught_once("A b.").generate("zebra\x1b", seed=1).startswith("zebra")
    assert "never seen 'zebra'" in caplog.text


@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [("a <s> b </s> c \\<unk>", "whitespace"), ("nice <:blob:456>", "words"), ("an <s>", "chars")],
)
def test_markers_and_markup_come_back_intact(taught, text, tokenizer):
    assert taught(text, tokenizer=tokenizer).generate(temperature=0) == text


@pytest.mark.parametrize("smoothing", ["none", "softmax", "kneser-ney"])
def test_limits_hold_for_the_whole_output(taught_once, smoothing):
    model = taught_once(PROSE)
    texts = model.generate_many(
        40, "The baker", min_words=5, max_words=11, min_chars=25, max_chars=60, smoothing=smoothing, seed=1
    )
    assert all(
        text.startswith("The baker") and 5 <= len(text.split()) <= 11 and 25 <= len(text) <= 60 for text in texts
    )
    assert smoothing != "none" or all(text.rstrip('"')[-1] in ".?" for text in texts)
    assert not any("<" in text for text in texts)


def test_mended_quotes_count_toward_a_limit(taught_once):
    model = taught_once(['"ab'])
    assert model.generate(max_chars=4) == '"ab"'
    with pytest.raises(GenerationError):
        model.generate(max_chars=3)


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--max-chars", 5], "--max-chars"),
        (["--min-words", 500], "--min-words"),
        (["--original"], "--context"),
        (["--unique", "-n", 2], "made only 1 of 2"),
        (["--ban", "forty"], "ban"),
        (["One sentence", "--max-words", 1], "prompt alone"),
    ],
)
def test_an_impossible_request_gives_the_reason_and_what_to_try(cli, flags, advice):
    cli("learn", "One sentence that has more than forty characters.")
    cli("generate", *flags).assert_error(advice)


def test_greedy_stops_where_it_would_repeat_and_says_so(taught_once, caplog):
    assert taught_once(["x a b a b a b a c"], order=2).generate_many(2, temperature=0) == ["x a b a"] * 2
    assert caplog.text.count("repeat for ever") == 1


@pytest.mark.parametrize("limit", [{"max_words": 3}, {"max_chars": 6}], ids=str)
def test_a_greedy_loop_is_cut_to_a_limit_but_a_whole_sentence_is_not(taught_once, limit):
    [looping] = taught_once(["x a b a b a b a c"], order=2).explain(temperature=0, **limit)
    assert looping.text == "x a b" and [step.word for step in looping.steps] == ["x", "a", "b"]
    with pytest.raises(GenerationError, match="raise that limit"):
        taught_once(["x a b c"]).generate(temperature=0, **limit)


def test_greedy_answers_though_its_sentence_outlasts_the_walk(taught_once, caplog):
    words = [f"w{number}" for number in range(2100)]
    assert taught_once([words], order=2).generate(temperature=0).split() == words[:2000]
    assert "cut short" in caplog.text


@pytest.mark.parametrize(
    "options",
    [
        {"top_k": 0},
        {"top_p": 1.5},
        {"context": -1},
        {"min_words": 5, "max_words": 2},
        {"ban_patterns": ["("]},
        {"ban": [" "]},
        {"max_overlap": 2.5},
        {"smoothing": "x"},
    ],
    ids=str,
)
def test_bad_options(taught_once, options):
    with pytest.raises(ArgumentError, match=next(iter(options))):
        taught_once("A b.").generate(**options)


@pytest.mark.parametrize(
    ("corpus", "tokenizer", "options", "left"),
    [
        (["I like cats."] * 9 + ["I like dogs."], "words", {"ban": ["CATS"]}, "I like dogs."),
        (["hi @ann", "hi http://a.example", "hi all"], "words", {"ban_patterns": ["^@", "https?://"]}, "hi all"),
        (["in New York", "in New Delhi"], "words", {"ban": "new york"}, "in New Delhi"),
        (["the cat's toy", "the catalogue"], "words", {"ban": ["cat"]}, "the catalogue"),
        (["我是悟空", "我是八戒"], "words", {"ban": ["悟空"]}, "我是八戒"),
        (["hi @bob", "hi you"], "chars", {"ban_patterns": ["^@"]}, "hi you"),
        (
            ["I hate bad words", "I hate bad days"],
            "words",
            {"prompt": "I hate bad", "ban": ["bad words", "hate"]},
            "I hate bad days",
        ),
        (["anna", "bob"], "chars", {"ban": ["Anna"]}, "bob"),
    ],
)
def test_bans(taught_once, corpus, tokenizer, options, left):
    assert set(taught_once(corpus, tokenizer=tokenizer).generate_many(50, **options)) == {left}


def words_of(text):
    return re.findall(r"\w+", text)


@pytest.mark.parametrize(
    ("overlap", "memory"), [(None, "512M"), (None, "64K"), (6, "512M"), (0.5, "512M"), (99, "512M")]
)
def test_original_rejects_exactly_what_a_plain_search_does(taught, db, overlap, memory):
    sentences = [each for each in re.split(r'(?<=[.?])"?\s+|\n\n', PROSE) if each.strip()]
    sentences = [" ".join(each.split()) for each in sentences]
    corpus = [f" {' '.join(words_of(each))} " for each in sentences]
    model = taught(sentences, order=3)

    def is_original(text):
        words = words_of(text)
        share = int(len(words) * (overlap or 0.7) + 1e-9)
        longest = min(15, share) if overlap is None else overlap if overlap >= 1 else share
        runs = [f" {' '.join(words[i : i + longest + 1])} " for i in range(len(words) - longest)]
        return f" {' '.join(words)} " not in corpus and not any(run in each for run in runs for each in corpus)

    candidates = model.generate_many(60, "The", seed=3)
    expected = list(filter(is_original, candidates))
    assert 0 < len(expected) < len(candidates)
    with Store(db, memory=memory) as store:
        found = store.model(model.name).generate_many(len(expected), "The", seed=3, original=True, max_overlap=overlap)
    assert found == expected


def test_new_names_are_new_distinct_and_of_a_likely_length(taught_once):
    rng = random.Random(1)
    syllables = [onset + vowel for onset in ["", *"bdklmnrst"] for vowel in "aeiou"]
    names = ["".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(4000)]
    made = taught_once(names, tokenizer="chars").generate_many(1000, original=True, unique=True, seed=1)
    assert len(set(made) - set(names)) == 1000 and all(name.isalpha() for name in made)
    assert len("".join(made)) / 1000 == pytest.approx(len("".join(names)) / 4000, rel=0.35)


@pytest.mark.parametrize(
    "options", [{}, {"top_k": 2, "temperature": 2}, {"smoothing": "kneser-ney"}, {"max_words": 8}], ids=str
)
def test_an_explanation_is_of_the_same_sentence(taught_once, options):
    model = taught_once(PROSE, order=2, tokenizer="whitespace")
    explained = model.explain(5, seed=2, **options)
    assert [each.text for each in explained] == model.generate_many(5, seed=2, **options)
    for each in explained:
        words = [*each.text.split(), "</s>"]
        assert [(step.prefix, step.word) for step in each.steps] == list(zip(["<s>", *words], words, strict=False))


def test_an_explanations_draw_falls_in_the_chosen_words_slice(taught_once):
    for each in taught_once(["x a"] * 5 + ["x b"] * 2 + ["x c"] * 3).explain(30, "x", seed=1):
        step = each.steps[0]
        assert [(word.word, round(word.probability, 9)) for word in step.candidates] == [
            ("a", 0.5),
            ("c", 0.3),
            ("b", 0.2),
        ]
        assert step.word == ("a" if step.draws[0] < 0.5 else "c" if step.draws[0] < 0.8 else "b")


@pytest.mark.parametrize("words", [9, 60], ids=["slow each time", "endless"])
def test_a_ban_pattern_that_takes_too_long_is_refused(taught_once, monkeypatch, words):
    monkeypatch.setattr("ngramstore.text.patterns._SPARE_SECONDS", 0.2)
    text = " ".join(first + second + "z" for first in "abcdefgh" for second in "abcdefgh")[: 4 * words - 1]
    model = taught_once(text)
    with pytest.raises(ArgumentError, match="takes too long"):
        model.generate_many(5000, ban_patterns=[r"(\w|\w\w|\s)*\d"])
    assert model.generate_many(5000, ban_patterns=[r"\d"]) == [text] * 5000


@pytest.mark.parametrize(
    "pattern", ["(" * 2000 + ")" * 2000, "((a{99}){99}){99}", "(?au)a", "(?V0)(?V1)a", 7], ids=range(5)
)
def test_a_ban_pattern_that_cannot_be_compiled_is_refused(taught_once, pattern):
    with pytest.raises(ArgumentError, match="pattern"):
        taught_once("a b").generate(ban_patterns=[pattern])
