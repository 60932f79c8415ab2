import math
from pathlib import Path

import pytest

import ngramstore
from ngramstore import ArgumentError, Store
from tests import reference
from tests.corpora import as_text, zipf_lines

FIRST, SECOND = zipf_lines(60, 1, 12), [line.replace("w1", "x") for line in zipf_lines(40, 2, 9)]
TEXTS = [*FIRST[:3], *SECOND[:3], "w0 x w1 new w2"]


@pytest.fixture
def members(taught_once):
    taught_once(SECOND, order=2).export("second.snapshot")
    with Store("second.snapshot") as snapshot:
        yield taught_once(FIRST, order=3), snapshot.model()


def mixed(context, word, smoothing):
    models = [(0.75, reference.Model(FIRST, 3)), (0.25, reference.Model(SECOND, 2))]
    word = word if any(word in model.outcomes for _, model in models) else "<unk>"
    if smoothing == "none":
        longest = max(len(model.seen_prefix(context)) for _, model in models)
        models = [(weight, model) for weight, model in models if len(model.seen_prefix(context)) == longest]
    total = sum(weight * model.distribution(context, smoothing).get(word, 0) for weight, model in models)
    return total / sum(weight for weight, _ in models)


@pytest.mark.parametrize("smoothing", ["none", "softmax", "kneser-ney"])
def test_a_mixture_scores_each_token_by_the_weighted_sum(members, smoothing):
    mixture = ngramstore.mix(dict(zip(members, (3, 1), strict=True)))
    for text, score in zip(TEXTS, mixture.score_many(TEXTS, smoothing=smoothing, explain=True), strict=True):
        tokens = ["<s>", *text.split(), "</s>"]
        wanted = [mixed(tokens[:at], tokens[at], smoothing) for at in range(1, len(tokens))]
        assert [10**step.log10 for step in score.steps] == pytest.approx(wanted)
        assert 10 ** mixture.score(text, smoothing=smoothing).log10 == pytest.approx(math.prod(wanted))
        assert 10 ** mixture.score(text, smoothing=smoothing, eos=False).log10 == pytest.approx(math.prod(wanted[:-1]))
        assert score.unknown == text.count("new")
    found = mixture.predict("w0 x", top=0, smoothing=smoothing)
    assert sum(word.probability for word in found.words) + mixed(["w0", "x"], "<unk>", smoothing) == pytest.approx(1)


def test_an_exported_mixture_has_its_probabilities_and_sums_to_one(members):
    mixture = ngramstore.mix(dict(zip(members, (3, 1), strict=True)))
    mixture.export("m.arpa"), mixture.export("m.snapshot")
    arpa = reference.BackoffModel.of_text(Path("m.arpa").read_text())
    assert set(arpa.entries) - {("<s>",), ("<unk>",)} == {
        *reference.count(map(str.split, FIRST), 3),
        *reference.count(map(str.split, SECOND), 2),
    }
    for ngram in sorted(set(arpa.entries) - {("<s>",)})[::9]:
        assert 10 ** arpa.entries[ngram][0] == pytest.approx(mixed(ngram[:-1], ngram[-1], "kneser-ney"), rel=1e-5)
        assert sum(arpa.distribution(ngram[:-1]).values()) == pytest.approx(1, abs=1e-5)
    with Store("m.snapshot") as store:
        [_, step, _] = store.model().score("x w1", explain=True).steps
        assert step.log10 == pytest.approx(arpa.log10(["<s>", "x"], "w1"), abs=1e-5)


def test_tuned_weights_beat_their_neighbours(members):
    Path("held").write_text(as_text([*zipf_lines(20, 5, 12), "", *SECOND[:10]]))

    def perplexity(weight):
        return ngramstore.mix({members[0]: weight, members[1]: 1 - weight}).perplexity("held", split="lines").perplexity

    tuned = ngramstore.mix(dict.fromkeys(members, 1)).tune("held", split="lines")
    best = tuned.weights[members[0].name]
    assert tuned.perplexity == pytest.approx(perplexity(best)) and sum(tuned.weights.values()) == pytest.approx(1)
    assert perplexity(best - 0.005) > tuned.perplexity < perplexity(best + 0.005)
    with pytest.raises(ArgumentError, match="two models"):
        members[0].tune("held")


def test_a_fixed_snapshot_mixes_with_a_model_that_learns(on_db):
    on_db("learn", "go left", "-m", "old"), on_db("export", "-m", "old", "-o", "old.snapshot")
    on_db("learn", "go right", "-m", "chat")
    both = ("--mix", "./old.snapshot=3", "--mix", "chat=1")
    assert on_db("score", "go right", "--smoothing", "none", *both).out.split()[0] == f"{math.log10(1 / 4):.4f}"
    on_db("learn", "go up", "-m", "chat")
    assert on_db("score", "go right", "--smoothing", "none", *both).out.split()[0] == f"{math.log10(1 / 8):.4f}"
    assert set(on_db("generate", "-n", 40, "--seed", 1, *both).out.splitlines()) == {"go left", "go right", "go up"}
    tuned = on_db("tune", "-", "--mix", "./old.snapshot", "--mix", "chat", "--json", stdin=b"go left\n\ngo up").json
    assert list(tuned["weights"]) == ["./old.snapshot", "chat"]
    assert on_db("export", "--format", "arpa", *both).out.startswith("\\data\\")
    on_db("export", *both).assert_error("--format", status=2)
    on_db("score", "a", "--mix", "./no.snapshot=1").assert_error("no snapshot")
    on_db("learn", "go", "-m", "lower", "--lowercase")
    on_db("score", "a", *both, "--mix", "lower=1").assert_error("--lowercase", status=2)
