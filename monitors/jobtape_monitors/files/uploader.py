"""Streams files to the store in parallel, within a fixed amount of memory."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import UnreachableError
from jobtape_archive.store.upload import Upload
from jobtape_monitors.files.file_reader import FileReader
from jobtape_monitors.files.options import OutputOptions

T = TypeVar("T")

_LARGE_FILES_AT_ONCE = 4
_PARTS_AT_ONCE = 4
_SMALL_SHARE = 10  # small files have one tenth of the memory to themselves


class _MemoryBudget:
    """Limits the bytes that are held at once. Callers get them in the order they asked."""

    def __init__(self, total: int) -> None:
        self._total = self._free = total
        self._queue = asyncio.Lock()
        self._returned = asyncio.Event()

    async def spend(self, size: int, work: Callable[[], Awaitable[T]]) -> T:
        size = min(size, self._total)  # a part that is larger goes alone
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
    """Reads and sends files for the mirror and the checkpoints, which share its budget."""

    def __init__(self, store: Store, options: OutputOptions) -> None:
        self.store, self.options = store, options
        self._small_memory = options.memory_budget // _SMALL_SHARE
        self._small_budget = _MemoryBudget(self._small_memory)
        self._budget = _MemoryBudget(options.memory_budget - self._small_memory)
        # Its own threads, so that a slow volume never holds up the logs' writes.
        self._threads = ThreadPoolExecutor(4, thread_name_prefix="outputs")
        self._slow_threads = ThreadPoolExecutor(4, thread_name_prefix="large-outputs")
        self._scan_thread = ThreadPoolExecutor(1, thread_name_prefix="scan")

    async def in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def in_scan_thread(self, scan: Callable[[], T]) -> T:
        """Run a scan.

        All scans use one thread, since each thread keeps the memory that it has used.
        """
        return await asyncio.get_running_loop().run_in_executor(self._scan_thread, scan)

    async def read(self, reader: FileReader, work: Callable[[], T]) -> T:
        """Run a reader's method in a thread. Small files never wait for those of large ones."""
        threads = self._slow_threads if reader.is_slow else self._threads
        return await asyncio.get_running_loop().run_in_executor(threads, work)

    async def each(
        self, send: Callable[[T], Awaitable[None]], items: list[T], size: Callable[[T], int]
    ) -> None:
        """Send small files first, as time may be short; then the large ones, fewer at once."""
        items, one_part = sorted(items, key=size), self.store.limits.part_size
        await in_parallel(send, (item for item in items if size(item) <= one_part))
        large = (item for item in items if size(item) > one_part)
        await in_parallel(send, large, _LARGE_FILES_AT_ONCE)

    async def send(self, key: str, reader: FileReader) -> None:
        """Upload a file. After ChangedError, OSError or StoreError, nothing is published."""
        if reader.size <= self.store.limits.part_size:
            budget = self._small_budget if reader.size <= self._small_memory // 4 else self._budget
            await budget.spend(reader.size, partial(self._send_whole, key, reader))
            return
        await self.in_thread(reader.open)
        async with self.store.upload(key, reader.size) as upload:
            await self._send_parts(upload, reader)

    async def _send_whole(self, key: str, reader: FileReader) -> None:
        await self.store.put(key, await self.read(reader, partial(reader.read, reader.size)))

    async def _send_parts(self, upload: Upload, reader: FileReader) -> None:
        step, backoff, tries = upload.part_size, self.options.backoff, self.options.tries
        last = (reader.size - 1) // step
        indexes = iter(range(last + 1))
        in_order = asyncio.Lock()  # the file is read, and hashed, from start to end

        async def next_part() -> None:
            async with in_order:
                index = next(indexes)
                data = await self.read(reader, partial(reader.read, step))
            send = partial(upload.commit if index == last else upload.add, index, data)
            # Only parts are retried: a small file can wait a pass, but a large one starts over.
            await backoff.retry(send, lambda error: isinstance(error, UnreachableError), tries)

        async def within_budget(_: int) -> None:
            await self._budget.spend(step, next_part)

        await in_parallel(within_budget, range(last), _PARTS_AT_ONCE if upload.parallel else 1)
        await within_budget(last)
