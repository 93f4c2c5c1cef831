"""Uploads an object in parts, chooses the size of the parts, and aborts unfinished uploads."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Protocol

from jobtape_archive.common.tasks import start
from jobtape_archive.store import errors
from jobtape_archive.store.backends.base import Backend, Body, Multipart

LARGEST_PART = 64 * 2**20
_ABORT_SECONDS = 5


class _Send(Protocol):
    async def __call__(
        self, write: Callable[[Body], Awaitable[None]], data: bytes, *, publishes: bool
    ) -> None: ...


class Upload:
    """Sends one object. Add each part but the last, of `part_size` bytes; commit with the last."""

    def __init__(self, parts: Multipart, part_size: int, parallel: bool, send: _Send) -> None:
        self.part_size = part_size
        self.parallel = parallel  # if not, parts must be added one by one, in order
        self.committed = False
        self._parts = parts
        self._send = send

    async def add(self, index: int, data: bytes) -> None:
        write = partial(self._parts.add, index, index * self.part_size)
        await self._send(write, data, publishes=False)

    async def commit(self, index: int, data: bytes) -> None:
        write = partial(self._parts.commit, index, index * self.part_size)
        await self._send(write, data, publishes=True)
        self.committed = True


def part_size(size: int, most_parts: int | None, smallest: int) -> int:
    """Return the smallest part size that keeps an object within the store's limit on parts."""
    if not most_parts:
        return smallest
    if size > most_parts * LARGEST_PART:
        raise errors.TooLargeError(size, most_parts * LARGEST_PART)
    return max(smallest, -(-size // (most_parts * 2**20)) * 2**20)


class AbandonedUploads:
    """Aborts unfinished uploads. Their parts are billed, so a failed abort is tried again."""

    def __init__(self) -> None:
        self._waiting: list[Multipart] = []
        self._aborting: set[asyncio.Task[None]] = set()

    def add(self, parts: Multipart) -> None:
        self._waiting.append(parts)

    async def abort(self, backend: Backend, timeout: float | None) -> None:
        """Abort the waiting uploads. An abort that exceeds `timeout` goes on in the background."""
        while self._waiting:
            task = start(self._abort(backend, self._waiting.pop()))
            self._aborting.add(task)
            task.add_done_callback(self._aborting.discard)
        if self._aborting:
            await asyncio.wait(self._aborting, timeout=timeout)

    async def _abort(self, backend: Backend, parts: Multipart) -> None:
        try:
            await asyncio.wait_for(parts.abort(), _ABORT_SECONDS)
        except Exception as error:
            if backend.fault(error).may_pass:
                self.add(parts)
