"""Records one pod: its logs, its objects, its state and the writer's file that sums them up."""

import asyncio
import logging
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace

from jobtape.recorders.writer_file import WriterFile
from jobtape_archive.common import clock
from jobtape_archive.errors import JobtapeError
from jobtape_archive.model.fields import Json
from jobtape_archive.model.pods import ENDED, PodInfo, PodState
from jobtape_archive.model.status import advance, unattended
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.logs.monitor import LogMonitor, LogOptions, LogShared
from jobtape_monitors.objects.monitor import ObjectMonitor
from jobtape_monitors.objects.related import RelatedObjectCache

if TYPE_CHECKING:
    from jobtape.recorders.monitors import FileMonitor

log = logging.getLogger("jobtape.record.pod")


@dataclass(kw_only=True)
class Recording:
    """What the pods of one process share. A monitor whose part is None is off."""

    kind: str
    store: Store
    interval: float
    kube: Kube | None
    logs: LogOptions | None
    related: RelatedObjectCache | None
    dies_with_pod: bool = False  # it never sees the last status of a pod that is told to end
    shared: LogShared = field(default_factory=LogShared)


class PodRecorder:
    """A monitor that crashes becomes a problem in the record, and stops none of the others."""

    def __init__(self, recording: Recording, info: PodInfo, state: PodState | None = None) -> None:
        store, kube = recording.store, recording.kube
        self.info, self.state = info, state
        self.file = WriterFile(
            store, info, recording.kind, recording.interval, bool(recording.logs)
        )
        self.logs: LogMonitor | None = None
        self.objects: ObjectMonitor | None = None
        self.outputs: FileMonitor | None = None
        if kube and recording.logs:
            self.logs = LogMonitor(
                kube, store, info, self.file.id, recording.logs, recording.shared
            )
        if recording.related:
            self.objects = ObjectMonitor(store, info, self.file.id, recording.related)
        self.store_error: StoreError | None = None  # of the latest flush
        self.has_written = False
        self.closed = False  # the last writer's file is stored
        self._pod: Json | None = None
        self._gone = False
        self._dies_with_pod = recording.dies_with_pod
        self._problems: dict[str, str] = {}
        self._flushing = asyncio.Lock()

    @property
    def problems(self) -> list[str]:
        monitors = [each for each in (self.logs, self.objects, self.outputs) if each]
        return [*self._problems.values(), *(p for monitor in monitors for p in monitor.problems)]

    @property
    def lacks_logs(self) -> bool:
        """Whether a log that the node may still have could not be read."""
        return bool(self.logs and (self.logs.problems or "reading the logs" in self._problems))

    def report(self, subject: str, problem: str | None) -> None:
        """Set or clear what is wrong with one subject. A problem is logged when it is new."""
        if problem is None:
            self._problems.pop(subject, None)
        elif self._problems.get(subject) != problem:
            self._problems[subject] = problem
            log.warning("%s/%s: %s", self.info.namespace, self.info.name, problem)

    @contextmanager
    def shielded(self, subject: str) -> Iterator[None]:
        """Make a problem of any error but the store's, which the next flush may overcome."""
        try:
            yield
        except StoreError:
            raise
        except JobtapeError as error:
            self.report(subject, str(error))
        except TimeoutError:
            self.report(subject, f"There was no time to finish {subject}.")
        except Exception as error:
            if subject not in self._problems:
                log.exception("This is a fault in jobtape. Please report it.")
            self.report(subject, f"jobtape failed while {subject}: {type(error).__name__}.")
        else:
            self.report(subject, None)

    def update(self, pod: Json) -> None:
        self._pod = pod
        self._advance()
        if self.logs:
            with self.shielded("following the logs"):
                self.logs.update(pod)
        if self.objects:
            with self.shielded("noting the pod"):
                self.objects.update(pod)

    def gone(self) -> None:
        """The cluster no longer has the pod."""
        if self._gone:
            return
        self._gone = True
        self._advance()
        if self.logs:
            with self.shielded("closing the logs"):
                self.logs.gone()

    async def finish_logs(self, seconds: float, *, ended: bool = False) -> None:
        """Read what is left. `ended`: the job's containers have surely exited."""
        if self.logs:
            with self.shielded("reading the logs"):
                async with asyncio.timeout(seconds):
                    await self.logs.finish(ended=ended)

    async def flush(
        self, *, final: bool = False, closed: bool = False, patience: float = 20
    ) -> bool:
        """Store the logs and objects, then the writer's file. False: see `store_error`.

        `final` holds nothing back, and `closed` ends the record too. `patience` bounds the
        objects, for which the API server may have to be asked.
        """
        async with self._flushing:
            if self.closed:
                return True
            works = []
            if self.logs:
                works.append(self._flush("storing the logs", self.logs.flush(), None))
            if self.objects:
                work = self.objects.flush(final=final or closed)
                works.append(self._flush("storing the objects", work, patience))
            error = next(filter(None, await asyncio.gather(*works)), None)
            self._advance()  # with what the events have added
            return self._note_store(error) if error else await self.write(closed=closed)

    async def write(self, *, closed: bool) -> bool:
        """Store only the writer's file."""
        logs = self.logs.summaries if self.logs else []
        outputs = self.outputs.summary if self.outputs else None
        state = self.state
        if closed and self._dies_with_pod and state and unattended(state) in ENDED - {state.status}:
            state = replace(advance(state, None, clock.now()), gone=False)
        try:
            await self.file.write(state, logs, outputs, self.problems, closed)
        except StoreError as error:
            return self._note_store(error)
        self.closed, self.has_written = closed, True
        return self._note_store(None)

    async def close(self) -> None:
        if self.logs:
            await self.logs.close()

    async def _flush(
        self, subject: str, work: Awaitable[None], seconds: float | None
    ) -> StoreError | None:
        try:
            with self.shielded(subject):
                async with asyncio.timeout(seconds):
                    await work
        except StoreError as error:
            return error
        return None

    def _note_store(self, error: StoreError | None) -> bool:
        if error and str(error) != str(self.store_error):
            log.warning("%s/%s: %s", self.info.namespace, self.info.name, error)
        elif self.store_error and not error:
            log.info("%s/%s: The store works again.", self.info.namespace, self.info.name)
        self.store_error = error
        return error is None

    def _advance(self) -> None:
        if self._pod or self._gone:
            with self.shielded("reading the status"):
                notes = self.objects.notes if self.objects else ()
                pod = None if self._gone else self._pod
                self.state = advance(self.state, pod, clock.now(), notes)
