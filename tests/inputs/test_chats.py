"""Chat exports, as their makers write them."""

import gzip
import json
import random
import shutil
from pathlib import Path

import pytest

from ngramstore import InputError, Store
from ngramstore.inputs import streams
from ngramstore.inputs.documents import opened
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.walk import Walk
from tests.reference import assert_holds

PUBLIC = "https://www.w3.org/ns/activitystreams#Public"
ANN = "https://example.social/users/ann"
NOON, UNIX_NOON = "2024-03-14T12:00:00", "1710417600"


def discord(number, content, user="1", bot=False, type="Default"):
    author = {"id": user, "name": "n", "isBot": bot}
    return {
        "id": str(number),
        "type": type,
        "timestamp": "2024-03-14T14:00:00.000+02:00",
        "content": content,
        "author": author,
    }


def telegram(number, text, user="user1", **more):
    times = {"date": "2024-03-14T15:00:00", "date_unixtime": UNIX_NOON}
    return {"id": number, "type": "message", **times, "from": "N", "from_id": user, "text": text, **more}


def slack(number, text, **more):
    return {"type": "message", "user": "U1", "text": text, "ts": f"{UNIX_NOON}.00000{number}", **more}


def tweet(number, text, **more):
    return {"tweet": {"id_str": str(number), "created_at": "Thu Mar 14 12:00:00 +0000 2024", "full_text": text, **more}}


def toot(number, content, to, cc=()):
    post = {"id": f"{ANN}/statuses/{number}", "published": NOON + "Z", "to": to, "cc": cc, "content": content}
    return {"type": "Create", "actor": ANN, "object": post}


def script(name, value):
    return f"window.YTD.{name}.part0 = {json.dumps(value, indent=2)}"


