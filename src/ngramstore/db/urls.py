"""Tells a path from a URL, without ever repeating a password."""

import re
from urllib.parse import unquote

from ngramstore.db.connection import Backend
from ngramstore.errors import ArgumentError, DatabaseError

TEMPORARY = ":memory:"
_MALFORMED = (
    "--db is not a path or a URL that can be read; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
    "with special characters in the password percent-encoded"
)
_QUERY = re.compile(r"\?(?=[a-z_]+=)")
_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-fA-F:.]+)\]|(?P<name>[\w.%\-]*))(?::(?P<port>\d{1,5}))?")


def backend_for(target: str) -> Backend:
    scheme, is_url, rest = target.partition("://")
    family = scheme.strip().lower().partition("+")[0]
    if is_url and family in ("postgres", "postgresql"):
        parameters = postgres_parameters(rest.strip())
        try:
            from ngramstore.db.postgres import PostgresBackend
        except ImportError:
            raise DatabaseError(
                "Postgres needs the driver psycopg; install ngramstore with its extra: ngramstore[postgres]"
            ) from None
        return PostgresBackend(parameters)

    from ngramstore.db.sqlite import SqliteBackend

    if is_url and family != "sqlite":
        raise ArgumentError("--db must be a file's path, or a URL that starts with sqlite:/// or postgresql://")
    if is_url and rest[:1] not in ("", "/"):
        raise ArgumentError("a SQLite URL has three slashes before its path, as in sqlite:///ngrams.db")
    path = (rest[1:] or TEMPORARY) if is_url else target
    if not path or "\0" in path or re.search(r"password\s*=|^[^/\\]{2,}:.*@", path, re.IGNORECASE):
        raise ArgumentError(_MALFORMED)
    return SqliteBackend(None if path == TEMPORARY else path)


def postgres_parameters(rest: str) -> dict[str, str]:
    """libpq's keywords from what follows `://`. A password may hold an unescaped @, / or #."""
    address, *query = _QUERY.split(rest, maxsplit=1)
    credentials, _, location = address.rpartition("@")
    user, _, password = credentials.partition(":")
    server, _, database = location.partition("/")
    hosts = [host for text in server.split(",") if (host := _HOST.fullmatch(text))]
    options = [option.partition("=") for option in query[0].split("&")] if query else []
    if len(hosts) != server.count(",") + 1 or "=" in database or not all(equals for _, equals, _ in options):
        raise ArgumentError(_MALFORMED)
    found = {
        "user": user,
        "password": password,
        "host": ",".join(host["v6"] or host["name"] for host in hosts),
        "port": ",".join(host["port"] or "" for host in hosts),
        "dbname": database.rstrip("?"),
        **{key: value for key, _, value in options},
    }
    return {key: unquote(value) for key, value in found.items() if value.strip(",")}
