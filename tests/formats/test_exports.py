import bz2
import csv
import gzip
import io
import lzma
import os
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from ngramstore import ArgumentError, Store
from ngramstore.core.stored_tokens import zstd
from tests import reference
from tests.corpora import HARBOUR, as_text, zipf_lines
from tests.servers import missing, wait_until

ODD = ['=1+1 a,b "q" NA', "=1+1 a,b -x @y 猫 z\\"]


def expected(min_count=1):
    counts = reference.count([line.split() for line in ODD], 3)
    return {" ".join(ngram): number for ngram, number in counts.items() if number >= min_count}


@pytest.mark.parametrize("min_count", [1, 2])
def test_duckdb_reads_the_exact_exports_back(taught, min_count):
    model = taught(ODD, order=3, tokenizer="whitespace")
    model.export("m.txt", min_count=min_count), model.export("m.parquet", min_count=min_count)
    text = "read_csv('m.txt', delim='\t', quote='', escape='', header=false, columns={'g': 'TEXT', 'c': 'BIGINT'})"
    assert dict(duckdb.sql(f"SELECT * FROM {text}").fetchall()) == expected(min_count)
    assert dict(duckdb.sql("SELECT ltrim(prefix || ' ' || word), count FROM 'm.parquet'").fetchall()) == expected(
        min_count
    )


def test_csv_cells_stay_text(on_db):
    on_db("learn", as_text(ODD), "--order", 3, "--tokenizer", "whitespace")
    rows = list(csv.DictReader(io.StringIO(on_db("export", "--format", "csv").out)))
    assert not any(row[column].startswith(tuple("=+-@")) for row in rows for column in ("prefix", "word"))
    assert {
        f"{row['prefix'].lstrip(chr(39))} {row['word'].lstrip(chr(39))}".lstrip(): int(row["count"]) for row in rows
    } == expected()


def test_a_failed_export_leaves_the_old_file_and_never_hits_the_database(cli):
    with Store("ngrams.db") as store:
        store.model(create=True)
    Path("out").write_text("old")
    cli("export", "--format", "arpa", "-o", "out").assert_error("empty")
    cli("export", "-o", "ngrams.db").assert_error("database itself", status=2)
    cli("export", "-o", "no/such/folder").assert_error("cannot write")
    assert Path("out").read_text() == "old" and sorted(os.listdir()) == ["ngrams.db", "out"]


@pytest.fixture
def exporting(sqlite):
    with Store(sqlite) as store:
        store.model(create=True).learn(as_text(zipf_lines(20_000)))
    command = [sys.executable, "-m", "ngramstore", "export", "--db", sqlite]
    return lambda *flags: subprocess.Popen([*command, *flags], stdout=subprocess.PIPE, stderr=subprocess.PIPE)


@pytest.mark.parametrize("format", ["counts", "arpa", "parquet"])
def test_a_reader_that_stops_early_ends_it_quietly(exporting, format):
    with exporting("--format", format) as process:
        assert process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(sys.platform != "linux", reason="watches the process through /proc")
def test_a_killed_export_leaves_no_file(exporting, tmp_path):
    def is_writing():
        links = subprocess.run(["ls", "-l", f"/proc/{process.pid}/fd"], capture_output=True, text=True).stdout
        return f"{tmp_path}/" in links

    with exporting("--format", "arpa", "-o", "out") as process:
        wait_until(is_writing)
        process.kill()
    assert process.returncode == -signal.SIGKILL and os.listdir() == []


def read_arpa(text):
    header, *sections, _ = text.split("\n\n")
    entries = [[line.split("\t") for line in section.splitlines()[1:]] for section in sections]
    assert header.splitlines()[1:] == [f"ngram {n}={len(lines)}" for n, lines in enumerate(entries, 1)]
    return {
        tuple(ngram.split()): (float(log10), float(*backoff)) for lines in entries for log10, ngram, *backoff in lines
    }


@pytest.mark.parametrize(("order", "memory"), [(1, "512M"), (3, "512M"), (4, "64K"), (6, "512M")])
def test_backing_off_through_the_arpa_file_gives_kneser_ney(taught, db, order, memory):
    corpus = zipf_lines(3000, vocabulary=60) if order < 6 else ["w1 w2", "w0"]
    plain, output = reference.Model(corpus, order), io.BytesIO()
    with Store(db, memory=memory) as store:
        store.model(taught(corpus, order=order).name).export(output, format="arpa")
    table = read_arpa(output.getvalue().decode())

    def log10(ngram):
        return table[ngram][0] if ngram in table else table.get(ngram[:-1], (0, 0))[1] + log10(ngram[1:])

    for context in [("<s>",), ("<s>", "w1"), ("w0", "w0"), ("w2", "w1")]:
        found = {word: 10 ** log10((*context, word)[-order:]) for word in plain.outcomes}
        assert found == pytest.approx(plain.distribution(context, "kneser-ney"), rel=1e-5)


