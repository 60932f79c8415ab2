import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import ngramstore
from tests.corpora import HARBOUR
from tests.reference import sql
from tests.servers import free_port

PROGRAM = [sys.executable, "-m", "ngramstore"]
KEYS = [
    (["ingest", HARBOUR], "added replaced unchanged removed", None),
    (["learn", "A b.", "--name", "x"], "added replaced unchanged removed", None),
    (["sources"], "sources", "name tags sentences tokens"),
    (["forget", "x"], "removed", None),
    (["next", "of the"], "words prefix total rest", "word count probability"),
    (["count", "of the"], "count total probability", None),
    (["complete", "of the "], "words", "word probability"),
    (["generate"], "sentences", "text"),
    (["generate", "--explain"], "sentences", "text steps"),
    (["score", "A b."], "sentences", "text log10 tokens unknown"),
    (["perplexity", HARBOUR], "perplexity tokens unknown", None),
    (["top"], "ngrams", "ngram count"),
    (["info"], "order revision sources sentences tokens vocabulary ngrams discounts database_bytes", None),
    (["models"], "models", "name order"),
    (["rebuild"], "order", None),
    (["copy", "copy.db", "--replace"], "added", None),
    (["db", "check"], "ok", None),
    (["db", "upgrade"], "before after", None),
    (["db", "vacuum"], "vacuumed", None),
    (["drop", "default", "--yes"], "dropped", None),
]


def test_every_command_reports_as_json_and_as_text(on_db):
    for arguments, keys, item_keys in KEYS:
        document = on_db(*arguments, "--json").json
        assert set(keys.split()) <= set(document), arguments
        assert not item_keys or set(item_keys.split()) <= set(document[keys.split()[0]][0]), arguments
    for arguments, _, _ in KEYS:
        outcome = on_db(*arguments)
        assert outcome.status == 0 and outcome.out.strip(), outcome


@pytest.mark.parametrize(
    ("arguments", "phrase", "status"),
    [
        (["ingest", "missing.txt"], "missing.txt", 1),
        (["ingest", "text.txt", "missing.txt"], "missing.txt", 1),
        (["ingest", "blank.txt"], "no text", 1),
        (["ingest", "-"], "no text", 1),
        (["learn", " "], "blank", 1),
        (["generate"], "no database", 1),
        (["forget", "x"], "no database", 1),
        (["db", "upgrade"], "no database", 1),
        (["ingest", "text.txt", "--db", "no/folder/x.db"], "its folder", 1),
        (["learn", "a", "--db", "text.txt"], "not a SQLite database", 1),
        (["info", "--db", "."], "folder", 1),
        (["generate", "--temperature", "-1"], "--temperature", 2),
        (["generate", "--temperature", "nan"], "--temperature", 2),
        (["generate", "--temperature", "warm"], "--temperature", 2),
        (["generate", "--mix", "a"], "NAME=WEIGHT", 2),
        (["generate", "--mix", "a=-1"], "weights", 2),
        (["generate", "--mix", "a=1", "-m", "default"], "--model", 2),
        (["next", "--mix", "a=1", "-m", "b"], "--model", 2),
        (["complete", "a", "--mix", "a=1", "-m", "b"], "--model", 2),
        (["generate", "--from", "text.txt", "-m", "b"], "--model", 2),
        (["generate", "--from", "text.txt", "--db", "ngrams.db"], "--db", 2),
        (["generate", "--order", "2"], "--from", 2),
        (["ingest", "text.txt", "--order", "11"], "1 to 10", 2),
        (["ingest", "text.txt", "--memory", "lots"], "--memory", 2),
        (["ingest", "text.txt", "--time", "2024"], "not a time", 2),
        (["ingest", "text.txt", "blank.txt", "--name", "x"], "one file", 2),
        (["learn", "a", "--tag", "x" * 501], "500 bytes", 2),
        (["frobnicate"], "frobnicate", 2),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing_behind(cli, arguments, phrase, status):
    Path("text.txt").write_text("Some words that are not a database.")
    Path("blank.txt").write_text(" \n\n")
    cli(*arguments).assert_error(phrase, status=status)
    assert sorted(os.listdir()) == ["blank.txt", "text.txt"]
    assert Path("text.txt").read_text() == "Some words that are not a database."


def test_an_unreachable_server(cli):
    cli("learn", "a", "--db", f"postgresql://127.0.0.1:{free_port()}/x").assert_error("cannot connect", "running")


def test_a_missing_model_is_not_made_by_reading_or_by_a_failure(on_db, db):
    on_db("learn", "a")
    on_db("next", "a", "-m", "typo").assert_error("no model 'typo'", "default")
    on_db("ingest", "-", "-m", "typo").assert_error("no text")
    assert sql(db, "SELECT model FROM ngram_models") == [("default",)]


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        (["--order", 3], "rebuild -m default --order 3"),
        (["--tokenizer", "chars"], "--model"),
        (["--lowercase"], "--model"),
    ],
)
def test_a_flag_that_contradicts_the_model_names_the_fix(cli, flags, fix):
    cli("learn", "a")
    cli("learn", "b", *flags).assert_error(fix, status=2)


