"""HTML, EPUB, Markdown and subtitles."""

import io
import random
import zipfile
from pathlib import Path

import pytest

from ngramstore import InputError
from ngramstore.inputs.documents import opened
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.prose import markup
from ngramstore.inputs.walk import Walk
from tests.reference import assert_holds

SENTENCES = ["Night", "We should leave before dark .", "Tea & toast ?"]
PAGE = """<?xml version="1.0"?><html><head><title/><style>p {}</style></head><body>
<nav><ul><li><nav>Home</nav></li></ul></nav><h1>Night</h1><script>var a = "<p>";</script><!-- no -->
<p>We <i>should</i> le<b>ave</b><span epub:type="pagebreak">12</span>
before dark.<p hidden>no</p><pre>x = 1</pre><div>Tea &amp; toast?</div><footer>Legal</footer></body></html>"""
DOCUMENTS = {
    "a.html": PAGE,
    "a.md": "---\ntitle: no\n---\n# Night\n\nWe *should* [leave](http://a.example)\nbefore dark.[^1]\n\n"
    "```\nx = 1\n```\n\n- ![no](a.png)Tea & `toast`?\n",
    "a.srt": "1\n00:00:00,000 --> 00:00:00,500\n{\\an8}Night\n\n2\n00:00:01,000 --> 00:00:03,500\n"
    "<i>We should leave</i>\nbefore dark.\n\n3\n00:00:04,000 --> 00:00:05,000\n- [sighs]\n- Tea & toast?\n",
    "a.vtt": "WEBVTT\nKind: a\n\nNOTE no\n\nSTYLE\n::cue { color: red }\n\nintro\n00:00.000 --> 00:00.500\nNight\n\n"
    "00:01.000 --> 00:02.000 align:start\n<v Ann>We should leave\n\n00:02.000 --> 00:03.000\nbefore dark.\n\n"
    "00:04.000 --> 00:05.000\nTea &amp; toast?\n",
}


def epub(**more):
    members = {
        "META-INF/container.xml": '<container xmlns="urn:c"><rootfile full-path="b/book.opf"/></container>',
        "b/book.opf": '<package xmlns="urn:p"><item id="n" href="nav.xhtml" properties="nav"/>'
        '<item id="c" href="one%201.xhtml" media-type="application/xhtml+xml"/>'
        '<itemref idref="n"/><itemref idref="c"/></package>',
        "b/nav.xhtml": "<p>Contents</p>",
        "b/one 1.xhtml": PAGE,
    }
    with zipfile.ZipFile(data := io.BytesIO(), "w") as book:
        for name, text in (members | more).items():
            book.writestr(zipfile.ZipInfo(name), text)
    return data.getvalue()


FILES = {name: text.encode() for name, text in DOCUMENTS.items()} | {"a.epub": epub()}


@pytest.mark.parametrize("name", FILES)
def test_a_document_gives_its_prose_alone(cli, name):
    Path(name).write_bytes(FILES[name])
    assert cli("ingest", name).status == 0
    assert_holds("ngrams.db", SENTENCES)


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_saved_on_windows_in_a_folder(cli, name):
    Path("in").mkdir()
    Path("in", name.upper()).write_bytes(DOCUMENTS[name].replace("\n", "\r\n").encode("utf-16"))
    cli("ingest", "in")
    assert_holds("ngrams.db", SENTENCES)


def test_format_stands_in_for_the_ending(cli):
    Path("a.md").write_text("# Night")
    cli("ingest", "a.md", "--format", "text")
    cli("ingest", "-", "--format", "epub", stdin=epub())
    assert_holds("ngrams.db", ["# Night", *SENTENCES])


def test_automatic_captions_give_each_line_once(cli):
    Path("a.vtt").write_text(
        "WEBVTT\n\n00:00.000 --> 00:01.000\n \nwe<00:00.500><c> go</c>\n\n00:01.000 --> 00:01.010\nwe go\n \n\n"
        "00:01.010 --> 00:02.000\nwe go\nat<00:01.500><c> dusk</c>\n"
    )
    cli("ingest", "a.vtt")
    assert_holds("ngrams.db", ["we go", "at dusk"])


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.epub", epub()[:-40], "not a whole EPUB"),
        ("a.epub", epub(**{"META-INF/encryption.xml": '<e><CipherReference URI="b/one%201.xhtml"/></e>'}), "DRM"),
        ("a.srt", b"Only prose.", "not valid SRT"),
        ("a.vtt", b"WEBVTT\n\n0:1 --> 0:2\nlost\n", "malformed times"),
        ("a.html", b"<p>a" * 1000, "split it"),
    ],
    ids=["cut", "locked", "no cues", "times", "long"],
)
def test_a_document_that_cannot_be_read_is_refused(cli, name, data, cause, monkeypatch):
    monkeypatch.setattr(markup, "MAX_DOCUMENT_CHARS", 1000)
    Path(name).write_bytes(data)
    cli("ingest", name).assert_error(cause)


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_only_clean_errors(name):
    rng, read = random.Random(1), 0
    for _ in range(300):
        data = bytearray(FILES[name])
        at = rng.randrange(len(data))
        data[at : at + rng.randrange(3)] = rng.choice(
            [b"", b"\n", b"\n\n", b"<", b"9" * 30, b"-->", b"\xff", b"[", b"x"]
        )
        Path(name).write_bytes(data)
        [file] = Walk(name, ReadOptions(), [])
        try:
            with opened(file, ReadOptions(), "words") as reader:
                read += any(block.text for block in reader.blocks())
        except (InputError, OSError):
            continue
    assert read
