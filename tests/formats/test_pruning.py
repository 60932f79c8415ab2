from pathlib import Path

import pytest

from ngramstore import ArgumentError, Store
from tests import reference
from tests.corpora import as_text, zipf_lines

LINES = zipf_lines(120, vocabulary=25)
LISTED = [f"w{rank}" for rank in range(0, 30, 2)]


@pytest.mark.parametrize(
    ("order", "prune", "vocab"),
    [(3, [0, 1, 1], None), (5, [0, 0, 1], LISTED), (3, [4, 4, 900], None), (5, [], LISTED), (1, [6], None)],
)
def test_pruned_exports_equal_the_reference_after_learning_and_forgetting(taught_once, order, prune, vocab):
    model = taught_once(LINES[:70], order=order)
    model.learn(as_text(zipf_lines(20, seed=9)), name="gone", split="lines")
    model.learn(as_text(LINES[70:]), split="lines"), model.forget("gone")
    expected = reference.PrunedModel(LINES, order, [*prune, *(prune or [0])[-1:] * order], vocab)
    for path in ("m.arpa", "m.snapshot"):
        model.export(path, prune=prune, vocab=vocab)
    arpa = reference.BackoffModel.of_text(Path("m.arpa").read_text())
    assert set(arpa.entries) == {*expected.kept, ("<s>",), ("<unk>",)}
    with Store("m.snapshot") as store:
        snapshot = store.model()
        for line in [*LINES[:8], "w1 new w0 w24"]:
            tokens = line.split()
            log10 = expected.log10(tokens, "kneser-ney")
            assert snapshot.score(line).log10 == pytest.approx(log10)
            steps = (arpa.log10(["<s>", *tokens[:at]], word) for at, word in enumerate([*tokens, "</s>"]))
            assert sum(steps) == pytest.approx(log10, abs=1e-4)
            smoothed = snapshot.predict(line, top=0, smoothing="kneser-ney")
            wanted = expected.distribution(tokens, "kneser-ney")
            assert {w.word: w.probability for w in smoothed.words} | {"<unk>": smoothed.rest} == pytest.approx(wanted)

            plain = snapshot.predict(line, top=0)
            left = {g[-1]: number for g, number in expected.kept.items() if g[:-1] == tuple(plain.prefix.split())}
            assert {w.word: w.probability for w in plain.words} == pytest.approx(reference.normalised(left))
        assert {word for text in snapshot.generate_many(30, seed=1) for word in text.split()} <= set(expected.outcomes)


def test_a_vocabulary_is_spelled_as_the_text_was(cli):
    cli("learn", "Caf\u00e9 harbour tide", "--lowercase")
    Path("words").write_text("CAFE\u0301\nhar\u00adbour\n", "utf-8")
    arpa = reference.BackoffModel.of_text(cli("export", "--format", "arpa", "--vocab", "words").out)
    assert {ngram[-1] for ngram in arpa.entries} == {"caf\u00e9", "harbour", "<s>", "</s>", "<unk>"}


@pytest.mark.parametrize("listed", ["", "a,b,c\n", "<s>\n</s>\n"])
def test_a_vocabulary_with_none_of_the_words_is_refused(cli, listed):
    cli("learn", "a b c")
    Path("words").write_text(listed)
    cli("export", "-o", "m.arpa", "--vocab", "words").assert_error("none of the model's words")
    assert not Path("m.arpa").exists()


def test_the_command_reads_a_vocabulary_file_and_refuses_what_makes_no_sense(cli):
    cli("learn", "a b c. a b d.")
    Path("words").write_text("\ufeffa\r\n\r\nb\r\n")
    assert "ngram 1=5\n" in cli("export", "--format", "arpa", "--vocab", "words").out
    for prune in ("1,0", "0,0,0,0,0", "x", "-1"):
        cli("export", "-o", "m.arpa", "--prune", prune).assert_error("--prune", status=2)
    cli("export", "--prune", "0,1").assert_error("--format", status=2)
    cli("export", "-o", "m.arpa", "--vocab", "missing").assert_error("missing")
    assert not Path("m.arpa").exists()
    cli("export", "-o", "m.snapshot", "--prune", "0,1")
    with Store("m.snapshot") as store, pytest.raises(ArgumentError, match="already pruned"):
        store.model().export("again.arpa", prune=[0, 2])
