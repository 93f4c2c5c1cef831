"""Disk use of the file systems that the recorder can reach directly."""

import asyncio
import shutil
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from itertools import islice
from typing import NamedTuple

from jobtape_archive.common import clock
from jobtape_archive.model.samples import SHARED_MEMORY, Sample
from jobtape_monitors import processes
from jobtape_monitors.resources.source import Reading, Source
from jobtape_monitors.resources.target import Target

_NAME = "statvfs"
_LAST_READING_SECONDS = 0.5


class _Place(NamedTuple):
    jobs_path: str
    our_path: str
    pid: int | None = None  # of the process through which it is seen


def disk_reading(source: str, path: str, used: int, free: int) -> Reading:
    now = clock.now()
    return Reading(
        Sample(time=now, source=source, volume=path, disk_used_bytes=used, disk_free_bytes=free)
    )


class Mounts(Source):
    """Reads the disk use of these local folders, or by default, of the pod's volumes."""

    name, interval, shortest_interval = _NAME, 10, 2

    def __init__(self, folders: Sequence[str] = (), *, inspects: bool = False) -> None:
        self._folders, self._inspects = folders, inspects

    async def read(self, target: Target, max_age: float) -> list[Reading]:
        return await asyncio.to_thread(list, self._readings(target))  # a file server may hang

    async def read_after_exit(self, target: Target) -> list[Reading]:
        with suppress(TimeoutError):
            return await asyncio.wait_for(self.read(target, 0), _LAST_READING_SECONDS)
        return []

    def _readings(self, target: Target) -> Iterator[Reading]:
        for place in self._places(target):
            owner = processes.as_owner_of(place.pid) if place.pid else nullcontext()
            with suppress(OSError), owner:
                usage = shutil.disk_usage(place.our_path)
                if usage.total:
                    yield disk_reading(_NAME, place.jobs_path, usage.used, usage.free)

    def _places(self, target: Target) -> Iterator[_Place]:
        if self._folders:
            yield from (_Place(folder, folder) for folder in self._folders)
            return
        yield _Place("/", "/")  # a container's root lies on the node's disk, as ours does
        if target.is_sidecars_shm:
            yield _Place(SHARED_MEMORY, SHARED_MEMORY)
        ids = {container.name: container.id for container in target.containers}
        for volume in target.volumes:
            if volume.sidecars_path:
                yield _Place(volume.path, volume.sidecars_path)
            elif self._inspects and volume.container in ids:
                for pid in islice(processes.processes_in(ids[volume.container]), 1):
                    yield _Place(volume.path, f"{processes.PROC}/{pid}/root{volume.path}", pid)
