"""CSV, TSV, JSON and Parquet."""

import csv
import json
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet
import pytest

from ngramstore.inputs import streams
from tests.reference import assert_holds

SENTENCES = ["hi , there", "two", "lines", 'say " x " ; ok']
TEXTS = ["hi, there", "two\nlines", None, 'say "x"; ok']
CSV = 'id,text,kind\n1,"hi, there",a\n2,"two\nlines",b\n3,,c\n4,"say ""x""; ok",d\n'
RECORDS = [{"id": number, "text": text, "kind": "a"} for number, text in enumerate(TEXTS, 1)]
SAVED = {
    "clean.csv": CSV,
    "semicolons.csv": 'id;text;kind\n1;hi, there;a\n2;"two\nlines";b\n3;NULL;c\n4;"say ""x""; ok";d',
    "title.csv": "Text\nExported, today\n\n" + CSV,
    "padded title.csv": "Report,,\n,,\n" + CSV,
    "marked header.csv": "# " + CSV,
    "marked text.csv": '# By hand\n# text,id\n"hi, there",1\n"two\nlines",2\n"say ""x""; ok",4\n',
    "note like a header.csv": "# columns: id,text,kind\n" + CSV,
    "nan.jsonl": "\n".join(json.dumps({"text": text}) for text in [*TEXTS, float("nan"), -float("inf")]),
    "sep.csv": "sep=,\n" + CSV,
    "empty rows.csv": CSV.replace("a\n", "a\n\n,,\n"),
    "CAPITALS.CSV": "\ufeff" + CSV.replace("id,text", "ID, Text ").replace("\n", "\r\n"),
    "one column.csv": 'text\nhi, there\n"two\nlines"\n\n"say ""x""; ok"\n',
    "tabs.tsv": 'id\ttext\n1\thi, there\n2\t"two\nlines"\n3\t\n4\tsay "x"; ok\n',
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "array.json": json.dumps(RECORDS, indent=2),
    "keys.ndjson": "\n".join(json.dumps({"Text": text}) for text in TEXTS) + '\n{"other": 1}\n',
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_records_gives_the_same_counts(cli, name, monkeypatch):
    monkeypatch.setattr(streams, "_SAMPLE_BYTES", 7)
    monkeypatch.setattr(streams, "READ_BYTES", 5)
    Path(name).write_bytes(SAVED[name].encode())
    assert cli("ingest", name, "--field", "text").status == 0
    assert_holds("ngrams.db", SENTENCES)


def test_parquet_with_nested_fields(cli):
    duckdb.sql(
        "COPY (SELECT 7 AS id, {'name': 'ann'} AS author, [{'Content': 'a b'}, NULL] AS messages) TO 'a.parquet'"
    )
    cli("ingest", "a.parquet").assert_error("author.name", "messages[].Content")
    cli("ingest", "a.parquet", "--field", "messages[].content", "--tag-field", "user=author.name")
    assert_holds("ngrams.db", ["a b"])
    assert cli("sources", "--json").json["sources"][0]["tags"] == ["user:ann"]


def test_a_tab_separated_file_need_not_quote(cli):
    Path("a.tsv").write_text('text\tid\n"Go," he said\t1\n"a\t2\n')
    cli("ingest", "a.tsv")
    assert_holds("ngrams.db", ['" Go , " he said', '" a'])


@pytest.mark.parametrize("name", ["clean.csv", "semicolons.csv", "title.csv", "padded title.csv", "array.json"])
def test_records_are_never_learned_as_prose(cli, name):
    Path(name).write_text(SAVED[name])
    cli("ingest", name).assert_error("--field", "id, text, kind")
    cli("ingest", name, "--field", "body").assert_error("'body'", "id, text, kind")
    assert not Path("ngrams.db").exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,when,body\n1,2026-01-01,a b\n"),
        ("a.csv", "body\na b\n"),
        ("a.csv", "sep=,\n# Exported: today, by hand\nbody\na b\n"),
        ("a.json", '["a b"]'),
        ("a.jsonl", '{"n": 1, "m": {"t": "a b"}}'),
    ],
)
def test_a_single_text_field_needs_no_flag(cli, name, content):
    Path(name).write_text(content)
    cli("ingest", name)
    assert_holds("ngrams.db", ["a b"])


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.csv", 'id,text\n1,"a\nb"\n2,c,d\n', 4),
        ("a.csv", 'id,text\n1,a\n2,"open\n3,b\n', 3),
        ("a.csv", "id,text\n1,a\n2\n", 3),
        ("a.jsonl", '{"text": "a"}\n\n{"text": "b"\n{"text": "c"}\n', 3),
        ("a.json", '[\n{"text": "a"},\n{text}\n]', 3),
        ("a.json", '[\n{"text": "a"},', 2),
        ("a.jsonl", '{"text": "a"}\n{"text": {"b": "c"}}', 2),
    ],
)
def test_a_broken_record_is_named_by_file_and_line(cli, name, content, line):
    Path(name).write_text(content)
    cli("ingest", name, "--field", "text").assert_error(name, f"line {line}")
    assert not Path("ngrams.db").exists()


