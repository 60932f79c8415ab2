import bz2
import gzip
import json
import lzma
import os
import random
from pathlib import Path

import markovify
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ngramstore import ConflictError, InputError, Store
from tests import reference
from tests.corpora import HARBOUR, as_text, zipf_lines

LINES = zipf_lines(60, vocabulary=25)
FEW = ["a b c", "a b", "b"]


def srilm(lines, order):
    """As ngram-count writes them: depth first, with <s> as a word."""
    counts = {("<s>",): len(lines), **reference.count([line.split() for line in lines], order)}
    return [f"{' '.join(ngram)}\t{count}\n" for ngram, count in sorted(counts.items())]


def saved(content, name="model"):
    Path(name).write_bytes(content if isinstance(content, bytes) else "".join(content).encode())
    return name


@pytest.mark.parametrize("order", [1, 2, 5])
def test_exported_counts_come_back_exactly_and_score_alike(store, db, taught, order):
    original = taught(LINES, order=order, tokenizer="whitespace")
    original.export("out.counts.zst")
    imported = store.import_model("out.counts.zst")
    reference.assert_holds(db, LINES, order)
    assert imported.info().counts_only
    unseen = zipf_lines(10, seed=1)
    assert imported.score_many(unseen) == original.score_many(unseen)
    imported.learn("w1 new w2")
    reference.assert_holds(db, [*LINES, "w1 new w2"], order)


@pytest.mark.parametrize("tokenizer", ["words", "whitespace", "chars"])
def test_every_kind_of_token_survives(sqlite, tokenizer, caplog):
    with Store(sqlite) as store:
        original = store.model("original", create=True, tokenizer=tokenizer)
        original.ingest(HARBOUR)
        original.learn(f'[ {{ " <s> \\<s> </s> <unk> <UNK> \\data\\ 12 7 naïve 日本語 👩‍👩‍👧 {"x" * 300}')
        original.export("out")
        store.import_model("out", tokenizer=tokenizer)
    assert reference.stored_rows(sqlite) == reference.stored_rows(sqlite, "original")
    assert not caplog.records


@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: bz2.compress(text.encode()),
        lambda text: lzma.compress(text.encode()),
        lambda text: text.replace("\n", " \r\n\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\t", "  ").strip().encode("utf-16"),
    ],
)
def test_srilm_counts_in_any_order_and_however_saved(cli, save):
    rows = [*srilm(LINES[:30], 3), *srilm(LINES[30:], 3), "-pau-\t0\n"]
    random.Random(0).shuffle(rows)
    assert cli("import", "-", "--json", stdin=save("".join(rows))).json["order"] == 3
    reference.assert_holds("ngrams.db", LINES, 3)


def test_lowercase_merges_and_order_shortens(cli):
    lines = ["The dog <unk>", "the Dog", "THE end"]
    assert cli("import", saved(srilm(lines, 3)), "--lowercase", "--order", 2).status == 0
    reference.assert_holds("ngrams.db", ["the dog \\<unk>", "the dog", "the end"], 2)
    cli("import", "model", "--order", 4, "-m", "longer").assert_error("4-grams that start with it add up to 0")


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("form", ["text", "compiled", "no text", "chain", "compiled chain", "dict", "dumped twice"])
def test_a_chain_keeps_its_counts(sqlite, form, size):
    model = markovify.NewlineText(as_text(LINES), state_size=size, retain_original=form != "no text")
    model = model.compile() if "compiled" in form else model
    text = model.chain.to_json() if "chain" in form else model.to_json()
    text = {"dict": json.dumps(model.to_dict(), indent=1), "dumped twice": json.dumps(text)}.get(form, text)
    with Store(sqlite) as store:
        assert store.import_model(saved(text)).info().counts_only == (form == "no text" or "chain" in form)
    reference.assert_holds(sqlite, LINES, size + 1)


def test_a_model_with_its_text_is_like_any_other(store, db):
    lines = ["A dog, barking.", "A <s> dog."]
    path = saved(markovify.NewlineText(as_text(lines)).to_json(), "dogs.json")
    model = store.import_model(path, tokenizer="words", lowercase=True)
    reference.assert_holds(db, ["a dog , barking .", "a \\<s> dog ."], 3)
    assert model.check().ok
    assert model.forget("markovify:dogs.json").removed == 1


def test_a_weighted_combination_has_the_chains_counts_and_not_its_texts(cli):
    models = [markovify.NewlineText(as_text(part)) for part in (LINES[:20], LINES[20:])]
    outcome = cli("import", saved(markovify.combine(models, [2.0, 1]).to_json()))
    assert "counts only" in outcome.out and "text is left out" in outcome.err
    reference.assert_holds("ngrams.db", LINES[:20] + LINES, 3)
    cli("import", saved(markovify.combine(models, [1.5, 1]).to_json()), "-m", "b").assert_error("whole weights")


def test_words_that_cannot_be_tokens_are_respelled(cli):
    outcome = cli("import", saved(markovify.Chain([["New York", "", "x" * 300, "</s>", "\\<s>"]], 2).to_json()))
    assert "3 in all" in outcome.err
    reference.assert_holds("ngrams.db", [["New_York", "_", "x" * 255, "\\</s>", "\\\\<s>"]], 3)
    cli("import", saved(markovify.Chain([list("a b")], 1).to_json()), "--tokenizer", "chars", "-m", "letters")
    reference.assert_holds("ngrams.db", ["a <space> b"], 2, "letters")
    assert "'dog,'" in cli("import", saved(srilm(["dog, cat"], 2)), "--tokenizer", "words", "-m", "cut").err


