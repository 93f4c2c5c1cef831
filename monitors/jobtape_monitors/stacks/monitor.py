"""The stacks monitor of one pod. It does nothing until it is told to take them."""

import asyncio
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from jobtape_archive.common import clock
from jobtape_archive.format.compressed import compress
from jobtape_archive.format.stalls import Process, Stacks, stacks_key
from jobtape_archive.model.fields import Json
from jobtape_monitors import processes
from jobtape_monitors.monitor import Destination, Monitor, Summary

_MOST_PROCESSES = 256
_MOST_SECONDS = 60
_MOST_WAITING, _MOST_LISTED = 3, 100
_NO_LOCAL_ACCESS = (
    "Run jobtape as root. On Linux, you can instead set the sysctl kernel.yama.ptrace_scope to 0."
)


class StackMonitor(Monitor):
    """Takes the stacks of a pod's containers, or of the local process `command`."""

    def __init__(self, destination: Destination) -> None:
        self.command: int | None = None
        self._store, self._info, _ = destination
        self._containers: dict[str, str] = {}
        self._waiting: list[Stacks] = []
        self._stored: list[datetime] = []

    def summarize(self, summary: Summary) -> None:
        summary.stacks = self._stored

    def update(self, pod: Json) -> None:
        self._containers = processes.running_containers(pod)

    async def take(self) -> None:
        """Read the stacks. The next flush stores them."""
        time = clock.now()
        found = await asyncio.to_thread(list, self._inspect())
        self._waiting = [*self._waiting, Stacks(time=time, processes=found)][-_MOST_WAITING:]

    async def flush(self, *, final: bool = False, timeout: float | None = None) -> None:
        for stacks in self._waiting.copy():
            await self._store.put(stacks_key(self._info.folder, stacks.time), compress(stacks))
            self._waiting = [each for each in self._waiting if each is not stacks]
            self._stored = [*self._stored, stacks.time][-_MOST_LISTED:]

    def _inspect(self) -> Iterator[Process]:
        from jobtape_monitors.stacks.spy import inspect

        deadline = clock.monotonic() + _MOST_SECONDS
        denied = _NO_LOCAL_ACCESS if self.command else processes.NO_ACCESS
        for container, pid in islice(self._processes(), _MOST_PROCESSES):
            if clock.monotonic() < deadline and (found := inspect(pid, container, denied)):
                yield found

    def _processes(self) -> Iterator[tuple[str, int]]:
        if self.command:
            yield from (("main", each.pid) for each in processes.process_tree(self.command))
        for name, container_id in self._containers.items():
            yield from ((name, pid) for pid in processes.processes_in(container_id))
