"""What every monitor offers to the recorder that runs it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Protocol

from jobtape_archive.format.files.summary import OutputsSummary
from jobtape_archive.format.logs.links import LogSummary
from jobtape_archive.format.samples.summary import SamplesSummary
from jobtape_archive.model.fields import Json
from jobtape_archive.model.pods import Note, PodInfo
from jobtape_archive.model.progress import Progress
from jobtape_archive.store.client import Store


class Destination(NamedTuple):
    """Where a monitor stores what it sees: one writer's share of one pod's folder."""

    store: Store
    pod: PodInfo
    writer: str


@dataclass
class Summary:
    """What a pod's monitors have stored, for the writer's file. Each fills in its own part."""

    logs: list[LogSummary] = field(default_factory=list)
    batches: list[tuple[int, int]] = field(default_factory=list)
    outputs: OutputsSummary | None = None
    samples: SamplesSummary | None = None
    progress: Progress | None = None
    stacks: list[datetime] | None = None
    labels: dict[str, str] = field(default_factory=dict)


class Observer:
    """Receives the signs of progress that a pod's monitors see. This base class ignores them."""

    def printed(self, container: str, time: float | None, text: bytes) -> None:
        """Receive the last lines of one second of a container's log.

        `time` is None if the text continues a line that began earlier.
        """

    def used_cpu(self, container: str, cores: float) -> None:
        """Receive a container's latest CPU use."""


class Monitor(Protocol):
    """Records one kind of data about one pod. Subclass it, and override what you need.

    While the pod runs, a recorder calls `update` with each version of it, and `flush` before each
    heartbeat. At the end it calls `drain`, a final `flush`, `finish_uploads` and `close`, in that
    order. An error in any of them becomes a problem in the record, and stops no other monitor.
    """

    has_uploads: bool = False
    """Whether `upload` and `finish_uploads` do anything. Only a sidecar and `run` call them."""

    observer: Observer = Observer()
    """The recorder sets this to the monitor that is an Observer, if it has one."""

    @property
    def problems(self) -> Sequence[str]:
        """What is wrong just now, each with its remedy."""
        return ()

    @property
    def notes(self) -> Sequence[Note]:
        """What it has learned that can explain the pod's status."""
        return ()

    @property
    def unstored_bytes(self) -> int:
        """The bytes of log that it has read and not yet stored."""
        return 0

    @property
    def has_unread(self) -> bool:
        """Whether it failed to read something that a later try may still get."""
        return False

    @property
    def longest_heartbeat(self) -> float:
        """The most seconds between heartbeats, so that other recorders see a fresh summary."""
        return math.inf

    def summarize(self, summary: Summary) -> None:
        """Fill in this monitor's part of the summary, with what has reached the store."""
        return

    def update(self, pod: Json) -> None:
        """Receive a new version of the pod."""
        return

    def gone(self) -> None:
        """Take note that the cluster no longer has the pod."""
        return

    async def flush(self, *, final: bool = False, timeout: float | None = None) -> None:
        """Store what is buffered. Raises StoreError, and then keeps the data for the next try.

        With `final`, data that is not yet due is stored too. `timeout` bounds a wait for the API
        server.
        """
        return

    async def upload(self) -> None:
        """Make one pass over work that can take long, and so must not hold up a heartbeat."""
        return

    async def drain(self, *, exited: bool = False) -> None:
        """Read what is left, and stop.

        `exited` says that the job has exited, whatever the status shows.
        """
        return

    def resume(self) -> None:
        """Go on after `drain`, from the next version of the pod, as `dump --every` does."""
        return

    async def finish_uploads(self, failed: bool | None) -> None:
        """Make the last pass. `failed` is None if the job's exit code is unknown."""
        return

    async def close(self) -> None:
        """Stop the monitor's tasks, and release its resources."""
        return


MonitorFactory = Callable[[Destination], Monitor | None]
"""Makes one pod's monitor, or returns None if it has nothing to do there."""
