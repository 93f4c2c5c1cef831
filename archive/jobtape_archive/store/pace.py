"""Keeps the writes to one object a second apart, for stores that have such a rate limit."""

import asyncio
import math
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from weakref import WeakValueDictionary

from jobtape_archive.common import clock
from jobtape_archive.store.backends.base import WriteLimit

SECONDS_APART = 1
REQUEST_SECONDS = 0.1  # about what a small write takes


class WritePace:
    """Makes the writes and deletes of each key take turns, first come, first served.

    It remembers only the keys that changed in the last second.
    """

    def __init__(self) -> None:
        self.limit = WriteLimit.NONE
        self.deadline = math.inf  # a turn after this is too late, as the process is being ended
        self._next_turns: OrderedDict[str, float] = OrderedDict()  # the earliest first
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def seconds_until_turn(self, key: str) -> float:
        return max(self._next_turns.get(key, -math.inf) - clock.monotonic(), 0)

    def has_time_for(self, writes: int, key: str) -> bool:
        """Tell whether this many writes of a key can all be made before the deadline."""
        seconds = self.seconds_until_turn(key) + (writes - 1) * (SECONDS_APART + REQUEST_SECONDS)
        return self.limit is WriteLimit.NONE or clock.monotonic() + seconds <= self.deadline

    def waive(self, key: str) -> None:
        """Let the key's next write start at once, because there is no time to wait."""
        self._next_turns.pop(key, None)

    def was_told_to_slow_down(self) -> None:
        if self.limit is WriteLimit.POSSIBLE:
            self.limit = WriteLimit.CERTAIN

    async def wait_for_turn(self, keys: Iterable[str]) -> None:
        """Wait until these keys may change.

        It does not wait past the deadline, unless the store is known to have a rate limit.
        """
        seconds = max(map(self.seconds_until_turn, keys), default=0)
        is_in_time = clock.monotonic() + seconds <= self.deadline
        if seconds and (is_in_time or self.limit is WriteLimit.CERTAIN):
            await asyncio.sleep(seconds)

    @asynccontextmanager
    async def turn(self, keys: Iterable[str]) -> AsyncIterator[None]:
        """Wait until these keys may change, and let the block send one request that does so."""
        if self.limit is WriteLimit.NONE:
            yield
            return
        keys = sorted(set(keys))  # so that two batches cannot each wait for the other
        async with AsyncExitStack() as queues:
            for key in keys:
                await queues.enter_async_context(self._queues.setdefault(key, asyncio.Lock()))
            await self.wait_for_turn(keys)
            try:
                yield
            finally:  # a request that failed, or was cancelled, may have reached the store
                self._note_change(keys)

    def _note_change(self, keys: list[str]) -> None:
        """Schedule the keys' next turns, a second after the request's end.

        The store may have seen the request only just before it ended.
        """
        now, turns = clock.monotonic(), self._next_turns
        while turns and next(iter(turns.values())) <= now:
            turns.popitem(last=False)
        for key in keys:
            turns[key] = now + SECONDS_APART
            turns.move_to_end(key)
