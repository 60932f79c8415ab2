"""Work that other threads do ahead of the one that needs it."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")
_MOST_THREADS = 4


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def can_start_python() -> bool:
    """Not where it is embedded in a program that is no interpreter."""
    return os.path.basename(sys.executable or "").lower().startswith(("python", "pypy"))


def thread_count() -> int:
    """How many to give one job, which more than a few no longer speed up."""
    return min(cores(), _MOST_THREADS)


class Task(Generic[R]):
    """Work for a pool, which the thread that waits for it may do instead."""

    def __init__(self, pool: ThreadPoolExecutor, work: Callable[[], R]) -> None:
        self._work, self.future = work, pool.submit(work)

    def take_back(self) -> bool:
        """Do it here and now, unless it has begun."""
        if is_taken := self.future.cancel():
            self.future = Future()
            self.future.set_result(self._work())
        return is_taken


def map_ahead(function: Callable[[T], R], items: Iterable[T], threads: int, ahead: int) -> Generator[R, None, None]:
    """Like `map`, with at most `ahead` results begun and not yet taken. `items` is read on the caller's thread.

    Closing it waits for its threads. With no threads, it is `map`.
    """
    if not threads:
        yield from map(function, items)
        return
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        with suppress(RuntimeError):  # the garbage collector may end this on one of the pool's own threads
            pool.shutdown(cancel_futures=True)
