"""One small interface over fsspec. Keys are paths below the store, and begin with a namespace."""

import asyncio
import weakref
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import NamedTuple, TypeVar

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import AT_ONCE, in_parallel, stop
from jobtape_archive.errors import UsageError
from jobtape_archive.store import errors
from jobtape_archive.store.activity import Activity
from jobtape_archive.store.backends import base
from jobtape_archive.store.backends.base import Backend, Body, Fault, Listing, Objects, StoreLimits
from jobtape_archive.store.errors import MissingObjectError
from jobtape_archive.store.pace import WritePace
from jobtape_archive.store.upload import AbandonedUploads, Upload, part_size
from jobtape_archive.store.url import NAMESPACE, locate, without_secrets

T = TypeVar("T")
_Work = Callable[[], Awaitable[T]]

_RETRY_WINDOW_SECONDS = 3  # a request that has been failing for longer is not retried
_BATCHES_AT_ONCE = 2  # S3 counts each key of a batch against its limit of writes a second
_ABORT_WAIT_SECONDS = 0.1  # a sidecar that is out of time must still write its writer's file


class Entry(NamedTuple):
    """An object in a listing."""

    key: str
    size: int


class Page(NamedTuple):
    """A part of a listing."""

    entries: list[Entry]
    goes_on_after: str | None  # the key after which the next page begins; None at the end


