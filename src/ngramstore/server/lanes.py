"""Runs the API's calls on threads, apart from one another, so that a slow one holds up only its like."""

import asyncio
import copy
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from ngramstore import Model, Store
from ngramstore.core.deadline import DEADLINE
from ngramstore.core.notices import log
from ngramstore.index.cache import IndexCache
from ngramstore.index.snapshot import Snapshot
from ngramstore.server.options import MAX_WAITING
from ngramstore.server.responses import Refusal

T = TypeVar("T")
_request = threading.local()


def _divert_notice(record: logging.LogRecord) -> bool:
    """A notice may quote a user's text, so it goes to that user. Only those about the connection go to the log."""
    notices = None if record.module == "database" else getattr(_request, "notices", None)
    if notices is not None and record.levelno >= logging.WARNING:
        notices.append(record.getMessage())
    return notices is None


log.addFilter(_divert_notice)


def with_own_cache(store: Store) -> Store:
    """The same database. A reading call holds the lock of its model's cache, and this store shares no such lock."""
    twin = copy.copy(store)
    database, memory = store._opened, store._memory
    twin._source = IndexCache(database, memory) if database else Snapshot(store._source.files[0], memory)
    return twin


def _settle(outcome: asyncio.Future[Any], result: Any) -> None:
    if not outcome.done():
        outcome.set_result(result)


class Lane:
    """A queue and its threads. It does without an executor's futures, whose cost every keystroke would pay."""

    def __init__(self, store: Store, threads: int, seconds: float, advice: str) -> None:
        self.store = store
        self._jobs: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any], float] | None] = SimpleQueue()
        self._size = threads
        self._threads: list[threading.Thread] = []
        self._seconds = seconds
        self._too_slow = f"the request took more than {seconds:g} seconds; {advice}"
        self._models: dict[str, Model] = {}
        self._waiting = 0

    def model(self, name: str) -> Model:
        """Opening a model costs more than most calls on it."""
        return self._models.get(name) or self._models.setdefault(name, self.store.model(name))

    async def run(self, work: Callable[[], T]) -> tuple[T, list[str]]:
        """Its result and its notices. Work that has not begun when its time is up never begins."""
        if self._waiting >= MAX_WAITING:
            raise Refusal(503, "the server is busy; try again in a moment")
        if not self._threads:  # only now, since a server may fork after it has made the application
            self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(self._size)]
            for thread in self._threads:
                thread.start()
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[Any] = loop.create_future()
        timer = loop.call_later(self._seconds, _settle, outcome, None)
        self._jobs.put((work, outcome, time.monotonic() + self._seconds))
        self._waiting += 1
        try:
            result: tuple[T, list[str]] | Exception | None = await outcome
        finally:
            self._waiting -= 1
            timer.cancel()
        if not isinstance(result, tuple):
            raise result or Refusal(504, self._too_slow)
        return result

    def _work(self) -> None:
        for work, outcome, deadline in iter(self._jobs.get, None):
            if outcome.done():
                continue
            _request.notices = []
            DEADLINE.set(deadline)
            try:
                result: Any = work(), _request.notices
            except Exception as error:
                result = error
            if time.monotonic() > deadline:
                continue  # the timer answers
            with suppress(RuntimeError):  # the server has stopped
                outcome.get_loop().call_soon_threadsafe(_settle, outcome, result)

    def close(self) -> None:
        """Waits for what has begun."""
        threads, self._threads = self._threads, []
        for _ in threads:
            self._jobs.put(None)
        for thread in threads:
            thread.join()
