"""Records one pod in a collector, from when it is first seen until its record is closed."""

import asyncio
import logging
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field

from jobtape.recorders.collector.run_changes import RunChanges
from jobtape.recorders.identity import identify_in_cluster
from jobtape.recorders.pod import PodRecorder, Recording
from jobtape.recorders.stalls.runs import StallWatches
from jobtape_archive.common import clock
from jobtape_archive.common.backoff import Backoff, jittered
from jobtape_archive.common.printable import one_line
from jobtape_archive.common.tasks import ChangeSignal, first_of, start
from jobtape_archive.errors import JobtapeError
from jobtape_archive.format.writers import load_writers
from jobtape_archive.model.causes import obstacle_to_start
from jobtape_archive.model.container_statuses import container_statuses
from jobtape_archive.model.fields import Json
from jobtape_archive.model.own_containers import sidecar_trouble
from jobtape_archive.model.pods import ENDED, OWN_CONTAINERS, PodInfo, PodState
from jobtape_archive.model.restarts import is_final
from jobtape_archive.model.status import advance
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.progress.monitor import ProgressMonitor
from jobtape_reader.query.pods import PodRecord, pod_record

log = logging.getLogger("jobtape.record.collector")

_SETTLE_SECONDS = 2  # a pod that starts goes through several statuses; they share one write
_LATE_EVENTS_SECONDS = 3  # for the events and the owner's status that follow a pod's end
_LOOKUP_SECONDS = 2  # a pod that is about to be deleted cannot wait for a slow store
_DRAIN_SECONDS = 120
_RETRY_SECONDS = 5
_TRIES_WHEN_LEAVING = 3
_READ_AGAIN = Backoff(20, 300, factor=15)  # for an ended pod whose node did not give its log
_READS = 3
_GAPS_ONLY_FILES_FILL = {"rotated", "restarted"}  # gaps that only the node's files can fill


@dataclass
class Shared:
    """What a collector's pods share."""

    kube: Kube
    recording: Recording
    runs: RunChanges
    reads_node_files: bool
    stalls: StallWatches
    store_slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(16))
    # Pods that are read in one go, which may be thousands, take turns so that memory stays low.
    backlog: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(16))
    hurry: asyncio.Event = field(default_factory=asyncio.Event)  # no more time to read logs


