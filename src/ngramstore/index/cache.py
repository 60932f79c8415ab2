"""Keeps an index for each model of a database, shared by all threads, and up to date with every client's writes."""

import math
import os
import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from ngramstore.core.deadline import ASKED_AT
from ngramstore.core.kernels import SECONDS_PER_STEP, Kernel
from ngramstore.core.stored_tokens import unpack
from ngramstore.core.waiting import MAY_WAIT, before_waiting, if_free
from ngramstore.corpus.following import KeptCorpus
from ngramstore.db import models
from ngramstore.db.connection import Connection
from ngramstore.db.counts import CountTable
from ngramstore.db.database import Database
from ngramstore.db.models import ModelState
from ngramstore.db.stored_text import StoredTextTable
from ngramstore.errors import ArgumentError, GenerationError
from ngramstore.index.building import STEPS_PER_ROW, build_index, needs_mapping
from ngramstore.index.following import learn_sentences
from ngramstore.index.index import Index
from ngramstore.index.partial import PartialIndex
from ngramstore.index.source import BULK_TOKENS, NgramRows, TextReader
from ngramstore.index.tagged import TaggedSource

T = TypeVar("T")

# What things cost, roughly. Only speed depends on these.
_SECONDS_PER_ROW = 0.35e-6
_SECONDS_TO_COMPILE = 0.4
_SECONDS_PER_FETCHED_TOKEN = 40e-6
_ROWS_PER_FOLLOWED_TOKEN = 100
_ALWAYS_FOLLOWED = 2000
_SPARE = 0.125
_CALLS_BETWEEN_WEIGHINGS, _SECONDS_WORTH_WEIGHING = 256, 0.002


def is_worth_reading_whole(state: ModelState, seconds: float) -> bool:
    """Once fetching has cost as much as reading it all would have, the total is at most twice the best possible."""
    compiled = state.ngrams * _SECONDS_PER_ROW + (0 if Kernel.compiling else _SECONDS_TO_COMPILE)
    return seconds > min(compiled, state.ngrams * STEPS_PER_ROW * SECONDS_PER_STEP)


@dataclass
class _Entry:
    lock: threading.RLock = field(default_factory=threading.RLock)
    building: threading.RLock = field(default_factory=threading.RLock)
    index: Index | None = None
    corpus: KeptCorpus = field(default_factory=KeptCorpus)
    """It outlasts the index, since it can follow a forget."""
    fetching_seconds: float = 0.0
    last_call: int = 0
    last_stamp: tuple[float, int | None] = (-math.inf, None)
    """When the database was last asked for the model's stamp, and its answer."""
    mixed_with: set[Index] = field(default_factory=set)
    """Other models' indexes, which what is derived from this one may refer to."""

    def keep(self, index: Index | None) -> None:
        if self.index and self.index is not index:
            self.drop_derived()
        self.index = index

    def drop_derived(self) -> None:
        """It refers back to the index, whose memory would otherwise wait for a full garbage collection."""
        if index := self.index:
            index.drop_derived()
        self.mixed_with = set()


