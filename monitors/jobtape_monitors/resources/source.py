"""What every source of samples offers to the monitor."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Generic, NamedTuple, Protocol, TypeVar

from jobtape_archive.common import clock
from jobtape_archive.errors import JobtapeError
from jobtape_archive.model.samples import Sample
from jobtape_monitors.resources.target import Container, Target

T = TypeVar("T")

_RETRY_SECONDS = 300
_RETRY_A_WORKING_ONE_SECONDS = 15
_FORGET_SECONDS = 600


class SourceError(JobtapeError):
    """A source cannot be used. The message says what is lost by that, and gives the remedy."""


class Counters(NamedTuple):
    """Cumulative counters since a container started."""

    cpu_seconds: float | None = None
    periods: int | None = None  # of the scheduler
    throttled_periods: int = 0
    memory_peak: int | None = None  # including the page cache
    memory_cache: int = 0  # which is not a counter, but belongs with that peak


class Reading(NamedTuple):
    """One reading of a container, a volume or a GPU. Rates from the counters are not yet in it."""

    sample: Sample
    counters: Counters = Counters()


class Source(Protocol):
    """Reads one kind of resource use. A recorder shares one instance among all its pods."""

    name: str
    interval: float  # seconds between readings
    shortest_interval: float  # in a container's first moments, and near its memory limit

    async def read(self, target: Target, max_age: float) -> list[Reading]:
        """Return the readings of a pod, or none if it has none yet. Raises SourceError."""

    async def read_after_exit(self, target: Target) -> list[Reading]:
        """Return what can still be learned once the containers have ended."""
        return []

    def forget(self, target: Target) -> None:
        """Release what was cached for a pod."""
        return


def sample_of(
    container: Container, source: str, time: datetime, memory: int, anonymous: int | None = None
) -> Sample:
    return Sample(
        time=time,
        source=source,
        container=container.name,
        instance=container.instance,
        cpu_limit_cores=container.cpu_limit,
        memory_bytes=memory,
        memory_peak_bytes=memory,
        memory_anonymous_bytes=anonymous,
        memory_limit_bytes=container.memory_limit,
    )


class SharedReplies(Generic[T]):
    """Lets many pods share one request, or one error, for each node or namespace."""

    def __init__(self) -> None:
        self._replies: dict[str, tuple[float, T]] = {}
        self._refusals: dict[str, tuple[float, str]] = {}  # until when, and why
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(self, key: str, max_age: float, ask: Callable[[], Awaitable[T]]) -> T:
        """Return a reply that is new enough.

        If `ask` raises SourceError, that is cached for a while.
        """
        async with self._locks[key]:
            now = clock.monotonic()
            if key in self._refusals and now < self._refusals[key][0]:
                raise SourceError(self._refusals[key][1])
            if key not in self._replies or now - self._replies[key][0] >= max_age:
                try:
                    self._replies[key] = now, await ask()
                except SourceError as error:
                    has_worked = key in self._replies
                    pause = _RETRY_A_WORKING_ONE_SECONDS if has_worked else _RETRY_SECONDS
                    self._refusals[key] = now + pause, str(error)
                    raise
                finally:
                    self._forget_before(now - _FORGET_SECONDS)
            return self._replies[key][1]

    def _forget_before(self, time: float) -> None:
        """Drop old entries, such as those of nodes that have gone."""
        self._replies = {key: kept for key, kept in self._replies.items() if kept[0] > time}
        self._refusals = {key: kept for key, kept in self._refusals.items() if kept[0] > time}
        for key in self._locks.keys() - self._replies.keys() - self._refusals.keys():
            if not self._locks[key].locked():
                del self._locks[key]
