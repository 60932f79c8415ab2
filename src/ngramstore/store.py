"""A database of models."""

import math
from collections.abc import Mapping, Sequence
from typing import Self

from ngramstore.core.notices import log
from ngramstore.core.settings import DEFAULT_MEMORY, RequestedSettings, parse_memory
from ngramstore.core.times import Moment
from ngramstore.db import models
from ngramstore.db.database import Database, default_target
from ngramstore.db.urls import Target, target_text
from ngramstore.errors import ArgumentError
from ngramstore.inputs.options import Paths
from ngramstore.mixture import Mixture
from ngramstore.model import Model, describe
from ngramstore.query.view import Views
from ngramstore.results import CheckReport, ForgetReport, ModelInfo, Progress, Upgrade
from ngramstore.sources.stored_model import StoredModel
from ngramstore.text.names import checked


class Store:
    """A SQLite file's path, a database URL, or ":memory:" for a throwaway. Safe to share between threads."""

    def __init__(
        self,
        target: "Target | None" = None,
        *,
        memory: int | str = DEFAULT_MEMORY,
        timeout: float | None = None,
        vacuum: bool = True,
    ) -> None:
        if timeout is not None and not timeout >= 0:
            raise ArgumentError(f"--timeout must be a number of seconds, 0 or more, not {timeout}")
        self._memory = parse_memory(memory)
        self._database = Database(default_target() if target is None else target_text(target), timeout, vacuum)
        self._views = Views(self._database, self._memory)

    def __repr__(self) -> str:
        return f"Store({self._database.backend.label!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Vacuum if this store has forgotten or dropped anything, close the connections and drop the cache."""
        self._views.clear()
        self._database.close()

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
        stored = self._stored(name, requested, create)
        if stored.state() is None:
            if lazy:
                return Model(self._views, stored)
            stored.write(lambda connection, state: None, requested.with_defaults())
        return Model(self._views, self._stored(name))

    def mix(self, weights: Mapping[str, float]) -> Mixture:
        """A mixture of models by name. Nothing is copied, and the weights need not sum to 1."""
        if not (all(weight >= 0 for weight in weights.values()) and 0 < sum(weights.values()) < math.inf):
            raise ArgumentError("the weights of --mix must be numbers, 0 or more, and at least one above 0")
        for name in weights:
            self._stored(name).state()
        return Mixture(self._views, {name: weight for name, weight in weights.items() if weight})

    def models(self) -> list[ModelInfo]:
        """Every model, in order of name."""
        return self._database.read(
            lambda connection: [describe(connection, state) for state in models.every(connection)]
        )

    def drop(self, name: str) -> None:
        """Delete a model and all that it holds."""
        self._stored(name).drop()
        self._views.clear()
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
        return [self.model(name).check(progress=progress) for name in self._names_with_text()]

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
