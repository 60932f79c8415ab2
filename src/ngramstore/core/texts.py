"""A string to learn, with what is known about it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ngramstore.core.times import Moment


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    name: str | None = None
    tags: Sequence[str] = ()
    time: Moment | None = None
