"""The kinds of export: how each begins, where its messages are, and what to take from one."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ngramstore.inputs.chats import whatsapp
from ngramstore.inputs.chats.json_lists import items, telegram_items
from ngramstore.inputs.chats.message import Message
from ngramstore.inputs.cleaning import html_text
from ngramstore.inputs.options import ReadOptions

_TELEGRAM_ITSELF = "777000"  # the sender of login codes
_SLACK_WRITTEN = (None, "thread_broadcast", "reply_broadcast", "me_message", "file_share")
_SLACK_LINK = re.compile(r"<((?:https?|mailto|tel):[^<>|]*)(?:\|([^<>]*))?>")
_ESCAPE = re.compile(r"&(?:amp|lt|gt|quot|#39);")
_EVERYONE = {"https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public"}


@dataclass(frozen=True)
class Kind:
    name: str
    entries: Callable[[Iterable[str], ReadOptions], Iterator[Any]]
    message: Callable[[Any], Message | None]
    """None for an entry that is left out."""
    message_bytes: int
    """What a short message takes in the file, from which their number is estimated."""
    has_ids: bool = True


def _discord(entry: Any) -> Message | None:
    author = entry["author"]
    forwarded = (entry.get("reference") or {}).get("type") == "Forward"
    # The exporter writes a type that it has no name for as a number, as early versions did for replies.
    if str(entry.get("type", "Default")) not in ("Default", "Reply", "0", "19") or author.get("isBot") or forwarded:
        return None
    return Message(entry["id"], author.get("id") or author["name"], entry["timestamp"], entry["content"])


def _telegram(entry: Any) -> Message | None:
    chat, user = entry["chat"], entry.get("from_id") or entry.get("from")
    sender = str(user).removeprefix("user")
    is_service = entry["type"] != "message" or sender == _TELEGRAM_ITSELF or chat.get("type") == "verification_codes"
    is_bot = "via_bot" in entry or (chat.get("type") == "bot_chat" and sender == str(chat.get("id")))
    if is_service or is_bot or "forwarded_from" in entry:
        return None
    parts = entry.get("text", "")
    text = parts if type(parts) is str else "".join(part if type(part) is str else part["text"] for part in parts)
    return Message(entry["id"], user, entry.get("date_unixtime") or entry["date"], text)


def _telegram_account(entry: Any) -> Message | None:
    """Each chat numbers its own messages."""
    message, chat = _telegram(entry), entry["chat"]
    return message and message._replace(id=f"{chat.get('id', chat.get('name'))}/{message.id}")


def _slack(entry: Any) -> Message | None:
    text = entry.get("text") or ""
    is_bot = entry.get("bot_id") or entry.get("user") in (None, "USLACKBOT")
    if is_bot or entry.get("subtype") not in _SLACK_WRITTEN or "uploaded a file: <" in text:
        return None
    text = _SLACK_LINK.sub(lambda link: link[2] or link[1], text)
    return Message(entry["ts"], entry["user"], entry["ts"], _unescaped(text))


def _twitter(entry: Any) -> Message | None:
    tweet = entry.get("tweet", entry)
    text = _unescaped(tweet["full_text"] if "full_text" in tweet else tweet["text"])
    if text.startswith("RT @") or "retweeted_status" in tweet or "trusted_friends" in tweet.get("limited_actions", ""):
        return None
    entities = tweet.get("entities", {})
    for link in entities.get("media", ()):
        text = text.replace(link["url"], "")
    for link in entities.get("urls", ()):
        text = text.replace(link["url"], link.get("expanded_url") or link["url"])
    return Message(tweet.get("id_str") or tweet["id"], tweet.get("user_id_str"), tweet["created_at"], text)


def _mastodon(entry: Any) -> Message | None:
    post = entry.get("object")
    if entry["type"] != "Create" or not isinstance(post, dict) or not _is_public(post.get("to", entry.get("to"))):
        return None
    user, time = entry.get("actor") or post.get("attributedTo"), post.get("published") or entry["published"]
    return Message(post.get("id") or entry["id"], user, time, html_text(post.get("content") or ""))


def _is_public(audience: Any) -> bool:
    return not _EVERYONE.isdisjoint([audience] if isinstance(audience, str) else audience or ())


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: html.unescape(found[0]), text)


DISCORD = Kind("Discord", lambda text, _: items(text, "messages.item"), _discord, 800)
TELEGRAM = Kind("Telegram", lambda text, _: telegram_items(text, whole_account=False), _telegram, 300)
TELEGRAM_ACCOUNT = Kind("Telegram", lambda text, _: telegram_items(text, whole_account=True), _telegram_account, 350)
SLACK = Kind("Slack", lambda text, _: items(text, "item"), _slack, 500)
TWITTER = Kind("Twitter", lambda text, _: items(text, "item", after="="), _twitter, 1000)
MASTODON = Kind("Mastodon", lambda text, _: items(text, "orderedItems.item"), _mastodon, 1000)
WHATSAPP = Kind("WhatsApp", whatsapp.entries, whatsapp.message, 60, has_ids=False)

TWITTER_FILE = re.compile(r"\s*window\.YTD\.(\w+)\.part\d+\s*=")
SLACK_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_TELEGRAM_SENDER = r'"(?:from_id|actor_id)":|"type":"(?:personal_chat|p\w+_(?:(?:super)?group|channel))"'
# The head of each kind of JSON object has all of its patterns, once the spaces are taken out.
_SIGNS = [
    (DISCORD, [r'"guild":\{', r'"channel":\{', r'"messages":\[']),
    (TELEGRAM_ACCOUNT, [r'\A\{"about":"(?:[^"]*Telegram|Hereisthedatayourequested)']),
    (TELEGRAM_ACCOUNT, [r'"chats":\{', r'"list":\[', _TELEGRAM_SENDER]),
    (TELEGRAM, [r'"messages":\[', r'"type":"(?:message|service)"', r'"date":', _TELEGRAM_SENDER]),
    (MASTODON, [r'"orderedItems":\[\{', r'activitystreams|"OrderedCollection"']),
]


def recognise(name: str, head: str) -> Kind | None:
    """The kind of a file, from its name and its first few thousand characters."""
    if found := TWITTER_FILE.match(head):
        return TWITTER if found[1] in ("tweet", "tweets") else None
    if SLACK_DAY.fullmatch(name) and re.match(r"\s*\[\s*\{", head) and re.search(r'"ts"\s*:\s*"\d{9,}\.\d+"', head):
        return SLACK
    if head.lstrip().startswith("{"):
        compact = "".join(head.split())
        return next((kind for kind, signs in _SIGNS if all(re.search(sign, compact) for sign in signs)), None)
    return WHATSAPP if whatsapp.is_chat(name, head) else None
