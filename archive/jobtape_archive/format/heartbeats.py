"""A heartbeat that a collector shares among all of a namespace's pods that wait to start."""

from datetime import datetime, timedelta

from jobtape_archive.common import clock
from jobtape_archive.common.names import is_foreign
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format.documents import encode, load
from jobtape_archive.format.layout import new_writer_id
from jobtape_archive.model.document import Document
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError

_KEPT = timedelta(days=1)


class _Beat(Document, kw_only=True):
    heartbeat: datetime


class SharedHeartbeat:
    def __init__(self, store: Store, interval: float) -> None:
        self.id = new_writer_id("collector")
        self._store, self._interval = store, interval
        self._due: dict[str, float] = {}  # by namespace

    async def beat(self, namespace: str) -> None:
        """Write the heartbeat if it is due. Each waiting pod calls this at each of its flushes."""
        if clock.monotonic() >= self._due.get(namespace, 0):
            self._due[namespace] = clock.monotonic() + 0.9 * self._interval
            await self._store.put(_key(namespace, self.id), encode(_Beat(heartbeat=clock.now())))


async def last_beat(store: Store, namespace: str, name: str) -> datetime | None:
    return await _load(store, _key(namespace, name))


async def delete_old_heartbeats(store: Store, namespace: str) -> None:
    folder = _folder(namespace)
    keys = [key for key, _ in await store.walk(folder) if not is_foreign(key[len(folder) :])]
    beats = await in_parallel(lambda key: _load(store, key), keys)
    old = (key for key, x in zip(keys, beats, strict=True) if x and clock.now() - x > _KEPT)
    await store.delete_many(old)


async def _load(store: Store, key: str) -> datetime | None:
    try:
        return (await load(store, key, _Beat)).heartbeat
    except (MissingObjectError, DamagedObjectError):
        return None


def _folder(namespace: str) -> str:
    return f"{namespace}/.heartbeats"


def _key(namespace: str, name: str) -> str:
    return f"{_folder(namespace)}/{name}.json"
