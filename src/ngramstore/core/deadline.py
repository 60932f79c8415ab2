"""Lets a caller that has stopped waiting end a long search for sentences."""

import math
import time
from contextvars import ContextVar

from ngramstore.errors import GenerationError

DEADLINE: ContextVar[float] = ContextVar("deadline", default=math.inf)
"""On the clock of `time.monotonic`."""


def check_deadline() -> None:
    if time.monotonic() > DEADLINE.get():
        raise GenerationError("time ran out before the sentences were made; ask for less")
