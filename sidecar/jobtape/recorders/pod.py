"""Records one pod. The sidecar, the collector, `dump` and `run` are all built on this."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from jobtape.recorders.heartbeat import Heartbeat, news_in
from jobtape.recorders.packer import Packer
from jobtape.recorders.writer_file import WriterFile
from jobtape_archive.common import clock
from jobtape_archive.common.tasks import background_tasks
from jobtape_archive.errors import JobtapeError
from jobtape_archive.format.heartbeats import SharedHeartbeat
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.pods import ENDED, Note, PodInfo, PodState
from jobtape_archive.model.status import advance, is_waiting, unwatched_status
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.monitor import Destination, Monitor, MonitorFactory, Observer, Summary

T = TypeVar("T")

log = logging.getLogger("jobtape.record.pod")


@dataclass(kw_only=True)
class Recording:
    """What the pods of one process share."""

    kind: str  # of the recorder
    store: Store
    interval: float  # between flushes
    # By subject, such as "the objects", which is how messages name a monitor's data.
    monitors: Mapping[str, MonitorFactory]
    logs_monitored: bool = True
    dies_with_pod: bool = False  # it never sees the last status of a pod that is told to end
    shared_heartbeat: SharedHeartbeat | None = None  # for the pods that wait to start
    turns_to_pack: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))


class PodRecorder:
    """Runs a pod's monitors, keeps the pod's state, and stores both in the writer's file.

    A monitor that crashes becomes a problem in the record, and stops none of the others.
    """

    def __init__(self, recording: Recording, info: PodInfo, state: PodState | None = None) -> None:
        self.info, self.state = info, state
        self.store_error: StoreError | None = None  # of the latest flush
        self.labels: dict[str, str] = {}
        self.has_written = False
        self.closed = False  # the last writer's file is stored
        self.file = WriterFile(
            recording.store, info, recording.kind, recording.interval, recording.logs_monitored
        )
        self._pod: Json | None = None
        self._gone = False
        self._is_ending = False
        self._dies_with_pod = recording.dies_with_pod
        self._heartbeat = Heartbeat(recording.interval)
        self._shared_heartbeat = recording.shared_heartbeat
        self._problems: dict[str, str] = {}  # by what was being done
        self._notes: list[Note] = []
        self._flushing = asyncio.Lock()
        self.destination = Destination(recording.store, info, self.file.id)
        self._packer = Packer(self.destination, recording.turns_to_pack)
        self.monitors: dict[str, Monitor] = {}
        for subject, factory in recording.monitors.items():
            with self.reporting_errors(f"preparing {subject}"):
                if monitor := factory(self.destination):
                    self.monitors[subject] = monitor
        if observer := self.monitor_of(Observer):
            for monitor in self.monitors.values():
                monitor.observer = observer

    @property
    def problems(self) -> list[str]:
        """What is wrong just now, with the recorder or with a monitor."""
        theirs = (problem for each in self.monitors.values() for problem in each.problems)
        return [*self._problems.values(), *theirs]

    @property
    def has_unread(self) -> bool:
        """Whether something that the cluster may still have, such as a log, could not be read."""
        return any(
            monitor.has_unread or f"reading {subject}" in self._problems
            for subject, monitor in self.monitors.items()
        )

    @property
    def unstored_bytes(self) -> int:
        return sum(monitor.unstored_bytes for monitor in self.monitors.values())

    @property
    def uploaders(self) -> list[str]:
        """The subjects of the monitors that have uploads."""
        return [subject for subject, monitor in self.monitors.items() if monitor.has_uploads]

    def monitor_of(self, kind: type[T]) -> T | None:
        """Return the monitor of this class, if the pod has one."""
        return next((each for each in self.monitors.values() if isinstance(each, kind)), None)

    def summary(self) -> Summary:
        """Return what the monitors have stored."""
        summary = Summary(labels=self.labels)
        for monitor in self.monitors.values():
            monitor.summarize(summary)
        return summary

    def report(self, subject: str, problem: str | None) -> None:
        """Set or clear what is wrong with one subject. A problem is logged when it is new."""
        if problem is None:
            self._problems.pop(subject, None)
        elif self._problems.get(subject) != problem:
            self._problems[subject] = problem
            log.warning("%s/%s: %s", self.info.namespace, self.info.name, problem)

    @contextmanager
    def reporting_errors(self, activity: str) -> Iterator[None]:
        """Record any error in the block as a problem. A StoreError is raised, to be retried."""
        try:
            yield
        except StoreError:
            raise
        except JobtapeError as error:
            self.report(activity, str(error))
        except TimeoutError:
            self.report(activity, f"There was no time to finish {activity}.")
        except Exception as error:
            if activity not in self._problems:
                log.exception("This is a fault in jobtape. Please report it.")
            self.report(activity, f"jobtape failed while {activity}: {type(error).__name__}.")
        else:
            self.report(activity, None)

    def update(self, pod: Json) -> None:
        """Take a version of the pod."""
        self._pod, self.labels = pod, dig(pod, "metadata", "labels") or {}
        self._advance()
        for subject, monitor in self.monitors.items():
            with self.reporting_errors(f"following {subject}"):
                monitor.update(pod)

    def add_note(self, reason: str) -> None:
        """Put in the pod's state something that only this recorder has seen."""
        self._notes.append(Note(time=clock.now(), reason=reason, source="Recorder"))
        self._advance()

    def gone(self) -> None:
        """Take note that the cluster no longer has the pod."""
        if self._gone:
            return
        self._gone = True
        self._advance()
        for subject, monitor in self.monitors.items():
            with self.reporting_errors(f"closing {subject}"):
                monitor.gone()

    def periodic_flushes(
        self, pause: Callable[[], Awaitable[None]], *, uploads: bool
    ) -> AbstractAsyncContextManager[None]:
        """Flush, and upload if asked, after each pause, for as long as the block runs."""

        async def keep_flushing() -> None:
            while True:
                with self.reporting_errors("flushing"):
                    await self.flush(routine=True)
                await pause()

        async def keep_uploading(subject: str) -> None:
            while uploads:
                await pause()
                with self.reporting_errors(f"uploading {subject}"):
                    await self.monitors[subject].upload()

        return background_tasks(keep_flushing(), *map(keep_uploading, self.uploaders))

    async def drain(self, timeout: float, *, exited: bool = False) -> None:
        """Have the monitors read what is left. `exited`: the job's containers have all exited."""

        async def drain_one(subject: str) -> None:
            with self.reporting_errors(f"reading {subject}"):
                async with asyncio.timeout(timeout):
                    await self.monitors[subject].drain(exited=exited)

        self._is_ending = True
        await asyncio.gather(*map(drain_one, self.monitors))

    def resume(self) -> None:
        """Have the monitors go on after `drain`."""
        for monitor in self.monitors.values():
            monitor.resume()

    async def finish_uploads(self, failed: bool | None) -> None:
        """Have the monitors make their last pass, which takes over from one under way."""
        for subject in self.uploaders:
            with self.reporting_errors(f"uploading {subject}"):
                await self.monitors[subject].finish_uploads(failed)

    async def flush(
        self,
        *,
        routine: bool = False,
        final: bool = False,
        closed: bool = False,
        timeout: float = 20,
    ) -> bool:
        """Store the monitors' data, then the writer's file. On False, see `store_error`.

        A `routine` flush writes that file only if it has news, or a heartbeat is due. A `final`
        flush holds nothing back, and `closed` also closes the record. `timeout` limits a wait for
        the API server.
        """

        async def flush_one(subject: str) -> StoreError | None:
            try:
                with self.reporting_errors(f"storing {subject}"):
                    await self.monitors[subject].flush(final=final or closed, timeout=timeout)
            except StoreError as error:
                return error
            return None

        async with self._flushing:
            if self.closed:
                return True
            error = next(filter(None, await asyncio.gather(*map(flush_one, self.monitors))), None)
            self._advance()  # with what the events have added
            if error:
                return self._set_store_error(error)
            return await self.write(closed=closed, routine=routine and not self.store_error)

    async def write(self, *, closed: bool, routine: bool = False) -> bool:
        """Store only the writer's file. On False, see `store_error`."""
        summary, state = self.summary(), self.state
        ends_with_pod = closed and self._dies_with_pod
        if ends_with_pod and state and unwatched_status(state) in ENDED - {state.status}:
            state = replace(advance(state, None, clock.now()), gone=False)
        shared = self._shared_heartbeat if is_waiting(state) and not closed else None
        interval = self._heartbeat.interval(self._longest_heartbeat(), is_shared=bool(shared))
        news = news_in(state, summary, self.problems)
        try:
            if shared:
                await shared.beat(self.info.namespace)
            if (
                not routine
                or self._is_pod_or_recorder_ending
                or self._heartbeat.is_due(news, interval)
            ):
                await self.file.write(
                    state,
                    problems=self.problems,
                    closed=closed,
                    interval=interval,
                    shared_heartbeat=shared.id if shared else None,
                    **vars(summary),
                )
                self._heartbeat.written(news, interval)
        except StoreError as error:
            return self._set_store_error(error)
        self.closed, self.has_written = closed, True
        if not closed:
            self._packer.pack_if_due(summary)
        return self._set_store_error(None)

    async def close(self) -> None:
        """Stop the monitors. This stores nothing."""
        await self._packer.close()
        for monitor in self.monitors.values():
            await monitor.close()

    @property
    def _is_pod_or_recorder_ending(self) -> bool:
        state = self.state
        return self._is_ending or bool(state and (state.deleted or state.status in ENDED))

    def _longest_heartbeat(self) -> float:
        # A retry waits for this pod's last upload for as long as this writer seems alive, so a dead
        # writer must be noticed quickly.
        if self._is_pod_or_recorder_ending:
            return 0
        return min((each.longest_heartbeat for each in self.monitors.values()), default=math.inf)

    def _set_store_error(self, error: StoreError | None) -> bool:
        if error and str(error) != str(self.store_error):
            log.warning("%s/%s: %s", self.info.namespace, self.info.name, error)
        elif self.store_error and not error:
            log.info("%s/%s: The store works again.", self.info.namespace, self.info.name)
        self.store_error = error
        return error is None

    def _advance(self) -> None:
        if self._pod or self._gone:
            with self.reporting_errors("reading the status"):
                notes = [note for monitor in self.monitors.values() for note in monitor.notes]
                pod = None if self._gone else self._pod
                self.state = advance(self.state, pod, clock.now(), [*notes, *self._notes])
