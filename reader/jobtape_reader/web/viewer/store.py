"""A store that caches recent listings and reads of logs, which the next page usually needs too."""

from functools import partial

from jobtape_archive.format import layout
from jobtape_archive.store.backends.base import StoreLimits
from jobtape_archive.store.client import Page, Store
from jobtape_reader.web.viewer.cache import Cache

_BYTES_KEPT = 16 * 2**20
_MOST_KEPT = 256
_KEYS_KEPT = 10_000


class LogCachingStore(Store):
    def __init__(self, url: str, limits: StoreLimits) -> None:
        super().__init__(url, limits)
        self._logs = Cache[bytes](_BYTES_KEPT, _room_for, reuse=200, longest_stale=0)
        self._listings = Cache[Page](_KEYS_KEPT, _count_keys, reuse=30, longest_stale=0)

    async def get(self, key: str, start: int | None = None, end: int | None = None) -> bytes:
        read = partial(super().get, key, start, end)
        if not layout.is_of_a_log(key):
            return await read()
        return (await self._logs.get((key, start, end), read)).value

    async def page(self, folder: str, after: str = "", limit: int | None = None) -> Page:
        read = partial(super().page, folder, after, limit)
        # A chain's own folder is listed when the pod's listing proves outdated, so it is not kept.
        if not layout.is_logs_folder(folder):
            return await read()
        return (await self._listings.get((folder, after, limit), read)).value

    async def close(self) -> None:
        self._logs.close()
        self._listings.close()
        await super().close()


def _count_keys(page: Page) -> int:
    return max(len(page.entries), _KEYS_KEPT // _MOST_KEPT)


def _room_for(data: bytes) -> int:
    return max(len(data), _BYTES_KEPT // _MOST_KEPT)
