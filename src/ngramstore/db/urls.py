"""Tells a path from a URL, without ever repeating a password."""

import os
import re
from typing import TYPE_CHECKING, TypeAlias
from urllib.parse import quote, unquote

from ngramstore.core.extras import how_to_install
from ngramstore.db.connection import Backend
from ngramstore.errors import ArgumentError, DatabaseError, option

if TYPE_CHECKING:
    import sqlalchemy

Target: TypeAlias = "str | os.PathLike[str] | sqlalchemy.URL"
TEMPORARY = ":memory:"
_MALFORMED = (
    f"{option('--db')} is not a path or a URL that can be read; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
    "with special characters in the password percent-encoded"
)
_KEYWORDS = re.compile(r"\s*(?:\w+\s*=.*[\s;])?(?:host|hostaddr|port|dbname|user|password|service)\s*=", re.IGNORECASE)
_MISTYPED = re.compile(r"password\s*=|^[^/\\]{2,}:.*@|^(?:postgres|postgresql|sqlite):", re.IGNORECASE)
# The options start at the first "?name=" that is not inside a password.
_ADDRESS = re.compile(r"((?:[^:@/?\[]*:(?![\d,]*\?)[^@/]*@)?.*?)(?:\?(?=[a-z_]+=)(.*))?", re.DOTALL)
_AT_IN_DATABASE = re.compile(r"(?:([^@/]*)@)?((?:(?:\[[^]]*\]|[\w.%-]*)(?::\d*)?(?:,|(?=/)))+/[^/]*@[^/:]*)")


def target_text(target: Target) -> str:
    """A path or a URL as text, with its password."""
    if isinstance(target, str | os.PathLike):
        return os.fspath(target)
    if not hasattr(target, "render_as_string"):
        raise ArgumentError(f"a database is given as a path, a URL or a sqlalchemy.URL, not {type(target).__name__}")
    if target.get_backend_name() == "sqlite" and not (target.host or target.query):
        return f"sqlite:///{target.database or ''}"  # rendering would percent-encode the path
    # SQLAlchemy writes a space in an option as a plus, which libpq would take as it stands.
    address = target.set(query={}).render_as_string(hide_password=False)
    return address + target.render_as_string(hide_password=False).removeprefix(address).replace("+", "%20")


def backend_for(target: str) -> Backend:
    if _KEYWORDS.match(target):
        return _postgres(target)
    scheme, is_url, rest = target.partition("://")
    family = scheme.strip().lower().partition("+")[0]
    if is_url and family in ("postgres", "postgresql"):
        return _postgres(*_escaped(rest.strip()))

    from ngramstore.db.sqlite_backend import SqliteBackend

    if is_url and family != "sqlite":
        raise ArgumentError(
            f"{option('--db')} must be a file's path, or a URL that starts with sqlite:/// or postgresql://"
        )
    if is_url and rest[:1] not in ("", "/"):
        raise ArgumentError("a SQLite URL has three slashes before its path, as in sqlite:///ngrams.db")
    path = (rest[1:] or TEMPORARY) if is_url else target
    if (is_url or path.startswith("file:")) and re.search(r"\?\w+=", path):
        raise ArgumentError(
            f"a SQLite URL takes no options; give the file's path alone, and {option('--timeout')} to limit waits"
        )
    if not path or "\0" in path or _MISTYPED.search(path):
        raise ArgumentError(_MALFORMED)
    return SqliteBackend(None if path == TEMPORARY else path)


def _postgres(conninfo: str, secret_address: bool = False) -> Backend:
    try:
        from ngramstore.db.postgres_backend import PostgresBackend
    except ImportError:
        raise DatabaseError(f"Postgres needs the driver psycopg; {how_to_install('postgres')}") from None
    return PostgresBackend(conninfo, secret_address)


def _escaped(rest: str) -> tuple[str, bool]:
    """A URL for libpq from what follows `://`, in which a password or an option may hold an unescaped @, / or =.

    Also says whether the host and the database could be read as part of a password instead.
    """
    match = _ADDRESS.fullmatch(rest)
    assert match
    address, query = match.groups("")
    if at_in_database := _AT_IN_DATABASE.fullmatch(address):
        credentials, location = at_in_database.groups("")
    else:
        credentials, _, location = address.rpartition("@")
    user, _, password = credentials.partition(":")
    server, _, database = location.partition("/")
    options = [pair.partition("=") for pair in query.split("&") if pair]
    query = "&".join(f"{key}{equals}{_quoted(value)}" for key, equals, value in options)
    url = f"postgresql://{_quoted(user)}:{_quoted(password)}@{server}/{_quoted(database.rstrip('?'))}?{query}"
    return url, bool(at_in_database) and ":" in address


def _quoted(text: str) -> str:
    return quote(unquote(text), safe="", errors="surrogateescape")