class Store:
    """Reads and writes objects by key. Every method raises StoreError when the store fails.

    It belongs to the event loop that first uses it. `url` is safe to show.
    """

    def __init__(self, url: str, limits: StoreLimits | None = None) -> None:
        self.limits = limits or StoreLimits()
        self._location = locate(url)
        self.url = without_secrets(url)
        self.per_namespace = NAMESPACE in url
        self.writes = 0  # objects written
        self.activity = Activity()
        self.pace = WritePace()
        self._knows_write_limit = False
        self._backend: Backend | None = None
        self._connecting = asyncio.Lock()
        self._abandoned = AbandonedUploads()

    async def put(self, key: str, data: bytes) -> None:
        """Write an object, which appears whole or not at all."""
        backend = await self._connect()
        await self._send(key, partial(backend.put, self._path(key)), data, publishes=True)
        self.writes += 1

    async def get(self, key: str, start: int | None = None, end: int | None = None) -> bytes:
        """Read an object, or a range of it. Raises MissingObjectError if there is none."""
        if end is not None and end <= (start or 0):
            return b""
        backend = await self._connect()
        return await self._try("read", key, partial(backend.get, self._path(key), start or 0, end))

    async def chunks(self, key: str, start: int, size: int) -> AsyncGenerator[bytes, None]:
        """Yield an object's bytes in order, and one byte past `size` if it has grown."""
        step = self.limits.chunk_size
        # These are plain tasks, as their errors go to the caller and must not be logged as crashes.
        ahead: deque[asyncio.Task[bytes]] = deque()
        try:
            for offset in range(start, max(size, start + 1), step):
                end = offset + step if offset + step < size else size + 1
                ahead.append(asyncio.create_task(self.get(key, offset, end)))
                if len(ahead) == self.limits.chunks_ahead:
                    if not (chunk := await ahead.popleft()):
                        return  # the object ends before `size`
                    yield chunk
            while ahead:
                yield await ahead.popleft()
        finally:
            await stop(*ahead)

    async def walk(self, folder: str) -> list[Entry]:
        """Return every object below a folder, sorted by key; none if it does not exist."""
        return _entries(folder, (await self._list(folder, deep=True)).objects)

    async def page(self, folder: str, after: str = "", limit: int | None = None) -> Page:
        """Return one page of what `walk` would return, beginning after the key `after`.

        That key must be below the folder, but no object needs to have it.
        """
        limit = min(limit or self.limits.keys_per_page, self.limits.keys_per_page)
        backend = await self._connect()
        work = partial(backend.page, self._path(folder), after[len(folder) + 1 :], limit)
        try:
            objects = await self._try("list", folder, work)
        except MissingObjectError:
            objects = []
        last = f"{folder}/{max(objects)[0]}" if len(objects) >= limit else None
        return Page(_entries(folder, objects), last)

    async def children(self, folder: str) -> list[str]:
        """Return the sorted names of the folders directly below one; "" is the store itself."""
        return sorted(set((await self._list(folder, deep=False)).folders) - {"", ".", ".."})

    async def delete(self, key: str) -> None:
        """Delete an object, if there is one."""
        backend = await self._connect()
        work = partial(backend.delete, self._path(key), self._root(key))
        with suppress(MissingObjectError):
            await self._try("delete", key, self._paced([key], work))

    async def delete_many(self, keys: Iterable[str]) -> None:
        """Delete objects of one namespace, in no fixed order, and in batches where a store can."""
        backend, keys = await self._connect(), list(keys)
        size = backend.deletes_per_request

        async def delete(first: int) -> None:
            batch = keys[first : first + size]
            work = partial(backend.delete_batch, [*map(self._path, batch)], self._root(batch[0]))
            await self._try("delete", batch[0], self._paced(batch, work))

        await in_parallel(
            delete, range(0, len(keys), size), AT_ONCE if size == 1 else _BATCHES_AT_ONCE
        )

    async def sweep(self, folder: str) -> None:
        """Remove the temporary files and empty folders below a folder that has no writer left."""
        backend = await self._connect()
        with suppress(MissingObjectError):
            await self._try("delete", folder, partial(backend.sweep, self._path(folder)))

    async def remove_folder(self, folder: str) -> None:
        """Remove a folder if it is empty, on a store where folders outlive their files."""
        backend = await self._connect()
        await self._try("delete", folder, partial(backend.remove_folder, self._path(folder)))

    @asynccontextmanager
    async def upload(self, key: str, size: int) -> AsyncIterator[Upload]:
        """Write an object in parts. Leaving without a commit aborts it, and nothing appears."""
        backend = await self._connect()
        step = part_size(size, backend.most_parts, self.limits.part_size)
        await self._abandoned.abort(backend, timeout=0)
        parts = await self._try("write", key, partial(backend.begin, self._path(key), size))
        upload = Upload(parts, step, backend.parallel_parts, partial(self._send, key))
        try:
            yield upload
        finally:
            self.writes += upload.committed
            if not upload.committed:
                self._abandoned.add(parts)
                await self._abandoned.abort(backend, _ABORT_WAIT_SECONDS)

    async def close(self) -> None:
        """Release connections."""
        if self._backend:
            backend, self._backend = self._backend, None
            self._finalizer.detach()
            await self._abandoned.abort(backend, timeout=None)
            await backend.close()

    def place(self, namespace: str) -> str:
        """Return where a namespace's runs are, for a message."""
        return f"{self.url.replace(NAMESPACE, namespace).rstrip('/')}/{namespace}"

    def local_folders(self, namespace: str) -> list[str]:
        """Return the store's root and the namespace's folder, if the store is a local folder."""
        root = self._root(namespace)
        return [root, f"{root}/{namespace}"] if self._location.local else []

    def _root(self, key: str) -> str:
        return self._location.root.replace(NAMESPACE, key.partition("/")[0])

    def _path(self, key: str) -> str:
        if not key and self.per_namespace:
            raise UsageError(
                f"The store {self.url} has a different location for each namespace, so jobtape "
                "cannot list the namespaces. Name one, as NAMESPACE/NAME or with -n."
            )
        if key.startswith("/") or "\0" in key or not {".", ".."}.isdisjoint(key.split("/")):
            raise UsageError(f"{key!r} is not a path in the store. Check the names in it.")
        return f"{self._root(key)}/{key}".rstrip("/")

    async def _connect(self) -> Backend:
        if self._backend:
            return self._backend
        async with self._connecting:
            if not self._backend:
                with self.activity.request():
                    try:
                        self._backend = await asyncio.to_thread(self._location.connect, self.limits)
                    except Exception as error:
                        raise errors.cannot_open(self.url, error) from error
                loop = asyncio.get_running_loop()
                self._finalizer = weakref.finalize(self, _close_forgotten, self._backend, loop)
            return self._backend

    async def _list(self, folder: str, deep: bool) -> Listing:
        path = self._path(folder)
        backend = await self._connect()
        try:
            return await self._try("list", folder, partial(backend.list, path, deep))
        except MissingObjectError:
            return Listing([], [])

    async def _send(
        self, key: str, write: Callable[[Body], Awaitable[None]], data: bytes, *, publishes: bool
    ) -> None:
        backend, seconds = await self._connect(), self.limits.idle_timeout

        async def once() -> None:
            async with asyncio.timeout(seconds if backend.reports_progress else None) as timeout:
                await write(Body(data, timeout, seconds, self.activity.progressed))

        await self._try("write", key, self._paced([key], once) if publishes else once)

    def _paced(self, keys: Sequence[str], work: _Work[None]) -> _Work[None]:
        """Wrap a request that changes these keys, so that each try waits for their turn."""

        async def paced() -> None:
            if not self._knows_write_limit:
                self.pace.limit = await (await self._connect()).write_limit()
                self._knows_write_limit = True
            async with self.pace.turn(keys):
                await work()

        return paced

    async def _try(self, verb: str, key: str, work: _Work[T]) -> T:
        """Make a request, retry it after a temporary fault, and raise StoreError if it fails."""
        backend = await self._connect()
        started = clock.monotonic()

        def should_retry(error: Exception) -> bool:
            if (fault := backend.fault(error)) is Fault.BUSY:
                self.pace.was_told_to_slow_down()
            return fault.may_pass and clock.monotonic() - started < _RETRY_WINDOW_SECONDS

        with self.activity.request():
            try:
                return await self.limits.backoff.retry(work, should_retry, self.limits.tries)
            except Exception as error:
                raise errors.translate(self.url, backend, verb, key, error) from error


def _entries(folder: str, objects: Objects) -> list[Entry]:
    prefix = f"{folder.rstrip('/')}/".lstrip("/")
    return sorted(
        Entry(prefix + name, size)
        for name, size in objects
        if name and not name.endswith((base.TEMPORARY_SUFFIX, "/"))
    )


def _close_forgotten(backend: Backend, loop: asyncio.AbstractEventLoop) -> None:
    """Close a store that a reader left open, or aiohttp would print a warning at exit."""
    if loop.is_running():
        closing = asyncio.run_coroutine_threadsafe(backend.close(), loop)
        try:
            asyncio.get_running_loop()
        except RuntimeError:  # this thread has no loop that the wait would block
            with suppress(Exception):
                closing.result(timeout=1)


def open_store(url: str) -> Store:
    """Return the store at a folder or a URL, which may hold {namespace}. It makes no request."""
    return Store(url)
