"""The progress monitor of one pod. It stores nothing but its part of the writer's file."""

import asyncio
import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import start, stop
from jobtape_archive.errors import UsageError
from jobtape_archive.model.container_statuses import container_statuses
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.progress import Progress, Stall
from jobtape_monitors.monitor import Destination, Monitor, Observer, Summary
from jobtape_monitors.progress import pod as pods
from jobtape_monitors.progress.files import latest_change
from jobtape_monitors.progress.rhythm import Rhythm

_IDLE_CORES = 0.05
_IDLE_SECONDS = 60
_STALLS_KEPT = 20
_HEARTBEATS_IN_A_STALL = 4  # with fewer, a pod that prints would look silent to other recorders
_CLOCKS_DIFFER = 1  # second
# The final error output of a job that times out must not count as the end of its stall.
_SECONDS_BACK_IN_LOOP, _LONGER_THAN_TEARDOWN, _MOMENTS_TO_RESUME = 10, 120, 3
_LONGEST_WAIT_FOR_FILES = 10  # seconds; the file server may be what hangs
_SHORTEST_PAUSE, _LONGEST_PAUSE, _PAUSE_PER_WALK_SECOND = 5, 60, 50


class ProgressMonitor(Monitor, Observer):
    """Tracks a pod's output, files and CPU use. The recorder's StallWatch decides on stalls.

    `stall_after` is seconds, None to learn it from the run's rhythm, or infinite for never.
    `parse` turns a pod's own setting into such a value.
    """

    def __init__(
        self,
        stall_after: float | None,
        parse: Callable[[str], float | None],
        outputs: Sequence[str],
        destination: Destination,
    ) -> None:
        self.stall_after, self._default, self._parse = stall_after, stall_after, parse
        self.is_at_work = False  # a container of the job runs, and has not been told to stop
        self.is_deaf = False  # its log cannot be read
        self.has_sidecar = False
        self.heard_at = clock.monotonic()  # when output last arrived, however old it was
        self._store, self._info, _ = destination
        self._outputs = outputs
        self._rhythm = Rhythm()
        self._containers: set[str] = set()
        self._started = 0.0
        self._is_service = False
        self._stalls: list[Stall] = []
        self._moments_at_stall, self._pause_at_stall = 0, 0.0
        self._problem = ""
        self._walking: asyncio.Task[None] | None = None
        self._busy_at, self._measured_at = clock.monotonic(), -math.inf
        self._newest_file, self._walked_at, self._next_walk = 0.0, 0.0, 0.0

    @property
    def progress(self) -> Progress:
        rhythm, recently = self._rhythm, clock.monotonic() - _IDLE_SECONDS
        return Progress(
            last=_time(rhythm.last),
            has_printed=rhythm.has_printed,
            has_loop=rhythm.has_loop,
            longest_pause=round(rhythm.longest_pause, 1),
            phase="resting" if self._is_service else rhythm.phase,
            is_idle=self._busy_at < recently < self._measured_at,
            is_blind=self.is_deaf or self.stall_after == math.inf,
            stalls=self._stalls,
        )

    @property
    def stall(self) -> Stall | None:
        """The latest stall, unless the job is known to have resumed from it."""
        return next((stall for stall in self._stalls[-1:] if not stall.resumed), None)

    @property
    def resumed_at(self) -> datetime | None:
        """When this pod went on after the stall, once that is sure."""
        stall, rhythm = self.stall, self._rhythm
        if not (stall and stall.ended and self.is_at_work):
            return None
        began = stall.ended.timestamp()
        is_back_in_its_loop = rhythm.last_in_loop >= began - _CLOCKS_DIFFER and (
            clock.timestamp() - began >= min(_SECONDS_BACK_IN_LOOP, stall.limit / 2)
        )
        keeps_going = rhythm.moments - self._moments_at_stall >= _MOMENTS_TO_RESUME and (
            rhythm.last - began >= min(_LONGER_THAN_TEARDOWN, stall.limit / 2)
        )
        return stall.ended if is_back_in_its_loop or keeps_going else None

    @property
    def problems(self) -> list[str]:
        return [self._problem] if self._problem else []

    @property
    def longest_heartbeat(self) -> float:
        return (self.stall_after or math.inf) / _HEARTBEATS_IN_A_STALL

    def summarize(self, summary: Summary) -> None:
        summary.progress = self.progress if self._started else None

    def update(self, pod: Json) -> None:
        self._containers = pods.working_containers(pod)
        self._is_service = pods.is_service(pod, self._info.gpus)
        self.has_sidecar = pods.sidecar_of(pod) is not None
        self._apply_setting(pods.own_stall_after(pod))
        running = [
            status.current.started
            for name, status in container_statuses(pod).items()
            if name in self._containers and status.current and status.is_running
        ]
        if started := max(filter(None, running), default=None):
            self.begin(self._containers, started)
        self.is_at_work = bool(running) and not dig(pod, "metadata", "deletionTimestamp")

    def begin(self, containers: set[str], started: datetime) -> None:
        """Take note that the job runs in these containers, and since when."""
        self._containers, self.is_at_work = containers, True
        if started.timestamp() > self._started:
            self._started = started.timestamp()
            if self.stall:  # the job restarted after that pause, so it is not a normal one
                self._rhythm.pause_in_loop = self._pause_at_stall
            self._rhythm.begin(self._started)
            self._note_the_end_of_silence()

    def gone(self) -> None:
        self.is_at_work = False

    def go_on_from(self, earlier: Progress) -> None:
        """Load what an earlier recorder learned, since the log lines that showed it may be gone."""
        rhythm = self._rhythm
        if earlier.has_loop:
            rhythm.pause_in_loop = max(rhythm.pause_in_loop, earlier.longest_pause)
        if earlier.last.timestamp() > self._started and earlier.has_printed:
            rhythm.last = max(rhythm.last, earlier.last.timestamp())
            rhythm.has_printed = True
            rhythm.has_proved_loop |= earlier.has_loop

    def printed(self, container: str, time: float | None, text: bytes) -> None:
        if container not in self._containers:
            return
        since_heard, self.heard_at = clock.monotonic() - self.heard_at, clock.monotonic()
        if time is None:  # these bytes may be old, so only the wait for them was surely a pause
            time = clock.timestamp()
            self._rhythm.last = max(self._rhythm.last, time - since_heard)
        self._rhythm.printed(time, text)
        self._note_the_end_of_silence()

    def used_cpu(self, container: str, cores: float) -> None:
        if container in self._containers:
            self._measured_at = clock.monotonic()
            if cores >= _IDLE_CORES:
                self._busy_at = self._measured_at

    async def look_at_files(self, *, now: bool = False) -> None:
        """Count a change of the outputs as progress.

        The folders are walked only for a silent job.
        """
        time = clock.timestamp()
        is_due = now or (time - self._rhythm.last > _SHORTEST_PAUSE and time > self._next_walk)
        if self._outputs and is_due and (not self._walking or self._walking.done()):
            self._walking = start(self._walk_the_outputs())
            await asyncio.wait([self._walking], timeout=_LONGEST_WAIT_FOR_FILES)

    async def close(self) -> None:
        if self._walking:
            await stop(self._walking)

    async def _walk_the_outputs(self) -> None:
        began = clock.timestamp()
        silence = began - self._rhythm.last
        folders = self._store.local_folders(self._info.namespace)
        newest = await asyncio.to_thread(latest_change, self._outputs, folders)
        if newest != self._newest_file:  # a file server's clock may differ from ours
            self._rhythm.progressed(min(max(newest, self._walked_at), clock.timestamp()))
            self._note_the_end_of_silence()
        rest = min(max(silence / 4, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        self._next_walk = began + max(rest, _PAUSE_PER_WALK_SECOND * (clock.timestamp() - began))
        self._newest_file, self._walked_at = newest, began

    def begin_stall(self, stall: Stall) -> None:
        self._stalls = [*self._stalls, stall][-_STALLS_KEPT:]
        self._moments_at_stall = self._rhythm.moments
        self._pause_at_stall = self._rhythm.pause_in_loop
        self._note_the_end_of_silence()

    def end_stall(self, resumed_at: datetime) -> None:
        if self.stall:
            self._stalls = [*self._stalls[:-1], replace(self.stall, ended=resumed_at, resumed=True)]

    def _note_the_end_of_silence(self) -> None:
        stall, last = self.stall, self._rhythm.last
        if stall and not stall.ended and last > stall.since.timestamp() + _CLOCKS_DIFFER:
            self._stalls = [*self._stalls[:-1], replace(stall, ended=_time(last))]

    def _apply_setting(self, text: str | None) -> None:
        # A service ignores the collector's --stall-after, which would report each quiet night as a
        # stall.
        self.stall_after, self._problem = None if self._is_service else self._default, ""
        try:
            if text:
                self.stall_after = self._parse(text)
        except UsageError as error:
            self._problem = str(error)


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
