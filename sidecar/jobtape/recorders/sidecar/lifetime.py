"""When a sidecar must end, and how much time it then has.

| Where it runs | SIGTERM comes                 | It ends                                   |
| native        | after the job's containers    | on SIGTERM, or when all of them are done  |
| classic       | together with the job's       | when the job has exited, or time is up    |
| outside       | from whoever started it       | on SIGTERM, or when the job has ended     |
"""

import asyncio
import math
from collections.abc import Callable
from datetime import datetime
from functools import cached_property

from jobtape.recorders.loop import OnStop
from jobtape.recorders.sidecar import endings, guard
from jobtape.recorders.sidecar.pod_watcher import PodWatcher, WatchState
from jobtape_archive.common import clock
from jobtape_archive.common.tasks import first_of
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.kube.exits import until_exited

_STATUS_SECONDS = 5  # how far a pod's status may lag behind its containers
_LAST_PASS_SECONDS = 9  # at most this much of the grace period is left when a classic one gives up
_LINGER_SECONDS = 10  # for other containers, which may in turn be waiting for this one to end


class Lifetime:
    """Decides when the sidecar ends, from the stop signal and from the pod's status.

    `form` is "native", "classic", or None outside the pod. `stopped` is when the signal came.
    """

    def __init__(
        self, kube: Kube | None, watcher: PodWatcher, main: str | None, on_stop: OnStop
    ) -> None:
        self.form = guard.injected_as()
        self.stopped: datetime | None = None
        self.follow_ended: Callable[[str], float | None] = lambda _: None  # as in LogMonitor
        self._kube, self._watcher = kube, watcher
        self._changes = watcher.changes
        # A native sidecar does not delay the pod's completion, so it can wait for every container.
        self._main = None if self.form == "native" else main
        on_stop(self._on_stop)
        if guard.told_to_stop():
            self._on_stop()

    @property
    def job_is_over(self) -> bool:
        return bool(self._watcher.pod and endings.is_over(self._watcher.pod, self._main))

    @property
    def is_hurried(self) -> bool:
        """Whether this container may soon be killed."""
        return bool(
            self.stopped or (self._watcher.pod and endings.is_being_ended(self._watcher.pod))
        )

    @property
    def seconds_left(self) -> float:
        """The seconds until the kubelet kills this container."""
        if not (self.form and self.stopped and self._watcher.pod):
            return math.inf
        passed = (clock.now() - self.stopped).total_seconds()
        return endings.seconds_to_live(self._watcher.pod, self.stopped) - passed

    async def until_time_is_up(self, slices: int = 1) -> None:
        """Wait for the stop signal, and then until only a reserve of the grace period remains.

        The reserve is `slices` times a sixth of the time left. A slice is between 0.8 and 4 s.
        """
        await self._changes.until(lambda: self.stopped)
        reserve = slices * min(max(self.seconds_left / 6, 0.8), 4)
        while (left := self.seconds_left - reserve) > 0:  # a second deletion can shorten it
            await asyncio.sleep(min(left, 1))

    async def until_the_end(self) -> bool:
        """Wait until it is time for the last pass. Returns whether the job has surely exited."""
        watcher = self._watcher

        def cannot_go_on() -> bool:
            return watcher.state is WatchState.GONE or (
                watcher.state is WatchState.UNAVAILABLE
                and not self._is_following_a_log
                and self._may_give_up
            )

        await self._changes.until(lambda: self.stopped or self.job_is_over or cannot_go_on())
        if not (self._kube and watcher.pod) or cannot_go_on():
            return False
        exited = await first_of(self._until_all_exited(self._kube), self._until_timeout())
        if exited:  # the exit code is on its way, unless the pod is being ended
            seconds = 0.5 if endings.is_being_ended(watcher.pod) else _STATUS_SECONDS
            await self._changes.until(lambda: self.job_is_over, min(seconds, self.seconds_left / 4))
        return exited

    def outlasted_grace_period(self, exited: bool) -> bool:
        """Tell whether a deleted pod's job was still running when its time was up."""
        pod = self._watcher.pod
        if not (self.form and self.stopped and pod and endings.still_running(pod)):
            return False
        if self.form == "classic" and not exited:
            return endings.has_used_up_grace(pod, clock.now(), slack=_LAST_PASS_SECONDS)
        return self.form == "native" and endings.has_used_up_grace(pod, self.stopped, slack=1)

    @property
    def _is_following_a_log(self) -> bool:
        """Whether an open log stream shows that the job is running, or did at the stop signal."""
        since = (self.stopped or clock.now()).timestamp() - _STATUS_SECONDS
        ends = map(self.follow_ended, endings.still_running(self._watcher.pod or {}))
        return bool(self.form) and any(end and end >= since for end in ends)

    def _on_stop(self) -> None:
        guard.note_stop()
        self.stopped = self.stopped or clock.now()
        self._changes.announce()

    @cached_property
    def _may_give_up(self) -> bool:
        return not self.form or (self.form == "classic" and guard.may_give_up())

    async def _until_all_exited(self, kube: Kube) -> bool:
        def running() -> list[str]:
            return endings.still_running(self._watcher.pod or {})

        def status_shows_exit() -> bool:
            return not running() and endings.is_over(self._watcher.pod or {}, None)

        async def new_follows_end() -> bool:
            if not await self._changes.until(running, _STATUS_SECONDS):
                return False  # the job is waiting to start, or to start again
            for name in running():
                await until_exited(kube, self._watcher.path, name)
            return True

        async def open_follows_end() -> bool:
            await self._changes.until(lambda: self.stopped)
            assert self.stopped
            # A stream that ended earlier than this was merely disconnected.
            since = self.stopped.timestamp() - _STATUS_SECONDS

            def has_ended(name: str) -> bool:
                return since <= (self.follow_ended(name) or 0) < math.inf

            while not (running() and all(map(has_ended, running()))):
                await asyncio.sleep(0.1)
            return True

        by_status = self._changes.until(status_shows_exit)
        return await first_of(by_status, new_follows_end(), open_follows_end())

    async def _until_timeout(self) -> bool:
        if self.form == "native":  # its SIGTERM comes last, unless the grace period ran out
            await self._changes.until(lambda: self.stopped)
            await asyncio.sleep(min(_STATUS_SECONDS, self.seconds_left / 8))
        elif await self._changes.until(lambda: self.stopped, _LINGER_SECONDS) and self.form:
            await self.until_time_is_up(slices=2)  # the second is for the last pass
        return False
