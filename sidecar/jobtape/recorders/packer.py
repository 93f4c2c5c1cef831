"""Packs the finished hours of one writer's logs and samples, while it goes on recording."""

import asyncio
import logging
import random

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import start, stop
from jobtape_archive.format import layout
from jobtape_archive.format.logs.packing import pack_chain
from jobtape_archive.format.packing import Packing
from jobtape_archive.format.samples.packs import pack_samples
from jobtape_archive.store.errors import DeniedError, StoreError
from jobtape_monitors.monitor import Destination, Summary

log = logging.getLogger("jobtape.record.packer")

_HOUR = 3600
_DELAY_SECONDS = (120, 900)  # after the hour, so that a job's pods do not all pack at once


class Packer:
    def __init__(self, destination: Destination, turns: asyncio.Semaphore) -> None:
        self._store, self._pod, self._writer = destination
        self._turns = turns
        self._delay = random.uniform(*_DELAY_SECONDS)
        self._hour = clock.timestamp() // _HOUR
        self._task: asyncio.Task[None] | None = None
        self._chains: dict[str, tuple[int, str]] = {}  # its segments and its last hour, when packed
        self._batches = 0
        self._is_refused = False

    def pack_if_due(self, summary: Summary) -> None:
        """Once an hour, start packing the logs and samples that this summary lists."""
        hour = (clock.timestamp() - self._delay) // _HOUR
        if hour > self._hour and not self._is_refused and (not self._task or self._task.done()):
            self._hour, self._task = hour, start(self._try_packing(summary))

    async def close(self) -> None:
        if self._task:
            await stop(self._task)

    async def _try_packing(self, summary: Summary) -> None:
        try:
            async with self._turns:
                await self._pack(summary)
        except DeniedError as error:
            self._is_refused = True  # if deleting is denied, each pack would only add a copy
            log.warning(
                "%s/%s: Logs and samples will no longer be merged into hourly packs. %s",
                *self._name,
                error,
            )
        except StoreError:
            pass  # the next flush reports it, and the next hour makes up for it

    @property
    def _name(self) -> tuple[str, str]:
        return self._pod.namespace, self._pod.name

    async def _pack(self, summary: Summary) -> None:
        store, pod, done = self._store, self._pod.folder, Packing()
        for each in summary.logs:
            folder = layout.chain_folder(pod, each.container, each.instance, self._writer)
            segments, hour = self._chains.get(folder, (1, ""))
            if each.segments > segments:
                hour = await pack_chain(store, folder, done, from_hour=hour, growing=True)
                self._chains[folder] = each.segments, hour
        if summary.samples:
            count = summary.samples.batch_count
            await pack_samples(store, pod, self._writer, range(self._batches, count), done)
            self._batches = count
        for error in done.damaged:
            log.warning("%s/%s: %s", *self._name, error)