def test_a_first_row_of_prose_is_not_dropped_as_a_header(cli):
    Path("a.csv").write_text("Where is my card?\nIt never came.\n")
    cli("ingest", "a.csv").assert_error("--format text")


def test_standard_input_needs_its_format_named(cli):
    cli("ingest", "-", "--field", "text", stdin=CSV.encode()).assert_error("--format")
    cli("ingest", "-", "--field", "text", "--format", "csv", stdin=CSV.encode())
    assert_holds("ngrams.db", SENTENCES)


def export(*messages):
    listed = [{"id": id, "author": {"id": user}, "at": at, "content": text} for id, user, at, text in messages]
    Path("chat.json").write_text(json.dumps({"channel": "x", "messages": listed}))


CHAT = ["chat.json", "--field", "messages[].content", "--name-field", "messages[].id", "--json"]
CHAT += ["--tag-field", "user=messages[].author.id", "--time-field", "messages[].at"]


def test_a_chat_export_is_forgotten_by_message_author_or_age(on_db, db):
    export(
        (1, 42, "2020-01-01", "a"), (2, 42, 1.7e9, "b"), (3, 7, "2024-01-01T00:00:00+02:00", "b"), (4, 7, 1.8e12, "d")
    )
    assert on_db("ingest", *CHAT).json["added"] == 4
    listed = on_db("sources", "--json").json["sources"]
    assert [(each["name"], each["tags"], each["time"][:13]) for each in listed][1:3] == [
        (f"{Path.cwd()}/chat.json#2", ["user:42"], "2023-11-14T22"),
        (f"{Path.cwd()}/chat.json#3", ["user:7"], "2023-12-31T22"),
    ]
    for selector, left in [(["--before", "2021-01-01"], "bbd"), (["--tag", "user:42"], "bd"), (["chat.json#4"], "b")]:
        on_db("forget", *selector)
        assert_holds(db, left)


def test_ingesting_an_export_again_replaces_its_set_of_records(on_db, db):
    export((1, 1, 1e9, "a"), (2, 1, 1e9, "b"), (3, 1, 1e9, "c"))
    on_db("ingest", *CHAT)
    on_db("ingest", *CHAT, "--name", "other")
    export((1, 1, 1e9, "a"), (3, 1, 1e9, "x"), (4, 1, 1e9, "y"))
    report = on_db("ingest", *CHAT).json
    assert [report[key] for key in ("added", "replaced", "unchanged", "removed")] == [1, 1, 1, 1]
    assert_holds(db, "abcaxy")
    on_db("forget", "other")
    on_db("ingest", *CHAT[:3], "--replace")
    assert_holds(db, "axy")
    on_db("ingest", *CHAT)
    assert_holds(db, "axy")


def test_a_broken_export_changes_nothing(cli):
    export((1, 1, 1e9, "a"), (2, 1, 1e9, "b"))
    cli("ingest", *CHAT)
    for second, phrase in [
        ((1, 1, 1e9, "y"), "repeats"),
        ((2, 1, "01/02/2024", "y"), "not a time"),
        ((None, 1, 1e9, "y"), "id"),
    ]:
        export((1, 1, 1e9, "x"), second)
        cli("ingest", *CHAT).assert_error("chat.json", phrase)
        assert_holds("ngrams.db", "ab")


def test_rows_name_records_that_have_no_name_field(cli):
    Path("a.csv").write_text(SAVED["empty rows.csv"])
    cli("ingest", "a.csv", "--field", "text", "--tag-field", "kind=kind", "--name", "chat")
    assert [each["name"] for each in cli("sources", "--json").json["sources"]] == ["chat#1", "chat#2", "chat#4"]


