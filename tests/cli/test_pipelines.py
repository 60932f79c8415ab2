import csv
import gzip
import io
import itertools
import json
import math
import os
import runpy
import statistics
from pathlib import Path

import pytest

from ngramstore import FilterReport, InputError, Store
from tests import reference
from tests.corpora import HARBOUR, ROOT, as_text, zipf_lines

GOOD, ALSO, BAD = "A dog is barking.", "There is no town.", "zork é quux frob"


@pytest.fixture
def model():
    with Store("ngrams.db") as store:
        store.model(create=True).ingest(HARBOUR)
        yield store.model()


def filtered(model, name, data, **options):
    Path(name).write_bytes(data)
    output = io.BytesIO()
    model.filter(name, output, max_perplexity=50, **options)
    return output.getvalue()


def test_records_pass_by_the_perplexity_that_each_has(taught, monkeypatch):
    monkeypatch.setattr("ngramstore.scoring.filtering._BATCH_BYTES", 5000)
    model = taught(zipf_lines(200), order=3)
    lines = zipf_lines(300, seed=1)
    records = [json.dumps({"text": f"{a}! Then {b}\n{c}"}) + "\n" for a, b, c in zip(*[iter(lines)] * 3, strict=True)]
    Path("in.jsonl").write_text("".join(records))
    each = []
    model.perplexity("in.jsonl", each=lambda result: each.append(result.perplexity))
    low, _, high = statistics.quantiles(each)
    assert model.filter("in.jsonl", "out.jsonl.gz", min_perplexity=low, max_perplexity=high) == FilterReport(50, 50)
    expected = [record for record, value in zip(records, each, strict=True) if low <= value <= high]
    assert gzip.decompress(Path("out.jsonl.gz").read_bytes()).decode() == "".join(expected)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "utf-16-be"])
def test_what_passes_keeps_every_byte(model, encoding, end):
    files = {
        "in.txt": ([], f"{BAD}\n\n", f"  {GOOD}  \n", f"{BAD}\n", ALSO),
        "in.jsonl": ([], f'{{"text": "{BAD}"}}\n', f'{{ "é":1.50,"text":"{GOOD}" }} \n', '{"text": null}\n\n', ""),
        "in.csv": (
            ["Title\n\nid;text\n"],
            f'1;"{BAD}\n{BAD}"\n',
            f'02;"{GOOD}\n\n{ALSO}"\n',
            f"3;{BAD}\n",
            f"é;{ALSO}",
        ),
    }
    for name, (head, bad, good, worse, last) in files.items():
        whole, expected = (
            "".join(head + parts).replace("\n", end).encode(encoding)
            for parts in ([bad, good, worse, last], [good, last])
        )
        field = None if name == "in.txt" else "text"
        assert filtered(model, name, whole, encoding=encoding, field=field) == expected


def test_a_long_compressed_table_stays_in_step(model):
    def table(rows):
        text = io.StringIO()
        csv.writer(text).writerows([["n", "text", "note"], *rows])
        return text.getvalue().encode()

    rows = [[n, BAD if n % 3 else GOOD, 'a "b",\n' * (n % 4) + "x" * 600] for n in range(2500)]
    joined = table(rows[:1000]) + b"\r\n" + table(rows[1000:])
    assert filtered(model, "in.csv.gz", gzip.compress(joined), field="text") == table(rows[::3])


def test_filtering_a_pipe(model, cli):
    text = as_text([GOOD, BAD]).encode()
    assert cli("filter", "-", "--max-perplexity", 50, stdin=text) == (0, f"{GOOD}\n", "kept 1 of 2\n")
    assert cli("filter", "-", "--min-perplexity", 50, stdin=text).out == f"{BAD}\n"
    assert cli("filter", "-", "--min-perplexity", 50).out == ""
    cli("learn", BAD, "-m", "odd")
    assert (
        cli("filter", "-", "--max-perplexity", 50, "--mix", "default=1", "--mix", "odd=1", stdin=text).out.encode()
        == text
    )


