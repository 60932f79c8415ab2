"""What every kind of export says about a message."""

from typing import NamedTuple


class Message(NamedTuple):
    id: str | int | None
    user: str | int | None
    time: str | None
    text: str
