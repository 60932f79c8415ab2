"""One model as one call sees it, and the cache that outlives the call."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from ngramstore.db import models
from ngramstore.db.connection import Connection
from ngramstore.db.counts import CountTable
from ngramstore.db.database import Database
from ngramstore.db.models import ModelState
from ngramstore.errors import ArgumentError, GenerationError, NotFoundError
from ngramstore.query.partial import PartialTrie
from ngramstore.query.trie import Trie
from ngramstore.query.whole import WholeTrie, peak_bytes
from ngramstore.text.tokens import Tokenizer

T = TypeVar("T")

BULK_TOKENS = 2000
# Fetching prefixes for one token costs about as much as reading this many rows of a whole model.
_ROWS_PER_TOKEN = 40
_KEPT_FOR_SMALL_CALLS = 64 << 20
_TOKENIZER_SHARE = 8


class View:
    """Everything that is known about one revision of a model. One call at a time has it."""

    table: CountTable

    def __init__(self, model: ModelState, memory: int) -> None:
        self.model = model
        self.memory = memory
        self.tokenizer = Tokenizer(model.settings.tokenizer, model.settings.lowercase, memory // _TOKENIZER_SHARE)
        self.is_bulk = False
        self._trie: Trie | None = None
        self._derived: dict[str, tuple[Hashable, Any]] = {}
        self._demand = 0
        self.nbytes = 0

    def require_text(self) -> None:
        if not self.model.ngrams:
            raise NotFoundError(f"model {self.model.name!r} is empty; give it text with ingest or learn")

    def trie(self, tokens: int = 0) -> Trie:
        """A trie for work on about this many tokens. Asking again may drop the last one, and its ids."""
        if tokens >= BULK_TOKENS:
            self.is_bulk = True
            self._demand += tokens * (not self.is_whole)
        if self.measure() > self.allowance:
            self._derived = {}
            self.tokenizer.clear()
            if self.measure() > self.allowance:
                self._trie = None
        rows = self.model.ngrams
        if self._demand * _ROWS_PER_TOKEN > rows and not self.is_whole and peak_bytes(self.model) < self.memory:
            self._trie, self._derived = None, {}
            self._trie, self._demand = WholeTrie(self.model, self.table), 0
        if self._trie is None:
            self._trie, self._derived = PartialTrie(self.model), {}
        if isinstance(self._trie, PartialTrie):
            self._trie.table = self.table
        return self._trie

    @property
    def is_whole(self) -> bool:
        return isinstance(self._trie, WholeTrie)

    @property
    def allowance(self) -> int:
        if self.is_whole:
            return self.memory
        # Half, since arrays that grow are briefly held twice.
        return self.memory // 2 if self.is_bulk else min(self.memory // 2, _KEPT_FOR_SMALL_CALLS)

    def derived(self, slot: str, key: Hashable, make: Callable[[], T]) -> T:
        """Something computed from the current trie, kept until the trie goes or the slot's key changes."""
        if slot not in self._derived or self._derived[slot][0] != key:
            self._derived[slot] = key, make()
        value: T = self._derived[slot][1]
        return value

    def measure(self) -> int:
        parts = [self._trie, self.tokenizer, *(value for _, value in self._derived.values())]
        self.nbytes = sum(getattr(part, "nbytes", 0) for part in parts)
        return self.nbytes


class Views:
    """Lends each call its models' views, checked against the database's revision."""

    def __init__(self, database: Database, memory: int) -> None:
        self._database = database
        self._memory = memory
        self._idle: dict[str, View] = {}

    def clear(self) -> None:
        self._idle.clear()

    def read(self, names: Sequence[str], work: Callable[[list[View]], T], repeatable: bool = True) -> T:
        def call(connection: Connection) -> T:
            views = [self._lend(connection, name, self._memory // len(names)) for name in names]
            # A view is taken back only if nothing broke off in the middle of changing it.
            try:
                result = work(views)
            except (ArgumentError, GenerationError):
                self._take_back(views)
                raise
            self._take_back(views)
            return result

        return self._database.read(call, names, repeatable)

    def _lend(self, connection: Connection, name: str, memory: int) -> View:
        view = self._idle.pop(name, None)  # so a second thread gets one of its own, and neither waits
        if view is None or view.model.stamp != models.stamp(connection, name):
            view = View(models.require(connection, name), memory)
        view.memory, view.tokenizer.memory = memory, memory // _TOKENIZER_SHARE
        view.table = CountTable(connection, view.model.id)
        return view

    def _take_back(self, views: list[View]) -> None:
        for view in views:
            if view.is_bulk:
                view.measure()
            other = self._idle.get(view.model.name)
            if other is None or other.model.stamp != view.model.stamp or other.nbytes < view.nbytes:
                self._idle[view.model.name] = view
        if len(self._idle) > 1:
            kept = list(self._idle.values())
            excess = sum(view.nbytes for view in kept) - self._memory
            for view in kept[:-1]:  # the least recently used come first
                if excess > 0:
                    self._idle.pop(view.model.name, None)
                    excess -= view.nbytes
