"""An async cache, through which requests share recent and ongoing reads."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from jobtape_archive.common import clock

T = TypeVar("T")

_LONGEST_FRESH = 60
_REFRESH_TIMEOUT = 0.25  # seconds to wait for a new value, where there is a stale one


class Cached(NamedTuple, Generic[T]):
    value: T
    read: datetime  # when the reading began
    size: int
    fresh_until: float
    is_stale: bool = False  # a newer one is being read


class Cache(Generic[T]):
    """Keeps each value for a time in proportion to how long it took to read. Errors are not kept.

    A value is fresh for `reuse` times as long as it took, up to a minute. For `longest_stale`
    seconds more, it is returned if a new value is slow to come. The cache holds values up to
    `capacity`, as `size_of` counts them, and always keeps the newest.
    """

    def __init__(
        self,
        capacity: int,
        size_of: Callable[[T], int] = lambda _: 1,
        *,
        reuse: float = 10,
        longest_stale: float = 120,
    ) -> None:
        self._capacity, self._size_of = capacity, size_of
        self._reuse, self._longest_stale = reuse, longest_stale
        self._kept: OrderedDict[Hashable, Cached[T]] = OrderedDict()  # the last used comes last
        self._reading: dict[Hashable, asyncio.Task[Cached[T]]] = {}

    async def get(
        self,
        key: Hashable,
        read: Callable[[], Awaitable[T]],
        *,
        anew: bool = False,
        allow_stale: bool = True,
    ) -> Cached[T]:
        """Return the value for a key, calling `read` if needed. `anew` ignores a cached value."""
        self._forget_expired()
        kept = None if anew else self._kept.get(key)
        if kept:
            self._kept.move_to_end(key)
            if clock.monotonic() <= kept.fresh_until:
                return kept
        if key not in self._reading:
            self._reading[key] = asyncio.create_task(self._read(key, read))
            self._reading[key].add_done_callback(lambda task: task.cancelled() or task.exception())
        reading = self._reading[key]
        await asyncio.wait([reading], timeout=_REFRESH_TIMEOUT if kept and allow_stale else None)
        return kept._replace(is_stale=True) if kept and not reading.done() else reading.result()

    def close(self) -> None:
        for reading in self._reading.values():
            reading.cancel()

    async def _read(self, key: Hashable, read: Callable[[], Awaitable[T]]) -> Cached[T]:
        began, time = clock.monotonic(), clock.now()
        try:
            value = await read()
        finally:
            del self._reading[key]
            self._kept.pop(key, None)
        now = clock.monotonic()
        fresh_for = min((now - began) * self._reuse, _LONGEST_FRESH)
        cached = self._kept[key] = Cached(value, time, self._size_of(value), now + fresh_for)
        size = sum(each.size for each in self._kept.values())
        while size > self._capacity and len(self._kept) > 1:
            size -= self._kept.popitem(last=False)[1].size
        return cached

    def _forget_expired(self) -> None:
        cutoff = clock.monotonic() - self._longest_stale
        for key in [key for key, kept in self._kept.items() if kept.fresh_until < cutoff]:
            del self._kept[key]
