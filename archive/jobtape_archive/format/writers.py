"""A recorder's heartbeat and summary for one pod: all that a listing needs."""

import asyncio
from datetime import datetime, timedelta
from typing import Annotated, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.common.names import is_foreign
from jobtape_archive.format import layout
from jobtape_archive.format.documents import load
from jobtape_archive.format.files.summary import OutputsSummary
from jobtape_archive.format.heartbeats import last_beat
from jobtape_archive.format.logs.links import LogSummary
from jobtape_archive.format.samples.summary import SamplesSummary
from jobtape_archive.model.document import Document
from jobtape_archive.model.pods import PodInfo, PodState
from jobtape_archive.model.progress import Progress
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError

_MISSED_BEATS = 3
_SLACK_SECONDS = 30  # for a slow flush, and for clocks that differ


class Writer(Document, kw_only=True):
    """writers/ID.json: what one recorder last knew of one pod, and what it has stored."""

    id: str
    kind: str
    version: str
    pod: PodInfo
    heartbeat: datetime
    interval: float  # seconds until the next heartbeat
    flush_interval: float | None = None  # seconds between log segments; None if equal to `interval`
    shared_heartbeat: Annotated[str, Meta(pattern=r"^\w[\w-]{0,99}\Z")] | None = None
    closed: bool = False
    # Of the pod and its owners; None if they were not recorded.
    labels: dict[str, str] | None = None
    state: PodState | None = None
    logs_monitored: bool = True
    logs: list[LogSummary] = []
    batches: list[tuple[int, int]] = []  # the numbers of its object batches, as ranges
    outputs: OutputsSummary | None = None
    samples: SamplesSummary | None = None
    progress: Progress | None = None
    stacks: list[datetime] | None = None  # when it took stacks; None if it cannot take any
    problems: list[str] = []

    def alive(self, now: datetime) -> bool:
        """Tell whether the recorder is still running, judging by its heartbeat."""
        timeout = timedelta(seconds=_MISSED_BEATS * self.interval + _SLACK_SECONDS)
        return not self.closed and now - self.heartbeat < timeout


class Writers(NamedTuple):
    """The writers' files of one pod."""

    found: list[Writer]  # the oldest heartbeat first
    damaged: list[DamagedObjectError]


async def load_writers(store: Store, pod_folder: str) -> Writers:
    """Read every writer's file of a pod. One that is damaged does not hide the others."""
    writers = Writers([], [])

    async def add(key: str) -> None:
        try:
            writers.found.append(await load(store, key, Writer))
        except MissingObjectError:
            pass  # pruned since the listing
        except DamagedObjectError as error:
            writers.damaged.append(error)

    keys = (entry.key for entry in await store.walk(layout.writers_folder(pod_folder)))
    await asyncio.gather(*(add(k) for k in keys if k.endswith(".json") and not is_foreign(k)))
    writers.found.sort(key=lambda writer: writer.heartbeat)
    namespace = pod_folder.partition("/")[0]
    writers.found[:] = [await _with_shared_heartbeat(store, namespace, x) for x in writers.found]
    return writers


async def _with_shared_heartbeat(store: Store, namespace: str, writer: Writer) -> Writer:
    """Return the writer as if it had written each of its collector's heartbeats itself."""
    if not (writer.shared_heartbeat and writer.flush_interval):
        return writer
    latest = writer.heartbeat + timedelta(seconds=_MISSED_BEATS * writer.interval)
    usual = replace(writer, interval=writer.flush_interval)
    if usual.alive(clock.now()):
        return usual
    beat = await last_beat(store, namespace, writer.shared_heartbeat) or writer.heartbeat
    return replace(usual, heartbeat=max(writer.heartbeat, min(beat, latest)))
