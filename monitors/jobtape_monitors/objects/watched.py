"""Services and events from watches that all the pods of a collector share."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import aclosing
from typing import TYPE_CHECKING, Self

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import start, stop
from jobtape_archive.model.events import StoredEvent, stored_event
from jobtape_archive.model.fields import Json
from jobtape_monitors.kube.errors import ForbiddenError, KubeError
from jobtape_monitors.objects.related import RelatedObjectCache, Service

if TYPE_CHECKING:
    from jobtape_monitors.kube.client import Kube

log = logging.getLogger(__name__)

_KEEP_DELETED_EVENTS = 600  # seconds, long enough for each pod's flush to see them
_RETRY, _RETRY_REFUSED = 2, 60


class WatchedObjectCache(RelatedObjectCache):
    """Watches these namespaces, where None means all. While a watch is down, it makes requests."""

    def __init__(self, kube: "Kube", namespaces: Iterable[str | None]) -> None:
        super().__init__(kube)
        self._namespaces = list(namespaces)
        self._tasks: list[asyncio.Task[None]] = []
        self._synced: set[tuple[str, str | None]] = set()
        self._services_in: dict[str, dict[str, Service]] = {}
        self._events_about: dict[str, dict[str, StoredEvent]] = {}
        self._about: dict[str, str] = {}  # by the event's UID, which is all that a deletion gives
        self._deleted: deque[tuple[float, str]] = deque()

    async def __aenter__(self) -> Self:
        self._tasks = [
            start(self._follow(resource, namespace, note))
            for namespace in self._namespaces
            for resource, note in (("services", self._note_service), ("events", self._note_event))
        ]
        return self

    async def __aexit__(self, *_: object) -> None:
        await stop(*self._tasks)

    async def _services(self, namespace: str, since: float | None) -> list[Service]:
        if not self._is_synced("services", namespace):
            return await super()._services(namespace, since)
        return list(self._services_in.get(namespace, {}).values())

    async def _events(self, namespace: str, uid: str, since: float | None) -> list[StoredEvent]:
        if not self._is_synced("events", namespace):
            return await super()._events(namespace, uid, since)
        return list(self._events_about.get(uid, {}).values())

    def _is_synced(self, resource: str, namespace: str) -> bool:
        return not self._synced.isdisjoint({(resource, namespace), (resource, None)})

    async def _follow(
        self, resource: str, namespace: str | None, note: Callable[[str, Json], None]
    ) -> None:
        path = f"/api/v1/namespaces/{namespace}/{resource}" if namespace else f"/api/v1/{resource}"
        while True:
            pause = _RETRY
            try:
                async with aclosing(self._kube.watch(path)) as changes:
                    async for change, item in changes:
                        if change == "SYNCED":
                            self._synced.add((resource, namespace))
                        else:
                            note(change, item)
            # If the fallback requests fail too, each pod's record says so.
            except KubeError as error:
                log.debug("Cannot watch %s. %s", path, error)
                pause = _RETRY_REFUSED if isinstance(error, ForbiddenError) else _RETRY
            except Exception:
                log.exception("The watch of %s failed, and jobtape will retry it.", path)
                pause = _RETRY_REFUSED
            self._synced.discard((resource, namespace))
            await asyncio.sleep(pause)

    def _note_service(self, change: str, service: Json) -> None:
        metadata = service["metadata"]
        services = self._services_in.setdefault(metadata["namespace"], {})
        if change == "DELETED":
            services.pop(metadata["name"], None)
        else:
            services[metadata["name"]] = Service.of(service)
        if not services:
            del self._services_in[metadata["namespace"]]

    def _note_event(self, change: str, item: Json) -> None:
        now = clock.monotonic()
        if change == "DELETED":
            self._deleted.append((now, item["metadata"]["uid"]))
        else:
            event = stored_event(item, clock.now())
            self._about[event.uid] = event.about
            self._events_about.setdefault(event.about, {})[event.uid] = event
        while self._deleted and self._deleted[0][0] < now - _KEEP_DELETED_EVENTS:
            _, uid = self._deleted.popleft()
            if (about := self._about.pop(uid, None)) is not None:
                del self._events_about[about][uid]
                if not self._events_about[about]:
                    del self._events_about[about]
