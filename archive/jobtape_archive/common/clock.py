"""The one place that reads the time, so that a test can run an hour of recording in a moment."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Protocol


class Clock(Protocol):
    """A source of time. The `time` module is one."""

    def time_ns(self) -> int: ...

    def monotonic(self) -> float: ...


_in_use: list[Clock] = [time]


def now() -> datetime:
    """Return the time, in UTC."""
    return datetime.fromtimestamp(timestamp(), UTC)


def timestamp() -> float:
    """Return the seconds since 1970."""
    return timestamp_ns() / 1e9


def timestamp_ns() -> int:
    """Return the nanoseconds since 1970."""
    return _in_use[-1].time_ns()


def monotonic() -> float:
    """Return seconds that never go back, for measuring how long something takes."""
    return _in_use[-1].monotonic()


@contextmanager
def use(clock: Clock) -> Iterator[None]:
    """Read the time from another clock, in every thread, until the block ends."""
    _in_use.append(clock)
    try:
        yield
    finally:
        _in_use.remove(clock)
