"""CPU and memory of a local command, with all the processes that it has started."""

import asyncio
from contextlib import suppress

import psutil

from jobtape_archive.common import clock
from jobtape_monitors.processes import process_tree
from jobtape_monitors.resources.source import Counters, Reading, Source, sample_of
from jobtape_monitors.resources.target import Container, Target

_INTERVAL = 2.0
# The interval is this many times the cost of a reading, which grows with the job's memory.
_PAUSE_AFTER_A_READING = 100


class ProcessTree(Source):
    """Sums the use of a local command's processes. A container's `id` is the command's PID here."""

    name, interval, shortest_interval = "processes", _INTERVAL, 0.25

    async def read(self, target: Target, max_age: float) -> list[Reading]:
        began = clock.monotonic()
        readings = [await asyncio.to_thread(self._read, each) for each in target.containers]
        self.interval = max(_INTERVAL, _PAUSE_AFTER_A_READING * (clock.monotonic() - began))
        return [reading for reading in readings if reading.sample.memory_bytes]

    def _read(self, container: Container) -> Reading:
        tree, memory, cpu_seconds = process_tree(int(container.id)), 0, 0.0
        for process in tree:
            with suppress(psutil.Error):
                cpu_seconds += sum(process.cpu_times()[:4])  # with children that have ended
                # Forked workers share most of their pages, which their RSS would count for each.
                is_shared = psutil.LINUX and len(tree) > 1
                memory += process.memory_full_info().pss if is_shared else process.memory_info().rss
        return Reading(sample_of(container, self.name, clock.now(), memory), Counters(cpu_seconds))
