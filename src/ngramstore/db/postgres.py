"""A connection to Postgres or Citus. Nothing here outlives a transaction, so it works behind PgBouncer."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import psycopg
from psycopg import errors
from psycopg.pq import TransactionStatus

from ngramstore.core.notices import log
from ngramstore.db.connection import PAGE_ROWS, VERSION_TABLE, Connection, Row, wait_for
from ngramstore.errors import DatabaseError

_TABLES = [
    f"ngramstore_{name}"
    for name in ("ngrams", "chunks", "sources", "tags", "files", "marks", "vacuum_debts", "totals", "models")
]
_RECEIPT_SECONDS = 86400
_FEW_ROWS = 32
LIST = "string_to_array(?, chr(10))"
_SETTINGS = {
    # Compiling a plan takes longer than any statement here, and overestimates would set it off.
    "jit": "off",
    # A large write is one long transaction, and the client counts between its statements.
    "statement_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
}
_LONGEST_MILLISECONDS = 2**31 - 1


def lines(values: list[Any]) -> str:
    """Many values as one parameter, which psycopg passes far faster than a list. No token holds a line end."""
    return "\n".join(values)


def any_of(array: str, length: int, kind: str = "text[]") -> str:
    """For Citus. A short list picks its shards. A long one hides in a subquery, or each shard would be scanned."""
    return f"= ANY(({array})::{kind})" if length <= _FEW_ROWS else f"= ANY((SELECT {array})::{kind})"


class PostgresConnection(Connection):
    dialect = "postgresql+psycopg"
    engine_options: ClassVar[dict[str, Any]] = {"use_native_hstore": False}
    shared_between_hosts = True

    def __init__(self, driver: psycopg.Connection[Row], timeout: float | None) -> None:
        self.driver: psycopg.Connection[Row] = driver
        self._cursor = driver.cursor()
        self._cursor_numbers = itertools.count()
        self._lock = self._gate = 0
        self._timeout = timeout
        limit = "DEFAULT" if timeout is None else int(min(timeout * 1000 + 1, _LONGEST_MILLISECONDS))
        self._limit_waits = f"SET LOCAL lock_timeout TO {limit}"
        self._settings = "; ".join(f"SET LOCAL {name} = {value}" for name, value in _SETTINGS.items())
        self._settings += f"; {self._limit_waits}"
        [(self._schema, self.has_citus, self.search_path)] = self.rows(
            f"""SELECT coalesce((SELECT relnamespace::regnamespace::text FROM pg_class
                                 WHERE oid = to_regclass('{VERSION_TABLE}')), quote_ident(current_schema())),
                       EXISTS (SELECT FROM pg_extension WHERE extname = 'citus'), current_setting('search_path')"""
        )

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        result = self._cursor.execute(sql.replace("?", "%s"), parameters or None).pgresult
        return self._cursor.fetchall() if result and result.nfields else []

    def pages(self, sql: str, parameters: Sequence[Any] = (), size: int = PAGE_ROWS) -> Iterator[list[Row]]:
        name = f"ngramstore_{next(self._cursor_numbers)}"
        self.rows(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}", parameters)
        while page := self._cursor.execute(f"FETCH {size:d} FROM {name}", binary=True).fetchall():
            yield page
        self.rows(f"CLOSE {name}")

    def bulk_insert(self, table: str, rows: Sequence[Row]) -> None:
        with self._cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def schema_version(self) -> str | None:
        if self._timeout is not None and self.driver.info.transaction_status == TransactionStatus.IDLE:
            with self.driver.transaction():
                self.rows(self._limit_waits)
                return self.schema_version()
        # Asking the catalogue as a table sees a schema that was made while we waited for the lock.
        exists = self.rows(f"SELECT 1 FROM pg_class WHERE relname = '{VERSION_TABLE}' AND pg_table_is_visible(oid)")
        versions = exists and self.rows(f"SELECT version_num FROM {VERSION_TABLE}")
        return versions[0][0] if versions else None

    def _key(self, *parts: str | None) -> int:
        digest = hashlib.sha256(repr(("ngramstore", self._schema, *parts)).encode()).digest()
        return int.from_bytes(digest[:8]) >> 1

    def begin_read(self, models: Sequence[str]) -> str | None:
        begin = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {self._settings}"
        if self.has_citus:
            # Shards share no snapshot. So readers hold a gate open, and a commit passes while none is reading.
            gates = "".join(f"; SELECT pg_advisory_xact_lock_shared({self._key('gate', name)})" for name in models)
            begin = f"BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; {self._settings}{gates}"
        self._cursor.execute(f"{begin}; SELECT version_num FROM {VERSION_TABLE}")
        while self._cursor.nextset():
            pass
        return next((version for (version,) in self._cursor.fetchall()), None)

    def begin_write(self, model: str | None) -> None:
        self._lock = self._key("write", model)
        self._gate = self._key("gate", model) if self.has_citus else 0
        self.rows(f"BEGIN ISOLATION LEVEL READ COMMITTED; {self._settings}")
        self._take(self._lock, "another writer")

    def _take(self, lock: int, holder: str) -> None:
        if self.rows(f"SELECT pg_try_advisory_xact_lock({lock})")[0][0]:
            return

        def attempt() -> bool:
            try:
                self.rows(
                    f"SAVEPOINT waiting; SET LOCAL lock_timeout = '250ms'; SELECT pg_advisory_xact_lock({lock});"
                    f"{self._limit_waits}; RELEASE waiting"
                )
            except errors.LockNotAvailable:
                self.rows("ROLLBACK TO waiting; RELEASE waiting")
                return False
            return True

        wait_for(attempt, holder, self._timeout)

    def leave_receipt(self, receipt: int) -> None:
        now = "extract(epoch FROM clock_timestamp())::bigint"
        self.rows(
            f"DELETE FROM ngramstore_receipts WHERE lock_id = {self._lock} "
            f"AND second < (SELECT {now} - {_RECEIPT_SECONDS});"
            f"INSERT INTO ngramstore_receipts VALUES ({self._lock}, {now}, {receipt:d})"
        )

    def has_receipt(self, receipt: int) -> bool:
        return bool(self.rows("SELECT 1 FROM ngramstore_receipts WHERE lock_id = ? AND id = ?", [self._lock, receipt]))

    def commit(self) -> None:
        gate, self._gate = self._gate, 0
        if gate:
            self._take(gate, "the readers")
        self.driver.commit()

    def rollback(self) -> None:
        self._gate = 0
        self.driver.rollback()

    def after_load(self) -> None:
        self.rows(f"SET LOCAL default_statistics_target = 10; ANALYZE (SKIP_LOCKED) {', '.join(_TABLES)}")

    def rows_among(self, sql: str, parameters: Sequence[Any], values: list[str] | list[int]) -> list[Row]:
        """One probe a value, in a subquery that the planner cannot turn into a scan. Citus cannot route that."""
        if len(values) == 1:
            return self.rows(sql.format(among="= ?"), [*parameters, *values])
        kind = "bigint[]" if values and isinstance(values[0], int) else "text[]"
        listed = lines(sorted(set(values)) if kind == "text[]" else list(map(str, values)))
        if self.has_citus:
            return self.rows(sql.format(among=any_of(LIST, len(values), kind)), [*parameters, listed])
        each = sql.format(among="= wanted")
        return self.rows(
            f"SELECT found.* FROM unnest({LIST}::{kind}) AS wanted, LATERAL ({each} OFFSET 0) AS found",
            [listed, *parameters],
        )

    def joined(self, column: str) -> str:
        return f"string_agg({column}::text, ' ')"

    def in_key_order(self, select: str) -> str:
        # OFFSET makes Citus order the rows on the coordinator, and not shard by shard.
        return f"({select} ORDER BY prefix, word OFFSET 0) AS ordered"

    def is_distributed(self) -> bool:
        return bool(
            self.has_citus
            and self.rows("SELECT 1 FROM pg_dist_partition WHERE logicalrelid = 'ngramstore_ngrams'::regclass")
        )

    def distribute(self) -> int:
        if not self.has_citus:
            raise DatabaseError("this database does not have Citus; set up a cluster and run CREATE EXTENSION citus")
        if not self.is_distributed():
            self.rows("SELECT create_distributed_table('ngramstore_ngrams', 'prefix', colocate_with => 'none')")
            # The rows are on the shards now; a copy left here would outlive any forgetting.
            self.rows("SELECT truncate_local_data_after_distributing_table('ngramstore_ngrams')")
        return int(
            self.rows("SELECT count(*) FROM pg_dist_shard WHERE logicalrelid = 'ngramstore_ngrams'::regclass")[0][0]
        )

    def size_on_disk(self) -> int:
        sizes = [f"pg_total_relation_size('{table}')" for table in _TABLES]
        if self.is_distributed():
            sizes.append("citus_total_relation_size('ngramstore_ngrams')")
        return int(self.rows(f"SELECT {' + '.join(sizes)}")[0][0])

    def vacuum(self) -> None:
        owner = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'ngramstore_ngrams'::regclass"
        if not (is_owner := self.rows(owner)[0][0]):
            log.warning("only the tables' owner may vacuum them; run VACUUM ANALYZE as that role")
        for table in _TABLES:
            if is_owner and self._timeout is not None:
                # VACUUM runs in no transaction that could limit its wait, so wait for its lock in one first.
                with self.driver.transaction():
                    self.rows(f"{self._limit_waits}; LOCK {table} IN SHARE UPDATE EXCLUSIVE MODE")
            self.rows(f"VACUUM ANALYZE {table}")
