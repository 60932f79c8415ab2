"""Encodings, compression, archives and folders."""

import bz2
import gzip
import io
import lzma
import os
import sys
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ngramstore import IngestError, InputError, Store
from ngramstore.core.stored_tokens import Packer
from ngramstore.inputs import streams
from tests.corpora import HARBOUR
from tests.reference import assert_holds, stored_rows

TEXT = HARBOUR.read_text()[:2500].replace("shop", "café")
SAVED = {
    "crlf.txt": TEXT.replace("\n", "\r\n").encode(),
    "cr.txt": TEXT.replace("\n", "\r").encode(),
    "bom.txt": TEXT.encode("utf-8-sig"),
    "utf16.txt": TEXT.encode("utf-16"),
    "utf16be.txt": b"\xfe\xff" + TEXT.encode("utf-16-be"),
    "utf32.txt": TEXT.encode("utf-32"),
    "nfd.txt": unicodedata.normalize("NFD", TEXT).encode(),
    "nbsp.txt": TEXT.replace(" ", "\u00a0").encode(),
    "blanks.txt": TEXT.replace("\n", " \t\n").encode(),
    "newline.txt": (TEXT + "\n\n").encode(),
    "a.txt.gz": gzip.compress(TEXT.encode()),
    "a.TXT.BZ2": bz2.compress(TEXT.encode()),
    "a.xz": lzma.compress(TEXT.encode()),
    "a.zst": Packer().pack(TEXT),
}


def learned(cli, *arguments, **keywords):
    name = os.urandom(4).hex()
    outcome = cli("ingest", *arguments, "-m", name, **keywords)
    assert outcome.status == 0, outcome
    return stored_rows("ngrams.db", name)


@pytest.mark.parametrize("name", SAVED)
def test_however_a_text_is_saved_its_counts_are_the_same(cli, name, monkeypatch):
    clean = learned(cli, "-", stdin=TEXT.encode())
    Path(name).write_bytes(SAVED[name])
    monkeypatch.setattr(streams, "_SAMPLE_BYTES", 5)
    monkeypatch.setattr(streams, "READ_BYTES", 3)
    assert learned(cli, name) == clean
    assert learned(cli, "-", stdin=SAVED[name]) == clean


def test_another_encoding_needs_its_flag(cli):
    Path("old.txt").write_bytes("ok\nit’s café".encode("cp1252"))
    cli("ingest", "old.txt").assert_error("old.txt", "line 2", "--encoding")
    cli("ingest", "old.txt", "--encoding", "klingon").assert_error("klingon", status=2)
    assert ("it’s", "café") in learned(cli, "old.txt", "--encoding", "latin-1")


def test_utf16_without_a_bom_is_never_learned_as_letters(cli):
    Path("a.txt").write_bytes("plain words".encode("utf-16-le"))
    cli("ingest", "a.txt").assert_error("--encoding")
    assert ("plain", "words") in learned(cli, "a.txt", "--encoding", "utf-16-le")


MEMBERS = {"in/a.txt": b"a b", "in/b.txt.gz": gzip.compress(b"c d"), ".hidden": b"no", "x.png": b"\x89PNG\0\0\0"}


def pack(name, members):
    if name.endswith(".zip"):
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, data in members.items():
                archive.writestr(path, data)
        return
    with tarfile.open(name, "w:" + name.partition(".tar")[2].lstrip(".")) as archive:
        for path, data in members.items():
            header = tarfile.TarInfo("./" + path)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))


@pytest.mark.parametrize("name", ["all.zip", "all.tar", "all.tar.gz", "all.tar.xz"])
def test_an_archive_is_read_as_a_folder(cli, name):
    pack(name, MEMBERS)
    report = cli("ingest", name, "--json").json
    assert (report["added"], report["skipped"]) == (2, 2)
    assert_holds("ngrams.db", ["a b", "c d"])
    assert sorted(os.listdir()) == [name, "ngrams.db"]
    assert cli("ingest", ".", "--sync", "--json").json["removed"] == 0
    pack(name, {"in/a.txt": b"a b"})
    assert cli("ingest", name, "--sync", "--json").json["removed"] == 1
    assert cli("forget", name, "--json").json["removed"] == 1