def test_a_model_is_overwritten_only_on_request(store, db):
    store.import_model(saved(srilm(FEW, 2))).score("a b")
    with pytest.raises(ConflictError, match="replace=True"):
        store.import_model(saved(srilm(LINES, 3)))
    with pytest.raises(InputError):
        store.import_model(saved(srilm(LINES, 3)[:-1], "cut"), replace=True)
    reference.assert_holds(db, FEW, 2)
    assert store.import_model("model", replace=True).score("a b").unknown == 2
    reference.assert_holds(db, LINES, 3)


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("", "no counts"),
        ("a\t1\n\nb\t1.5\n", "line 3 is not an n-gram and a whole count"),
        ("It was a dark night.\n", "use ingest"),
        ("a\t1\n", "no line counts </s>"),
        ("a " * 11 + "1\n", "line 1 has 11 words"),
        ("a\t" + "9" * 5000, "line 1 has a count of over"),
        ("a\t2000000000\n</s>\t2000000000\n", "add up to over"),
        ("a\t1\n</s>\t1\n</s> a\t1\n", "line 3: '</s> a' runs across"),
        ("</s>\t1\na\t1\n<s> a\t1\n", "line 2: 'a' has the count 1, but the 2-grams that start with it add up to 0"),
        ("</s>\t1\n<s> a\t1\na </s>\t1\nb\t1\n", "line 3: 'a </s>' is counted, but 'a' is not"),
        (b"a\t1\n\xff\t1\n", "line 2 is not valid"),
        (gzip.compress(b"a\t1\n" * 99)[:-9], "cannot be read"),
        ('{"text": "hello"}', "no markovify chain"),
        ('[[["a"],\n{"b": 1', "line 2, column 8"),
        ('[[["___BEGIN__"], {"a": 1}], [["a"], {"b": 1, "___END__": 1}]]', "state 1: 'a' has the count 1"),
        ('[[["a"], {"b": 1}], [["a", "b"], {}]]', "state 2 has 2 words"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_broken_file_is_refused_and_leaves_nothing(cli, content, phrase):
    cli("import", saved(content)).assert_error("error: model", phrase)
    assert os.listdir() == ["model"]


def test_an_arpa_file_is_not_taken_for_counts(cli, taught_once):
    taught_once(FEW).export("lm.arpa.gz")
    cli("import", "lm.arpa.gz").assert_error("ARPA", "-o lm.snapshot")
    assert cli("import", "lm.arpa.gz", "-o", "lm.snapshot", "--json").json["order"] == 4
    assert cli("next", "--db", "lm.snapshot", "--json").json["words"][0]["count"] is None


def test_a_pickled_model_is_told_from_text(cli):
    cli("import", saved(b"\x80\x04\x95\x10" + bytes(7) + b"\x8c\x09markovify")).assert_error("pickled")


def test_any_missing_or_changed_count_is_noticed(scratch):
    rows = [row for row in srilm(FEW, 3) if not row.startswith("<s>\t")]
    for at, row in enumerate(rows):
        for changed in ([], [row, row]):
            with pytest.raises(InputError, match="line"):
                scratch.import_model(saved([*rows[:at], *changed, *rows[at + 1 :]]))


def imports_soundly_or_is_refused(content):
    with Store(":memory:") as store:
        try:
            model = store.import_model(saved(content))
        except InputError as error:
            assert "\n" not in str(error)
            return
        prediction = model.predict("a", top=0, smoothing="kneser-ney")
        assert sum(word.probability for word in prediction.words) + prediction.rest == pytest.approx(1)
        assert model.score("a b zebra").log10 < 0


@settings(max_examples=150)
@given(
    st.sampled_from(["".join(srilm(FEW, 1)), "".join(srilm(FEW, 3)), markovify.NewlineText(as_text(FEW)).to_json()]),
    st.randoms(use_true_random=False),
    st.lists(st.sampled_from([b"", b"\n", b"\t", b" ", b"0", b"-", b"<s>", b"\0", b"\xff", b'"', b"]"]), max_size=3),
)
def test_damaged_bytes_give_only_clean_errors(text, rng, insertions):
    data = bytearray(text.encode())
    for insertion in insertions:
        at = rng.randrange(len(data))
        data[at : at + rng.randrange(4)] = insertion
    imports_soundly_or_is_refused(bytes(data))


@settings(max_examples=150)
@given(
    st.booleans(),
    st.randoms(use_true_random=False),
    st.sampled_from(
        [None, True, -1, 0, 0.5, 10**30, float("nan"), "", "\ud800", "___BEGIN__", "___END__", [], {}, [[]]]
    ),
)
def test_damaged_chains_give_only_clean_errors(compiled, rng, junk):
    model = markovify.NewlineText(as_text(FEW))
    document = (model.compile() if compiled else model).to_dict()
    document["chain"] = json.loads(document["chain"])

    def slots(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            yield value, key
            yield from slots(value[key])

    holder, key = rng.choice(list(slots(document)))
    holder[key] = junk
    imports_soundly_or_is_refused(json.dumps(document))
