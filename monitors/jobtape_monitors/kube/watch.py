"""Follows a list of objects for ever, through broken connections and expired versions."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import TYPE_CHECKING, Any, NamedTuple

import aiohttp
import orjson

from jobtape_archive.common import clock
from jobtape_archive.common.backoff import Backoff
from jobtape_monitors.kube.errors import KubeError, error_for

if TYPE_CHECKING:
    from jobtape_monitors.kube.client import Kube

log = logging.getLogger(__name__)

Change = tuple[str, dict[str, Any]]

_WATCH_SECONDS = 600
_IDLE_SECONDS = 75  # the server sends a bookmark every minute
_BACKOFF = Backoff(0.25, 5, factor=3, jitter=True)
_SHORT_LIVED_SECONDS = 10  # a watch that has lasted longer is opened again at once


class _Known(NamedTuple):
    namespace: str | None
    name: str
    version: str


async def watch(kube: "Kube", path: str, params: dict[str, Any]) -> AsyncGenerator[Change]:
    """Yield each object as ADDED, then MODIFIED and DELETED; and SYNCED after each list.

    An object that vanished while no watch was open is DELETED with only its name, namespace and
    UID. Until the first list has arrived, every error is raised. After that, transient errors and
    401s are retried.
    """
    state = _WatchState(kube, path, params)
    failures, last_error = 0, ""
    while True:
        began, retry_after = clock.monotonic(), 0.0
        try:
            async with aclosing(state.changes() if state.version else state.listing()) as changes:
                async for change in changes:
                    failures, last_error = 0, ""
                    yield change
        except KubeError as error:
            retry_after = error.retry_after
            if error.status == 410 or "Too large resource version" in str(error):
                state.version = None
            elif not state.listed or not (error.is_transient or error.status == 401):
                raise
            elif str(error) != last_error:
                last_error = str(error)
                log.warning("The watch of %s failed, and jobtape will retry it. %s", path, error)
        if retry_after or clock.monotonic() - began < _SHORT_LIVED_SECONDS:
            await asyncio.sleep(retry_after + _BACKOFF.pause(failures))
            failures += 1


class _WatchState:
    """What a watch has reported so far."""

    def __init__(self, kube: "Kube", path: str, params: dict[str, Any]) -> None:
        self._kube, self._path, self._params = kube, path, params
        self._known: dict[str, _Known] = {}
        self.version: str | None = None
        self.listed = False

    async def listing(self) -> AsyncGenerator[Change]:
        vanished = set(self._known)
        async for page in self._kube.pages(self._path, **self._params):
            for item in page["items"]:
                uid = item["metadata"]["uid"]
                vanished.discard(uid)
                before = self._known.get(uid)
                if self._remember(item) != before:
                    yield "MODIFIED" if before else "ADDED", item
        for uid in vanished:
            namespace, name, _ = self._known.pop(uid)
            yield "DELETED", {"metadata": {"namespace": namespace, "name": name, "uid": uid}}
        self.version = page.get("metadata", {}).get("resourceVersion") or "0"
        self.listed = True
        yield "SYNCED", {}

    async def changes(self) -> AsyncGenerator[Change]:
        """Yield changes until the connection ends, or has been idle for too long."""
        try:
            async with asyncio.timeout(_IDLE_SECONDS):
                reply = await self._kube.open(
                    self._path,
                    **self._params,
                    watch=True,
                    resourceVersion=self.version,
                    allowWatchBookmarks=True,
                    timeoutSeconds=_WATCH_SECONDS,
                )
            async with reply:
                async for line in _lines(reply):
                    event = orjson.loads(line)
                    kind, item = event["type"], event["object"]
                    if kind == "ERROR":
                        raise error_for(item.get("code", 500), orjson.dumps(item))
                    self.version = item["metadata"].get("resourceVersion", self.version)
                    if kind == "BOOKMARK":
                        continue
                    self._remember(item)
                    if kind == "DELETED":
                        del self._known[item["metadata"]["uid"]]
                    yield kind, item
        except (aiohttp.ClientError, OSError, orjson.JSONDecodeError) as error:
            log.debug("The watch of %s ended: %r", self._path, error)

    def _remember(self, item: dict[str, Any]) -> _Known:
        meta = item["metadata"]
        known = _Known(meta.get("namespace"), meta["name"], meta.get("resourceVersion", ""))
        self._known[meta["uid"]] = known
        return known


async def _lines(reply: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """Yield a reply's lines. aiohttp's own readline refuses one as long as a large object."""
    rest = b""
    while True:
        async with asyncio.timeout(_IDLE_SECONDS):
            chunk = await reply.content.readany()
        if not chunk:
            return
        *lines, rest = (rest + chunk).split(b"\n")
        for line in filter(None, lines):
            yield line
