"""Writes a writer's file: one recorder's heartbeat and summary for one pod."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import cache
from importlib.metadata import version

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import ChangeSignal
from jobtape_archive.format import layout
from jobtape_archive.format.documents import encode
from jobtape_archive.format.files.summary import OutputsSummary
from jobtape_archive.format.index.marks import leave_mark
from jobtape_archive.format.logs.links import LogSummary
from jobtape_archive.format.samples.summary import SamplesSummary
from jobtape_archive.format.writers import Writer
from jobtape_archive.model.pods import PodInfo, PodState
from jobtape_archive.model.progress import Progress
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import MissingObjectError, StoreError


class WriterFile:
    """The file of one writer. Each instance is a new writer, with its own id."""

    def __init__(
        self, store: Store, pod: PodInfo, kind: str, interval: float, logs_monitored: bool = True
    ) -> None:
        self.id = layout.new_writer_id(kind)
        self.key = layout.writer_key(pod.folder, self.id)
        self.awaits_turn_to_close = False  # True when only the closing write is left
        self._store, self._pod, self._kind, self._interval = store, pod, kind, interval
        self._logs_monitored = logs_monitored
        self._has_pod_file = self._has_left_mark = False
        self._last: Writer | None = None
        self._skips_heartbeats = False
        self._changes = ChangeSignal()  # of `_skips_heartbeats`

    async def write(
        self,
        state: PodState | None,
        logs: Iterable[LogSummary] = (),
        outputs: OutputsSummary | None = None,
        problems: Iterable[str] = (),
        closed: bool = False,
        batches: Iterable[tuple[int, int]] = (),
        samples: SamplesSummary | None = None,
        progress: Progress | None = None,
        stacks: list[datetime] | None = None,
        labels: dict[str, str] | None = None,
        interval: float | None = None,
        shared_heartbeat: str | None = None,
    ) -> None:
        """Write the file, and before it pod.json if there is none. Raises StoreError.

        `interval` is the time until the next heartbeat, if that is more than until the next flush.
        """
        if not closed and not self._store.pace.has_time_for(2, self.key):
            return  # the store's rate limit leaves time only for the closing write
        if not closed and self._last and await self._is_heartbeat_skipped():
            return
        writer = Writer(
            id=self.id,
            kind=self._kind,
            version=_release(),
            pod=self._pod,
            heartbeat=clock.now(),
            interval=interval or self._interval,
            flush_interval=self._interval,
            shared_heartbeat=shared_heartbeat,
            closed=closed,
            labels=labels,
            state=state,
            logs_monitored=self._logs_monitored,
            logs=list(logs),
            batches=list(batches),
            outputs=outputs,
            samples=samples,
            progress=progress,
            stacks=stacks,
            problems=list(dict.fromkeys(problems)),
        )
        data = encode(writer)  # now, as the monitors go on changing what it refers to
        await self._ensure_pod_file()
        if closed:
            await self.wait_for_turn_to_close()
            self.awaits_turn_to_close = False
        await self._store.put(self.key, data)
        await self._mark_index_stale(writer)

    async def skip_heartbeats_for(self, seconds: float) -> None:
        """Make only the first and the closing write in that time, and return when it is over."""
        self._skips_heartbeats = True
        self._changes.announce()
        try:
            await asyncio.sleep(seconds)
        finally:
            self._skips_heartbeats = False

    async def close_as_it_was(self) -> None:
        """Mark the file closed, but keep its heartbeat, as nothing has been read since then."""
        if self._last and not self._last.closed:
            await self._store.put(self.key, encode(replace(self._last, closed=True)))

    async def wait_for_turn_to_close(self) -> None:
        """Wait until the rate limit allows the closing write, even past the store's deadline."""
        self.awaits_turn_to_close = True
        if seconds := self._store.pace.seconds_until_turn(self.key):
            await asyncio.sleep(seconds)

    async def _is_heartbeat_skipped(self) -> bool:
        """Wait until the store allows the next write. Return True if it is to be left out."""
        seconds = self._store.pace.seconds_until_turn(self.key)
        return await self._changes.until(lambda: self._skips_heartbeats, seconds)

    async def _mark_index_stale(self, writer: Writer) -> None:
        """Mark the run's index row as out of date, at the first write and after a long gap.

        During such a gap, an indexer may have taken this writer for dead.
        """
        if self._last and not self._last.alive(clock.now()):
            self._has_left_mark = False
        self._last = writer
        if not self._has_left_mark:
            with suppress(StoreError):  # the mark is optional, and the next write retries it
                await leave_mark(self._store, self._pod, self.id)
                self._has_left_mark = True

    async def _ensure_pod_file(self) -> None:
        if self._has_pod_file:
            return
        key = layout.pod_key(self._pod.folder)
        try:
            await self._store.get(key)
        except MissingObjectError:
            await self._store.put(key, encode(self._pod))
        self._has_pod_file = True


@cache
def _release() -> str:
    return version("jobtape")
