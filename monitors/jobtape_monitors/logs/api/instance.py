"""Asks the log API for one container instance, which a request cannot name."""

import asyncio
from collections.abc import Awaitable, Callable

from jobtape_archive.errors import JobtapeError
from jobtape_archive.model.pods import PodInfo
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.kube.errors import KubeError
from jobtape_monitors.kube.log_reply import open_log
from jobtape_monitors.logs.api.stream import PROBE_BYTES, Reply, first_stamp_of
from jobtape_monitors.logs.api.text import NodeError
from jobtape_monitors.logs.instances import CURRENT, OUT_OF_REACH, PREVIOUS, Instance

_STATUS_LAG_SECONDS = 0.2  # the kubelet serves a new instance just before the pod says so


class ReplacedError(JobtapeError):
    def __init__(self) -> None:
        super().__init__("The container restarted while jobtape was requesting its log.")


class OutOfReachError(JobtapeError):
    def __init__(self) -> None:
        super().__init__(
            "Kubernetes serves only the logs of a container's current and previous instances."
        )


class InstanceApi:
    """Asks for the current or the previous log, whichever the pod says this instance now is."""

    def __init__(
        self,
        kube: Kube,
        pod: PodInfo,
        instance: Callable[[], Instance],
        refresh_pod: Callable[[], Awaitable[None]],
        may_restart: bool,
    ) -> None:
        self._kube, self._pod, self._instance = kube, pod, instance
        self._refresh_pod, self._may_restart = refresh_pod, may_restart
        self._asked = CURRENT

    async def open(
        self, *, follow: bool = False, tail_lines: int | None = None, limit_bytes: int | None = None
    ) -> Reply:
        self._asked = self._instance().reach
        if self._asked == OUT_OF_REACH:
            raise OutOfReachError
        return await self._open(
            self._asked, follow=follow or None, tailLines=tail_lines, limitBytes=limit_bytes
        )

    async def check_instance(self, known_file: str | None) -> None:
        asked = self._asked
        if self._may_restart:
            await asyncio.sleep(_STATUS_LAG_SECONDS)
        await self._refresh_pod()
        if self._instance().reach != asked:
            raise ReplacedError
        # After an outage the pod's status can lag for long, and a restart look like a rotation.
        could_be_stale = self._may_restart and known_file and asked == CURRENT
        if could_be_stale and await self._previous_file() == known_file:
            raise ReplacedError

    async def _previous_file(self) -> str | None:
        try:
            return await first_stamp_of(await self._open(PREVIOUS, limitBytes=PROBE_BYTES))
        except NodeError:
            return None
        except KubeError as error:
            if error.status == 400:  # there is no earlier instance
                return None
            raise

    async def _open(self, reach: int, **params: int | None) -> Reply:
        return await open_log(
            self._kube,
            self._pod.namespace,
            self._pod.name,
            container=self._instance().container,
            previous=reach == PREVIOUS or None,
            **params,
        )
