"""A store in a dict, which calls a test before each request. It lists one folder at a time."""

import asyncio

from jobtape_archive.store.backends.base import Backend, Listing, StoreLimits
from jobtape_archive.store.client import Store


class KilledError(Exception):
    """The process that made this request is no more."""


class _MemoryBackend(Backend):
    reports_progress = False

    def __init__(self, objects, before):
        super().__init__(StoreLimits(tries=1))
        self._objects, self._before = objects, before

    async def _request(self, verb, path):
        await asyncio.sleep(0)
        await self._before(verb, path)
        return path.removeprefix("/memory").lstrip("/")

    async def put(self, path, body):
        self._objects[await self._request("put", path)] = bytes(body.data)

    async def get(self, path, start, end):
        key = await self._request("get", path)
        if key not in self._objects:
            raise FileNotFoundError(key)
        return self._objects[key][start:end]

    async def list(self, path, deep):
        prefix = f"{await self._request('list', path)}/".lstrip("/")
        below = [
            (k[len(prefix) :], len(v)) for k, v in self._objects.items() if k.startswith(prefix)
        ]
        if deep:
            return Listing(below, [])
        folders = {name.partition("/")[0] for name, _ in below if "/" in name}
        return Listing([each for each in below if "/" not in each[0]], sorted(folders))

    async def delete(self, path, root):
        self._objects.pop(await self._request("delete", path), None)

    async def begin(self, path, size):
        raise NotImplementedError


async def _nothing(verb, path):
    pass


def memory_store(objects, before=_nothing):
    """Several stores may share `objects`, as processes share a bucket."""
    store = Store("/memory", StoreLimits(tries=1))
    store._backend = _MemoryBackend(objects, before)
    return store
