"""Watches a sidecar's own pod, and knows how well it can see it.

| In                | After                                              | It is    |
| any but GONE      | a reply with the pod                               | SEEING   |
| any but GONE      | a reply with no pod, or with another of that name  | GONE     |
| any but GONE      | an outage, or one of the first few refusals        | FAILING  |
| any but GONE      | more refusals, or a minute of outage from the start| BLIND    |

It begins as WAITING. A BLIND watcher still asks now and then.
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
from jobtape_monitors.kube.errors import ForbiddenError, KubeError, NotFoundError
from jobtape_monitors.kube.paths import pod_path, pods_path

_UNREACHABLE_SECONDS = 60  # a service mesh's proxy may start later than we do
_BLIND_PAUSE_SECONDS = 30


class Sight(Enum):
    WAITING = auto()
    SEEING = auto()
    FAILING = auto()
    BLIND = auto()
    GONE = auto()


def after_reply(known: Json | None, found: Json | None) -> Sight:
    """Return the state after a reply. A StatefulSet gives its next pod the same name."""
    if found is None or (known and known["metadata"]["uid"] != found["metadata"]["uid"]):
        return Sight.GONE
    return Sight.SEEING


def after_error(error: KubeError, *, was_seen: bool, tries_left: int, seconds: float) -> Sight:
    """Return the state after a request that failed, `seconds` after the first one."""
    if isinstance(error, NotFoundError) and was_seen:
        return Sight.GONE
    if error.is_transient:  # a server that was once reached will be again
        return Sight.FAILING if was_seen or seconds <= _UNREACHABLE_SECONDS else Sight.BLIND
    return Sight.FAILING if tries_left > 0 else Sight.BLIND


class PodWatcher:
    """Watches the pod, or polls it where only `get` is allowed."""

    def __init__(self, namespace: str, name: str, config: SidecarConfig) -> None:
        self.changes = ChangeSignal()
        self.path = pod_path(namespace, name)
        self.sight = Sight.WAITING
        self.pod: Json | None = None  # its latest version
        self.error: JobtapeError | None = None  # while FAILING or BLIND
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
        while self.sight is not Sight.GONE:
            try:
                self._see(await kube.get(self.path))
                failures = 0
                may_watch = may_watch and await self._watch(kube)
            except KubeError as error:
                failures += 1
                sight = after_error(
                    error,
                    was_seen=self.pod is not None,
                    tries_left=self._config.max_retries - failures,
                    seconds=clock.monotonic() - began,
                )
                self.enter(sight, None if sight is Sight.GONE else error)
            least = _BLIND_PAUSE_SECONDS if self.sight is Sight.BLIND else 0
            await asyncio.sleep(max(self._config.sleep_interval, least))

    def enter(self, sight: Sight, error: JobtapeError | None = None) -> None:
        """Change to a state, and tell whoever waits. Nothing follows GONE."""
        if self.sight is not Sight.GONE:
            self.sight, self.error = sight, error
        if self._listener:
            self._listener()
        self.changes.announce()

    async def _watch(self, kube: Kube) -> bool:
        """Watch until the pod is gone. Returns False if there is no right to."""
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
                    if self.sight is Sight.GONE:
                        break
        except ForbiddenError:
            return False
        return True

    def _see(self, pod: Json | None) -> None:
        sight = after_reply(self.pod, pod)
        if sight is Sight.SEEING and self.sight is not Sight.GONE:
            self.pod = pod
        self.enter(sight)
