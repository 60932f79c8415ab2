"""Archives and compressed files are read whole, or they fail."""

import bz2
import gzip
import io
import lzma
import stat
import struct
import tarfile
import zipfile
from pathlib import Path

import pytest

from ngramstore.core.stored_tokens import Packer
from tests.reference import assert_holds

SECOND_HEADER = 1024
PACKERS = {"xz": lzma.compress, "bz2": bz2.compress, "gz": gzip.compress, "zst": lambda b: Packer().pack(b.decode())}


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: flipped(data, SECOND_HEADER + 3),
        lambda data: data[:SECOND_HEADER],
        lambda data: data[: SECOND_HEADER + 100],
        lambda data: data[:SECOND_HEADER] + bytes(512) + data[SECOND_HEADER + 512 :],
    ],
    ids=["flipped", "cut before", "cut within", "wiped"],
)
def test_a_damaged_tar_fails_and_nothing_of_it_is_removed(cli, damage):
    words = ["one", "two", "three", "four"]
    path = Path("data/a.tar")
    path.parent.mkdir()
    with tarfile.open(path, "w") as tape:
        for word in words:
            member = tarfile.TarInfo(word)
            member.size = len(word)
            tape.addfile(member, io.BytesIO(word.encode()))
    cli("ingest", "data")
    path.write_bytes(damage(path.read_bytes()))
    cli("ingest", "data", "--sync").assert_error("a.tar", "byte 1,024")
    assert_holds("ngrams.db", words)


@pytest.mark.parametrize("padding", [0, 4, 200_000])
def test_padding_between_xz_streams(cli, padding):
    Path("a.xz").write_bytes(b"".join(lzma.compress(text) + bytes(padding) for text in (b"one\n", b"", b"two\n")))
    assert cli("ingest", "a.xz").status == 0
    assert_holds("ngrams.db", ["one", "two"])


@pytest.mark.parametrize("ending", PACKERS)
def test_a_damaged_or_cut_second_stream_fails_the_file(cli, ending):
    first, second = map(PACKERS[ending], (b"one\n", b"two\n"))
    for rest in (flipped(second, 1), second[:-3]):
        Path(f"a.{ending}").write_bytes(first + rest)
        cli("ingest", f"a.{ending}").assert_error("cannot be read")


def test_zstd_that_opens_with_a_skippable_frame_as_pzstd_writes_it(cli):
    frames = [Packer().pack(text) for text in ("one\n", "two\n")]
    Path("a.zst").write_bytes(b"".join(struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame for frame in frames))
    assert cli("ingest", "a.zst").status == 0
    assert_holds("ngrams.db", ["one", "two"])


def test_a_link_in_a_zip_is_not_text(cli):
    link = zipfile.ZipInfo("link.txt")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile("a.zip", "w") as folder:
        folder.writestr("a.txt", "one")
        folder.writestr(link, "a.txt")
    cli("ingest", "a.zip")
    assert_holds("ngrams.db", ["one"])
