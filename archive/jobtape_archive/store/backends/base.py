"""What each kind of store provides. A path is the whole location: `bucket/prefix/key`."""

import asyncio
import errno
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from jobtape_archive.common.backoff import Backoff
from jobtape_archive.common.tasks import in_parallel

CONNECT_SECONDS = 5
CONNECTIONS = 64
TEMPORARY_SUFFIX = ".jobtape-tmp"
_SENT_AT_ONCE = 64 * 1024
_SLICE = 256 * 1024
_BUFFERED = _SLICE  # a socket takes this much even for a server that does not read


class StoreLimits(NamedTuple):
    """The timeouts, in seconds, and the sizes, in bytes, of a store's requests."""

    idle_timeout: float = 15  # a request fails when no byte has moved for this long
    tries: int = 3  # of a request that fails quickly
    backoff: Backoff = Backoff(0.1, 0.4, factor=4)
    part_size: int = 8 * 2**20  # of an upload; a huge object gets larger parts
    chunk_size: int = 4 * 2**20  # of a download
    chunks_ahead: int = 4
    keys_per_page: int = 1000  # of a listing


class Fault(Enum):
    """Why a request failed, in terms that every kind of store shares."""

    NO_OBJECT = auto()
    NO_BUCKET = auto()
    NO_CREDENTIALS = auto()
    DENIED = auto()
    FULL = auto()
    NO_RENAME = auto()
    UNREACHABLE = auto()
    BUSY = auto()
    OTHER = auto()

    @property
    def may_pass(self) -> bool:
        """Whether the fault may be temporary, so that the request is worth retrying."""
        return self in (Fault.UNREACHABLE, Fault.BUSY)


class MissingSettingError(Exception):
    """A back end lacks a setting. Its message completes "The store URL", and gives a remedy."""


class WriteLimit(Enum):
    """Whether a store allows only one write a second to each object."""

    NONE = auto()
    POSSIBLE = auto()
    CERTAIN = auto()


Objects = list[tuple[str, int]]  # each one's name, relative to the listed folder, and its size


class Listing(NamedTuple):
    """What a folder holds, by names that are relative to it."""

    objects: Objects
    folders: list[str]


class Body:
    """A request body that is sent in slices, so that TLS copies little and a stall is noticed."""

    def __init__(
        self, data: bytes, timeout: asyncio.Timeout, idle_timeout: float, moved: Callable[[], None]
    ) -> None:
        self.data = data
        self._timeout, self._idle_timeout, self._moved = timeout, idle_timeout, moved

    def __len__(self) -> int:
        return len(self.data)

    @property
    def is_small(self) -> bool:
        """Whether a socket takes all of it at once, before any reply can come."""
        return len(self.data) <= _SENT_AT_ONCE

    async def __aiter__(self) -> AsyncIterator[memoryview]:
        view = memoryview(self.data)
        for start in range(0, len(view), _SLICE):
            yield view[start : start + _SLICE]
            if start >= _BUFFERED:
                self._moved()
            with suppress(RuntimeError):  # the request has already ended
                self._timeout.reschedule(asyncio.get_running_loop().time() + self._idle_timeout)

    def arrived(self) -> None:
        """Lift the idle timeout, which leaves only the client's own timeouts."""
        self._timeout.reschedule(None)

    def seek(self, _position: int) -> None:
        """Do nothing. botocore rewinds a body for a redirect, but each iteration starts anew."""


class Multipart(ABC):
    """One object that goes up in parts, and that nobody sees before `commit`."""

    @abstractmethod
    async def add(self, index: int, offset: int, body: Body) -> None: ...

    @abstractmethod
    async def commit(self, index: int, offset: int, body: Body) -> None:
        """Add the last part and publish the object."""

    @abstractmethod
    async def abort(self) -> None: ...


