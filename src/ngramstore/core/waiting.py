"""Lets an event loop try a call itself, and hand it to a thread only if it would have to wait."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import RLock

MAY_WAIT: ContextVar[bool] = ContextVar("may wait", default=True)


class WouldWait(Exception):
    """The call needs the database, or a lock that is taken. It has changed nothing, and can be made again."""


def before_waiting() -> None:
    if not MAY_WAIT.get():
        raise WouldWait


@contextmanager
def if_free(lock: RLock) -> Iterator[None]:
    if not lock.acquire(blocking=False):
        raise WouldWait
    try:
        yield
    finally:
        lock.release()
