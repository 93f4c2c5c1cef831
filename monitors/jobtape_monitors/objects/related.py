"""Fetches a pod's services, owners and events from the API server, and caches the replies."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import orjson

from jobtape_archive.common import clock
from jobtape_archive.model.events import StoredEvent, stored_event
from jobtape_archive.model.fields import Json, controller_of, dig, without_bookkeeping
from jobtape_monitors.kube.errors import ForbiddenError, KubeError, NotFoundError
from jobtape_monitors.kube.paths import api_path, top_level_resources

if TYPE_CHECKING:
    from jobtape_monitors.kube.client import Kube

T = TypeVar("T")

# For how many seconds a cached reply is used while the pod does not change.
_EVENTS_AGE = 120
_OBJECTS_AGE = 600
_MOST_OWNERS = 4
_NEVER_READ = frozenset({"Secret", "ConfigMap"})
# Anyone who can make a pod can write any text into its owner reference.
_API_VERSION = re.compile(r"([a-z0-9][a-z0-9.-]*/)?[a-z0-9]+")
_OWNER_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")


class Service(NamedTuple):
    """A Service, kept small."""

    selector: dict[str, str]
    json: bytes  # a namespace can have thousands, and dicts are large

    @classmethod
    def of(cls, service: Json) -> "Service":
        selector = dig(service, "spec", "selector") or {}
        return cls(selector, orjson.dumps(without_bookkeeping(service)))


class RelatedObjects(NamedTuple):
    """A pod's services, owners and events, and a problem for each failed request."""

    services: list[Json]
    owners: list[Json]
    events: list[StoredEvent]
    problems: list[str]


class _CachedReply(NamedTuple):
    asked: float
    value: Any


class RelatedObjectCache:
    """Asks the API server, and keeps the answers for all the pods of one process."""

    def __init__(self, kube: "Kube") -> None:
        self._kube = kube
        self._replies: dict[str, _CachedReply] = {}  # the oldest first
        self._locks: dict[str, asyncio.Lock] = {}

    async def fetch_related(self, pod: Json, since: float | None) -> RelatedObjects:
        """Fetch a pod's services, owners and events. What is refused becomes a problem.

        Replies that were cached before the monotonic time `since` are not used.
        """
        found = RelatedObjects([], [], [], [])
        namespace, uids = pod["metadata"]["namespace"], [pod["metadata"]["uid"]]
        labels = (dig(pod, "metadata", "labels") or {}).items()

        async def tried(what: str, work: Awaitable[list[T]]) -> list[T]:
            try:
                return await work
            except KubeError as error:
                found.problems.append(f"The pod's {what} are not recorded. {error}")
                return []

        for service in await tried("services", self._services(namespace, since)):
            if service.selector and service.selector.items() <= labels:
                found.services.append(orjson.loads(service.json))
        owned = [pod]
        while owned and len(uids) <= _MOST_OWNERS and (reference := controller_of(owned[0])):
            # Its events can be read without permission to read the owner.
            uids.append(reference["uid"])
            owned = await tried("owners", self.owner(namespace, reference, since))
            found.owners.extend(owned)
        for uid in uids + [service["metadata"]["uid"] for service in found.services]:
            found.events.extend(await tried("events", self._events(namespace, uid, since)))
        return found

    async def _services(self, namespace: str, since: float | None) -> list[Service]:
        path = f"/api/v1/namespaces/{namespace}/services"

        async def ask() -> list[Service]:
            pages = self._kube.pages(path)
            return [Service.of(item) async for page in pages for item in page["items"]]

        return await self._cached(path, ask, since, _OBJECTS_AGE)

    async def _events(self, namespace: str, uid: str, since: float | None) -> list[StoredEvent]:
        path = f"/api/v1/namespaces/{namespace}/events"

        async def ask() -> list[StoredEvent]:
            pages = self._kube.pages(path, fieldSelector=f"involvedObject.uid={uid}")
            return [
                stored_event(item, clock.now()) async for page in pages for item in page["items"]
            ]

        return await self._cached(f"{path}?{uid}", ask, since, _EVENTS_AGE)

    async def owner(
        self, namespace: str, reference: Json, since: float | None = None
    ) -> list[Json]:
        """Return a list with the owner in it, or an empty list if it is gone or may not be read."""
        api, kind, name = reference["apiVersion"], reference["kind"], reference["name"]
        if kind in _NEVER_READ or not (_API_VERSION.fullmatch(api) and _OWNER_NAME.fullmatch(name)):
            return []
        root = api_path(api)

        async def ask_for_plurals() -> dict[str, str]:
            resources = top_level_resources(await self._kube.get(root))
            return {each["kind"]: each["name"] for each in resources if each["namespaced"]}

        async def ask() -> bytes:
            return orjson.dumps(without_bookkeeping(await self._kube.get(path)))

        try:
            plurals = await self._cached(root, ask_for_plurals, None, _OBJECTS_AGE)
            if kind not in plurals:
                return []
            path = f"{root}/namespaces/{namespace}/{plurals[kind]}/{name}"
            key = f"{path}?{reference['uid']}"
            owner = orjson.loads(await self._cached(key, ask, since, _OBJECTS_AGE))
        except (ForbiddenError, NotFoundError):
            return []
        return [owner] if owner["metadata"]["uid"] == reference["uid"] else []

    async def _cached(
        self, key: str, ask: Callable[[], Awaitable[T]], since: float | None, age: float
    ) -> T:
        """Return a cached reply if it is new enough, or else call `ask`.

        A 403 or 404 is cached too.
        """
        async with self._locks.setdefault(key, asyncio.Lock()):
            now, answer = clock.monotonic(), self._replies.get(key)
            if answer and isinstance(answer.value, ForbiddenError):
                since = None
            if not answer or answer.asked < max(now - age, since or now - age):
                try:
                    answer = _CachedReply(now, await ask())
                except (ForbiddenError, NotFoundError) as refusal:
                    answer = _CachedReply(now, refusal)
                self._replies.pop(key, None)
                self._replies[key] = answer
        self._forget(before=now - _OBJECTS_AGE)
        if isinstance(answer.value, KubeError):
            raise answer.value.with_traceback(None)
        value: T = answer.value
        return value

    def _forget(self, before: float) -> None:
        while self._replies and self._replies[key := next(iter(self._replies))].asked < before:
            del self._replies[key]
            self._locks.pop(key, None)
