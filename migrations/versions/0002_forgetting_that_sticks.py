"""Files of records with their forgotten records' marks, where tags came from, and the vacuum that is owed."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

# The model comes last in each, so that no planner takes the primary key for as good a way in.
SOURCE_INDEXES = {"digest": "kind = 'file'", "file": "file IS NOT NULL"}


def index_sources(column: str, columns: list[str]) -> None:
    condition = sa.text(SOURCE_INDEXES[column])
    name = f"ngramstore_sources_by_{column}"
    op.drop_index(name, "ngramstore_sources")
    op.create_index(name, "ngramstore_sources", columns, sqlite_where=condition, postgresql_where=condition)


def upgrade() -> None:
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
    for name in ("vacuum_debts", "marks", "files"):
        op.drop_table(f"ngramstore_{name}")
    op.drop_index("ngramstore_sources_by_text", "ngramstore_sources")
    for column in SOURCE_INDEXES:
        index_sources(column, ["model_id", column])
    for table, column in (("tags", "from_field"), ("sources", "rules"), ("models", "lineage")):
        op.execute(f"ALTER TABLE ngramstore_{table} DROP COLUMN {column}")