class CollectedPod:
    """Flushes a pod's recorder at each interval and each change of status, then closes it."""

    def __init__(self, shared: Shared, info: PodInfo, pod: Json) -> None:
        self.info = info
        self.recorder: PodRecorder | None = None
        self._shared, self._recording = shared, shared.recording
        self._versions = [pod]  # only the latest, once there is a recorder
        self._changes = ChangeSignal()
        self._counted: Counter[str] = Counter()  # by recorders that have closed
        self._gone = self._leaving = False

    def update(self, pod: Json) -> None:
        self._versions.append(pod)
        if self.recorder:
            del self._versions[:-1]
            self.recorder.update(pod)
            # The pod's end is reported after the next flush, which reads the events behind it.
            if self.recorder.state and self.recorder.state.status not in ENDED:
                self._report_state(self.recorder)
        self._changes.announce()

    def gone(self) -> None:
        self._gone = True
        if self.recorder:
            self.recorder.gone()
        self._changes.announce()

    def leave(self) -> None:
        """Store what has been read so far, and stop recording."""
        self._leaving = True
        self._changes.announce()

    def counts(self) -> Counter[str]:
        """Count the lines, bytes and gaps that this collector has stored of the pod."""
        counts = self._counted.copy()
        for each in self.recorder.summary().logs if self.recorder else []:
            gaps = sum(link.kind == "gap" for link in each.links)
            counts.update(lines=each.lines, bytes=each.bytes, gaps=gaps)
        return counts

    async def record(self) -> bool:
        """Record the pod to its end. Returns whether all that the cluster had is stored."""
        self.info = await identify_in_cluster(self._shared.kube, self._versions[-1])
        for pause in map(_READ_AGAIN.pause, range(1, _READS)):
            if await self._record_once():
                return True
            if await self._changes.until(lambda: self._gone or self._leaving, pause):
                return False
        return await self._record_once()

    async def _record_once(self) -> bool:
        earlier = await self._earlier_record()
        stored = earlier.state if earlier else None
        state = advance(stored, self._versions[-1], clock.now())
        self._shared.runs.see(self.info, state, stored)
        if earlier and await self._is_fully_recorded(earlier, state):
            return True
        is_backlog = self._leaving or is_final(self._versions[0])
        async with self._shared.backlog if is_backlog else nullcontext():
            recorder = self.recorder = PodRecorder(self._recording, self.info, stored)
            try:
                for pod in self._versions:
                    recorder.update(pod)
                if self._gone:
                    recorder.gone()
                _carry_over_progress(earlier, recorder)
                async with self._shared.stalls.watching(recorder):
                    await self._flush_while_running(recorder)
                _log_sidecar_problem(recorder)
                return await self._finish(recorder, is_fresh=not is_backlog)
            finally:
                self._counted, self.recorder = self.counts() | Counter(pods=1), None
                self._report_state(recorder)
                await recorder.close()

    def _is_over(self) -> bool:
        return self._gone or self._leaving or is_final(self._versions[-1])

    async def _earlier_record(self) -> PodRecord | None:
        try:
            async with (
                asyncio.timeout(None if is_final(self._versions[-1]) else _LOOKUP_SECONDS),
                self._shared.store_slots,
            ):
                writers = await load_writers(self._recording.store, self.info.folder)
        except (JobtapeError, TimeoutError):
            return None  # recording a pod twice does no harm
        return pod_record(self.info, writers.found, clock.now())

    async def _is_fully_recorded(self, earlier: PodRecord, state: PodState) -> bool:
        """Tell whether the pod has ended, and a new recorder could add nothing to its record."""
        pod = self._versions[-1]
        closed = [w for w in earlier.writers if w.closed and _progress(w.state) == _progress(state)]
        verdicts = earlier.verdicts()
        if not (is_final(pod) and closed and _latest_logs(pod) <= verdicts.keys()):
            return False
        gaps = {hole.reason for v in verdicts.values() for hole in v.holes if hole.kind == "gap"}
        if not self._shared.reads_node_files:
            gaps -= _GAPS_ONLY_FILES_FILL
        if gaps or any(verdict.state == "open" for verdict in verdicts.values()):
            return False
        if any(writer.kind != "sidecar" and not writer.problems for writer in closed):
            return True
        try:  # a sidecar may have run without --monitor-spec
            return "objects" in await self._recording.store.children(self.info.folder)
        except StoreError:
            return False

    async def _flush_while_running(self, recorder: PodRecorder) -> None:
        stored = None
        interval = self._recording.interval
        pause = jittered(interval)  # so that pods seen together flush apart

        def latest() -> object:  # with `deleted`, readers can tell a retry from a new replica
            state = recorder.state
            return _progress(state), state and (state.deleted, bool(obstacle_to_start(state)))

        def has_changed() -> bool:
            return self._is_over() or latest() != stored

        while True:
            if await self._changes.until(has_changed, pause):
                await self._changes.until(self._is_over, min(_SETTLE_SECONDS, interval))
            if self._is_over():
                return
            pause = interval if stored else pause
            stored = latest()
            await self._flush(recorder, closed=False, routine=True)

    async def _finish(self, recorder: PodRecorder, is_fresh: bool) -> bool:
        reading = start(first_of(recorder.drain(_DRAIN_SECONDS), self._shared.hurry.wait()))
        try:
            if not (await asyncio.wait([reading], timeout=_SETTLE_SECONDS))[0]:
                await self._flush(recorder, closed=False)  # a lost node must not hide the status
            await reading
        finally:
            reading.cancel()
        if is_fresh and not self._leaving:
            await self._flush(recorder, closed=False)
            await self._changes.until(lambda: self._leaving, _LATE_EVENTS_SECONDS)
        tries_left = _TRIES_WHEN_LEAVING
        while not await self._flush(recorder, closed=True):
            tries_left -= self._leaving
            if not tries_left:
                return False
            await self._changes.until(lambda: self._leaving, _RETRY_SECONDS)
        return self._gone or not recorder.has_unread

    async def _flush(self, recorder: PodRecorder, *, closed: bool, routine: bool = False) -> bool:
        async with self._shared.store_slots:
            stored = await recorder.flush(closed=closed, routine=routine)
        self._report_state(recorder)
        return stored

    def _report_state(self, recorder: PodRecorder) -> None:
        if recorder.state:
            self._shared.runs.see(self.info, recorder.state)


def _log_sidecar_problem(recorder: PodRecorder) -> None:
    """Log why the pod's sidecar failed, since the sidecar's own log is deleted with the pod."""
    name, state = f"{recorder.info.namespace}/{recorder.info.name}", recorder.state
    if trouble := sidecar_trouble(name, state):
        log.warning("%s", one_line(trouble))


def _carry_over_progress(earlier: PodRecord | None, recorder: PodRecorder) -> None:
    if earlier and (monitor := recorder.monitor_of(ProgressMonitor)):
        for writer in earlier.writers:
            if writer.progress:
                monitor.go_on_from(writer.progress)


def _progress(state: PodState | None) -> object:
    """Return the part of a state whose change is worth a write of its own."""
    if state is None:
        return None
    return state.status, state.exit_code, [len(container.exits) for container in state.containers]


def _latest_logs(pod: Json) -> set[tuple[str, int]]:
    """Return each container's newest instance that has a log."""
    return {
        (name, status.restarts)
        for name, status in container_statuses(pod).items()
        if name not in OWN_CONTAINERS and any(each.has_log for each in status.instances)
    }