class Backend(ABC):
    """One kind of store. Its methods raise their library's errors, which `fault` classifies."""

    credentials_hint = "Check its credentials."
    rights_hint = "Allow reading, writing, listing and deleting there."
    most_parts: int | None = None
    parallel_parts = True
    reports_progress = True  # whether a write reports its progress through `Body`
    deletes_per_request = 1

    def __init__(self, limits: StoreLimits) -> None:
        self.limits = limits

    @abstractmethod
    async def put(self, path: str, body: Body) -> None: ...

    @abstractmethod
    async def get(self, path: str, start: int, end: int | None) -> bytes: ...

    @abstractmethod
    async def list(self, path: str, deep: bool) -> Listing: ...

    async def page(self, path: str, after: str, limit: int) -> Objects:
        """Return the first `limit` objects below a folder whose names sort after this one.

        Where a store cannot begin a listing in its middle, this skips whole folders instead.
        """
        try:
            listing = await self.list(path, False)
        except FileNotFoundError:  # it went with its last object
            return []
        found: Objects = []
        for name, size in sorted([*listing.objects, *((f"{x}/", 0) for x in listing.folders)]):
            is_folder = name.endswith("/")
            if is_folder and (name > after or after.startswith(name)):
                rest = after[len(name) :] if after.startswith(name) else ""
                below = await self.page(f"{path}/{name[:-1]}", rest, limit - len(found))
                found += ((name + each, size) for each, size in below)
            elif name > after:
                found.append((name, size))
            if len(found) >= limit:
                break
        return found

    @abstractmethod
    async def delete(self, path: str, root: str) -> None:
        """Delete an object, and the folders below `root` that this leaves empty."""

    async def delete_batch(self, paths: Sequence[str], root: str) -> None:
        """Delete up to `deletes_per_request` objects. Some of them may not exist."""

        async def delete(path: str) -> None:
            try:
                await self.delete(path, root)
            except Exception as error:
                if self.fault(error) is not Fault.NO_OBJECT:
                    raise

        await in_parallel(delete, paths)

    @abstractmethod
    async def begin(self, path: str, size: int) -> Multipart: ...

    async def sweep(self, path: str) -> None:
        """Remove a folder whose objects are deleted, with its temporary files and empty folders.

        In a bucket these are objects too, as a mount or a web console makes them.
        """
        names = [name for name, _ in (await self.list(path, True)).objects]
        left = [name for name in names if f"/{name}".endswith((TEMPORARY_SUFFIX, "/"))]
        await in_parallel(lambda name: self.delete_batch([f"{path}/{name}"], path), left)

    async def remove_folder(self, path: str) -> None:
        """Remove a folder if it is empty. In a bucket, only the object that stands for it."""
        await self.delete_batch([f"{path}/"], path)

    async def write_limit(self) -> WriteLimit:
        return WriteLimit.NONE

    async def close(self) -> None:  # noqa: B027
        """Release connections."""

    def reason(self, error: Exception) -> str | None:
        """Return an error's cause, if the first line of its message does not give it."""
        return None

    def fault(self, error: Exception) -> Fault:
        if isinstance(error, FileNotFoundError):
            return Fault.NO_OBJECT
        if isinstance(error, ConnectionError | TimeoutError):
            return Fault.UNREACHABLE
        if isinstance(error, PermissionError):
            return Fault.DENIED
        known = {errno.ENOSPC: Fault.FULL, errno.EDQUOT: Fault.FULL, errno.EROFS: Fault.DENIED}
        return known.get(getattr(error, "errno", None) or 0, Fault.OTHER)


def fault_of_status(status: int) -> Fault:
    known = {401: Fault.NO_CREDENTIALS, 403: Fault.DENIED, 404: Fault.NO_OBJECT, 507: Fault.FULL}
    known |= {408: Fault.UNREACHABLE, 429: Fault.BUSY}
    return known.get(status, Fault.UNREACHABLE if status >= 500 else Fault.OTHER)


def bucket_and_key(path: str) -> tuple[str, str]:
    bucket, _, key = path.partition("/")
    return bucket, key


def bucket_and_prefix(path: str) -> tuple[str, str]:
    return bucket_and_key(f"{path}/")


def range_header(start: int, end: int | None) -> dict[str, str]:
    if not start and end is None:
        return {}
    return {"Range": f"bytes={start}-{'' if end is None else end - 1}"}
