"""A recorder's heartbeat and summary for one pod: all that a listing needs."""

import asyncio
from datetime import datetime, timedelta
from typing import NamedTuple

from jobtape_archive.format import layout
from jobtape_archive.format.documents import load
from jobtape_archive.format.files.summary import OutputsSummary
from jobtape_archive.format.logs.links import LogSummary
from jobtape_archive.model.document import Document
from jobtape_archive.model.pods import PodInfo, PodState
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError

_MISSED_BEATS = 3
_SLACK_SECONDS = 30  # for a slow flush, and for clocks that differ


class Writer(Document, kw_only=True):
    id: str
    kind: str
    version: str
    pod: PodInfo
    heartbeat: datetime
    interval: float
    closed: bool = False
    state: PodState | None = None
    logs_monitored: bool = True
    logs: list[LogSummary] = []
    outputs: OutputsSummary | None = None
    problems: list[str] = []

    def alive(self, now: datetime) -> bool:
        patience = timedelta(seconds=_MISSED_BEATS * self.interval + _SLACK_SECONDS)
        return not self.closed and now - self.heartbeat < patience


class Writers(NamedTuple):
    found: list[Writer]  # the oldest heartbeat first
    damaged: list[DamagedObjectError]


async def load_writers(store: Store, pod_folder: str) -> Writers:
    writers = Writers([], [])

    async def add(key: str) -> None:
        try:
            writers.found.append(await load(store, key, Writer))
        except DamagedObjectError as error:
            writers.damaged.append(error)

    entries = await store.walk(layout.writers_folder(pod_folder))
    await asyncio.gather(*(add(entry.key) for entry in entries if entry.key.endswith(".json")))
    writers.found.sort(key=lambda writer: writer.heartbeat)
    return writers
