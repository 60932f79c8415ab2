"""Ingests the same sentences in every file format, and as each kind of chat export."""

import csv
import gzip
import html
import json
import tarfile
import zipfile
from datetime import UTC, datetime, timedelta

import pyarrow.parquet
from xopen import xopen

from benchmarks.timing import command
from benchmarks.workspace import sentences_of

RECORD_OPTIONS = ["--field", "text", "--name-field", "id", "--tag-field", "user=user", "--time-field", "time"]
_START = datetime(2024, 3, 14, tzinfo=UTC)
_PUBLIC = "https://www.w3.org/ns/activitystreams#Public"


def write_documents(stem, lines):
    page = "<html><body>" + "".join(f"<p>{html.escape(line)}</p>\n" for line in lines) + "</body></html>"
    times = [f"{number // 3600:02}:{number // 60 % 60:02}:{number % 60:02}" for number in range(len(lines))]
    cues = list(enumerate(zip(times, lines, strict=True), 1))
    texts = {
        ".html": page,
        ".md": "\n\n".join(lines),
        ".srt": "".join(f"{number}\n{at},000 --> {at},900\n{line}\n\n" for number, (at, line) in cues),
        ".vtt": "WEBVTT\n\n" + "".join(f"{at}.000 --> {at}.900\n{line}\n\n" for _, (at, line) in cues),
    }
    for suffix, text in texts.items():
        stem.with_suffix(suffix).write_text(text, encoding="utf-8")
    with zipfile.ZipFile(stem.with_suffix(".epub"), "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("META-INF/container.xml", '<container><rootfile full-path="book.opf"/></container>')
        book.writestr("book.opf", '<package><item id="a" href="a.html"/><itemref idref="a"/></package>')
        book.writestr("a.html", page)


def write_chats(folder, lines):
    """Each kind's name, with the arguments that ingest it. The first has the same messages as JSON Lines."""
    rows = [(n, str(n % 500 + 1), _START + timedelta(minutes=n), line) for n, line in enumerate(lines, 1)]
    records = [{"id": n, "user": user, "time": at.isoformat(), "text": text} for n, user, at, text in rows]
    discord = [
        {"id": str(n), "type": "Default", "timestamp": at.isoformat(), "content": text, "author": {"id": user}}
        for n, user, at, text in rows
    ]
    telegram = [
        {"id": n, "type": "message", "date": f"{at:%Y-%m-%dT%H:%M:%S}", "from_id": f"user{user}", "text": text}
        for n, user, at, text in rows
    ]
    slack = [{"user": f"U{user}", "ts": f"{at.timestamp():.6f}", "text": text} for _, user, at, text in rows]
    tweets = [
        {"tweet": {"id_str": str(n), "created_at": f"{at:%a %b %d %H:%M:%S %z %Y}", "full_text": text}}
        for n, _, at, text in rows
    ]
    posts = [
        {"id": str(n), "published": at.isoformat(), "to": [_PUBLIC], "content": f"<p>{html.escape(text)}</p>"}
        for n, _, at, text in rows
    ]
    outbox = [{"type": "Create", "actor": "https://example.social/users/ann", "object": post} for post in posts]
    files = {
        "messages as .jsonl": ("messages.jsonl", "\n".join(map(json.dumps, records))),
        "Discord": ("discord.json", json.dumps({"guild": {}, "channel": {}, "messages": discord}, indent=2)),
        "Telegram": ("result.json", json.dumps({"messages": telegram}, indent=1)),
        "Slack": ("2024-03-14.json", json.dumps(slack, indent=4)),
        "WhatsApp": ("chat.txt", "".join(f"{at:%d/%m/%Y, %H:%M} - {user}: {text}\n" for _, user, at, text in rows)),
        "Twitter": ("tweets.js", "window.YTD.tweets.part0 = " + json.dumps(tweets, indent=2)),
        "Mastodon": ("outbox.json", json.dumps({"type": "OrderedCollection", "orderedItems": outbox})),
    }
    folder.mkdir(exist_ok=True)
    for kind, (name, text) in files.items():
        (folder / name).write_text(text, encoding="utf-8")
        yield kind, [folder / name, *(RECORD_OPTIONS if name.endswith(".jsonl") else [])]


def ingest_times(work):
    """(format, seconds) for the same sentences, each a line or a record."""
    lines, stem = list(sentences_of(work.sets[work.small])), work.folder / "format"
    text, records = "\n".join(lines).encode(), [{"id": number, "text": line} for number, line in enumerate(lines)]
    stem.with_suffix(".txt").write_bytes(text)
    stem.with_suffix(".gz").write_bytes(gzip.compress(text, 6))
    for suffix in (".bz2", ".xz", ".zst"):
        with xopen(stem.with_suffix(suffix), "wb", threads=0) as file:
            file.write(text)
    with zipfile.ZipFile(stem.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", text)
    with tarfile.open(stem.with_suffix(".tgz"), "w:gz") as archive:
        archive.add(stem.with_suffix(".txt"), "a.txt")
    for suffix, separator in ((".csv", ","), (".tsv", "\t")):
        with stem.with_suffix(suffix).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=separator).writerows([("id", "text"), *enumerate(lines)])
    stem.with_suffix(".jsonl").write_text("\n".join(map(json.dumps, records)))
    stem.with_suffix(".json").write_text(json.dumps(records))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), stem.with_suffix(".parquet"))
    write_documents(stem, lines)
    paths = sorted(work.folder.glob("format.*"), key=lambda path: (path.suffix != ".txt", path))
    for name, given in [*((path.suffix, [path]) for path in paths), *write_chats(work.folder / "chats", lines)]:
        yield name, command(work.empty("sqlite", "other"), "ingest", *given).seconds
