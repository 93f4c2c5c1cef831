"""Queues segments for the store: in memory first, then on disk, within a size limit."""

import asyncio
import math
import os
import secrets
import tempfile
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import aiofiles

from jobtape_archive.common.backoff import Backoff
from jobtape_archive.common.tasks import start, stop
from jobtape_archive.format.logs.segments import Chain, Piece, Sealed
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import StoreError

_RECHECK_SECONDS = 0.2
_RETRY = Backoff(0.2, 5)


@dataclass
class SpoolBudget:
    """What all the spools of one process may hold, in compressed bytes."""

    memory: int = 4 << 20
    disk: int = 64 << 20


@dataclass
class _Entry:
    chain: Chain
    sealed: Sealed
    size: int
    blob: bytes  # empty once it is on disk
    path: str | None = None


class Spool:
    """Stores segments in order. It drops none: when it is full, log readers wait."""

    def __init__(self, store: Store, budget: SpoolBudget) -> None:
        self._store = store
        self._budget = budget
        self._queue: deque[_Entry] = deque()
        self._sending = asyncio.Lock()
        self._spilling = asyncio.Lock()
        self._sender: asyncio.Task[None] | None = None

    @property
    def unstored(self) -> int:
        """The uncompressed size of the logs that are waiting."""
        return sum(entry.sealed.header.size for entry in self._queue)

    def add(self, chain: Chain, piece: Piece, source: str) -> None:
        sealed, blob = chain.seal(piece, source)
        self._budget.memory -= len(blob)
        self._queue.append(_Entry(chain, sealed, len(blob), blob))

    async def drain(self) -> None:
        """Store all that it holds now. Raises StoreError, and then keeps the rest."""
        async with self._sending:
            for _ in range(len(self._queue)):
                await self._send(self._queue[0])

    async def has_room(self) -> bool:
        """Start sending, and tell whether more may be added."""
        if self._queue and (self._sender is None or self._sender.done()):
            self._sender = start(self._keep_sending())
        return self._budget.memory >= 0 or await self._spill()

    async def wait_for_room(self) -> bool:
        """Wait until more may be added, and tell whether it was full."""
        was_full = False
        while not await self.has_room():
            was_full = True
            await asyncio.sleep(_RECHECK_SECONDS)
        return was_full

    async def close(self) -> None:
        if self._sender:
            await stop(self._sender)
        while self._queue:
            self._release(self._queue.popleft())

    async def _keep_sending(self) -> None:
        while self._queue:  # the next flush reports the store's errors
            await _RETRY.retry(self.drain, lambda error: isinstance(error, StoreError), math.inf)

    async def _send(self, entry: _Entry) -> None:
        blob = entry.blob
        if not blob and entry.path:
            try:
                async with aiofiles.open(entry.path, "rb") as file:
                    blob = await file.read()
            except OSError:  # someone deleted the file; readers will report the missing segment
                self._release(self._queue.popleft())
                return
        await self._store.put(entry.sealed.key, blob)
        entry.chain.stored(entry.sealed)
        async with self._spilling:
            self._release(self._queue.popleft())

    async def _spill(self) -> bool:
        """Move segments to disk while memory is over budget. Returns False if the disk is full."""
        async with self._spilling:
            for entry in reversed(list(self._queue)):
                if self._budget.memory >= 0:
                    break
                if entry.blob and not await self._to_disk(entry):
                    return False
        return True

    async def _to_disk(self, entry: _Entry) -> bool:
        if self._budget.disk < entry.size:
            return False
        try:
            name = f"jobtape-spool-{secrets.token_hex(8)}"
            entry.path = entry.path or os.path.join(tempfile.gettempdir(), name)
            async with aiofiles.open(entry.path, "wb", opener=partial(os.open, mode=0o600)) as out:
                await out.write(entry.blob)
        except OSError:  # a full or read-only disk is a full spool
            return False
        entry.blob = b""
        self._budget.memory += entry.size
        self._budget.disk -= entry.size
        return True

    def _release(self, entry: _Entry) -> None:
        if entry.blob:
            self._budget.memory += entry.size
        else:
            self._budget.disk += entry.size
        if entry.path:
            with suppress(OSError):
                os.unlink(entry.path)
