"""A model's sources, their tags and their stored tokens."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import sqlalchemy as sa

from ngramstore.db.connection import Row
from ngramstore.db.statements import Keyed, ModelRows, at_or_under, of_model
from ngramstore.db.tables import chunks, sources, tags

_SHORT_CHUNK_TOKENS = 1000

Tags = dict[str, bool | None]
"""Each tag, and whether it came from a record's field. Format 0001 did not say."""


class SourceName:
    """The parts of the name of a source, stored or not."""

    __slots__ = ()
    name: str
    file: str | None

    @property
    def origin(self) -> str:
        """The name of the file that it came from: its own, unless it is a record."""
        return self.file or self.name

    @property
    def key(self) -> str:
        """What follows `FILE#` in a record's name."""
        return self.name[len(self.origin) + 1 :]


class _SourceColumns(NamedTuple):
    name: str
    kind: str
    """file, record or text. Identical files share their text, as do the records of identical files."""
    digest: str
    file: str | None
    """For a record, the name of the file that it is part of."""
    host: str | None
    """Set only where the name is a path on that host."""
    time: str
    text_id: int
    sentences: int
    tokens: int
    rules: int
    """The version of the rules that cut its text into tokens."""


class SourceRow(_SourceColumns, SourceName):
    __slots__ = ()


class ChunkRow(NamedTuple):
    id: int
    text_id: int
    digest: int
    sentences: int
    tokens: int


_SELECT = sa.select(*(sources.c[name] for name in SourceRow._fields))
_SOURCES = _SELECT.where(of_model(sources))
_BY_INDEX = _SELECT.where(of_model(sources, by_index=True))
_CHUNKS = sa.select(*(chunks.c[name] for name in ChunkRow._fields)).where(of_model(chunks))
_TAGS = sa.select(tags.c.source, tags.c.tag, tags.c.from_field).where(of_model(tags))

_NAMED = Keyed(_SOURCES, sources.c.name)
_BETWEEN = _SOURCES.where(sources.c.name >= sa.bindparam("low"), sources.c.name < sa.bindparam("high"))
_AT_OR_UNDER = at_or_under(_SOURCES, sources.c.name)
_BEFORE = _SOURCES.where(sources.c.time < sa.bindparam("time"))
_OUTDATED = sa.select(sa.func.count()).where(of_model(sources), sources.c.rules < sa.bindparam("rules"))
_FILES_WITH = Keyed(_BY_INDEX.where(sa.text("kind = 'file'")), sources.c.digest)
_RECORDS_OF = Keyed(_BY_INDEX.where(sources.c.file.is_not(None)), sources.c.file)
_HOLDERS = Keyed(_BY_INDEX, sources.c.text_id)
_TAGGED = sa.select(tags.c.source).where(of_model(tags), tags.c.tag == sa.bindparam("tag"))
_SOME_TAGGED = _TAGGED.order_by(tags.c.source).limit(sa.bindparam("most")).offset(sa.literal_column("0"))
_TAGS_OF = Keyed(_TAGS, tags.c.source)
_CHUNKS_OF = Keyed(_CHUNKS, chunks.c.text_id)
_DATA = Keyed(_CHUNKS.add_columns(chunks.c.data), chunks.c.id)
_DELETE_SOURCES = Keyed(sa.delete(sources).where(of_model(sources)), sources.c.name)
_DELETE_TAGS = Keyed(sa.delete(tags).where(of_model(tags)), tags.c.source)
_DELETE_CHUNKS = Keyed(sa.delete(chunks).where(of_model(chunks)), chunks.c.id)


def _by_source(rows: Iterable[Row]) -> dict[str, Tags]:
    found: dict[str, Tags] = {}
    for name, tag, from_field in sorted(rows):
        found.setdefault(name, {})[tag] = None if from_field is None else bool(from_field)
    return found


class SourceTable(ModelRows):
    def all(self) -> list[SourceRow]:
        return list(map(SourceRow._make, self._run(_SOURCES)))

    def named(self, names: Iterable[str]) -> dict[str, SourceRow]:
        return {row[0]: SourceRow._make(row) for row in self._for_keys(_NAMED, names)}

    def between(self, low: str, high: str) -> list[SourceRow]:
        """The sources whose names are from `low` up to, but not including, `high`."""
        return list(map(SourceRow._make, self._run(_BETWEEN, low=low, high=high)))

    def at_or_under(self, name: str, path: str, low: str, high: str) -> list[SourceRow]:
        return list(map(SourceRow._make, self._run(_AT_OR_UNDER, name=name, path=path, low=low, high=high)))

    def before(self, time: str) -> list[SourceRow]:
        return list(map(SourceRow._make, self._run(_BEFORE, time=time)))

    def count_older_than(self, rules: int) -> int:
        return int(self._run(_OUTDATED, rules=rules)[0][0])

    def files_with(self, digests: Iterable[str]) -> list[SourceRow]:
        return list(map(SourceRow._make, self._for_keys(_FILES_WITH, digests)))

    def records_of(self, files: Iterable[str]) -> list[SourceRow]:
        return list(map(SourceRow._make, self._for_keys(_RECORDS_OF, files)))

    def holders(self, text_ids: Iterable[int]) -> list[SourceRow]:
        return list(map(SourceRow._make, self._for_keys(_HOLDERS, text_ids)))

    def tagged(self, labels: Collection[str]) -> list[str]:
        """The names of the sources that have every one of the tags, at a cost that follows the rarest."""
        if len(labels) == 1:
            return [name for label in labels for (name,) in self._run(_TAGGED, tag=label)]
        most = 256
        while True:
            rarest = min((self._run(_SOME_TAGGED, tag=label, most=most) for label in labels), key=len)
            if len(rarest) < most:
                return self.having((name for (name,) in rarest), labels)
            most *= 8

    def having(self, names: Iterable[str], labels: Collection[str]) -> list[str]:
        """Those of the sources that have every one of the tags."""
        return [name for name, held in self.tags_of(names).items() if held.keys() >= set(labels)]

    def tags_of(self, names: Iterable[str]) -> dict[str, Tags]:
        return _by_source(self._for_keys(_TAGS_OF, names))

    def all_tags(self) -> dict[str, Tags]:
        return _by_source(self._run(_TAGS))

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
        self._insert(sources, sorted(rows))

    def add_tags(self, held: Mapping[str, Tags]) -> None:
        self._insert(tags, sorted((name, *pair) for name, own in held.items() for pair in own.items()))

    def add_chunks(self, rows: Iterable[tuple[ChunkRow, bytes]]) -> None:
        held: list[Row] = []
        size = 0
        for chunk, data in rows:
            held.append((*chunk, data))
            size += len(data) + 200
            if size > 1 << 21:
                self._insert(chunks, held)
                held, size = [], 0
        self._insert(chunks, held)

    def delete(self, names: Iterable[str]) -> None:
        list(self._for_keys(_DELETE_SOURCES, names))

    def delete_tags(self, names: Iterable[str]) -> None:
        list(self._for_keys(_DELETE_TAGS, names))

    def delete_chunks(self, rows: Sequence[ChunkRow]) -> None:
        list(self._for_keys(_DELETE_CHUNKS, [chunk.id for chunk in rows]))


def inside(folder: str) -> tuple[str, str]:
    """The range of the names that start with `folder`, which ends in an ASCII separator."""
    return folder, folder[:-1] + chr(ord(folder[-1]) + 1)
