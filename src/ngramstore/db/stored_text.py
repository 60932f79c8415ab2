"""Reads a model's stored tokens, and whose they are. Plain SQL, so that reading needs no SQLAlchemy import."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.db.connection import Connection, Row

_PAGE_CHUNKS = 128
_KEYS_PER_QUERY = 2000
_CHUNK = "SELECT id, digest, text_id, data FROM ngramstore_chunks WHERE model_id = ?"


class StoredChunk(NamedTuple):
    id: int
    digest: int
    text_id: int
    data: bytes


def by_text(sources: Iterable[Row]) -> dict[int, list[str]]:
    """Groups (name, text id) pairs."""
    names: dict[int, list[str]] = {}
    for name, text_id in sources:
        names.setdefault(text_id, []).append(name)
    return names


class StoredTextTable:
    def __init__(self, connection: Connection, model_id: int) -> None:
        self._connection = connection
        self._id = model_id

    def _among(self, sql: str, keys: Iterable[str] | Iterable[int], most: int = _KEYS_PER_QUERY) -> Iterator[Row]:
        listed: list[Any] = sorted(keys)
        for start in range(0, len(listed), most):
            yield from self._connection.rows_among(sql, (self._id,), listed[start : start + most])

    def chunks(self, first_id: int = 0) -> Iterator[StoredChunk]:
        """In the order in which they were stored."""
        pages = self._connection.pages(f"{_CHUNK} AND id >= ? ORDER BY id", (self._id, first_id), size=_PAGE_CHUNKS)
        return (StoredChunk._make(row) for page in pages for row in page)

    def chunks_among(self, ids: Sequence[int]) -> Iterator[StoredChunk]:
        """`ids` are in order, and so are the chunks."""
        for start in range(0, len(ids), _PAGE_CHUNKS):
            yield from sorted(
                map(StoredChunk._make, self._among(f"{_CHUNK} AND id {{among}}", ids[start : start + _PAGE_CHUNKS]))
            )

    def chunk_keys(self) -> Array:
        """(id, digest, text id) of every chunk, in order."""
        sql = "SELECT id, digest, text_id FROM ngramstore_chunks WHERE model_id = ? ORDER BY id"
        pages = [np.array(page, np.int64) for page in self._connection.pages(sql, (self._id,))]
        return np.concatenate([np.zeros((0, 3), np.int64), *pages])

    def tagged(self, tags: Sequence[str]) -> dict[str, int]:
        """The text id of each source that has every one of the tags."""
        sql = "SELECT source FROM ngramstore_tags WHERE model_id = ? AND tag = ?"
        names = set.intersection(*({name for (name,) in self._connection.rows(sql, (self._id, tag))} for tag in tags))
        return dict(
            self._among("SELECT name, text_id FROM ngramstore_sources WHERE model_id = ? AND name {among}", names)
        )

    def chunk_keys_of(self, text_ids: Iterable[int]) -> Array:
        """The same as `chunk_keys`, for some texts."""
        sql = "SELECT id, digest, text_id FROM ngramstore_chunks WHERE model_id = ? AND text_id {among}"
        return np.array(sorted(self._among(sql, set(text_ids))), np.int64).reshape(-1, 3)

    def holders(self, text_ids: Iterable[int]) -> dict[int, list[str]]:
        """The names of the sources that have each of these texts."""
        # Adding 0 hides the primary key, which a planner with no statistics takes for as good a way in.
        sql = "SELECT name, text_id FROM ngramstore_sources WHERE model_id + 0 = ? AND text_id {among}"
        return by_text(self._among(sql, text_ids))

    def tags_of(self, names: Iterable[str]) -> list[Row]:
        """(name, tag)"""
        return list(self._among("SELECT source, tag FROM ngramstore_tags WHERE model_id = ? AND source {among}", names))