def test_a_row_that_moves_does_not_inherit_anothers_tags(cli):
    for rows in ("alice,hi\nalice,mine\nbob,hi\nbob,secret", "bob,hi\nbob,secret"):
        Path("a.csv").write_text("user,text\n" + rows)
        cli("ingest", "a.csv", "--field", "text", "--tag-field", "user=user")
    assert [each["tags"] for each in cli("sources", "--json").json["sources"]] == [["user:bob"]] * 2


def test_a_large_export_from_another_host_is_refused_in_every_batch(server_db, cli, monkeypatch):
    for host, ids in (("one", [5000]), ("two", range(2500))):
        monkeypatch.setenv("NGRAMSTORE_HOST", host)
        Path("a.csv").write_text("id,text\n" + "".join(f"{id},{host}\n" for id in ids))
        outcome = cli("ingest", "a.csv", "--field", "text", "--name-field", "id", "--db", server_db, "--memory", "1M")
    outcome.assert_error("--replace")
    assert_holds(server_db, ["one"])


def test_a_file_is_not_merged_with_its_own_records(cli):
    Path("a.csv").write_text("id,text\n1,a\n")
    cli("ingest", "a.csv", "--db", "whole.db"), cli("ingest", "a.csv", "--name-field", "id", "--field", "text")
    cli("copy", "whole.db", "--merge").assert_error("--replace")
    cli("copy", "whole.db", "--merge", "--replace")
    assert_holds("whole.db", "a")


def test_perplexity_and_generate_read_records_too(cli):
    Path("a.csv").write_text(CSV)
    assert cli("generate", "hi", "--from", "a.csv", "--field", "text").out == "hi, there\n"
    assert not Path("ngrams.db").exists()
    cli("learn", "hi, there")
    each = cli("perplexity", "a.csv", "--field", "text", "--name-field", "id", "--each").out.splitlines()
    assert [(line["name"][-7:], line["tokens"]) for line in map(json.loads, each)] == [
        ("a.csv#1", 4),
        ("a.csv#2", 4),
        ("a.csv#3", 0),
        ("a.csv#4", 7),
    ]


@pytest.mark.parametrize("opening", ["# id,text\n", "# of likes,text\n", "# Exported, today\nid,text\n"])
def test_a_header_or_a_note_that_starts_with_a_hash_without_a_field(cli, opening):
    Path("a.csv").write_text(opening + "1,one\n2,two\n")
    assert cli("ingest", "a.csv").status == 0
    assert_holds("ngrams.db", ["one", "two"])


def test_the_limit_of_the_csv_module_is_neither_obeyed_nor_changed(cli):
    Path("a.csv").write_text("id,text\n1,a longer cell\n")
    before = csv.field_size_limit(5)
    try:
        assert cli("ingest", "a.csv").status == 0
        assert csv.field_size_limit() == 5
    finally:
        csv.field_size_limit(before)


def test_parquet_with_nanoseconds_and_nan(cli):
    moment, stamp = 1_769_851_800_123_456_789, pa.timestamp("ns", "UTC")
    columns = {
        "text": ["one"],
        "user": [float("nan")],
        "at": pa.array([moment], stamp),
        "clock": pa.array([1], pa.time64("ns")),
        "edits": pa.array([[{"took": 1}]], pa.list_(pa.struct({"took": pa.duration("ns")}))),
        "seen": pa.array([[(1, moment)]], pa.map_(pa.int8(), stamp)),
    }
    pyarrow.parquet.write_table(pa.table(columns), "a.parquet")
    assert cli("ingest", "a.parquet", "--time-field", "at", "--tag-field", "user=user").status == 0
    [source] = cli("sources", "--json").json["sources"]
    assert (source["time"], source["tags"]) == ("2026-01-31T09:30:00.123456+00:00", [])


def test_without_pyarrow_parquet_says_what_to_install_and_other_files_go_in(cli, monkeypatch):
    Path("a.parquet").write_bytes(b"PAR1")
    Path("b.txt").write_text("A dog is barking.")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    outcome = cli("ingest", "a.parquet", "b.txt", "--json")
    outcome.assert_error("a.parquet", "pip install -e '.[parquet]'")
    assert outcome.json["added"] == 1