@pytest.mark.parametrize("name", ["a.txt.gz", "a.TXT.BZ2", "a.xz", "a.zst", "all.zip", "all.tar.gz"])
@pytest.mark.parametrize("damage", [lambda data: data[:-40], lambda data: data[:20] + bytes(50) + data[70:]])
def test_a_damaged_file_is_named_and_not_learned(cli, name, damage):
    pack(name, {"a.txt": TEXT.encode()}) if name.startswith("all") else Path(name).write_bytes(SAVED[name])
    Path(name).write_bytes(damage(Path(name).read_bytes()))
    outcome = cli("ingest", name)
    assert outcome.status == 1 and name in outcome.err
    assert not Path("ngrams.db").exists()


def test_a_zip_with_a_mangled_name_does_not_lose_other_files(cli):
    pack("all.zip", {"é.txt": b"x"})
    Path("all.zip").write_bytes(Path("all.zip").read_bytes().replace("é".encode(), b"\xff\xff"))
    Path("a.txt").write_text("a")
    cli("ingest", "a.txt", "all.zip").assert_error("all.zip")
    assert_holds("ngrams.db", "a")


def test_a_messy_folder(cli):
    for path, data in {
        "a.txt": b"a b",
        "deep/er/b.TXT": b"c\0d and some more words",
        "deep/notes.md": b"e",
        "empty.txt": b"",
        ".git/config": b"no",
        "photo.jpg": b"\xff\xd8\xff\0\x10JFIF",
        "bad.txt": b"caf\xe9",
    }.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(data)
    os.symlink("..", "deep/loop")
    os.symlink("nowhere", "dangling")
    os.mkfifo("pipe")
    cli("learn", "f")
    outcome = cli("ingest", ".", "--json")
    assert outcome.status == 1 and "bad.txt" in outcome.err
    assert outcome.json["added"] == 3 and outcome.json["skipped"] >= 6
    assert_holds("ngrams.db", ["a b", "c d and some more words", "e", "f"])
    assert {g for g in learned(cli, ".", "--include", "*.md") if len(g) == 1} == {("e",), ("</s>",)}
    assert ("c",) not in learned(cli, ".", "--exclude", "deep/er", "--exclude", "bad.*")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_that_is_not_text_is_escaped(on_db):
    Path("books").mkdir()
    Path(os.fsdecode(b"books/caf\xe9\x1b[2J.txt")).write_text("a b")
    assert on_db("ingest", "books").status == 0
    assert "caf\\udce9\\x1b[2J.txt" in on_db("sources").out
    assert on_db("ingest", "books", "--sync", "--json").json["unchanged"] == 1


def test_a_blob_goes_in_at_the_highest_order(on_db, db):
    blob = os.urandom(2000).hex()
    assert on_db("ingest", "-", "--order", 10, stdin=f"log {blob} end".encode()).status == 0
    assert_holds(db, [["log", *(blob[start : start + 255] for start in range(0, 4000, 255)), "end"]], 10)


contents = st.binary(max_size=60) | st.text(max_size=60).map(str.encode) | st.text('a,;"\n{}[]:1 ').map(str.encode)


@settings(max_examples=120)
@given(
    contents,
    st.sampled_from(["txt", "txt", "csv", "json", "gz", "zip", "tar", "parquet"]),
    st.sampled_from(["words", "chars"]),
)
def test_any_bytes_give_the_same_counts_on_both_databases_or_a_clear_error(sqlite, postgres, data, suffix, tokenizer):
    name = os.urandom(6).hex()
    Path(f"{name}.{suffix}").write_bytes(data)
    results = []
    for db in (sqlite, postgres):
        with Store(db) as store:
            try:
                store.model(name, create=True, lazy=True, tokenizer=tokenizer).ingest(f"{name}.{suffix}")
                results.append(stored_rows(db, name))
            except InputError as error:
                assert name in str(error) if isinstance(error, IngestError) else "no text" in str(error)
                results.append(str(error))
    assert results[0] == results[1]
