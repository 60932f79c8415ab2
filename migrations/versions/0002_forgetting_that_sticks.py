"""Files of records with their forgotten records' marks, where tags came from, and the vacuum that is owed.

On Postgres, planner statistics no longer hold text.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

# The model comes last in each, so that no planner takes the primary key for as good a way in.
SOURCE_INDEXES = {"digest": "kind = 'file'", "file": "file IS NOT NULL"}
NEW_TABLES = ("files", "marks", "vacuum_debts")

# Statistics are samples of a column's values, and would outlive the forgetting of these.
TEXT_TYPE = 'text COLLATE "C"'
PRIVATE = {
    "models": {"name": TEXT_TYPE},
    "ngrams": dict.fromkeys(("prefix", "word"), TEXT_TYPE),
    "sources": dict.fromkeys(("name", "digest", "file", "host"), TEXT_TYPE),
    "tags": dict.fromkeys(("source", "tag"), TEXT_TYPE),
    "chunks": {"digest": "bigint", "data": "bytea"},
    "files": dict.fromkeys(("name", "host", "digest", "fields"), TEXT_TYPE),
    "marks": dict.fromkeys(("file", "mark"), TEXT_TYPE),
}


def index_sources(column: str, columns: list[str]) -> None:
    condition = sa.text(SOURCE_INDEXES[column])
    name = f"ngramstore_sources_by_{column}"
    op.drop_index(name, "ngramstore_sources")
    op.create_index(name, "ngramstore_sources", columns, sqlite_where=condition, postgresql_where=condition)


def run(statement: str) -> Any:
    """Run SQL as it is written: quoted names may hold a colon or a percent sign."""
    return op.get_bind().exec_driver_sql(statement, execution_options={"no_parameters": True})


def inherit_rights(table: str) -> None:
    """Give a new table the owner and the grants that the table of sources has, whoever runs the upgrade."""
    sources = "oid = 'ngramstore_sources'::regclass"
    run(f"ALTER TABLE {table} OWNER TO {run(f'SELECT relowner::regrole::text FROM pg_class WHERE {sources}').scalar()}")
    grants = run(
        f"""SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, is_grantable
            FROM pg_class, aclexplode(relacl) WHERE {sources}"""
    )
    for right, role, grantable in grants.all():
        run(f"GRANT {right} ON {table} TO {role}{' WITH GRANT OPTION' if grantable else ''}")


def without_statistics(columns: dict[str, str]) -> str:
    """A target of 0 stops the sampling. Setting a column's type to itself drops the old samples, with no rewrite."""
    return ", ".join(f"ALTER {name} TYPE {kind}, ALTER {name} SET STATISTICS 0" for name, kind in columns.items())


@contextmanager
def views_set_aside() -> Iterator[None]:
    """A column's type cannot be set while a view reads it. Stand-ins keep the views' grants and dependants."""
    tables = ", ".join(f"'ngramstore_{table}'::regclass" for table in PRIVATE)
    views = run(
        f"""SELECT oid::regclass::text || coalesce(' WITH (' || array_to_string(reloptions, ', ') || ')', ''),
                   pg_get_viewdef(oid),
                   (SELECT string_agg(format('NULL::%s%s AS %I', format_type(atttypid, atttypmod),
                                             ' COLLATE ' || nullif(attcollation, 0)::regcollation, attname),
                                      ', ' ORDER BY attnum)
                    FROM pg_attribute WHERE attrelid = v.oid AND attnum > 0)
            FROM pg_class AS v
            WHERE relkind = 'v' AND pg_has_role(relowner, 'USAGE') AND oid IN (
                SELECT ev_class FROM pg_rewrite AS r JOIN pg_depend ON objid = r.oid
                WHERE classid = 'pg_rewrite'::regclass AND refobjid IN ({tables}))"""
    ).all()
    for view, _, nulls in views:
        run(f"CREATE OR REPLACE VIEW {view} AS SELECT {nulls}")
    yield
    for view, query, _ in views:
        run(f"CREATE OR REPLACE VIEW {view} AS {query}")


def drop_statistics() -> None:
    changes = {table: without_statistics(columns) for table, columns in PRIVATE.items()}
    citus = run("SELECT 1 FROM pg_extension WHERE extname = 'citus'").scalar()
    if citus:
        # Citus refuses these changes to a distributed table, so the coordinator and each shard get them separately.
        run("SET LOCAL citus.enable_ddl_propagation = off")
    with views_set_aside():
        for table, change in changes.items():
            run(f"ALTER TABLE ngramstore_{table} {change}")
    if citus:
        run("SET LOCAL citus.enable_ddl_propagation TO DEFAULT")
        # The shards commit on their own, which is harmless if the rest is rolled back.
        run(
            f"""DO $$ DECLARE failure text; BEGIN
                SELECT result INTO failure
                FROM run_command_on_placements('ngramstore_ngrams', 'ALTER TABLE %s {changes["ngrams"]}')
                WHERE NOT success;
                IF FOUND THEN RAISE 'a shard was not upgraded (%); mend that and upgrade again', failure; END IF;
            END $$"""
        )


def upgrade() -> None:
    if op.get_bind().dialect.name != "postgresql":
        change_tables()
        return
    # New tables belong beside the old ones, which need not be in the first schema of this role's path.
    run(
        """SELECT set_config('search_path', relnamespace::regnamespace::text, true)
           FROM pg_class WHERE oid = 'ngramstore_sources'::regclass"""
    )
    change_tables()
    for table in NEW_TABLES:
        inherit_rights(f"ngramstore_{table}")
    drop_statistics()


def change_tables() -> None:
    op.add_column("ngramstore_models", sa.Column("lineage", sa.BigInteger, nullable=False, server_default="0"))
    op.execute("UPDATE ngramstore_models SET lineage = stamp")
    op.add_column("ngramstore_sources", sa.Column("rules", sa.SmallInteger, nullable=False, server_default="1"))
    op.add_column("ngramstore_tags", sa.Column("from_field", sa.Boolean))
    for column in SOURCE_INDEXES:
        index_sources(column, [column, "model_id"])
    op.create_index("ngramstore_sources_by_text", "ngramstore_sources", ["text_id", "model_id"])

    op.create_table(
        "ngramstore_files",
        sa.Column("model_id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", TEXT, primary_key=True),
        sa.Column("host", TEXT),
        sa.Column("digest", TEXT),
        sa.Column("fields", TEXT),
        sqlite_with_rowid=False,
    )
    op.create_index("ngramstore_files_by_digest", "ngramstore_files", ["digest", "model_id"])
    op.execute(
        """INSERT INTO ngramstore_files (model_id, name, host)
           SELECT model_id, file, min(host) FROM ngramstore_sources WHERE file IS NOT NULL GROUP BY model_id, file"""
    )
    op.create_table(
        "ngramstore_marks",
        sa.Column("model_id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("file", TEXT, primary_key=True),
        sa.Column("mark", TEXT, primary_key=True),
        sa.Column("records", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ngramstore_vacuum_debts",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sqlite_with_rowid=False,
    )


def downgrade() -> None:
    for name in NEW_TABLES:
        op.drop_table(f"ngramstore_{name}")
    op.drop_index("ngramstore_sources_by_text", "ngramstore_sources")
    for column in SOURCE_INDEXES:
        index_sources(column, ["model_id", column])
    for table, column in (("tags", "from_field"), ("sources", "rules"), ("models", "lineage")):
        op.execute(f"ALTER TABLE ngramstore_{table} DROP COLUMN {column}")
