"""Shows one container's lines as they are printed, across its restarts and broken requests.

This is only a view. The record has its own reader, which can prove what it stores.
"""

import asyncio
from collections import Counter
from collections.abc import Callable

from jobtape.workloads.session import warn
from jobtape_archive.common.tasks import ChangeSignal
from jobtape_archive.format.logs import stamps
from jobtape_archive.model.fields import Json
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.kube.errors import ForbiddenError, KubeError, NotFoundError
from jobtape_monitors.kube.log_reply import open_log
from jobtape_monitors.logs.instances import OUT_OF_REACH, PREVIOUS, Instance, instances

_SECOND = len("2000-01-01T00:00:00")
_LONGEST_LINE = 1 << 20
_IDLE_SECONDS = 60  # a silent stream may be dead, so it is replaced
_TRIES_AFTER_EXIT = 3


class NewLines:
    """Cuts replies into lines, and drops those that an earlier reply gave. No I/O.

    A request can resume only at a whole second, so that second's timestamps are counted.
    """

    def __init__(self) -> None:
        self._second = b""
        self._shown: Counter[bytes] = Counter()
        self._to_skip: Counter[bytes] = Counter()
        self._rest = b""

    def resume(self) -> str | None:
        """Begin a new reply, and return the time to ask for it from."""
        self._rest, self._to_skip = b"", self._shown.copy()
        return f"{self._second.decode()}Z" if self._second else None

    def feed(self, chunk: bytes) -> list[bytes]:
        """Return the new lines that are whole, without their timestamps."""
        *lines, self._rest = (self._rest + chunk).split(b"\n")
        if len(self._rest) > _LONGEST_LINE:
            lines.append(self._rest)
            self._rest = self._rest[: stamps.PREFIX]
        return [line[stamps.PREFIX :] for line in lines if self._is_new(line)]

    def end(self) -> list[bytes]:
        """Return a last line that has no newline."""
        return self.feed(b"\n") if self._rest[stamps.PREFIX :] else []

    def _is_new(self, line: bytes) -> bool:
        stamp, second = line[: stamps.STAMP], line[:_SECOND]
        if not (stamp[:4].isdigit() and stamp.endswith(b"Z")):
            return False  # the kubelet's error, or the tail of a line that was shown
        if self._to_skip[stamp] > 0:
            self._to_skip[stamp] -= 1
            return False
        if second > self._second:
            self._second, self._shown = second, Counter()
        self._shown[stamp] += 1
        return True


class ContainerLines:
    """Reads each instance of a container in turn, for as long as its pod can start another."""

    def __init__(
        self, kube: Kube, pod: Json, container: str, show: Callable[[list[bytes]], None]
    ) -> None:
        self._kube, self._pod, self._container, self._show = kube, pod, container, show
        self._changes = ChangeSignal()
        self._lines = NewLines()
        self._done = -1  # the number of the last instance that was read to its end

    @property
    def is_behind(self) -> bool:
        """Whether an instance has exited, and not all of its lines have been shown."""
        return bool((instance := self._next()) and instance.exited)

    def update(self, pod: Json) -> None:
        self._pod = pod
        self._changes.announce()

    async def run(self) -> None:
        """Read until the pod is gone."""
        failures = 0
        while True:
            await self._changes.until(self._next)
            instance = self._next()
            assert instance
            try:
                await self._read(instance)
                failures = 0
            except NotFoundError:
                return
            except ForbiddenError as error:
                warn(f"The log cannot be shown. {error}")
                return
            except KubeError:
                failures += 1
            if instance.exited and failures in (0, _TRIES_AFTER_EXIT):
                self._done, failures = instance.number, 0
            else:
                await self._pause(instance)

    async def _pause(self, instance: Instance) -> None:
        await self._changes.until(lambda: self._next() != instance, 1)

    def _next(self) -> Instance | None:
        own = (each for each in instances(self._pod) if each.container == self._container)
        return next((x for x in own if x.number > self._done and x.reach != OUT_OF_REACH), None)

    async def _read(self, instance: Instance) -> None:
        metadata = self._pod["metadata"]
        reply = await open_log(
            self._kube,
            metadata["namespace"],
            metadata["name"],
            container=self._container,
            previous=instance.reach == PREVIOUS or None,
            follow=not instance.exited or None,
            sinceTime=self._lines.resume(),
        )
        try:
            while chunk := await reply.read(_IDLE_SECONDS):
                self._show(self._lines.feed(chunk))
                await asyncio.sleep(0)
            if instance.exited or metadata.get("deletionTimestamp"):
                self._show(self._lines.end())
        finally:
            reply.close()