# Each export's files, the sentences and the user that it gives, and how many of its messages are left out.
EXPORTS = {
    "Discord": (
        {
            "general.json": {
                "guild": {"id": "9"},
                "channel": {"id": "8"},
                "messages": [
                    discord(1, "good morning"),
                    discord(2, "beep", "2", bot=True),
                    discord(3, "Pinned a message.", type="ChannelPinnedMessage"),
                    discord(4, "so it is\ud83d", type="Reply"),
                    discord(5, ""),
                ],
                "messageCount": 5,
            },
            "general.json_Files/notes.txt": "secret",
        },
        ["good morning", "so it is"],
        "1",
        3,
    ),
    "Telegram": (
        {
            "result.json": {
                "name": "Plants",
                "type": "private_group",
                "id": 5,
                "messages": [
                    {"id": 1, "type": "service", "date": NOON, "actor_id": "user1", "text": ""},
                    telegram(2, ["please do ", {"type": "bold", "text": "not"}, " water it"]),
                    telegram(3, "news", forwarded_from=None),
                    telegram(4, "a gif", via_bot="@gif"),
                ],
            },
            "files/notes.txt": "secret",
        },
        ["please do not water it"],
        "user1",
        3,
    ),
    "Telegram account": (
        {
            "result.json": {
                "about": "Here is the data you requested.",
                "personal_information": {"bio": "secret"},
                "chats": {
                    "list": [
                        {"type": "bot_chat", "id": 7, "messages": [telegram(1, "one"), telegram(2, "beep", "user7")]},
                        {"type": "personal_chat", "id": 777000, "messages": [telegram(1, "code", "user777000")]},
                    ]
                },
                "left_chats": {"list": [{"type": "private_group", "id": 8, "messages": [telegram(1, "two")]}]},
            }
        },
        ["one", "two"],
        "user1",
        2,
    ),
    "Slack": (
        {
            "D01/2024-03-14.json": [slack(1, "secret")],
            "aboard/2024-03-14.json": [slack(1, "secret")],
            "all/2024-03-14.json": [
                slack(1, "tea &amp; <https://example.org|cake>"),
                slack(2, "<@U1> has joined the channel", subtype="channel_join"),
                slack(3, "beep", bot_id="B1"),
            ],
            "channels.json": [{"id": "C1", "name": "all"}],
            "groups.json": [{"id": "G1", "name": "aboard"}],
            "dms.json": [{"id": "D01"}],
            "users.json": [{"id": "U1", "name": "secret"}],
        },
        ["tea & cake"],
        "U1",
        2,
    ),
    "Twitter": (
        {
            "data/tweets.js": script(
                "tweets",
                [
                    tweet(1, "Tea &amp; toast https://t.co/a", entities={"media": [{"url": "https://t.co/a"}]}),
                    tweet(2, "RT @bo: hello"),
                ],
            ),
            "data/tweets-part1.js": script("tweets", [tweet(3, "more")]) + ";\n",
            "data/account.js": script("account", [{"account": {"email": "secret", "accountId": "42"}}]),
            "data/direct-messages.js": script("direct_messages", [{"text": "secret"}]),
            "data/deleted-tweets.js": script("deleted_tweets", [tweet(4, "secret")]),
            "data/README.txt": "secret",
            "assets/js/main.js": "secret",
            "Your archive.html": "<p>secret</p>",
        },
        ["Tea & toast", "more"],
        "42",
        1,
    ),
    "Mastodon": (
        {
            "outbox.json": {
                "@context": "https://www.w3.org/ns/activitystreams",
                "type": "OrderedCollection",
                "orderedItems": [
                    toot(1, "<p>I&#39;m baking.</p><p>Bread first.</p>", [PUBLIC]),
                    {"type": "Announce", "actor": ANN, "to": [PUBLIC], "object": "https://example.org/1"},
                    toot(2, "<p>secret</p>", ["https://example.org/users/bo"]),
                    toot(3, "<p>secret</p>", [ANN + "/followers"], [PUBLIC]),
                ],
            },
            "actor.json": {"summary": "secret"},
            "likes.json": {"type": "OrderedCollection", "orderedItems": ["secret"]},
        },
        ["I'm baking .", "Bread first ."],
        ANN,
        3,
    ),
    "WhatsApp": (
        {
            "WhatsApp Chat with Bo.txt": "3/14/24, 10:00 - Messages and calls are end-to-end encrypted.\n"
            "3/14/24, 10:01 - Bo: <Media omitted>\n3/14/24, 12:00 - Bo: nearly there\nten minutes\n",
            "Al.vcf": "secret",
        },
        ["nearly there", "ten minutes"],
        "Bo",
        2,
    ),
}


def save(kind):
    folder = Path(f"{kind} export")
    for name, content in EXPORTS[kind][0].items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return folder


def read(path, **keywords):
    options, found = ReadOptions(**keywords), []
    for file in Walk(path, options, []):
        with opened(file, options, "words") as reader:
            found += [(*record.texts, *record.tags, record.time and record.time[:19]) for record in reader.records()]
    return found


@pytest.mark.parametrize("packing", ["folder", "zip", "gztar"])
@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_gives_its_public_messages_and_nothing_else(cli, kind, packing):
    _, sentences, user, left_out = EXPORTS[kind]
    path = save(kind) if packing == "folder" else shutil.make_archive("packed", packing, ".", save(kind))
    report = cli("ingest", path, "--json").json
    assert (report["exports"], report["left_out"], report["failures"]) == ([kind.split()[0]], left_out, [])
    assert_holds("ngrams.db", sentences)
    sources = cli("sources", "--json").json["sources"]
    assert {(*source["tags"], source["time"][:19]) for source in sources} == {(f"user:{user}", NOON)}


@pytest.mark.parametrize("kind", EXPORTS)
def test_forgotten_messages_stay_out(store, kind):
    model = store.model(create=True)
    added = model.ingest(save(kind)).added
    assert model.forget(tags=[f"user:{EXPORTS[kind][2]}"]).removed == added
    assert (model.ingest(save(kind)).forgotten, model.sources()) == (added, [])


