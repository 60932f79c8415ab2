"""When a call that waited in a queue was made, and when its caller stops waiting. Both are on `time.monotonic`."""

import math
import time
from contextvars import ContextVar

from ngramstore.errors import GenerationError

DEADLINE: ContextVar[float] = ContextVar("deadline", default=math.inf)
ASKED_AT: ContextVar[float] = ContextVar("asked at", default=math.inf)
"""What was learned about the database after this moment is new enough for the call."""


def check_deadline() -> None:
    if time.monotonic() > DEADLINE.get():
        raise GenerationError("time ran out before the sentences were made; ask for less")
