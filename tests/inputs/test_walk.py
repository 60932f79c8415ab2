"""Each file of a folder is found once, under a name of its own."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ngramstore.inputs.path_names import path_of, source_name
from tests.reference import assert_holds


@pytest.mark.parametrize("anywhere", [False, True], ids=["in listings", "anywhere"])
def test_folders_without_inodes(scratch, monkeypatch, anywhere):
    for word in ("one", "two", "three"):
        Path("data", word).mkdir(parents=True)
        Path("data", word, "a.txt").write_text(word)
    model, scandir, stat = scratch.model(create=True), os.scandir, os.stat

    def blind(status):
        return os.stat_result((status.st_mode, 0, 0, *status[3:]))

    class Entry(SimpleNamespace):
        def __fspath__(self):
            return self.path

    def listing(folder):
        for entry in scandir(folder):
            kept = {key: getattr(entry, key) for key in ("name", "path", "is_dir", "is_file", "is_symlink")}
            yield Entry(**kept, stat=lambda entry=entry: blind(entry.stat()))

    model.learn("zero")
    monkeypatch.setattr(os, "scandir", lambda folder: listing(folder) if "data" in str(folder) else scandir(folder))
    if anywhere:
        monkeypatch.setattr(os, "stat", lambda path, **more: blind(stat(path, **more)))
    assert model.ingest("data").added == 3


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not UTF-8")
def test_a_name_that_spells_anothers_escape_is_a_source_of_its_own(cli):
    os.mkdir("data")
    for name, text in {"caf\udce9.txt": "one", r"caf\udce9.txt": "two", r"caf\xe9.txt": "three"}.items():
        Path("data", name).write_text(text)
    for _ in range(2):
        assert cli("ingest", "data", "--sync").status == 0
        assert_holds("ngrams.db", ["one", "two", "three"])
    names = [os.path.basename(source["name"]) for source in cli("sources", "--json").json["sources"]]
    assert names == [r"caf\udce9.txt", r"caf\x5cudce9.txt", r"caf\xe9.txt"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"\\\\\\nté/\n\t\0\x1b\x85\u2028\u2066\udce9", "x5c", "x1b", "udce9"])).map("".join))
def test_a_name_leads_back_to_its_path(path):
    assert source_name(path).isprintable() and path_of(source_name(path)) == path
