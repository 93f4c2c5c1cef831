"""The progress monitor of one pod. It stores nothing but its part of the writer's file."""

import asyncio
import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from jobtape_archive.common import clock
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
_CLOCKS_DIFFER = 1  # second
_SIGNS_OF_RESUMING = 10  # seconds for which a job must outlive them: last words are no progress
_SHORTEST_REST, _LONGEST_REST, _REST_AFTER_A_LOOK = 5, 60, 50  # the last is a multiple


class ProgressMonitor(Monitor, Observer):
    """Follows a pod's output, files and CPU use. Whether its run has stalled is not its to judge.

    `stall_after` is seconds, None for the run's own rhythm, or infinite for never. `parse` gives
    that for a pod's own setting.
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
        self._problem = ""
        self._busy_at, self._measured_at = clock.monotonic(), -math.inf
        self._newest_file, self._looked_at, self._next_look = 0.0, 0.0, 0.0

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
        """The stall that the job has not surely resumed from."""
        return next((stall for stall in self._stalls[-1:] if not stall.resumed), None)

    @property
    def resumed_at(self) -> datetime | None:
        """When this pod went on after the stall, once that is sure."""
        stall, rhythm = self.stall, self._rhythm
        if not (stall and stall.ended and self.is_at_work):
            return None
        until = clock.timestamp() if rhythm.is_in_its_loop else rhythm.last
        is_sure = until - stall.ended.timestamp() >= min(_SIGNS_OF_RESUMING, stall.limit / 2)
        return stall.ended if is_sure else None

    @property
    def problems(self) -> list[str]:
        return [self._problem] if self._problem else []

    def summarize(self, summary: Summary) -> None:
        summary.progress = self.progress if self._started else None

    def update(self, pod: Json) -> None:
        self._containers = pods.working_containers(pod)
        self._is_service = pods.is_service(pod, self._info.gpus)
        self.has_sidecar = pods.sidecar_of(pod) is not None
        self._take_setting(pods.own_stall_after(pod))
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
            self._rhythm.begin(self._started)
            self._note_the_end_of_silence()

    def gone(self) -> None:
        self.is_at_work = False

    def go_on_from(self, earlier: Progress) -> None:
        """Take what an earlier recorder had learned, from lines that may since be gone."""
        rhythm = self._rhythm
        rhythm.pause_in_loop = max(rhythm.pause_in_loop, earlier.longest_pause)
        if earlier.last.timestamp() > self._started and earlier.has_printed:
            rhythm.last = max(rhythm.last, earlier.last.timestamp())
            rhythm.has_printed, rhythm.has_loop = True, rhythm.has_loop or earlier.has_loop

    def printed(self, container: str, time: float, text: bytes) -> None:
        if container in self._containers:
            self.heard_at = clock.monotonic()
            self._rhythm.printed(time, text)
            self._note_the_end_of_silence()

    def used_cpu(self, container: str, cores: float) -> None:
        if container in self._containers:
            self._measured_at = clock.monotonic()
            if cores >= _IDLE_CORES:
                self._busy_at = self._measured_at

    async def look_at_files(self, *, now: bool = False) -> None:
        """Count a change of the outputs as progress. Only a silent job's are worth the walk."""
        began = clock.timestamp()
        silence = began - self._rhythm.last
        if not self._outputs or not (now or (silence > _SHORTEST_REST and began > self._next_look)):
            return
        folders = self._store.local_folders(self._info.namespace)
        newest = await asyncio.to_thread(latest_change, self._outputs, folders)
        if newest != self._newest_file:  # a file server's clock may differ from ours
            self._rhythm.wrote(min(max(newest, self._looked_at), clock.timestamp()))
            self._note_the_end_of_silence()
        rest = min(max(silence / 4, _SHORTEST_REST), _LONGEST_REST)
        self._next_look = began + max(rest, _REST_AFTER_A_LOOK * (clock.timestamp() - began))
        self._newest_file, self._looked_at = newest, began

    def begin_stall(self, stall: Stall) -> None:
        self._stalls = [*self._stalls, stall][-_STALLS_KEPT:]
        self._note_the_end_of_silence()

    def end_stall(self, resumed_at: datetime) -> None:
        if self.stall:
            self._stalls = [*self._stalls[:-1], replace(self.stall, ended=resumed_at, resumed=True)]

    def _note_the_end_of_silence(self) -> None:
        stall, last = self.stall, self._rhythm.last
        if stall and not stall.ended and last > stall.since.timestamp() + _CLOCKS_DIFFER:
            self._stalls = [*self._stalls[:-1], replace(stall, ended=_time(last))]

    def _take_setting(self, text: str | None) -> None:
        self.stall_after, self._problem = self._default, ""
        try:
            if text:
                self.stall_after = self._parse(text)
        except UsageError as error:
            self._problem = str(error)


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