def test_a_forgotten_message_stays_out_of_a_chat_whose_lines_have_moved(cli):
    Path("a.txt").write_text("3/14/24, 10:00 - Al: first\n3/14/24, 10:01 - Bo: hush\n")
    assert "recognised WhatsApp export" in cli("ingest", "a.txt").out
    cli("forget", "--tag", "user:Bo")
    Path("a.txt").write_text("3/14/24, 10:01 - Bo: hush\n3/15/24, 10:00 - Al: last\n")
    cli("ingest", "a.txt")
    assert_holds("ngrams.db", ["last"])


def test_private_parts_stay_out_even_when_they_are_named(cli):
    folder = save("Slack")
    cli("ingest", *folder.glob("*/*.json"))
    cli("ingest", folder / "D01").assert_error("private")
    cli("ingest", save("Twitter") / "data/direct-messages.js").assert_error("public tweets")
    (folder / "channels.json").write_text("[{")
    cli("ingest", folder).assert_error("private")
    assert_holds("ngrams.db", ["tea & cake"])


@pytest.mark.parametrize(("listed", "on_disk"), [("caf\u00e9", "cafe\u0301"), ("cafe\u0301", "caf\u00e9")])
def test_a_slack_channel_is_found_however_its_accents_are_composed(cli, listed, on_disk):
    folder = save("Slack")
    (folder / "all").rename(folder / on_disk)
    (folder / "channels.json").write_text(json.dumps([{"id": "C1", "name": listed}]))
    cli("ingest", folder)
    assert_holds("ngrams.db", ["tea & cake"])


def test_files_beside_an_export_are_still_read(cli):
    folder = save("Telegram")
    (folder / "book.txt").write_text("a book")
    (folder / "groups.json").write_text('[{"id": 1, "name": "a club"}]')
    (folder / "WhatsApp Chat with Bo.txt").write_text("3/14/24, 12:00 - Bo: hello")
    cli("ingest", folder)
    assert_holds("ngrams.db", ["please do not water it", "a book", "a club", "hello"])


def test_one_file_may_be_compressed_or_piped(cli):
    data = (save("Telegram") / "result.json").read_bytes()
    Path("result.json.gz").write_bytes(gzip.compress(data))
    cli("ingest", "result.json.gz")
    cli("ingest", "-", stdin=data.replace(b"water", b"feed"))
    assert_holds("ngrams.db", ["please do not water it", "please do not feed it"])


def test_options_override_or_add_to_what_was_recognised():
    path = save("Discord") / "general.json"
    assert "beep" in read(path, field="messages[].content")[0]
    assert read(path, where=["type=Reply"], tag_fields={"name": "author.name"}) == [
        ("so it is", "user:1", "name:n", NOON)
    ]
    assert read(save("Twitter") / "data/tweets-part1.js") == [("more", "user:42", NOON)]


@pytest.mark.parametrize("kind", EXPORTS)
def test_where_the_pieces_of_a_file_end_makes_no_difference(kind, monkeypatch):
    whole = read(save(kind))
    monkeypatch.setattr(streams, "_SAMPLE_BYTES", 7)
    monkeypatch.setattr(streams, "READ_BYTES", 3)
    assert whole and read(save(kind)) == whole


@pytest.mark.parametrize(
    "header",
    [
        "3/14/24, 9:05\u202fPM - ",
        "14/03/2024, 9:05 p. m. - ",
        "14/03/2024 à 21:05 - ",
        "14.03.24, 21:05 - ",
        "14.03.24, 9:05 abends - ",
        "14.3.2024 klo 21.05 - ",
        "14-03-2024 21:05 - ",
        "14/03/24 21.05 - ",
        "2024/3/14 晚上9:05 - ",
        "2024-03-14 21:05 - ",
        "١٤\u200f/٣\u200f/٢٠٢٤، ٩:٠٥ م - ",
        "[14/03/2024, 21:05:00] ",
        "[3/14/24, 9:05:00\u202fPM] ",
        "[14.03.24, 21:05:00] ",
        "[2024-03-14 21:05] ",
        "[2024-03-14, 9:05:00 PM] ",
        "14.03.24, 21:05:00: ",
    ],
)
def test_whatsapp_on_each_phone_and_in_each_country(header):
    Path("_chat.txt").write_bytes(f"\ufeff{header}Bo Li: see: this\r\nand that\r\n".encode())
    assert read("_chat.txt") == [("see: this\nand that", "user:Bo Li", "2024-03-14T21:05:00")]


