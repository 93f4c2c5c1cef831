"""CPU and memory from the control groups of the node that a collector runs on."""

import asyncio
from contextlib import suppress
from pathlib import Path

from jobtape_monitors.resources import cgroups
from jobtape_monitors.resources.source import Reading, Source, SourceError
from jobtape_monitors.resources.target import Target


class NodeCgroups(Source):
    name, interval, shortest_interval = cgroups.NAME, 2, 0.25

    def __init__(self, root: Path) -> None:
        self._root = root
        self._groups: dict[str, dict[str, cgroups.Cgroup | None]] = {}  # by pod and container ID

    async def read(self, target: Target, max_age: float) -> list[Reading]:
        known = self._groups.get(target.info.uid, {})
        groups = self._groups[target.info.uid] = {
            each.id: known[each.id] if each.id in known else await self._find(each.id)
            for each in target.containers
        }
        readings = []
        for container in target.containers:
            with suppress(OSError):  # it has ended, and its status is on the way
                if group := groups[container.id]:
                    readings.append(group.read(container))
        return readings

    def forget(self, target: Target) -> None:
        self._groups.pop(target.info.uid, None)

    async def _find(self, container_id: str) -> cgroups.Cgroup | None:
        if not cgroups.is_hierarchy(self._root):
            raise SourceError(
                f"CPU throttling and exact peaks are not recorded: {self._root} contains no "
                "cgroups. Mount the node's /sys/fs/cgroup, and set --cgroup-dir to that mount."
            )
        return await asyncio.to_thread(cgroups.find_cgroup, self._root, container_id)