class IndexCache:
    """An `IndexSource` for a database."""

    def __init__(self, database: Database, memory: int) -> None:
        self._database = database
        self._memory = memory
        self.files = database.backend.files
        self._entries: dict[str, _Entry] = {}
        self.tags: tuple[str, ...] = ()
        self._views = TaggedSource(database, memory, {}, ())
        self.where = self._views.where
        self._calls = 0
        self.events: Counter[str] = Counter()
        """How often an index was started, built whole, followed, copied or dropped."""
        _CACHES.add(self)

    def close(self) -> None:
        self._views.close()
        for name in list(self._entries):
            self.discard(name)

    def discard(self, name: str) -> None:
        self._views.discard(name)
        if entry := self._entries.pop(name, None):
            entry.drop_derived()
            self._trim()

    def _entry(self, name: str) -> _Entry:
        return self._entries.get(name) or self._entries.setdefault(name, _Entry())

    def read_rows(self, name: str, work: Callable[[ModelState, NgramRows], T], repeatable: bool = True) -> T:
        def call(connection: Connection) -> T:
            index = self._entries[name].index if name in self._entries else None
            state = index.state if index and index.state.stamp == models.stamp(connection, name) else None
            state = state or models.require(connection, name)
            return work(state, CountTable(connection, state.id))

        return self._database.read(call, [name], repeatable)

    def read_text(self, name: str, work: Callable[[TextReader], T], action: str) -> T:
        entry = self._entry(name)
        self._calls = entry.last_call = self._calls + 1

        def call(connection: Connection) -> T:
            state = models.require(connection, name)
            state.require_text(action)
            table = StoredTextTable(connection, state.id)
            searcher = entry.corpus.searcher(state, table, self._memory, self.events)
            return work(TextReader(state, searcher, table, table.holders))

        with entry.lock:
            found = self._database.read(call, [name])
        self._trim()
        return found

    def read(self, names: Sequence[str], work: Callable[[list[Index]], T], tokens: int = 0, text: bool = False) -> T:
        entry = self._entry(names[0])
        self._calls = entry.last_call = self._calls + 1
        if self._calls % _CALLS_BETWEEN_WEIGHINGS == 0:
            self._trim()
        if len(names) == 1 and (index := entry.index) and index.is_whole and (not text or index.corpus):
            read_at, stamp = entry.last_stamp
            if read_at <= ASKED_AT.get():
                _, stamp = entry.last_stamp = time.monotonic(), self._database.stamp(names[0])
            with entry.lock if MAY_WAIT.get() else if_free(entry.lock):
                if entry.index is index and index.state.stamp == stamp:
                    return work([index])
        before_waiting()
        seconds = tokens * _SECONDS_PER_FETCHED_TOKEN
        for name in names:
            self._entry(name).last_call = self._calls
            if self._wants_whole(name, seconds):
                self._build(name, wait=False)
        return self._read(names, work, text)

    def _wants_whole(self, name: str, seconds: float) -> bool:
        entry = self._entry(name)
        if (index := entry.index) and index.is_whole:
            return False
        if not index and seconds < 0.01:
            return False
        state = index.state if index else self.read_rows(name, lambda state, _: state)
        return is_worth_reading_whole(state, entry.fetching_seconds + seconds)

    def is_bulk(self, names: Sequence[str], tokens: int) -> bool:
        def is_whole_or_due(name: str) -> bool:
            index = self._entry(name).index
            return bool(index and index.is_whole) or self._wants_whole(name, tokens * _SECONDS_PER_FETCHED_TOKEN)

        return tokens > BULK_TOKENS and all(map(is_whole_or_due, names))

    def _read(self, names: Sequence[str], work: Callable[[list[Index]], T], text: bool, whole: bool = False) -> T:
        entries = list(map(self._entry, names))

        def call(connection: Connection) -> T:
            indexes = [self._current(connection, *pair, whole, text) for pair in zip(names, entries, strict=True)]
            entries[0].mixed_with.update(indexes[1:])
            start, compiling = time.perf_counter(), Kernel.seconds_compiling
            try:
                return work(indexes)
            except BaseException as error:
                for entry, index in zip(entries, indexes, strict=True):
                    if not (index.is_whole or isinstance(error, ArgumentError | GenerationError)):
                        entry.keep(None)  # a fetch may have broken off halfway
                raise
            finally:
                seconds = time.perf_counter() - start - (Kernel.seconds_compiling - compiling)
                for entry in entries:
                    entry.fetching_seconds += seconds
                if seconds > _SECONDS_WORTH_WEIGHING:
                    self._trim()

        # The transaction begins under the locks, so that it never sees an older state than the indexes have.
        with ExitStack() as locks:
            for _, entry in sorted(zip(names, entries, strict=True), key=lambda pair: pair[0]):
                locks.enter_context(entry.lock)
            return self._database.read(call, names)

    def _current(self, connection: Connection, name: str, entry: _Entry, whole: bool, text: bool) -> Index:
        old, entry.index = entry.index, None  # until it is known to be right
        index = old
        if index is None or index.state.stamp != models.stamp(connection, name):
            state = models.require(connection, name)
            index = index and self._followed(index, state, connection)
            if index is None:
                index, entry.fetching_seconds = PartialIndex(state, self._memory), 0.0
                self.events["started"] += 1
        table = CountTable(connection, index.state.id)
        if whole and not index.is_whole:
            index = self._whole(index.state, table)
        if isinstance(index, PartialIndex):
            index.table = table
        if text and not (index.corpus or index.state.counts_only):
            stored = StoredTextTable(connection, index.state.id)
            index.corpus = entry.corpus.at(index.state, stored, self._memory, self.events)
        entry.index = old
        entry.keep(index)
        return index

    def _followed(self, index: Index, state: ModelState, connection: Connection) -> Index | None:
        """The index at a later state, or None if more has happened than a little learning."""
        old = index.state
        learned = state.totals[0].total - old.totals[0].total
        little = max(_ALWAYS_FOLLOWED, old.ngrams // _ROWS_PER_FOLLOWED_TOKEN if index.is_whole else 0)
        if (
            (state.id, state.lineage) != (old.id, old.lineage)
            or state.next_id < old.next_id
            or not 0 <= learned <= little
            or (index.is_whole and not index.mapped and needs_mapping(state, self._memory))
        ):
            self.events["dropped"] += 1
            return None
        chunks = StoredTextTable(connection, state.id).chunks(old.next_id)
        sentences = [line.split(" ") for chunk in chunks for line in unpack(chunk.data).split("\n")[:-1]]
        if sum(map(len, sentences)) + len(sentences) != learned:  # such as in a backup that went another way
            self.events["dropped"] += 1
            return None
        if index.pins:
            index = index.copy()
            self.events["copied"] += 1
        if isinstance(index, PartialIndex):
            index.table = CountTable(connection, state.id)
            index.refresh(sentences)
        else:
            learn_sentences(index, sentences)
        index.set_state(state)
        self.events["followed"] += 1
        return index

    def _whole(self, state: ModelState, table: CountTable, spare: float = _SPARE) -> Index:
        self.events["built"] += 1
        return build_index(state, table, self._memory, spare)

    def _read_whole(self, name: str, spare: float) -> Index:
        def work(connection: Connection) -> Index:
            state = models.require(connection, name)
            return self._whole(state, CountTable(connection, state.id), spare)

        return self._database.read(work, [name])

    @contextmanager
    def as_built(self, name: str) -> Iterator[Index]:
        yield self._read_whole(name, spare=0)

    def _build(self, name: str, wait: bool) -> None:
        """Other threads go on with the partial index meanwhile."""
        entry = self._entry(name)
        if not entry.building.acquire(blocking=wait):
            return
        try:
            with entry.lock:  # a call that is following a write has taken the index out for a moment
                is_built = entry.index and entry.index.is_whole
            if not is_built:
                index = self._read_whole(name, _SPARE)
                with entry.lock:
                    entry.keep(index)
                self._trim()
        finally:
            entry.building.release()

    @contextmanager
    def pinned(self, names: Sequence[str], text: bool = False) -> Iterator[list[Index]]:
        pin = object()

        def hold(indexes: list[Index]) -> list[Index]:
            for index in indexes:
                index.pins.add(pin)
            return indexes

        for name in names:
            self._entry(name).last_call = self._calls
            self._build(name, wait=True)
        indexes = self._read(names, hold, text, whole=True)
        try:
            yield indexes
        finally:
            for index in indexes:
                index.pins.discard(pin)

    def _trim(self) -> None:
        """Keep to the budget: the models used longest ago go first, and last what was derived from the latest."""
        room = self._memory
        entries = sorted(self._entries.values(), key=lambda entry: -entry.last_call)
        for place, entry in enumerate(entries):
            if entry.lock.acquire(blocking=False):
                try:
                    if (index := entry.index) and index.nbytes > room:
                        if place or not index.is_whole:
                            entry.keep(None)
                        else:
                            entry.drop_derived()
                    room -= entry.index.nbytes if entry.index else 0
                    if place and entry.corpus.nbytes > room:
                        entry.corpus = KeptCorpus()
                        if entry.index and not entry.index.pins:
                            entry.index.corpus = None
                    room -= entry.corpus.nbytes
                finally:
                    entry.lock.release()
        kept = {entry.index for entry in entries}
        for entry in entries:
            if not entry.mixed_with <= kept and entry.lock.acquire(blocking=False):
                try:
                    entry.drop_derived()
                finally:
                    entry.lock.release()


_CACHES: weakref.WeakSet[IndexCache] = weakref.WeakSet()


def _at_fork(in_child: bool) -> None:
    for cache in list(_CACHES):
        if in_child:
            cache._views.close()
        for name, entry in list(cache._entries.items()):
            index = entry.index
            if in_child:
                # A thread that was in a call is not here to finish it, and one may have mapped a file just now.
                is_safe = index and entry.lock.acquire(blocking=False) and (not index.mapped or "forked" in index.pins)
                cache._entries[name] = _Entry(index=index, mixed_with=entry.mixed_with) if is_safe else _Entry()
            elif index and index.mapped:  # both processes have the same file, so neither may change it
                index.pins.add("forked")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lambda: _at_fork(False), after_in_child=lambda: _at_fork(True))
