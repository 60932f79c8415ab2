"""Which files belong to an export without being its public messages, and so are never read."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from typing import IO, Self

import webencodings

from ngramstore.inputs.chats import kinds, whatsapp
from ngramstore.text.characters import normalise

HEAD_BYTES = 1 << 16
_CHANNEL_LIST_BYTES = 64 << 20
_TWEETS = re.compile(r"tweets?(-part\d+)?\.js")
_TELEGRAM_PARTS = re.compile(
    r"(chats|files|photos|stickers|contacts|stories|profile_pictures|video_files|(voice|round_video)_messages)/.*"
)
_MASTODON_PARTS = re.compile(r"(actor|likes|bookmarks)\.json|media_attachments/.*")
_TWITTER_PARTS = re.compile(r"data/(?!tweets?(-part\d+)?\.js$).*|assets/.*|Your archive\.html")
_SLACK_LISTS = ("channels.json", "groups.json", "dms.json", "mpims.json")
_SLACK_ID = re.compile(r'"id"\s*:\s*"[CDG][A-Z]*\d[A-Z\d]*"|"id"\s*:\s*"[CDG][A-Z]{8,}"')

Rule = Callable[[str], bool]
"""Whether a path within a folder stays out."""


class Exports:
    """Looks at the folders on a disk, or in one archive."""

    def __init__(self, names: Callable[[str], Collection[str]], head: Callable[[str], bytes], packed: bool) -> None:
        self._names, self._head, self._packed = names, head, packed
        self._rules = cache(self._find_rules)

    @classmethod
    def on_disk(cls) -> Self:
        def names(folder: str) -> Collection[str]:
            try:
                return set(os.listdir(folder))
            except OSError:
                return ()

        def head(path: str) -> bytes:
            if os.path.isfile(path):
                with suppress(OSError), open(path, "rb") as stream:
                    return stream.read(_bytes_needed(os.path.basename(path)))
            return b""

        return cls(names, head, packed=False)

    @classmethod
    def in_archive(cls, listing: "Listing") -> Self:
        return cls(lambda folder: listing.names.get(folder, ()), lambda path: listing.heads.get(path, b""), packed=True)

    def keep_out(self, path: str, top: str) -> bool:
        """Whether the file is such a part of an export that starts in the folder `top` or below it."""
        folder = path
        while len(folder) > len(top) and folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
            relative = path[len(folder) :].lstrip(os.sep).replace(os.sep, "/")
            if any(rule(relative) for rule in self._rules(folder)):
                return True
        return False

    def owner(self, path: str) -> str | None:
        """The id of the account whose tweets these are, which the tweets themselves do not give."""
        if not _TWEETS.fullmatch(os.path.basename(path)):
            return None
        found = re.search(r'"accountId"\s*:\s*"(\w+)"', self._text(os.path.dirname(path), "account.js"))
        return found[1] if found else None

    def _text(self, *path: str) -> str:
        return str(webencodings.decode(self._head(os.path.join(*path)), "utf-8")[0])

    def _find_rules(self, folder: str) -> list[Rule]:
        names = self._names(folder)
        rules: list[Rule] = [lambda path: ".json_Files/" in path]  # Discord's attachments
        if any(name in names and _SLACK_ID.search(self._text(folder, name)) for name in _SLACK_LISTS):
            public = _channel_names(self._text(folder, "channels.json"))
            rules.append(lambda path: not _is_day_of(public, path))
        data = os.path.join(folder, "data")
        if "data" in names and self._is_twitter(data, "account.js"):
            rules.append(lambda path: not _TWEETS.fullmatch(path.removeprefix("data/")))
        elif "data" in names and self._is_twitter(data, "tweets.js", "tweet.js"):
            rules.append(lambda path: bool(_TWITTER_PARTS.fullmatch(path)))
        if "account.js" in names and self._is_twitter(folder, "account.js"):
            rules.append(lambda path: not _TWEETS.fullmatch(path))
        if "result.json" in names and self._kind(folder, "result.json") in (kinds.TELEGRAM, kinds.TELEGRAM_ACCOUNT):
            rules.append(lambda path: bool(_TELEGRAM_PARTS.fullmatch(path)))
        if "outbox.json" in names and "OrderedCollection" in self._text(folder, "outbox.json"):
            rules.append(lambda path: bool(_MASTODON_PARTS.fullmatch(path)))
        # A chat that was saved among other files does not make them its attachments.
        if self._packed or "_chat.txt" in names or "whatsapp" in os.path.basename(folder).lower():
            chats = [name for name in names if whatsapp.is_chat_name(name)]
            if len(chats) == 1 and self._kind(folder, chats[0]) is kinds.WHATSAPP:
                rules.append(lambda path: "/" not in path and path != chats[0])
        return rules

    def _kind(self, folder: str, name: str) -> kinds.Kind | None:
        return kinds.recognise(name, self._text(folder, name))

    def _is_twitter(self, folder: str, *names: str) -> bool:
        return any(kinds.TWITTER_FILE.match(self._text(folder, name)) for name in names)


class Listing:
    """An archive's folders, and the beginnings of those of its files that tell an export."""

    def __init__(self, archive: str) -> None:
        self.names: dict[str, set[str]] = defaultdict(set)
        self.heads: dict[str, bytes] = {}
        self._archive = archive

    def add(self, path: str, opener: Callable[[], IO[bytes]]) -> None:
        name, inner = os.path.basename(path), path
        while len(inner) > len(self._archive):
            inner, part = os.path.split(inner)
            self.names[inner].add(part)
        telling = (*_SLACK_LISTS, "account.js", "tweets.js", "tweet.js", "result.json", "outbox.json")
        if name in telling or whatsapp.is_chat_name(name):
            with opener() as stream:
                self.heads[path] = stream.read(_bytes_needed(name))


def _bytes_needed(name: str) -> int:
    return _CHANNEL_LIST_BYTES if name == "channels.json" else HEAD_BYTES


def _is_day_of(channels: set[str], path: str) -> bool:
    channel, _, name = path.rpartition("/")
    # macOS may store a folder's name with its accents decomposed.
    return normalise(channel) in channels and bool(kinds.SLACK_DAY.fullmatch(name))


def _channel_names(text: str) -> set[str]:
    """If the list is missing or damaged, no channel is known to be public."""
    try:
        return {normalise(channel["name"]) for channel in json.loads(text) if not channel.get("is_private")}
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return set()
