"""A database of models."""

import copy
import os
from collections.abc import Mapping, Sequence
from typing import Self

from ngramstore.core.notices import log
from ngramstore.core.settings import DEFAULT_MEMORY, RequestedSettings, parse_memory
from ngramstore.core.times import Moment
from ngramstore.db import models
from ngramstore.db.database import Database, default_target
from ngramstore.db.urls import Target, target_text
from ngramstore.errors import ArgumentError, option
from ngramstore.index.cache import IndexCache
from ngramstore.index.snapshot import Snapshot, is_snapshot, only_a_snapshot
from ngramstore.index.source import IndexSource
from ngramstore.inputs.options import Paths
from ngramstore.mixture import Mixture
from ngramstore.model import Model, describe_stored
from ngramstore.results import CheckReport, ForgetReport, ModelInfo, Progress, Upgrade
from ngramstore.sources.stored_model import StoredModel
from ngramstore.text.names import checked


class Store:
    """The path of a SQLite file or a snapshot, a database URL, or ":memory:". Safe to share between threads."""

    def __init__(
        self,
        target: "Target | None" = None,
        *,
        memory: int | str = DEFAULT_MEMORY,
        timeout: float | None = None,
        vacuum: bool = True,
    ) -> None:
        if timeout is not None and not timeout >= 0:
            raise ArgumentError(f"{option('--timeout')} must be a number of seconds, 0 or more, not {timeout}")
        self._memory = parse_memory(memory)
        target = default_target() if target is None else target_text(target)
        self._source: IndexSource
        self._opened: Database | None = None
        if is_snapshot(path := os.path.expanduser(target)):
            self._source = Snapshot(path, self._memory)
        else:
            self._opened = Database(target, timeout, vacuum)
            self._source = IndexCache(self._opened, self._memory)

    @property
    def _database(self) -> Database:
        if self._opened is None:
            raise only_a_snapshot(self._source.files[0])
        return self._opened

    @property
    def is_snapshot(self) -> bool:
        """A snapshot is read-only, and holds no text."""
        return self._opened is None

    def with_own_cache(self) -> Self:
        """The same store, for slow calls that should not hold up the others. Close only the original."""
        twin = copy.copy(self)
        source = self._source
        twin._source = source.twin() if isinstance(source, Snapshot) else IndexCache(self._database, self._memory)
        return twin

    def __repr__(self) -> str:
        return f"Store({self._opened.backend.label if self._opened else self._source.files[0]!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Vacuum if this store has forgotten or dropped anything, close the connections and drop the cache."""
        self._source.close()
        if self._opened:
            self._opened.close()

    def _stored(self, name: str, requested: RequestedSettings | None = None, may_create: bool = False) -> StoredModel:
        return StoredModel(
            self._database, checked("model name", name), self._memory, requested or RequestedSettings(), may_create
        )

    def model(
        self,
        name: str = "default",
        *,
        create: bool = False,
        order: int | None = None,
        tokenizer: str | None = None,
        lowercase: bool | None = None,
        lazy: bool = False,
    ) -> Model:
        """Open a model. `create` makes it, and the database, if need be; with `lazy`, only once text arrives."""
        requested = RequestedSettings(order, tokenizer, lowercase)
        if isinstance(self._source, Snapshot):
            state = self._source.require(name).state
            requested.check(state.name, state.settings)
            return Model(self._source, state.name, None)
        stored = self._stored(name, requested, create)
        if stored.state() is None:
            if lazy:
                return Model(self._source, name, stored)
            stored.write(lambda connection, state: None, requested.with_defaults())
        return Model(self._source, name, self._stored(name))

    def mix(self, weights: Mapping[str, float]) -> Mixture:
        """A mixture of models by name. Nothing is copied, and the weights need not sum to 1."""
        mixture = Mixture(self._source, weights)
        for name in weights:
            self.model(name)
        return mixture

    def import_model(
        self,
        path: str | os.PathLike[str],
        *,
        model: str = "default",
        order: int | None = None,
        tokenizer: str = "whitespace",
        lowercase: bool = False,
        encoding: str | None = None,
        replace: bool = False,
    ) -> Model:
        """Make a model from markovify's JSON or complete SRILM counts. Without text it is counts-only."""
        from ngramstore.maintenance.importing import Import

        target = self._stored(model, RequestedSettings(order, tokenizer, lowercase))
        Import(target, replace).run(os.fspath(path), encoding)
        if replace:
            self._source.discard(model)
            self._database.after_forget()
        return self.model(model)

    def models(self) -> list[ModelInfo]:
        """Every model, in order of name."""
        if self.is_snapshot:
            return [self.model().info()]
        return self._database.read(
            lambda connection: [describe_stored(connection, state) for state in models.every(connection)]
        )

    def drop(self, name: str) -> None:
        """Delete a model and all that it holds."""
        self._stored(name).drop()
        self._source.discard(name)
        self._database.after_forget()

    def forget(
        self,
        names: Paths = (),
        *,
        tags: Sequence[str] = (),
        before: Moment | None = None,
        dry_run: bool = False,
        missing_ok: bool = False,
        exact: bool = False,
        all_hosts: bool = False,
        progress: Progress | None = None,
    ) -> ForgetReport:
        """`Model.forget` in every model."""
        from ngramstore.sources.forget import forget
        from ngramstore.sources.selection import Selection

        stored_models = list(map(self._stored, self._database.read(models.names)))
        return forget(stored_models, Selection.of(names, tags, before, exact, all_hosts), dry_run, missing_ok, progress)

    def check(self, *, progress: Progress | None = None) -> list[CheckReport]:
        """`Model.check` for every model that has its text."""
        names = self._names_with_text() if self._opened else ["default"]
        return [self.model(name).check(progress=progress) for name in names]

    def _names_with_text(self) -> list[str]:
        states = self._database.read(models.every)
        for name in [state.name for state in states if state.counts_only]:
            log.warning("model %r is a counts-only copy, so it is left out", name)
        return [state.name for state in states if not state.counts_only]

    def vacuum(self) -> None:
        """Give back the space of deleted rows. On SQLite no stale byte then remains in the file."""
        self._database.maintain(lambda connection: connection.vacuum())

    def upgrade(self) -> Upgrade:
        """Migrate the schema to this release's."""
        return Upgrade(*self._database.upgrade())

    def distribute(self) -> int:
        """Shard the counts by prefix on a Citus cluster. Returns the number of shards."""
        self._database.read(models.names)
        return self._database.change_schema(lambda connection: connection.distribute())
