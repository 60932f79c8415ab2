"""The tables as SQLAlchemy sees them. Migrations make them; a test keeps the two alike."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
)

metadata = MetaData()
_TEXT = Text().with_variant(Text(collation="C"), "postgresql")


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


models = Table(
    "ngramstore_models",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("name", _TEXT, nullable=False, unique=True),
    *_required(SmallInteger, "max_n"),
    *_required(_TEXT, "tokenizer"),
    *_required(Boolean, "lowercase", "counts_only"),
    *_required(BigInteger, "revision", "stamp", "sources", "next_id"),
    Column("lineage", BigInteger, nullable=False, server_default="0"),
)

totals = Table(
    "ngramstore_totals",
    metadata,
    _key("model_id", Integer),
    _key("n", SmallInteger),
    *_required(BigInteger, "ngrams", "total", "unmarked", "adjusted", "t1", "t2", "t3", "t4"),
)

ngrams = Table(
    "ngramstore_ngrams",
    metadata,
    _key("model_id", Integer),
    _key("n", SmallInteger),
    _key("prefix", _TEXT),
    _key("word", _TEXT),
    *_required(BigInteger, "count", "continuation"),
)

sources = Table(
    "ngramstore_sources",
    metadata,
    _key("model_id", Integer),
    _key("name", _TEXT),
    *_required(_TEXT, "kind", "digest"),
    Column("file", _TEXT),
    Column("host", _TEXT),
    *_required(_TEXT, "time"),
    *_required(BigInteger, "text_id", "sentences", "tokens"),
    Column("rules", SmallInteger, nullable=False, server_default="1"),
    Index("ngramstore_sources_by_text", "text_id", "model_id"),
    # The migration makes these two partial. Saying so here would cost every write an import of both dialects.
    Index("ngramstore_sources_by_digest", "digest", "model_id"),
    Index("ngramstore_sources_by_file", "file", "model_id"),
)

tags = Table(
    "ngramstore_tags",
    metadata,
    _key("model_id", Integer),
    _key("source", _TEXT),
    _key("tag", _TEXT),
    Column("from_field", Boolean),
    Index("ngramstore_tags_by_tag", "model_id", "tag", "source"),
)

files = Table(
    "ngramstore_files",
    metadata,
    _key("model_id", Integer),
    _key("name", _TEXT),
    Column("host", _TEXT),
    Column("digest", _TEXT),
    Column("fields", _TEXT),
    Index("ngramstore_files_by_digest", "digest", "model_id"),
)

marks = Table(
    "ngramstore_marks",
    metadata,
    _key("model_id", Integer),
    _key("file", _TEXT),
    _key("mark", _TEXT),
    *_required(BigInteger, "records"),
)

vacuum_debts = Table("ngramstore_vacuum_debts", metadata, _key("id", BigInteger))

chunks = Table(
    "ngramstore_chunks",
    metadata,
    _key("model_id", Integer),
    _key("id", BigInteger),
    *_required(BigInteger, "text_id", "digest", "sentences", "tokens"),
    *_required(LargeBinary, "data"),
    Index("ngramstore_chunks_by_text", "model_id", "text_id"),
)

receipts = Table(
    "ngramstore_receipts",
    metadata,
    _key("lock_id", BigInteger),
    _key("second", BigInteger),
    _key("id", BigInteger),
)