@pytest.mark.parametrize("bounds", [[], ["--max-perplexity=nan"], ["--min-perplexity=9", "--max-perplexity=3"]])
def test_bounds_that_make_no_sense(model, cli, bounds):
    cli("filter", HARBOUR, *bounds).assert_error("--max-perplexity", status=2)


@pytest.mark.parametrize(
    ("name", "content", "phrase"),
    [
        ("in.json", '[{"text": "a b"},\n{"text": "c d"}]', "one record to a line"),
        ("in.jsonl", '{"text": "a b"} {"text": "c d"}\n', "line 1"),
        ("in.jsonl", '{"text": "a b"}\n{"text": \n', "line 2"),
        ("in.parquet", "", "no lines"),
        ("in.epub", "", "no lines"),
        ("in.zip", "", "one file"),
    ],
)
def test_a_file_that_cannot_be_filtered_leaves_no_output(model, cli, name, content, phrase):
    Path(name).write_text(content)
    cli("filter", name, "--max-perplexity", 50, "-o", "out").assert_error(name, phrase)
    assert not os.path.exists("out")


def test_filter_writes_long_before_its_input_ends(model, monkeypatch):
    class Enough(Exception):
        pass

    class Output(io.BytesIO):
        def write(self, data):
            raise Enough

    monkeypatch.setattr("ngramstore.scoring.filtering._BATCH_BYTES", 5000)
    source = io.BytesIO(f"{GOOD}\n".encode() * 500_000)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(source))
    with pytest.raises(Enough):
        model.filter("-", Output(), max_perplexity=50)
    assert source.tell() < 2 << 20


@pytest.mark.parametrize("tokenizer", ["words", "whitespace", "chars"])
def test_tokenize_gives_the_sentences_that_ingest_counts(cli, tokenizer):
    Path("more.jsonl").write_text('{"text": "Hello, <s> World. Bye!"}\n')
    cli("ingest", HARBOUR, "more.jsonl", "--tokenizer", tokenizer, "--lowercase", "--order", 3)
    reference.assert_holds("ngrams.db", cli("tokenize", HARBOUR, "more.jsonl").out.splitlines(), 3)


def test_tokens_are_spelled_as_in_an_arpa_file(taught_once):
    model = taught_once(["<UNK> <unk> </s> a"], order=1, tokenizer="whitespace")
    model.export("lm.arpa")
    Path("in.txt").write_text("<UNK> <unk> </s> a\n")
    listed = {line.split("\t")[1] for line in Path("lm.arpa").read_text().splitlines() if "\t" in line}
    [sentence] = model.tokenize("in.txt")
    assert set(sentence.split()) == listed - {"<s>", "</s>", "<unk>"}


def test_tokenize_goes_on_past_a_broken_file(model, cli):
    Path("bad.txt").write_bytes(b"caf\xe9 au lait\n")
    outcome = cli("tokenize", "bad.txt", "-", stdin=b"Fine, thanks.")
    outcome.assert_error("bad.txt", "--encoding")
    assert outcome.out == "Fine , thanks .\n"
    with pytest.raises(InputError, match="missing"):
        model.tokenize("missing")


def test_the_beam_search_finds_the_best_of_all_paths(model, capsys):
    example = runpy.run_path(str(ROOT / "examples" / "rescore.py"), run_name="__main__")
    heard = example["HEARD"]

    def total(words):
        confidence = math.prod(guesses[word] for guesses, word in zip(heard, words, strict=True))
        return model.score(" ".join(words)).log10 + math.log10(confidence)

    best = max(itertools.product(*heard), key=total)
    assert example["decode"](model.scorer(), heard) == (pytest.approx(total(best)), best)
    assert capsys.readouterr().out.endswith("decoded: The ferry leaves the harbour .\n")
