"""Runs the API's calls on threads, apart from one another, so that a slow one holds up only its like."""

import asyncio
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from ngramstore import Model, Store
from ngramstore.core.deadline import ASKED_AT, DEADLINE
from ngramstore.core.notices import log
from ngramstore.core.waiting import MAY_WAIT, WouldWait
from ngramstore.errors import Message
from ngramstore.server.options import MAX_WAITING
from ngramstore.server.responses import Refusal

T = TypeVar("T")
_request = threading.local()


def _divert_notice(record: logging.LogRecord) -> bool:
    """A notice may quote a user's text, so it goes to that user. Only those about the connection go to the log."""
    notices = None if record.module == "database" else getattr(_request, "notices", None)
    if notices is not None and record.levelno >= logging.WARNING:
        notices.append(record.msg.for_http[0] if isinstance(record.msg, Message) else record.getMessage())
    return notices is None


log.addFilter(_divert_notice)


class _Job(NamedTuple):
    work: Callable[[], Any]
    outcome: asyncio.Future[Any]
    """Gets the result with its notices, or an error, or None when the time is up."""
    is_light: bool


class _Batch:
    """The jobs that came in one turn of the event loop."""

    def __init__(self, deadline: float) -> None:
        self.jobs: list[_Job] = []
        self.deadline, self._last_added = deadline, math.inf
        self.is_awaited = True
        """While it is, the loop will collect the results without being woken for each."""
        self.emptied = threading.Event()
        self._waiting: deque[_Job] = deque()
        self._finished: deque[tuple[_Job, Any]] = deque()

    def add(self, job: _Job) -> None:
        self.jobs.append(job)
        self._waiting.append(job)
        self._last_added = time.monotonic()

    def do_light_jobs(self, until: float) -> bool:
        """On the event loop's own thread, up to the first that would wait. Returns whether no job is left."""
        ASKED_AT.set(self._last_added)
        MAY_WAIT.set(False)
        with suppress(WouldWait):
            while self._waiting and self._waiting[0].is_light and time.monotonic() < until:
                self._do(self._waiting[0])
                self._waiting.popleft()
        return not self._waiting

    def work_through(self) -> None:
        ASKED_AT.set(self._last_added)
        DEADLINE.set(self.deadline)
        with suppress(IndexError):  # another thread may take the last job
            while True:
                self._do(self._waiting.popleft())
        self.emptied.set()

    def _do(self, job: _Job) -> None:
        if job.outcome.done():
            return
        _request.notices = []
        try:
            result: Any = job.work(), _request.notices
        except WouldWait:
            raise
        except Exception as error:
            result = error
        finally:
            _request.notices = None
        self._finished.append((job, result if time.monotonic() <= self.deadline else None))
        if not self.is_awaited:
            with suppress(RuntimeError):  # the server has stopped
                job.outcome.get_loop().call_soon_threadsafe(self.settle_finished)

    def settle_finished(self) -> None:
        while self._finished:
            job, result = self._finished.popleft()
            if not job.outcome.done():
                job.outcome.set_result(result)

    def give_up(self) -> None:
        self._finished.extend((job, None) for job in self.jobs)
        self._waiting.clear()
        self.jobs.clear()  # the batch may stay in the queue of a lane that is stuck
        self.settle_finished()


class Lane:
    """A queue and its threads.

    Threads that take turns at the interpreter lose more time than a completion takes. So in an idle lane one thread
    does a whole batch, and the event loop stands still for it, though never for longer than the lane's `patience`.
    Until that time is up it does light jobs itself, since moving their data to another core takes as long as they do.
    """

    def __init__(self, store: Store, threads: int, seconds: float, advice: str, patience: float = 0.0) -> None:
        self.store = store
        self._queue: SimpleQueue[_Batch | None] = SimpleQueue()
        self._size = threads
        self._threads: list[threading.Thread] = []
        self._seconds, self._patience = seconds, patience
        self._too_slow = f"the request took more than {seconds:g} seconds; {advice}"
        self._models: dict[str, Model] = {}
        self._starting = threading.Lock()
        self._gathering: dict[asyncio.AbstractEventLoop, _Batch] = {}
        self._unanswered: set[_Job] = set()

    def model(self, name: str) -> Model:
        """Opening a model costs more than most calls on it."""
        return self._models.get(name) or self._models.setdefault(name, self.store.model(name))

    async def run(self, work: Callable[[], T], is_light: bool = False) -> tuple[T, list[str]]:
        """Its result and its notices. Work that has not begun when its time is up never begins."""
        if len(self._unanswered) >= MAX_WAITING:
            raise Refusal(503, "the server is busy; try again in a moment")
        loop = asyncio.get_running_loop()
        if loop not in self._gathering:
            self._gathering[loop] = _Batch(time.monotonic() + self._seconds)
            loop.call_soon(self._dispatch, loop)
        self._gathering[loop].add(job := _Job(work, loop.create_future(), is_light))
        self._unanswered.add(job)
        try:
            result: tuple[T, list[str]] | Exception | None = await job.outcome
        finally:
            self._unanswered.remove(job)
        if not isinstance(result, tuple):
            raise result or Refusal(504, self._too_slow)
        return result

    def _dispatch(self, loop: asyncio.AbstractEventLoop) -> None:
        batch, until = self._gathering.pop(loop), time.monotonic() + self._patience
        if copy_context().run(batch.do_light_jobs, until):
            batch.settle_finished()
            return
        with self._starting:  # only now, since a server may fork after it has made the application
            while len(self._threads) < self._size:
                self._threads.append(threading.Thread(target=self._work, daemon=True))
                self._threads[-1].start()
        self._queue.put(batch)
        is_idle = len(self._unanswered) <= len(batch.jobs)
        is_done = batch.emptied.wait(until - time.monotonic() if is_idle else 0)
        batch.is_awaited = False
        batch.settle_finished()
        if not is_done:
            for _ in range(min(self._size, len(batch.jobs)) - 1):
                self._queue.put(batch)
            timer = loop.call_later(self._seconds, batch.give_up)
            asyncio.gather(*(job.outcome for job in batch.jobs), return_exceptions=True).add_done_callback(
                lambda _: timer.cancel()
            )

    def _work(self) -> None:
        for batch in iter(self._queue.get, None):
            batch.work_through()

    def close(self) -> None:
        """Waits for what has begun."""
        threads, self._threads = self._threads, []
        for _ in threads:
            self._queue.put(None)
        for thread in threads:
            thread.join()
