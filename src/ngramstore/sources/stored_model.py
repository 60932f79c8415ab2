"""A model in a database, which the first write may have yet to make."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ngramstore.core.settings import RequestedSettings, Settings
from ngramstore.db import models
from ngramstore.db.connection import Connection
from ngramstore.db.database import Database
from ngramstore.db.models import ModelState
from ngramstore.errors import NotFoundError

T = TypeVar("T")


@dataclass(frozen=True)
class StoredModel:
    database: Database
    name: str
    memory: int
    requested: RequestedSettings
    may_create: bool

    def read(self, work: Callable[[Connection, ModelState], T], repeatable: bool = True) -> T:
        return self.database.read(
            lambda connection: work(connection, models.require(connection, self.name)),
            [self.name],
            repeatable,
        )

    def state(self) -> ModelState | None:
        """The model as it stands, or None if the first write will make it."""
        try:
            state = self.read(lambda _, state: state)
        except NotFoundError:
            if self.may_create:
                return None
            raise
        self.requested.check(self.name, state.settings)
        return state

    def write(
        self, work: Callable[[Connection, ModelState], T], settings: Settings | None = None, large_recount: bool = False
    ) -> T:
        """Run `work` under the model's lock. `settings` are those that text was tokenised with, if any was."""
        from ngramstore.db import model_writes  # which loads SQLAlchemy

        create = settings if self.may_create else None

        def locked(connection: Connection) -> T:
            state = models.find(connection, self.name)
            if state is None and create:
                state = model_writes.create(connection, self.name, create)
            elif state is None:
                state = models.require(connection, self.name)
            elif settings:
                # Another client may have made the model, or made it anew, since we looked.
                RequestedSettings(self.requested.order, settings.tokenizer, settings.lowercase).check(
                    self.name, state.settings
                )
            result = work(connection, state)
            if not state.revision:
                model_writes.save(connection, state)
            return result

        return self.database.write(self.name, locked, create=bool(create), large_recount=large_recount)

    def drop(self) -> None:
        from ngramstore.db import model_writes

        self.write(model_writes.drop)