def test_what_whatsapp_wrote_itself_is_left_out():
    android = [
        'Bo changed the subject to "plan: b"',
        "Bo: <Medien ausgeschlossen>",
        "Bo: This message was deleted",
        "Bo: IMG-20240314-WA0001.jpg (file attached)\none",
        "Bo: two <This message was edited>",
        "Bo: open notes.txt (the old one)",
    ]
    Path("a.txt").write_text("".join(f"3/14/24, 12:00 PM - {line}\n" for line in android))
    assert [text for text, *_ in read("a.txt")] == ["one", "two", "open notes.txt (the old one)"]
    at = "[14/03/2024, 12:00:00]"
    Path("b.txt").write_text(
        f"{at} Club: \u200eBo added you\n\u200e{at} Bo: \u200eBild weggelassen\n"
        f"\u200e{at} Bo: a.pdf • \u200e2 pages \u200edocument omitted\n"
        f"\u200e{at} ~\u202fAl: look \u200e<attached: 1.jpg>\n"
    )
    assert read("b.txt") == [("look", "user:Al", NOON)]


def test_dates_with_two_readings_are_never_guessed(cli):
    Path("a.txt").write_text("3/4/24, 10:00 - Bo: one\n")
    assert read("a.txt") == [("one", "user:Bo", None)]
    assert "--time-format" in cli("ingest", "a.txt").err
    cli("ingest", "a.txt", "--time-format", "%d/%m/%y, %H:%M")
    assert cli("sources", "--json").json["sources"][0]["time"].startswith("2024-04-03T10:00")
    Path("a.txt").write_text("3/4/24, 10:00 - Bo: one\n3/14/24, 10:00 - Bo: two\n")
    assert read("a.txt")[0][2] == "2024-03-04T10:00:00"
    cli("ingest", "a.txt", "--time-format", "%d/%m/%y").assert_error("3/14/24", "--time-format")


@pytest.mark.parametrize("line", ["2024-03-14 10:00:01 - INFO: up", "[2024-03-14 10:00:01] INFO: up"])
def test_a_log_is_no_chat(cli, line):
    Path("log.txt").write_text(line)
    assert cli("ingest", "log.txt", "--json").json["exports"] == []


def test_an_export_that_is_cut_short_changes_nothing(cli):
    path = save("Discord") / "general.json"
    cli("ingest", path)
    path.write_text(path.read_text().replace("good", "bad")[:-200])
    cli("ingest", path).assert_error("cut short")
    assert_holds("ngrams.db", EXPORTS["Discord"][1])


def test_an_export_beyond_the_memory_limit_is_refused():
    with open("a.txt", "w") as file:
        file.writelines("3/14/24, 10:00 - Bo: hello\n" * 100_000 for _ in range(22))
    with Store("a.db", memory="200M") as store, pytest.raises(InputError, match="too large a WhatsApp export"):
        store.model(create=True).ingest("a.txt")


@pytest.mark.parametrize("kind", EXPORTS)
def test_damage_gives_only_clean_errors(kind):
    rng = random.Random(1)
    path = next(Path(file.path) for file in Walk(save(kind), ReadOptions(), []))
    text, outcomes = path.read_text(), set()
    for _ in range(300):
        words = text.split(" ")
        at = rng.randrange(len(words))
        words[at] = rng.choice(
            ["null,", "[],", "{},", "1e999,", '"x",', "", "\n99/99/99, 10:00 -", words[at][::-1], "7\n"]
        )
        path.write_text(" ".join(words))
        try:
            outcomes.add(type(read(path)))
        except InputError:
            outcomes.add(InputError)
    assert outcomes == {list, InputError}
