"""Whom a server answers, what it lets them do, and how much."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Annotated

from ngramstore.core.declarations import Described
from ngramstore.errors import ArgumentError, option
from ngramstore.store import Store

TOKEN_VARIABLE = "NGRAMSTORE_TOKEN"
MAX_BODY_BYTES = 1 << 18
MAX_SENTENCES = 100
MAX_LISTED = 1000
MAX_WIDTH = 1000
MAX_WAITING = 256
"""Requests in each lane."""

_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[^/\s*?#@]+")
_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:\[\]/\s*]+))(?::\d*)?")


def host_name(header: str) -> str:
    """The name or address in a Host header, or nothing if it is not one."""
    match = _HOST.fullmatch(header.lower())
    return (match[1] or match[2]) if match else ""


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class ServerOptions:
    host: Annotated[str, Described("The address to listen on.", "ADDRESS")] = "127.0.0.1"
    public: Annotated[bool, Described("Let anyone predict, generate and score without the token.")] = False
    allow_writes: Annotated[bool, Described("Offer learn and forget.")] = False
    cors: Annotated[Sequence[str], Described("Answer the pages of this origin too. Repeatable.", "ORIGIN")] = ()
    allow_host: Annotated[Sequence[str], Described("Answer to this host name too. Repeatable.", "NAME")] = ()
    time_limit: Annotated[float, Described("The longest that a request may take.", "SECONDS")] = 10.0
    warm_up: Annotated[
        bool, Described("Compile the fast code at the start, not when it is needed.", flags=("--warm-up/--no-warm-up",))
    ] = True

    def __post_init__(self) -> None:
        for keyword in ("cors", "allow_host"):
            given = getattr(self, keyword)
            listed = [given] if isinstance(given, str) else given
            object.__setattr__(self, keyword, tuple(each.lower().removesuffix("/") for each in listed))
        for origin in self.cors:
            if not _ORIGIN.fullmatch(origin):
                raise ArgumentError(f"{option('--cors')} takes an origin such as https://example.org, not {origin!r}")
        for name in self.allow_host:
            if not host_name(name):
                raise ArgumentError(f"{option('--allow-host')} takes a name such as example.org, not {name!r}")
        if not 0 < self.time_limit < math.inf:
            raise ArgumentError(f"{option('--time-limit')} must be a number of seconds above 0, not {self.time_limit}")

    def check_store(self, store: Store) -> None:
        if self.allow_writes and store.is_snapshot:
            raise ArgumentError(f"a snapshot cannot be written to; drop {option('--allow-writes')}")

    def checked_token(self, given: str | None = None) -> str | None:
        """The token, if there is one. Raises if these options need one and there is none."""
        token = (os.environ.get(TOKEN_VARIABLE, "") if given is None else given).strip()
        if not (token.isascii() and token.isprintable()):
            raise ArgumentError(f"{TOKEN_VARIABLE} must fit in a header, so use only ASCII letters, digits and marks")
        if not (token or self.public or is_loopback(self.host)):
            raise ArgumentError(
                f"{option('--host', self.host)} lets other machines in; set {TOKEN_VARIABLE} to a secret that "
                f"clients must send, or pass {option('--public', True)} to let anyone generate"
            )
        if self.public and self.allow_writes and not token:
            raise ArgumentError(
                f"a public server takes writes only with a token; set {TOKEN_VARIABLE}, "
                f"or drop {option('--allow-writes')}"
            )
        return token or None