def test_version(cli):
    assert cli("--version").out == f"ngramstore {ngramstore.__version__}\n"


def test_shell_completion():
    asking = {**os.environ, "_NGRAMSTORE_COMPLETE": "complete_bash", "COMP_WORDS": "ngramstore gen", "COMP_CWORD": "1"}
    assert subprocess.check_output(PROGRAM, env=asking, text=True).split() == ["generate"]


def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen([*PROGRAM, *arguments], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        screen = b""
        with suppress(OSError):
            while data := os.read(ours, 65536):
                screen += data
    os.close(ours)
    return screen.decode()


def test_bars_are_for_terminals_only(cli):
    assert "counting" in on_terminal("ingest", HARBOUR)
    assert "█" in on_terminal("next", "of the") and "█" not in cli("next", "of the").out
    assert cli("ingest", "-", stdin=b"A b. C")[1:] == ("sources: 1 added (2 sentences, 4 tokens)\n", "")


def test_control_characters_never_reach_the_terminal(cli):
    hostile = "a \x1b]0;title\x07 \x9b2J \u202e b"
    cli("learn", hostile)
    for arguments in (
        ["generate", hostile],
        ["score", hostile],
        ["score", hostile, "--json"],
        ["top"],
        ["ingest", hostile],
    ):
        outcome = cli(*arguments)
        assert not set(outcome.out + outcome.err) & set("\x1b\x07\x9b\u202e"), outcome


def test_the_locale_makes_no_difference():
    Path("a.txt").write_text("Пёс café.", "utf-8")
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert subprocess.check_output([*PROGRAM, "generate", "--from", "a.txt"], env=ascii_only).decode() == "Пёс café.\n"


def test_the_environment_does_not_contradict_mix_or_from(cli, monkeypatch):
    monkeypatch.setenv("NGRAMSTORE_DB", "other.db"), monkeypatch.setenv("NGRAMSTORE_MODEL", "b")
    cli("learn", "one", "-m", "a")
    assert cli("generate", "--mix", "a=1").out == "one\n"
    assert cli("generate", "--from", "-", stdin=b"two").out == "two\n"


@pytest.mark.parametrize("flags", [[], ["--no-eos"], ["--no-bos", "--no-eos", "--smoothing", "none"]])
def test_score_gives_one_line_for_each_line(cli, flags):
    cli("learn", "a b")
    for lines in (["", "a b", "", " \t", "b", ""], [""]):
        found = cli("score", *flags, stdin="".join(line + "\r\n" for line in lines).encode()).out.splitlines()
        assert found == [cli("score", line.strip(), *flags).out.removesuffix("\n") for line in lines]
    assert cli("score", stdin=b"") == (0, "", "")