def test_an_arpa_file_is_not_made_from_damaged_counts(on_db, db):
    on_db("learn", "a b c")
    reference.sql(db, "DELETE FROM ngramstore_ngrams WHERE prefix = 'a' AND word = 'b'")
    on_db("export", "-o", "m.arpa").assert_error("rebuild")
    assert os.listdir() == []


def test_pruning_an_arpa_file_is_refused(taught_once):
    with pytest.raises(ArgumentError, match="sum to 1"):
        taught_once("A b.").export("m.arpa", min_count=2)


@pytest.mark.parametrize(("order", "tokenizer"), [(2, "words"), (3, "whitespace"), (5, "words")])
def test_kenlm_loads_the_arpa_file_and_agrees(taught, order, tokenizer):
    try:
        import kenlm
    except ImportError:
        missing("needs the kenlm package: install the extra of that name, which needs a C++ compiler")
    literals = r"<UNK> <UNK> \<UNK> a<UNK> <Unk> <S> </S> <unk>"
    model = taught(f"{HARBOUR.read_text()}\n\nA literal <s> and <unk>.\n\n{literals}", order=order, tokenizer=tokenizer)
    model.learn("The zebra is on the ferry.", name="gone"), model.forget("gone")
    model.export("m.arpa")
    theirs = kenlm.Model("m.arpa")
    texts = [*model.generate_many(50, smoothing="kneser-ney", seed=1), "The zebra is a literal <s>.", literals]
    for markers in (True, False):
        for score in model.score_many(texts, explain=True, bos=markers, eos=markers):
            line = " ".join(step.token for step in score.steps if step.token != "</s>")
            expected = list(theirs.full_scores(line, bos=markers, eos=markers))
            assert [step.log10 for step in score.steps] == pytest.approx([each[0] for each in expected], abs=1e-4)
            assert [step.length for step in score.steps] == [length * (not oov) for _, length, oov in expected]


@pytest.mark.parametrize("target", ["backup.db", "backup.db-wal", "backup.db-journal", "link", "hard", "app", "duck"])
def test_no_database_is_overwritten(cli, target):
    cli("learn", "a"), cli("copy", "backup.db")
    os.symlink("backup.db", "link"), os.link("ngrams.db", "hard")
    subprocess.run([sys.executable, "-c", "import sqlite3; sqlite3.connect('app').execute('CREATE TABLE t (a)')"])
    duckdb.connect("duck").close()
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    cli("export", "-o", target).assert_error("database", status=2)
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_an_export_is_no_more_readable_than_its_database(cli, mode):
    cli("learn", "a")
    os.chmod("ngrams.db", mode)
    for name, its_mode in (("open", 0o644), ("private", 0o600)):
        Path(name).touch(), os.chmod(name, its_mode)
    umask = os.umask(0o022)
    try:
        for name, wanted in (("new", mode), ("open", mode), ("private", 0o600)):
            assert cli("export", "-o", name).status == 0
            assert os.stat(name).st_mode & 0o777 == wanted
    finally:
        os.umask(umask)


@pytest.mark.parametrize(("ending", "library"), {"gz": gzip, "BZ2": bz2, "xz": lzma, "zst": zstd, "zstd": zstd}.items())
def test_an_ending_compresses_the_format_before_it(taught_once, ending, library):
    model = taught_once("A b.")
    for name in ("m.arpa", "m.csv", "m.parquet", "m"):
        model.export(name), model.export(f"{name}.{ending}")
        assert library.decompress(Path(f"{name}.{ending}").read_bytes()) == Path(name).read_bytes()


@pytest.mark.skipif(sys.platform == "darwin", reason="syncs by another call")
def test_an_export_is_synced_whole_before_it_has_its_name(taught_once, monkeypatch):
    model, seen = taught_once("A b."), []
    monkeypatch.setattr(os, "fsync", lambda file: seen.append((os.fstat(file).st_size, os.path.exists("m"))))
    model.export("m")
    assert seen == [(os.path.getsize("m"), False), (os.path.getsize("."), True)]


@pytest.mark.parametrize("path", ["a\0b", "a\ud800b"])
def test_an_impossible_path(cli, path):
    cli("learn", "a")
    cli("export", "-o", path).assert_error("not a possible path", status=2)
    for command in ("ingest", "perplexity"):
        cli(command, path).assert_error("not a possible path")
