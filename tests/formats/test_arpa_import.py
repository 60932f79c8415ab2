import gzip
import random
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ngramstore import ArgumentError, InputError, Store, import_arpa
from tests import reference
from tests.corpora import HARBOUR
from tests.servers import missing

WORDS = ["a", "b", "c", "é", "猫"]


def irregular(seed, order, with_unknown):
    """N-grams at random, so that prefixes and suffixes are missing, and some have less than backing off gives."""
    rng, words = random.Random(seed), WORDS + ["<unk>"] * with_unknown
    grams = [(word,) for word in [*words, "<s>", "</s>"]]
    for n in range(2, order + 1):
        possible = list(product(["<s>", *words], *[words] * (n - 2), [*words, "</s>"]))
        grams += rng.sample(possible, 18)
    rng.shuffle(grams)
    entries = {g: (round(rng.uniform(-2, -0.3), 3), (len(g) < order) * rng.choice([0, -0.4, 0.2])) for g in grams}
    return reference.BackoffModel(entries | {("<s>",): (-99, -0.3 * (order > 1))})


def imported(text):
    Path("lm.arpa").write_bytes(text if isinstance(text, bytes) else text.encode())
    import_arpa("lm.arpa", "lm.snapshot")
    return Store("lm.snapshot").model()


@pytest.mark.parametrize("with_unknown", [False, True])
@pytest.mark.parametrize("order", [1, 2, 4])
def test_any_back_off_model_scores_and_predicts_by_its_own_numbers(order, with_unknown):
    expected, rng = irregular(order, order, with_unknown), random.Random(0)
    model = imported(expected.as_text())
    scorer = model.scorer()
    for _ in range(40):
        tokens = rng.choices([*WORDS, "new"], k=rng.randint(1, 7))
        steps = [expected.log10(["<s>", *tokens[:at]], word) for at, word in enumerate([*tokens, "</s>"])]
        score = model.score(" ".join(tokens), explain=True)
        assert [step.log10 for step in score.steps] == pytest.approx(steps, abs=1e-5)
        assert (score.log10, score.unknown) == (pytest.approx(sum(steps), abs=1e-4), tokens.count("new"))
        assert scorer.step(scorer.start(), " ".join(tokens))[0] == pytest.approx(sum(steps[:-1]), abs=1e-4)
        wanted = reference.tempered(expected.distribution(tokens), 0.7)
        del wanted["<unk>"]
        found = model.predict(" ".join(tokens), top=3, temperature=0.7).words
        assert [w.probability for w in found] == pytest.approx(sorted(wanted.values())[::-1][:3], rel=1e-4)
        assert all(w.count is None and w.probability == pytest.approx(wanted[w.word], rel=1e-4) for w in found)


def test_words_that_are_not_in_normal_form_are_found():
    entries = {"<s>": -99, "</s>": -1, "cafe\u0301": -2, "\u095b": -3, "e\u0301": -4, "\u00e9": -5}
    model = imported(reference.BackoffModel({(word,): (log10, 0) for word, log10 in entries.items()}).as_text())
    words = ["cafe\u0301", "caf\u00e9", "\u095b", "\u00e9"]
    assert [model.score(word, eos=False).log10 for word in words] == pytest.approx([-2, -2, -3, -5])


@pytest.mark.parametrize("temperature", [1, 0.5])
def test_generation_draws_by_those_numbers(temperature):
    expected = irregular(3, 2, True)
    wanted = expected.distribution(["a"])
    del wanted["<unk>"]
    made = imported(expected.as_text()).generate_many(2500, "a", temperature=temperature, seed=1)
    reference.assert_drawn_from([[*text.split(), "</s>"][1] for text in made], reference.tempered(wanted, temperature))


