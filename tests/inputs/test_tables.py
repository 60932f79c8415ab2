"""No row of a table is merged, dropped or mistaken, and the parsers give only clean errors."""

import csv
import io
import json
import random
from contextlib import nullcontext

import pytest

from ngramstore import InputError
from ngramstore.inputs.documents import opened
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.walk import File


def read(name, content, **options):
    """The texts, and the number of broken records."""
    data = content if isinstance(content, bytes) else content.encode()
    file = File(name, lambda: nullcontext(io.BytesIO(data)), named=True, rereadable=True)
    with opened(file, ReadOptions(**options), "words") as reader:
        return [text for record in reader.records() for text in record.texts], reader.content.broken.count


@pytest.mark.parametrize("before", [0, 100, 198, 300])
@pytest.mark.parametrize("row", ["{n}\t{text}\t2", "{n}\t2\t{text}", "{text}\t{n}\t2"])
@pytest.mark.parametrize("quoted", [['"Sit down.', "The tea is hot.", 'Drink it."'], ['"No," he said.', '"Why?"']])
def test_quotes_in_a_tsv_with_no_quoting_are_text_wherever_they_are(before, row, quoted):
    texts = ["Plain words."] * before + quoted + ["The end."]
    body = "".join(row.format(n=n, text=text) + "\n" for n, text in enumerate(texts))
    assert read("a.tsv", row.format(n="id", text="said").replace("2", "votes") + "\n" + body, field="said")[0] == texts
    assert read("a.tsv", body, column=row.split("\t").index("{text}") + 1)[0] == texts


HEADERLESS = 'We won!\t7\tab1\n"She said ""go""."\t4,7\tab2\nGood, thanks\t1\tab3\nlate\t2\tab4\n'


def test_a_table_with_no_header_is_read_by_column():
    assert read("a.tsv", HEADERLESS, column=1)[0] == ["We won!", 'She said "go".', "Good, thanks", "late"]
    assert read("a.tsv", HEADERLESS, column=1, where="2=4,7")[0] == ['She said "go".']
    assert read("a.csv", "1;Yes, do\n2;No, thanks\n", column=2)[0] == ["Yes, do", "No, thanks"]
    assert read("a.csv", "Yes, do\nNo\nMaybe\n", column=1)[0] == ["Yes, do", "No", "Maybe"]
    with pytest.raises(InputError, match="1 to 3"):
        read("a.tsv", HEADERLESS, column=4)


@pytest.mark.parametrize(
    ("content", "field"),
    [
        (HEADERLESS, "1"),
        (HEADERLESS, "7"),
        (HEADERLESS, "late"),
        (HEADERLESS, None),
        ("1\tThe ferry left.\n2\tRain fell.\n", None),
        ("1\tThe ferry left.\n2\tRain fell.\n", "1"),
        ("2026-01-01\thello\n2026-01-02\tgoodbye\n", None),
        ("ham\tSee you\nspam\tWin now\n", None),
        ("1\tearly\n\n2\tlate\n\n3\tnever\n", "late"),
        ("Ada\nGrace\n", None),
    ],
)
def test_a_row_of_data_is_never_taken_for_the_header(content, field):
    with pytest.raises(InputError) as refusal:
        read("a.tsv", content, field=field)
    assert "--column" in refusal.value.message.flags


def test_bars_need_no_quoting_and_ragged_rows_are_no_single_column():
    assert read("a.csv", 'a1|"Sit.\na2|Eat, now.\na3|"Go."\n', column=2)[0] == ['"Sit.', "Eat, now.", '"Go."']
    with pytest.raises(InputError, match="needs quotes"):
        read("a.csv", "Yes,1\nNo, thanks,2\nWell, yes, do,3\n", column=1)


def test_columns_that_pandas_numbered_and_columns_of_one_name():
    assert read("a.csv", ",0,1\n0,a b,c\n", field="0")[0] == ["a b"]
    with pytest.raises(InputError, match="text, column 2"):
        read("a.csv", "text,text\na,b\n")


@pytest.mark.parametrize(
    ("name", "content", "broken"),
    [
        ("a.csv", b'id,text\n1,a\n2,x,y\n3,"open\n4,"b"\n5,"caf\xe9\nmore"\n6,c\n', 3),
        ("a.tsv", b"id\ttext\n1\ta\nstray\n2\tb\n3\t\xe9\n4\tc", 2),
        ("a.jsonl", b'{"text": "a"}\n{"text":\n{"text": "b"}\n[INFO] up\n{"text": "\xe9"}\n{"text": "c"}\n{"te', 4),
        ("a.jsonl", b'{"text": "a"}\n{"text": {"x": 1}}\n{"text": "b"}\n{"text": "c"}', 1),
        ("a.json", b'[\n {"text": "a"},\n {\n  oops,\n  {"text": "x"}\n },\n {"text": "b"},\n {"text": "c"}\n]', 1),
        ("a.json", b'[{"text": "a"}, {"text": "\xe9"}, {"text": "b"}, {"text": "c"}]', 1),
    ],
)
def test_a_broken_record_costs_no_other(name, content, broken):
    assert read(name, content, field="text", skip_broken=True) == (["a", "b", "c"], broken)
    with pytest.raises(InputError, match="line"):
        read(name, content, field="text")


@pytest.mark.parametrize("content", ['[{"text": "a"}, {oops}, {"text": "b"}]', "oops\nagain\n"])
def test_what_cannot_be_skipped_safely_is_refused(content):
    with pytest.raises(InputError, match="line 1"):
        read("a.json", content, field="text", skip_broken=True)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
def test_what_the_csv_module_writes_comes_back(separator, quoting):
    chance = random.Random(quoting)
    for _ in range(60):
        pieces = ["a", "b c", '"', ",", ";", "|", "'", "\nd"]
        texts = ["".join(chance.choices(pieces, k=chance.randint(1, 5))) for _ in range(chance.randint(1, 9))]
        place = chance.randrange(3)
        rows = [["id", "n"], *([n, 5] for n in range(len(texts)))]
        for row, text in zip(rows, ["text", *texts], strict=True):
            row.insert(place, text)
        written = io.StringIO()
        csv.writer(written, delimiter=separator, quoting=quoting).writerows(rows)
        assert read("a.csv", written.getvalue(), field="text")[0] == texts


@pytest.mark.parametrize("kind", ["csv", "tsv", "json", "jsonl"])
def test_damage_gives_records_or_a_clean_error(kind):
    chance = random.Random(kind)
    records = [{"id": n, "at": "3 May 2024", "text": 'a "b", c'} for n in range(4)]
    table = "id,at,text\n" + '1,3 May 2024,"a ""b""\nc"\n' * 4
    sound = {"csv": table, "tsv": table.replace(",", "\t"), "json": json.dumps(records, indent=1)}
    sound["jsonl"] = "\n".join(map(json.dumps, records))
    junk = [b"", b"\xff", b"\0", b"# ", b"sep=", b"99", *(bytes([byte]) for byte in b'"\n\r\t,;[]{}\\ :')]
    choices = [{}, {"field": "text"}, {"column": 3}, {"field": "text", "time_field": "at", "where": "id!=2"}]
    outcomes = set()
    for _ in range(1500):
        data = sound[kind].encode()
        for _ in range(chance.randint(1, 4)):
            at = chance.randint(0, len(data))
            data = data[:at] + chance.choice(junk) + data[at + chance.choice([0, 1, 1, 30]) :]
        try:
            read(f"a.{kind}", data, skip_broken=chance.random() < 0.5, **chance.choice(choices))
            outcomes.add("read")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
