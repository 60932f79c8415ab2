"""Models as they would be if built only from the sources that have some tags. Nothing of them is stored."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.full_count import FullCount
from ngramstore.core.memory import Budget
from ngramstore.core.smoothing import Totals
from ngramstore.core.stored_tokens import unpack
from ngramstore.corpus.corpus import ID, Corpus
from ngramstore.corpus.searching import ArraySearcher
from ngramstore.db import models
from ngramstore.db.connection import Connection, Row
from ngramstore.db.database import Database
from ngramstore.db.models import ModelState
from ngramstore.db.stored_text import StoredTextTable, by_text
from ngramstore.errors import NotFoundError, option
from ngramstore.index.building import index_of_count
from ngramstore.index.index import Index
from ngramstore.index.rows import IndexRows
from ngramstore.index.source import BULK_TOKENS, NgramRows, TextReader

T = TypeVar("T")
_MOST_VIEWS = 256


@dataclass(frozen=True)
class _Selected:
    """One state of a selection. Its index never follows a write: another is built."""

    state: ModelState
    names: dict[str, int]
    chunk_keys: Array
    corpus: Corpus
    index: Index | None
    lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def nbytes(self) -> int:
        return self.corpus.nbytes + 150 * len(self.names) + (self.index.nbytes if self.index else 0)


Views = dict[tuple[str, tuple[str, ...]], _Selected]
"""By model and tags, the one used last at the end."""


class _NoRows:
    def after(self, prefix: str, n: int) -> list[Row]:
        return []

    def count(self, prefix: str, n: int, word: str) -> int:
        return 0

    def commonest(self, n: int, limit: int, markers: bool) -> list[Row]:
        return []

    def pages(self, n: int, min_count: int | None = None) -> Iterator[list[Row]]:
        return iter(())


class TaggedSource:
    """An `IndexSource` for the sources of a database that have every one of some tags."""

    def __init__(self, database: Database, memory: int, views: Views, tags: Sequence[str]) -> None:
        self._database, self._memory, self._views = database, memory, views
        self.tags = tuple(sorted(set(tags)))
        self.files = database.backend.files

    def where(self, tags: Sequence[str]) -> "TaggedSource":
        return TaggedSource(self._database, self._memory, self._views, [*self.tags, *tags])

    def _selected(self, connection: Connection, name: str) -> _Selected:
        old = self._views.pop((name, self.tags), None)
        new = old if old and old.state.stamp == models.stamp(connection, name) else self._select(connection, name, old)
        self._views[name, self.tags] = new
        if new is not old:
            self._trim()
        return new

    def _select(self, connection: Connection, name: str, old: _Selected | None) -> _Selected:
        state = models.require(connection, name)
        state.require_text(option("--tag"))
        table = StoredTextTable(connection, state.id)
        names = table.tagged(self.tags)
        keys = table.chunk_keys_of(names.values())
        if old and old.state.settings == state.settings and np.array_equal(old.chunk_keys, keys):
            return replace(old, state=replace(state, sources=len(names), totals=old.state.totals), names=names)
        chunks, order = partial(table.chunks_among, keys[:, ID].tolist()), state.settings.order
        corpus = Corpus(state.settings.tokenizer, 0, self._memory).with_chunks(chunks())
        state = replace(state, sources=len(names), totals=[Totals()] * order)
        if not len(keys):
            return _Selected(state, names, keys, corpus, None)
        with FullCount((unpack(chunk.data) for chunk in chunks()), corpus.size, order, self._memory, None) as count:
            index = index_of_count(state, count, Budget(self._memory).views)
        index.corpus = corpus
        return _Selected(index.state, names, keys, corpus, index)

    def _trim(self) -> None:
        room = Budget(self._memory).views
        for place, (key, view) in enumerate(reversed(list(self._views.items()))):
            room -= view.nbytes
            if place and (room < 0 or place >= _MOST_VIEWS):
                self._views.pop(key, None)

    def _current(self, names: Sequence[str]) -> list[_Selected]:
        return self._database.read(lambda connection: [self._selected(connection, name) for name in names], names)

    def _index(self, view: _Selected) -> Index:
        if view.index is None:
            tags = option("--tag", list(self.tags))
            raise NotFoundError(f"model {view.state.name!r} has no text with {tags}; see ngramstore sources")
        return view.index

    def read(self, names: Sequence[str], work: Callable[[list[Index]], T], tokens: int = 0, text: bool = False) -> T:
        views = self._current(names)
        with ExitStack() as locks:
            for view in views:
                locks.enter_context(view.lock)
            return work(list(map(self._index, views)))

    def is_bulk(self, names: Sequence[str], tokens: int) -> bool:
        return tokens > BULK_TOKENS

    @contextmanager
    def pinned(self, names: Sequence[str], text: bool = False) -> Iterator[list[Index]]:
        yield list(map(self._index, self._current(names)))

    @contextmanager
    def as_built(self, name: str) -> Iterator[Index]:
        yield self._index(self._current([name])[0])

    def read_rows(self, name: str, work: Callable[[ModelState, NgramRows], T], repeatable: bool = True) -> T:
        [view] = self._current([name])
        return work(view.state, IndexRows(view.index) if view.index else _NoRows())

    def read_text(self, name: str, work: Callable[[TextReader], T], action: str) -> T:
        def call(connection: Connection) -> T:
            view = self._selected(connection, name)
            table = StoredTextTable(connection, view.state.id)
            return work(
                TextReader(view.state, ArraySearcher(view.corpus), table, lambda _: by_text(view.names.items()))
            )

        return self._database.read(call, [name])

    def discard(self, name: str) -> None:
        for key in list(self._views):
            if key[0] == name:
                self._views.pop(key, None)

    def close(self) -> None:
        self._views.clear()
