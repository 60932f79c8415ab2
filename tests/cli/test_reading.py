"""Streaming, completion's filters and snapshots, as the command line offers them."""

import io
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from ngramstore import Store
from ngramstore.cli.output import show_sentences
from tests.corpora import HARBOUR

PROGRAM = [sys.executable, "-m", "ngramstore"]


def test_a_sentence_is_flushed_before_the_next_is_made(monkeypatch):
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written))

    def sentences():
        yield "One."
        yield f"Saw {written.getvalue().decode().strip()}"

    show_sentences(sentences(), json=False)
    assert written.getvalue().splitlines() == [b"One.", b"Saw One."]


@pytest.mark.parametrize("n", [0, 1, 30])
def test_text_and_json_have_the_sentences_of_the_api(cli, n):
    cli("ingest", HARBOUR)
    with Store("ngrams.db") as store:
        expected = store.model().generate_many(n, seed=1)
    assert cli("generate", "-n", n, "--seed", 1).out.splitlines() == expected
    assert cli("generate", "-n", n, "--seed", 1, "--json").json == {"sentences": [{"text": each} for each in expected]}


def test_sentences_made_before_a_failure_stay(cli):
    cli("learn", "Dogs bark. Cats purr.")
    text, json = (cli("generate", "-n", 3, "--unique", *more) for more in ([], ["--json"]))
    text.assert_error("--unique")
    json.assert_error("--unique")
    assert sorted(text.out.splitlines()) == ["Cats purr.", "Dogs bark."]
    assert sorted(each["text"] for each in json.json["sentences"]) == ["Cats purr.", "Dogs bark."]
    assert cli("generate", "--min-words", 9, "--json")[:2] == (1, "")


@pytest.mark.parametrize("more", [[], ["--json"]])
def test_generating_stops_quietly_when_the_reader_has_enough(cli, more):
    cli("ingest", HARBOUR)
    command = [*PROGRAM, "generate", "-n", "1000000", *more]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_completion_and_top_can_leave_out_punctuation_and_rare_words(cli):
    cli("learn", "Go on, go on, go out.")

    def words(*options):
        return {each["word"] for each in cli("complete", "go on ", "--top", 0, "--json", *options).json["words"]}

    assert {",", "on", "out"} <= words()
    assert words("--words-only") == words() - {",", "."}
    assert words("--min-count", 2) == {"Go", "on", ","}  # a word's spellings count together
    assert cli("complete", "😀 go o", "--json").json["start"] == 5
    cli("complete", "go", "--min-count", 0).assert_error("--min-count", status=2)
    listed = cli("top", "--words-only", "--json").json["ngrams"]
    assert {each["ngram"] for each in listed} == {"Go", "go", "on", "out"}


@pytest.fixture
def snapshot(cli):
    cli("ingest", HARBOUR)
    assert cli("export", "--format", "snapshot", "-o", "books.snapshot") == (0, "", "")
    return "books.snapshot"


def test_a_snapshot_answers_as_its_database_does(cli, snapshot):
    for command in [
        ["generate", "-n", 5, "--seed", 1],
        ["generate", "--explain", "--seed", 1],
        ["next", "of the"],
        ["complete", "down to the ha"],
        ["score", "The tide is out."],
        ["perplexity", HARBOUR],
        ["count", "the harbour"],
        ["top", "-n", 2],
        ["export"],
        ["export", "--format", "arpa"],
        ["db", "check"],
    ]:
        outcome = cli(*command, "--db", snapshot)
        assert outcome.status == 0 and outcome.out and outcome == cli(*command), command
    described = cli("info", "--json", "--db", snapshot).json
    assert cli("models", "--json", "--db", snapshot).json == {"models": [described]}
    assert described["ngrams"] == cli("info", "--json").json["ngrams"]
    assert described["database_bytes"] == os.path.getsize(snapshot)


def test_the_other_commands_refuse_a_snapshot_and_leave_it_alone(cli, snapshot):
    before = Path(snapshot).read_bytes()
    for command in [
        ["ingest", HARBOUR],
        ["learn", "A b."],
        ["learn", "A b.", "-m", "other"],
        ["forget", "x"],
        ["forget", "x", "--all-models"],
        ["sources"],
        ["copy", "copy.db"],
        ["rebuild"],
        ["drop", "default", "--yes"],
        ["db", "vacuum"],
        ["db", "upgrade"],
        ["db", "distribute"],
    ]:
        outcome = cli(*command, "--db", snapshot)
        assert outcome.status and outcome.err.count("\n") == 1 and "snapshot" in outcome.err.replace(snapshot, ""), (
            command
        )
    assert Path(snapshot).read_bytes() == before and not Path("copy.db").exists()


@pytest.mark.parametrize("format", ["snapshot", "parquet"])
def test_binary_formats_are_not_for_a_terminal(cli, monkeypatch, format):
    cli("learn", "A b.")
    master, slave = pty.openpty()
    with open(master, "rb"), open(slave, "w") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", terminal)
        cli("export", "--format", format).assert_error("terminal", "--output", status=2)
