"""The rules for the names of models, sources and tags. The limits keep index entries within Postgres's."""

from collections.abc import Iterable
from typing import cast

from ngramstore.errors import ArgumentError
from ngramstore.text.characters import printable

MAX_BYTES = {"model name": 200, "source name": 2000, "tag": 500}


def checked(what: str, name: str) -> str:
    if not isinstance(name, str) or not name.strip():
        raise ArgumentError(f"a {what} must be text that is not blank, not {name!r}")
    if not name.isprintable() and printable(name) != name:
        raise ArgumentError(f"the {what} {name[:60]!r} holds a control character; take it out")
    if len(name.encode()) > MAX_BYTES[what]:
        raise ArgumentError(f"the {what} {name[:40]!r}... is over {MAX_BYTES[what]} bytes; use a shorter one")
    return name


def checked_all(what: str, names: str | Iterable[str] | None) -> list[str]:
    """One string is one name, not a sequence of letters."""
    if names is None:
        return []
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [checked(what, name) for name in (names if several else [cast(str, names)])]
