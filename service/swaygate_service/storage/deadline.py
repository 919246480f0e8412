"""When the transaction that this thread is running must end."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Final

_deadline: Final[ContextVar[float]] = ContextVar("deadline", default=0.0)


@contextmanager
def within(seconds: float) -> Iterator[None]:
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def seconds_left() -> float:
    return max(_deadline.get() - time.monotonic(), 0.0)


def milliseconds_left() -> int:
    """At least 1, as 0 would turn PostgreSQL's timeout off."""
    return int(seconds_left() * 1000) + 1
