"""Streams the items of a list that lies inside one large JSON value."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ngramstore.errors import InputError

_TELEGRAM_CHAT = "chats.list.item"
# JSON allows half of a surrogate pair, as a message cut in an emoji has, but the parser does not.
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)


class _Utf8:
    """Pieces of text as the file that ijson reads."""

    def __init__(self, pieces: Iterable[str], after: str = "") -> None:
        self._pieces = iter(pieces)
        self._after = after
        self._held = ""

    def read(self, size: int) -> bytes:
        for piece in self._pieces if size else ():
            if self._after:
                _, found, piece = piece.partition(self._after)
                self._after = "" if found else self._after
            # No escape holds a space or a comma, so none is cut in two. A script may end in a semicolon.
            text = self._held + piece
            cut = max(text.rfind(" "), text.rfind(","), 0) if piece.strip("; \n") and text.rstrip()[-1] != ";" else 0
            text, self._held = text[:cut], text[cut:]
            if text:
                return _encoded(text)
        if not size:
            return b""
        text, self._held = self._held.rstrip("; \n"), ""
        return _encoded(text)


def _encoded(text: str) -> bytes:
    if "\\ud" in text or "\\uD" in text:
        text = _ESCAPE.sub(lambda found: "" if found[1] else found[0], text)
    return text.encode(errors="replace")


def items(pieces: Iterable[str], path: str, after: str = "") -> Iterator[Any]:
    """`after` is the character that ends whatever stands before the JSON."""
    import ijson

    return _checked(ijson.items(_Utf8(pieces, after), path))


def telegram_items(pieces: Iterable[str], whole_account: bool) -> Iterator[Any]:
    """Each message, with the name, type and id of its chat under `chat`."""
    import ijson

    chat: dict[str, Any] = {}
    prefix = _TELEGRAM_CHAT + "." if whole_account else ""
    described = {prefix + key: key for key in ("name", "type", "id")}

    def noting_chats() -> Iterator[tuple[str, str, Any]]:
        for place, event, value in ijson.parse(_Utf8(pieces)):
            place = place.removeprefix("left_")
            if place in described:
                chat[described[place]] = value
            elif place == _TELEGRAM_CHAT and event == "start_map":
                chat.clear()
            yield place, event, value

    for entry in _checked(ijson.items(noting_chats(), prefix + "messages.item")):
        yield {**entry, "chat": dict(chat)} if type(entry) is dict else entry


def _checked(entries: Iterator[Any]) -> Iterator[Any]:
    import ijson

    count = 0
    try:
        for entry in entries:
            count += 1
            yield entry
    except (ijson.JSONError, ArithmeticError, UnicodeError, SystemError):
        raise InputError(f"is cut short or is not valid JSON after message {count:,}; export it again") from None
