"""A model's sources, their tags and their stored tokens."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

from ngramstore.db.connection import Connection, Row
from ngramstore.db.tables import chunks, sources, tags

_KEYS_PER_STATEMENT = 500
_SHORT_CHUNK_TOKENS = 1000


class SourceRow(NamedTuple):
    name: str
    kind: str
    """file, record or text. Only files share their text with others of the same digest."""
    digest: str
    file: str | None
    """For a record, the name of the file that it is part of."""
    host: str | None
    """Set only where the name is a path on that host."""
    time: str
    text_id: int
    sentences: int
    tokens: int

    @property
    def origin(self) -> str:
        """The name of the file that it came from: its own, unless it is a record."""
        return self.file or self.name


class ChunkRow(NamedTuple):
    id: int
    text_id: int
    digest: int
    sentences: int
    tokens: int


_MODEL: sa.BindParameter[int] = sa.bindparam("model")
_KEYS: sa.BindParameter[Any] = sa.bindparam("keys", expanding=True)
_SOURCES = sa.select(*(sources.c[name] for name in SourceRow._fields)).where(sources.c.model_id == _MODEL)
_CHUNKS = sa.select(*(chunks.c[name] for name in ChunkRow._fields)).where(chunks.c.model_id == _MODEL)
_TAGS = sa.select(tags.c.source, tags.c.tag).where(tags.c.model_id == _MODEL)

_NAMED = _SOURCES.where(sources.c.name.in_(_KEYS))
_BETWEEN = _SOURCES.where(sources.c.name >= sa.bindparam("low"), sources.c.name < sa.bindparam("high"))
_BEFORE = _SOURCES.where(sources.c.time < sa.bindparam("time"))
_FILES_WITH = _SOURCES.where(sa.text("kind = 'file'"), sources.c.digest.in_(_KEYS))
_RECORDS_OF = _SOURCES.where(sources.c.file.in_(_KEYS))
_TAGGED = _TAGS.where(tags.c.tag == sa.bindparam("tag"))
_TAGS_OF = _TAGS.where(tags.c.source.in_(_KEYS))
_CHUNKS_OF = _CHUNKS.where(chunks.c.text_id.in_(_KEYS))
_DATA = _CHUNKS.add_columns(chunks.c.data).where(chunks.c.id.in_(_KEYS))
_DELETE_SOURCES = sa.delete(sources).where(sources.c.model_id == _MODEL, sources.c.name.in_(_KEYS))
_DELETE_TAGS = sa.delete(tags).where(tags.c.model_id == _MODEL, tags.c.source.in_(_KEYS))
_DELETE_CHUNKS = sa.delete(chunks).where(chunks.c.model_id == _MODEL, chunks.c.id.in_(_KEYS))


@cache
def _compiled(statement: sa.ClauseElement, dialect: str) -> SQLCompiler:
    style = "named" if dialect == "sqlite" else "pyformat"
    dialect_class: Any = sa.make_url(f"{dialect}://").get_dialect()
    compiled = statement.compile(dialect=dialect_class(paramstyle=style))
    assert isinstance(compiled, SQLCompiler)
    return compiled


@cache
def _sql(statement: sa.ClauseElement, dialect: str, keys: int) -> tuple[str, list[str]]:
    """A statement's text for a number of keys, and those keys' parameter names."""
    compiled = _compiled(statement, dialect)
    expanded = compiled.construct_expanded_state({**dict.fromkeys(compiled.params), "keys": [None] * keys})
    return expanded.statement, list(expanded.parameter_expansion.get("keys", ()))


class SourceTable:
    def __init__(self, connection: Connection, model_id: int) -> None:
        self._connection = connection
        self._id = model_id

    def _run(self, statement: sa.ClauseElement, keys: Sequence[Any] = (), **parameters: Any) -> list[Row]:
        sql, names = _sql(statement, self._connection.dialect, len(keys))
        return self._connection.compiled_rows(sql, dict(zip(names, keys, strict=True), model=self._id, **parameters))

    def _for_keys(
        self, statement: sa.ClauseElement, keys: Iterable[Any], most: int = _KEYS_PER_STATEMENT
    ) -> Iterator[Row]:
        ordered = sorted(keys)
        for start in range(0, len(ordered), most):
            yield from self._run(statement, ordered[start : start + most])

    def all(self) -> list[SourceRow]:
        return list(map(SourceRow._make, self._run(_SOURCES)))

    def named(self, names: Iterable[str]) -> dict[str, SourceRow]:
        return {row[0]: SourceRow._make(row) for row in self._for_keys(_NAMED, names)}

    def starting(self, stem: str) -> list[SourceRow]:
        """The sources whose names start with `stem`, which ends in an ASCII separator."""
        return list(map(SourceRow._make, self._run(_BETWEEN, low=stem, high=stem[:-1] + chr(ord(stem[-1]) + 1))))

    def before(self, time: str) -> list[SourceRow]:
        return list(map(SourceRow._make, self._run(_BEFORE, time=time)))

    def files_with(self, digests: Iterable[str]) -> list[SourceRow]:
        return list(map(SourceRow._make, self._for_keys(_FILES_WITH, digests)))

    def records_of(self, files: Iterable[str]) -> list[SourceRow]:
        return list(map(SourceRow._make, self._for_keys(_RECORDS_OF, files)))

    def tagged(self, labels: Collection[str]) -> set[str]:
        """The names of the sources that have every one of the tags."""
        return set.intersection(*({name for name, _ in self._run(_TAGGED, tag=label)} for label in labels))

    def tags_of(self, names: Iterable[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, tag in sorted(self._for_keys(_TAGS_OF, names)):
            found.setdefault(name, []).append(tag)
        return found

    def all_chunks(self) -> list[ChunkRow]:
        return list(map(ChunkRow._make, self._run(_CHUNKS)))

    def chunks_of(self, text_ids: Iterable[int]) -> list[ChunkRow]:
        return sorted(map(ChunkRow._make, self._for_keys(_CHUNKS_OF, text_ids)))

    def data_of(self, wanted: Sequence[ChunkRow]) -> Iterator[tuple[ChunkRow, bytes]]:
        """The compressed tokens of some chunks, in bounded memory and in no promised order."""
        short = [chunk.id for chunk in wanted if chunk.tokens < _SHORT_CHUNK_TOKENS]
        long = [chunk.id for chunk in wanted if chunk.tokens >= _SHORT_CHUNK_TOKENS]
        for *row, data in chain(self._for_keys(_DATA, short), self._for_keys(_DATA, long, most=16)):
            yield ChunkRow._make(row), data

    def add(self, rows: Iterable[SourceRow]) -> None:
        self._connection.insert(sources.name, [(self._id, *row, 1) for row in sorted(rows)])

    def add_tags(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._connection.insert(tags.name, [(self._id, *pair, False) for pair in sorted(pairs)])

    def add_chunks(self, rows: Iterable[tuple[ChunkRow, bytes]]) -> None:
        held: list[Row] = []
        size = 0
        for chunk, data in rows:
            held.append((self._id, *chunk, data))
            size += len(data) + 200
            if size > 1 << 21:
                self._connection.insert(chunks.name, held)
                held, size = [], 0
        self._connection.insert(chunks.name, held)

    def delete(self, names: Iterable[str]) -> None:
        list(self._for_keys(_DELETE_SOURCES, names))

    def delete_tags(self, names: Iterable[str]) -> None:
        list(self._for_keys(_DELETE_TAGS, names))

    def delete_chunks(self, rows: Sequence[ChunkRow]) -> None:
        list(self._for_keys(_DELETE_CHUNKS, [chunk.id for chunk in rows]))
