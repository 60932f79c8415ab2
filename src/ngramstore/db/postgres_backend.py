"""Reaching a Postgres server, and saying what its errors mean."""

import os
import re

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from ngramstore.db.connection import Backend, Connection, TransientError
from ngramstore.db.postgres import PostgresConnection
from ngramstore.errors import ArgumentError, DatabaseError, option

_DEFAULTS = {
    "fallback_application_name": "ngramstore",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
}
_UNREADABLE = (
    f"{option('--db')} is not a Postgres URL that can be read, or has an option that Postgres does not know; write "
    "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with special characters in the password percent-encoded"
)
_FULL = ("too many", "connection slots", "no more connections")
_REFUSALS = ("authentication failed", "no password", "does not exist", "pg_hba", "permission denied", "no such")
_ADVICE = {
    "42501": "use a role that has this right, or grant it",
    "25006": "this server or role is read-only, so write through another",
    "53100": "free some disk space on the server and run this again",
    "3F000": "make the schema that search_path names",
    "55P03": f"gave up waiting for a lock; try again, or raise {option('--timeout')} or the server's lock_timeout",
    "57014": "if nobody cancelled it, raise statement_timeout for this role",
    "25P03": "raise idle_in_transaction_session_timeout for this role",
    "25P04": "raise transaction_timeout for this role",
}
_SEARCH_PATH = re.compile(r"(?:-c\s*|--)search[_-]path=((?:\\.|\S)*)", re.IGNORECASE)


def _parsed(conninfo: str) -> dict[str, str]:
    """libpq's own messages quote what they cannot read, and that may be a password."""
    try:
        parameters = {key: str(value) for key, value in conninfo_to_dict(conninfo).items() if value}
    except (psycopg.Error, ValueError):
        raise ArgumentError(_UNREADABLE) from None
    # These end up in messages, so refuse what looks like a password that has strayed into one of them.
    host, port, database, user = (parameters.get(key, "") for key in ("host", "port", "dbname", "user"))
    strayed = re.search(r"(password|pwd)\s*=|://", f"{host} {database} {user}", re.IGNORECASE)
    if strayed or "\0" in conninfo or not re.fullmatch(r"[\d,]*", port):
        raise ArgumentError(_UNREADABLE)
    return parameters


def _schemas(search_path: str) -> list[str]:
    return re.findall(r'[^\s,"\\]+', search_path)


class PostgresBackend(Backend):
    def __init__(self, conninfo: str, secret_address: bool = False) -> None:
        """With `secret_address`, what is read as the host and the database may have been meant as a password."""
        parameters = _parsed(conninfo)
        self._parameters = {**_DEFAULTS, **parameters, "client_encoding": "UTF8"}
        if not os.environ.get("PGCONNECT_TIMEOUT"):
            self._parameters.setdefault("connect_timeout", "10")
        self._reached = False
        self._secret_address = secret_address
        port = f":{parameters['port']}" if "port" in parameters else ""
        self.label = f"postgresql://{parameters.get('host', '')}{port}/{parameters.get('dbname', '')}"
        if secret_address:
            self.label = "the Postgres database"

    def connect(self, create: bool) -> Connection:
        try:
            driver = psycopg.connect(make_conninfo("", **self._parameters), autocommit=True, prepare_threshold=None)
        except (psycopg.ProgrammingError, ValueError):
            raise ArgumentError(_UNREADABLE) from None
        except psycopg.OperationalError as error:
            raise self._not_connected(error) from None
        self._reached = True
        try:
            if (encoding := driver.info.parameter_status("server_encoding")) != "UTF8":
                raise DatabaseError(f"{self.label} is encoded in {encoding}; use a database made with ENCODING 'UTF8'")
            connection = PostgresConnection(driver, self.timeout)
            self._require_search_path(driver.info.options, connection.search_path)
        except BaseException:
            driver.close()
            raise
        return connection

    def _require_search_path(self, options: str, actual: str) -> None:
        """A pooler may drop the options in silence, and we would then use another schema's tables."""
        if (wanted := _SEARCH_PATH.findall(options)) and _schemas(wanted[-1]) != _schemas(actual):
            raise DatabaseError(
                f"{self.label} ignored the option search_path={wanted[-1]}, as PgBouncer can; "
                "set it on the server with ALTER ROLE ... SET search_path, or connect directly"
            )

    def _not_connected(self, error: psycopg.Error) -> DatabaseError:
        reason = self._reason(error).removeprefix("connection failed: ").rpartition("failed: ")[2]
        if any(phrase in reason for phrase in _FULL):
            return TransientError(f"{self.label} is full ({reason}); close some connections, or allow more")
        passing = "system is" in reason or (self._reached and not any(refusal in reason for refusal in _REFUSALS))
        if self._secret_address:
            reason = "if the password holds @ or /, write them as %40 and %2F"
        return (TransientError if passing else DatabaseError)(
            f"cannot connect to {self.label} ({reason}); check the URL, and that the server is running"
        )

    def _reason(self, error: psycopg.Error) -> str:
        # Only the first line: the server's details quote the rows, which are users' text.
        reason = (error.diag.message_primary or str(error)).partition("\n")[0]
        for key in ("password", "sslpassword"):
            if (secret := self._parameters.get(key)) and secret not in self.label:
                reason = reason.replace(secret, "***")
        return " ".join(reason.split())

    def translate(self, error: BaseException) -> DatabaseError | None:
        if not isinstance(error, psycopg.Error):
            return None
        reason, state = self._reason(error), error.sqlstate or ""
        lost = isinstance(error, psycopg.OperationalError) and not state
        if lost or state.startswith(("08", "40", "57P0")):
            return TransientError(f"lost the connection to {self.label} ({reason}); run this again when it is back")
        advice = _ADVICE.get(state)
        if state == "0A000" and error.diag.source_file == "tablecmds.c" and error.diag.message_detail:
            advice = f"{error.diag.message_detail}, so drop that, upgrade, and make it again"
        return DatabaseError(f"{self.label}: {reason}" + (f"; {advice}" if advice else ""))
