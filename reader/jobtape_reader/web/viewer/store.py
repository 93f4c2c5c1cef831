"""A store that keeps what it last read of logs, as a page and the next lie in the same objects."""

from functools import partial

from jobtape_archive.format import layout
from jobtape_archive.store.backends.base import StoreLimits
from jobtape_archive.store.client import Store
from jobtape_reader.web.viewer.cache import Cache

_BYTES_KEPT = 16 * 2**20
_MOST_KEPT = 256


class LogCachingStore(Store):
    def __init__(self, url: str, limits: StoreLimits) -> None:
        super().__init__(url, limits)
        self._logs = Cache[bytes](_BYTES_KEPT, _room_for, reuse=200, longest_stale=0)

    async def get(self, key: str, start: int | None = None, end: int | None = None) -> bytes:
        read = partial(super().get, key, start, end)
        if not layout.is_of_a_log(key):
            return await read()
        return (await self._logs.get((key, start, end), read)).value

    async def close(self) -> None:
        self._logs.close()
        await super().close()


def _room_for(data: bytes) -> int:
    return max(len(data), _BYTES_KEPT // _MOST_KEPT)
