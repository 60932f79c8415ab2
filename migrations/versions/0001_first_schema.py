"""Models, n-gram counts, sources with their stored tokens, and the views."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

# Naming every possible n lets a filter on the prefix alone use the key, in which n comes first.
COUNTS = """
    SELECT m.name AS model, g.n, g.prefix, g.word, g.count,
           (g.word = '</s>' OR g.prefix = '<s>' OR substr(g.prefix, 1, 4) = '<s> ') AS has_marker {more}
    FROM ngramstore_models AS m CROSS JOIN ngramstore_ngrams AS g
    WHERE g.model_id = m.id AND g.n IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
"""
PROBABILITY = """,
           CAST(g.count AS DOUBLE PRECISION) / sum(g.count) OVER (PARTITION BY m.name, g.n, g.prefix) AS probability
"""
VIEWS = {
    "ngram_counts": COUNTS.format(more=""),
    "ngram_probabilities": COUNTS.format(more=PROBABILITY),
    "ngram_models": """
        SELECT m.name AS model, m.max_n AS "order", m.tokenizer, m.lowercase, m.counts_only, m.revision,
               m.sources, t.total - t.unmarked AS sentences, t.unmarked AS tokens,
               CASE WHEN t.ngrams > 0 THEN t.ngrams - 1 ELSE 0 END AS vocabulary
        FROM ngramstore_models AS m JOIN ngramstore_totals AS t ON t.model_id = m.id AND t.n = 1
    """,
    "ngram_sources": """
        SELECT m.name AS model, s.name, s.sentences, s.tokens, s.time
        FROM ngramstore_models AS m JOIN ngramstore_sources AS s ON s.model_id = m.id
    """,
    "ngram_source_tags": """
        SELECT m.name AS model, t.source AS name, t.tag
        FROM ngramstore_models AS m JOIN ngramstore_tags AS t ON t.model_id = m.id
    """,
}


def key(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "ngramstore_models",
        sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
        sa.Column("name", TEXT, nullable=False, unique=True),
        *required(sa.SmallInteger, "max_n"),
        *required(TEXT, "tokenizer"),
        *required(sa.Boolean, "lowercase", "counts_only"),
        *required(sa.BigInteger, "revision", "stamp", "sources", "next_id"),
    )
    op.create_table(
        "ngramstore_totals",
        key("model_id", sa.Integer),
        key("n", sa.SmallInteger),
        *required(sa.BigInteger, "ngrams", "total", "unmarked", "adjusted", "t1", "t2", "t3", "t4"),
        sqlite_with_rowid=False,
    )
    # No foreign key or trigger may touch this table: Citus could not shard it.
    op.create_table(
        "ngramstore_ngrams",
        key("model_id", sa.Integer),
        key("n", sa.SmallInteger),
        key("prefix", TEXT),
        key("word", TEXT),
        *required(sa.BigInteger, "count", "continuation"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ngramstore_sources",
        key("model_id", sa.Integer),
        key("name", TEXT),
        *required(TEXT, "kind", "digest"),
        sa.Column("file", TEXT),
        sa.Column("host", TEXT),
        *required(TEXT, "time"),
        *required(sa.BigInteger, "text_id", "sentences", "tokens"),
        sqlite_with_rowid=False,
    )
    for column, condition in (("digest", sa.text("kind = 'file'")), ("file", sa.text("file IS NOT NULL"))):
        op.create_index(
            f"ngramstore_sources_by_{column}",
            "ngramstore_sources",
            ["model_id", column],
            sqlite_where=condition,
            postgresql_where=condition,
        )
    op.create_table(
        "ngramstore_tags",
        key("model_id", sa.Integer),
        key("source", TEXT),
        key("tag", TEXT),
        sqlite_with_rowid=False,
    )
    op.create_index("ngramstore_tags_by_tag", "ngramstore_tags", ["model_id", "tag", "source"])
    op.create_table(
        "ngramstore_chunks",
        key("model_id", sa.Integer),
        key("id", sa.BigInteger),
        *required(sa.BigInteger, "text_id", "digest", "sentences", "tokens"),
        *required(sa.LargeBinary, "data"),
    )
    op.create_index("ngramstore_chunks_by_text", "ngramstore_chunks", ["model_id", "text_id"])
    op.create_table(
        "ngramstore_receipts",
        key("lock_id", sa.BigInteger),
        key("second", sa.BigInteger),
        key("id", sa.BigInteger),
        sqlite_with_rowid=False,
    )
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {query}")


def downgrade() -> None:
    for name in VIEWS:
        op.execute(f"DROP VIEW {name}")
    for name in ("receipts", "chunks", "tags", "sources", "ngrams", "totals", "models"):
        op.drop_table(f"ngramstore_{name}")
