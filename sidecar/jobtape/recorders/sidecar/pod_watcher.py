"""Watches a sidecar's own pod. It begins as WAITING, and nothing follows GONE.

| After                                               | It is                                      |
| a reply with the pod                                | CONNECTED                                  |
| a reply with no pod, or with another of that name   | GONE                                       |
| an outage, or one of the first few refusals         | FAILING                                    |
| more refusals, or a minute of outage from the start | UNAVAILABLE, and it asks only now and then |
"""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from enum import Enum, auto

from jobtape.settings import SidecarConfig
from jobtape_archive.common import clock
from jobtape_archive.common.tasks import ChangeSignal
from jobtape_archive.errors import JobtapeError
from jobtape_archive.model.fields import Json
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.kube.errors import ForbiddenError, KubeError, NotFoundError, pause_asked_by
from jobtape_monitors.kube.paths import pod_path, pods_path

_UNREACHABLE_SECONDS = 60  # a service mesh's proxy may start later than we do
_UNAVAILABLE_PAUSE_SECONDS = 30


class WatchState(Enum):
    WAITING = auto()
    CONNECTED = auto()
    FAILING = auto()
    UNAVAILABLE = auto()
    GONE = auto()


def after_reply(known: Json | None, found: Json | None) -> WatchState:
    """Return the state after a reply. A StatefulSet gives its next pod the same name."""
    if found is None or (known and known["metadata"]["uid"] != found["metadata"]["uid"]):
        return WatchState.GONE
    return WatchState.CONNECTED


def after_error(error: KubeError, *, was_seen: bool, tries_left: int, seconds: float) -> WatchState:
    """Return the state after a request that failed, `seconds` after the first one."""
    if isinstance(error, NotFoundError) and was_seen:
        return WatchState.GONE
    may_come_back = was_seen or seconds <= _UNREACHABLE_SECONDS
    is_worth_retrying = may_come_back if error.is_transient else tries_left > 0
    return WatchState.FAILING if is_worth_retrying else WatchState.UNAVAILABLE


class PodWatcher:
    """Watches the pod, or polls it where only `get` is allowed."""

    def __init__(self, namespace: str, name: str, config: SidecarConfig) -> None:
        self.changes = ChangeSignal()
        self.path = pod_path(namespace, name)
        self.state = WatchState.WAITING
        self.pod: Json | None = None  # its latest version
        self.error: JobtapeError | None = None  # while FAILING or UNAVAILABLE
        self._namespace, self._name = namespace, name
        self._config = config
        self._listener: Callable[[], None] | None = None

    def subscribe(self, listener: Callable[[], None]) -> None:
        """Call the listener now, and at every change, so that it misses no version."""
        self._listener = listener
        listener()

    async def follow(self, kube: Kube) -> None:
        """Keep the pod and the state up to date, until the pod is gone."""
        failures, began, may_watch = 0, clock.monotonic(), True
        while self.state is not WatchState.GONE:
            try:
                self._see(await kube.get(self.path))
                failures = 0
                may_watch = may_watch and await self._watch(kube)
            except KubeError as error:
                failures += 1
                state = after_error(
                    error,
                    was_seen=self.pod is not None,
                    tries_left=self._config.max_retries - failures,
                    seconds=clock.monotonic() - began,
                )
                self.enter(state, None if state is WatchState.GONE else error)
            least = _UNAVAILABLE_PAUSE_SECONDS if self.state is WatchState.UNAVAILABLE else 0
            asked_for = pause_asked_by(self.error)
            await asyncio.sleep(max(self._config.sleep_interval, least, asked_for))

    def enter(self, state: WatchState, error: JobtapeError | None = None) -> None:
        """Change to a state, and tell whoever waits. Nothing follows GONE."""
        if self.state is not WatchState.GONE:
            self.state, self.error = state, error
        if self._listener:
            self._listener()
        self.changes.announce()

    async def _watch(self, kube: Kube) -> bool:
        """Watch until the pod is gone. Returns False if the `watch` permission is missing."""
        watch = kube.watch(pods_path(self._namespace), fieldSelector=f"metadata.name={self._name}")
        listed = False
        try:
            async with aclosing(watch) as changes:
                async for kind, pod in changes:
                    if "status" in pod:
                        listed = True
                        self._see(pod)
                    if kind == "DELETED" or not listed:
                        self._see(None)
                    if self.state is WatchState.GONE:
                        break
        except ForbiddenError:
            return False
        return True

    def _see(self, pod: Json | None) -> None:
        state = after_reply(self.pod, pod)
        if state is WatchState.CONNECTED and self.state is not WatchState.GONE:
            self.pod = pod
        self.enter(state)
