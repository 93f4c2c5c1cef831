"""What a sidecar sees of its pod."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing

from jobtape.settings import SidecarConfig
from jobtape_archive.common import clock
from jobtape_archive.common.tasks import ChangeSignal
from jobtape_archive.errors import JobtapeError
from jobtape_archive.model.fields import Json
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.kube.errors import ForbiddenError, KubeError, NotFoundError
from jobtape_monitors.kube.paths import pod_path, pods_path

_UNREACHABLE_SECONDS = 60  # a service mesh's proxy may start later than we do
_LONGEST_PAUSE = 30


class PodWatcher:
    """Watches the pod, or polls it where only `get` is allowed."""

    def __init__(self, namespace: str, name: str, config: SidecarConfig) -> None:
        self.changes = ChangeSignal()
        self.path = pod_path(namespace, name)
        self.pod: Json | None = None
        self.gone = False
        self.error: JobtapeError | None = None  # why the pod cannot be seen just now
        self.blind = False  # and there is little hope that this will change
        self._namespace, self._name = namespace, name
        self._config = config
        self._listener: Callable[[], None] | None = None
        self._may_watch = True

    def tell(self, listener: Callable[[], None]) -> None:
        """Call it now, and then on every piece of news, so that it misses no version."""
        self._listener = listener
        listener()

    async def follow(self, kube: Kube) -> None:
        failures, began = 0, clock.monotonic()
        while not self.gone:
            try:
                self._see(await kube.get(self.path))
                failures = 0
                if self._may_watch:
                    await self._watch(kube)
            except KubeError as error:
                failures += 1
                if isinstance(error, NotFoundError) and self.pod:
                    self._see(None)
                elif error.passing:  # a server that was once reached will be again
                    unreached = not self.pod and clock.monotonic() - began > _UNREACHABLE_SECONDS
                    self.fail(error, for_good=unreached)
                else:
                    self.fail(error, for_good=failures >= self._config.max_retries)
            await asyncio.sleep(max(self._config.sleep_interval, self.blind * _LONGEST_PAUSE))

    def fail(self, error: JobtapeError, *, for_good: bool) -> None:
        self.error, self.blind = error, for_good
        self._changed()

    async def _watch(self, kube: Kube) -> None:
        selector = f"metadata.name={self._name}"
        listed = False
        try:
            async with aclosing(
                kube.watch(pods_path(self._namespace), fieldSelector=selector)
            ) as changes:
                async for kind, pod in changes:
                    if "status" in pod:
                        listed = True
                        self._see(pod)
                    if kind == "DELETED" or not listed:
                        self._see(None)
                    if self.gone:
                        return
        except ForbiddenError:
            self._may_watch = False

    def _see(self, pod: Json | None) -> None:
        # A StatefulSet gives its next pod the same name.
        if pod is None or (self.pod and self.pod["metadata"]["uid"] != pod["metadata"]["uid"]):
            self.gone = True
        else:
            self.pod = pod
        self.error, self.blind = None, False
        self._changed()

    def _changed(self) -> None:
        if self._listener:
            self._listener()
        self.changes.announce()
