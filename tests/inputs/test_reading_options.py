"""The options that select and change text, on every command that reads."""

import hashlib
import json
from pathlib import Path

import pytest

from ngramstore import Store
from ngramstore.inputs.documents import opened
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.walk import Walk
from tests.reference import assert_holds

POSTS = [
    {"text": "a", "bot": False, "lang": "en", "labels": [1, 2]},
    {"text": "b", "bot": True, "lang": "en"},
    {"text": "c", "bot": False, "lang": None, "labels": [2]},
]


def save(name, records):
    Path(name).write_text("\n".join(map(json.dumps, records)))


@pytest.mark.parametrize(
    ("conditions", "kept"),
    [("bot=true", "b"), ("bot!=true lang=en", "a"), ("lang=null", "c"), ("lang!=", "ab"), ("labels=2", "ac")],
)
def test_where(conditions, kept):
    save("a.jsonl", POSTS)
    with Store("m.db") as store:
        store.model(create=True).ingest("a.jsonl", field="text", where=conditions.split())
    assert_holds("m.db", kept)


def test_where_chooses_among_a_lists_items_and_tags_are_spelled_as_json(cli):
    save("a.json", [{"posts": POSTS}])
    cli("ingest", "a.json", "--field", "posts[].text", "--where", "posts[].lang=en", "--tag-field", "bot=posts[].bot")
    assert [each["tags"] for each in cli("sources", "--json").json["sources"]] == [["bot:false"], ["bot:true"]]


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--where", "robot!=true"], "no field 'robot'"),
        (["--where", "lang=fr"], "--where"),
        (["--where", "lang"], "PATH=VALUE"),
        (["--column", "1"], "give one"),
        (["--clean", "rtf"], "mentions"),
        (["--skip", "("], "not a valid"),
        (["--time-format", "dd/mm/yyyy"], "%d/%m/%Y"),
    ],
)
def test_a_mistaken_option_learns_nothing(cli, options, phrase):
    save("a.jsonl", POSTS)
    outcome = cli("ingest", "a.jsonl", "--field", "text", *options)
    assert outcome.status and phrase in outcome.err
    assert not Path("ngrams.db").exists()


def test_plain_text_is_cleaned_and_skipped_by_the_sentence_on_every_command(cli):
    Path("a.txt").write_bytes(b"Tea &amp; <b>jam</b>. Buy now. Rest.\ncaf\xe9\n")
    options = ["--clean", "html", "--skip", "^Buy", "--skip", "Rest", "--skip-broken"]
    cli("ingest", "a.txt").assert_error("line 2", "--encoding", "--skip-broken")
    assert cli("ingest", "a.txt", *options, "--json").json["broken"] == 1
    assert_holds("ngrams.db", ["Tea & jam ."])
    scored = cli("perplexity", "a.txt", *options, "--json")
    assert (scored.json["sentences"], scored.json["unknown"]) == (1, 0)
    assert "passed over 1 broken line; line 2" in scored.err
    assert cli("generate", "--from", "a.txt", *options).out == "Tea & jam.\n"


def test_strings_are_cleaned_and_then_skipped(cli):
    assert cli("learn", "@bot !rank", "--clean", "mentions", "--skip", "^!", "--json").json["skipped"] == 1
    cli("learn", "**a** https://b.example", "--clean", "markdown", "--clean", "urls")
    with Store("ngrams.db") as store:
        report = store.model().learn_many(["<i>b</i>", "[deleted]"], clean="html", skip=r"^\[deleted\]$")
    assert (report.added, report.skipped) == (1, 1)
    assert_holds("ngrams.db", "ab")


def test_other_options_read_a_file_again_and_the_default_digest_is_as_released(cli):
    Path("a.txt").write_text("a\nb\n")
    [file] = Walk("a.txt", ReadOptions(), [])
    with opened(file, ReadOptions(), "words") as reader:
        assert reader.content.digest() == hashlib.sha256(b"sentences\nutf-8\0a\nb\n").hexdigest()[:32]
    cli("ingest", "a.txt")
    assert cli("ingest", "a.txt", "--skip", "a", "--json").json["replaced"] == 1
    assert cli("ingest", "a.txt", "--skip", "a", "--json").json["unchanged"] == 1
    assert_holds("ngrams.db", "b")


def test_cleaning_does_not_bring_a_forgotten_record_back(cli):
    Path("a.csv").write_text("ann,<b>a</b>\nbo,b\n")
    ingest = ["ingest", "a.csv", "--column", "2", "--tag-field", "user=1"]
    cli(*ingest), cli("forget", "--tag", "user:ann")
    cli(*ingest, "--clean", "html").assert_error("--column 2", "--restore-forgotten")
    assert cli(*ingest, "--json").json["forgotten"] == 1
    assert_holds("ngrams.db", "b")


def test_a_slow_pattern_is_refused(cli, monkeypatch):
    monkeypatch.setattr("ngramstore.text.patterns._SPARE_SECONDS", 0.05)
    save("a.jsonl", [{"text": "a" * 60 + "!"}])
    for command in (["ingest", "a.jsonl", "--skip-broken"], ["learn", "a" * 60 + "!"]):
        outcome = cli(*command, "--skip", "(a|aa)+$")
        assert outcome.status and "--skip '(a|aa)+$' takes too long" in outcome.err


def test_dates_with_two_readings_need_their_format_and_are_never_skipped(cli):
    Path("a.csv").write_text("at,text\n25/04/2025,a\n03/04/2025,b\n")
    ingest = ["ingest", "a.csv", "--time-field", "at", "--skip-broken"]
    cli(*ingest).assert_error("line 3", "--time-format")
    cli(*ingest, "--time-format", "%m/%d/%Y").assert_error("line 2", "does not fit")
    cli(*ingest, "--time-format", "%d/%m/%Y")
    assert [each["time"][:10] for each in cli("sources", "--json").json["sources"]] == ["2025-04-25", "2025-04-03"]


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("lm.arpa", "\r\n\\data\\\r\nngram 1=3\r\n\r\n\\1-grams:\r\n-1\ta\r\n", "ngramstore import"),
        ("m.json", '{"state_size": 2, "chain": "[]", "parsed_sentences": null}', "ngramstore import"),
        ("chain.txt", '[[["___BEGIN__"], {"a": 1}]]', "ngramstore import"),
        ("a.log", '\ufeff{"text": "a"}\n{"text": "b"}\n', "--format jsonl"),
    ],
)
def test_what_is_not_prose_is_refused_unless_the_format_insists(cli, name, content, advice):
    Path(name).write_bytes(content.encode())
    cli("ingest", name).assert_error(advice, "--format text")
    assert cli("ingest", name, "--format", "text").status == 0
