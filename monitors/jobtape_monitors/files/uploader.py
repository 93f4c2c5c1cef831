"""Streams files to the store in parallel, within a fixed amount of memory."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import UnreachableError
from jobtape_archive.store.upload import PART_SIZE, Upload
from jobtape_monitors.files.reading import Reading

T = TypeVar("T")

BUDGET = 40 * 2**20
_LARGE_FILES_AT_ONCE = 4
_PARTS_AT_ONCE = 4
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30


class _Budget:
    """Bytes that may be held at once. Callers get them in the order they asked."""

    def __init__(self) -> None:
        self._free = BUDGET
        self._queue = asyncio.Lock()
        self._returned = asyncio.Event()

    async def spend(self, size: int, work: Callable[[], Awaitable[T]]) -> T:
        size = min(size, BUDGET)  # a part that is larger goes alone
        async with self._queue:
            while self._free < size:
                self._returned.clear()
                await self._returned.wait()
            self._free -= size
        try:
            return await work()
        finally:
            self._free += size
            self._returned.set()


class Uploader:
    def __init__(self, store: Store, tries: int) -> None:
        self._store = store
        self._tries = max(tries, 1)
        self._budget = _Budget()
        # Its own threads, so that a slow volume never holds up the logs' writes.
        self._threads = ThreadPoolExecutor(4, thread_name_prefix="outputs")

    async def in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def each(
        self, send: Callable[[T], Awaitable[None]], items: list[T], size: Callable[[T], int]
    ) -> None:
        """Small files first, as time may be short; then the large ones, fewer at once."""
        items = sorted(items, key=size)
        await in_parallel(send, (item for item in items if size(item) <= PART_SIZE))
        large = (item for item in items if size(item) > PART_SIZE)
        await in_parallel(send, large, _LARGE_FILES_AT_ONCE)

    async def send(self, key: str, reading: Reading) -> None:
        """Raises ChangedError, OSError or StoreError, and then has published nothing."""
        if reading.size <= PART_SIZE:
            await self._budget.spend(reading.size, partial(self._send_whole, key, reading))
            return
        await self.in_thread(reading.open)
        async with self._store.upload(key, reading.size) as upload:
            await self._send_parts(upload, reading)

    async def _send_whole(self, key: str, reading: Reading) -> None:
        await self._store.put(key, await self.in_thread(partial(reading.read, reading.size)))

    async def _send_parts(self, upload: Upload, reading: Reading) -> None:
        step = upload.part_size
        last = (reading.size - 1) // step
        indexes = iter(range(last + 1))
        in_order = asyncio.Lock()  # the file is read, and hashed, from start to end

        async def next_part() -> None:
            async with in_order:
                index = next(indexes)
                data = await self.in_thread(partial(reading.read, step))
            send = upload.commit if index == last else upload.add
            await self._with_backoff(partial(send, index, data))

        async def within_budget(_: int) -> None:
            await self._budget.spend(step, next_part)

        await in_parallel(within_budget, range(last), _PARTS_AT_ONCE if upload.parallel else 1)
        await within_budget(last)

    async def _with_backoff(self, send: Callable[[], Awaitable[None]]) -> None:
        """For parts only: a small file can wait for the next pass, but a large one starts over."""
        for attempt in range(self._tries - 1):
            try:
                return await send()
            except UnreachableError:
                await asyncio.sleep(min(_FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE))
        return await send()