def test_an_imported_file_scores_as_kenlm_does(taught_once):
    try:
        import kenlm
    except ImportError:
        missing("needs the kenlm package: install the extra of that name, which needs a C++ compiler")
    original = taught_once(HARBOUR.read_text(), order=4)
    original.export("m.arpa.gz", prune=[0, 0, 1])
    import_arpa("m.arpa.gz", "m.snapshot")
    theirs, model = kenlm.Model("m.arpa.gz"), Store("m.snapshot").model()
    for text in [*original.generate_many(40, smoothing="kneser-ney", seed=1), "a zebra is here"]:
        assert model.score(text).log10 == pytest.approx(theirs.score(text), abs=1e-3)
    assert model.complete("the fer").words[0].word == "ferry"


def test_a_file_as_other_tools_and_people_save_it_gives_the_same():
    clean = irregular(1, 3, False).as_text()
    imported(clean)
    wanted = Path("lm.snapshot").read_bytes()
    irstlm = clean.replace("ngram 2=18", "ngram  2=   19").replace("\\2-grams:\n", "\\2-grams:\n-1.5\t<s> <s>\n")
    for text in (
        "\ufeff" + clean.replace("\n", "\r\n"),
        "A title\n\n" + clean.replace("\t", "  ").replace("\n", " \n\n").rstrip(),
        clean.replace("-0.4\n", "-4E-1\n").replace("\\data\\", "\\DATA\\"),
        gzip.compress(clean.encode()),
        clean.encode("utf-16"),
        irstlm,
    ):
        imported(text)
        assert Path("lm.snapshot").read_bytes() == wanted


SMALL = "\\data\\\nngram 1=3\nngram 2=2\n\n\\1-grams:\n-99\t<s>\n-1\t</s>\n-1\ta\t-1\n\n"
SMALL += "\\2-grams:\n-1\t<s> a\n-2\ta a\n\n\\end\\\n"


@pytest.mark.parametrize("piece_bytes", [7, 1 << 20])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-2\ta a", "-2\ta b", "line 12 has a word that is not"),
        ("-2\ta a", "-2\t<s> a", "line 12 repeats"),
        ("-2\ta a", "-2\ta", "line 12 should be"),
        ("-1\ta\t-1", "x\ta", "line 8 should be"),
        ("-1\ta\t-1", "0.5\ta", "line 8 should be"),
        ("-1\ta\t-1", "-1\t</s>", "line 8 repeats"),
        ("ngram 2=2", "ngram 2=3", "line 14 comes after 2 2-grams"),
        ("ngram 2=2", "ngram 3=2", "line 3 should be"),
        ("\\2-grams:", "\\3-grams:", "line 10 should be"),
        ("\n\\end\\\n", "", "line 12 is the last.*cut short"),
        ("\\data\\", "", "no ARPA file"),
        ("</s>", "b", "no 1-gram </s>"),
    ],
)
def test_a_broken_file_is_refused_with_its_line_and_leaves_nothing(old, new, message, piece_bytes, monkeypatch):
    for name in ("READ_BYTES", "_SAMPLE_BYTES"):
        monkeypatch.setattr(f"ngramstore.inputs.streams.{name}", piece_bytes)
    with pytest.raises(InputError, match=message):
        imported(SMALL.replace(old, new))
    assert [path.name for path in Path().iterdir()] == ["lm.arpa"]


@settings(max_examples=150)
@given(st.integers(0, len(SMALL)), st.integers(0, 12), st.text("\\-.e19 \t\n\0a=<s>", max_size=6))
def test_any_damage_gives_a_model_or_a_clean_error(start, size, put):
    try:
        model = imported(SMALL[:start] + put + SMALL[start + size :])
    except InputError as error:
        assert str(error).startswith("lm.arpa: ")
    else:
        assert model.score("a a b").log10 < 1000 and model.predict("a").words


def test_what_needs_counts_is_refused():
    model = imported(SMALL)
    for call in (
        lambda: model.score("a", smoothing="none"),
        lambda: model.generate(smoothing="softmax"),
        lambda: model.predict(smoothing="none"),
        lambda: model.count("a"),
        lambda: model.export("counts.txt"),
    ):
        with pytest.raises(ArgumentError, match="no counts"):
            call()
