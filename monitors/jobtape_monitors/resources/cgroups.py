"""Finds a container's control group, of either version, and reads its files."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jobtape_archive.common import clock
from jobtape_monitors.resources.source import Counters, Reading, sample_of
from jobtape_monitors.resources.target import Container

NAME = "cgroup"

_NOT_OF_PODS = ("user.slice", "init.scope")


class Cgroup(NamedTuple):
    """The group at `path` in the hierarchy that is mounted at `root`."""

    root: Path
    path: str
    is_v2: bool

    def read(self, container: Container) -> Reading:
        """Read its use. Raises OSError once the group is gone."""
        if self.is_v2:
            usage, peak = int(self._text("memory", "memory.current")), "memory.peak"
            memory, prefix = self._table("memory", "memory.stat"), ""
            cpu = self._table("cpu", "cpu.stat")
            anonymous, cpu_seconds = memory["anon"], cpu["usage_usec"] / 1e6
        else:
            usage = int(self._text("memory", "memory.usage_in_bytes"))
            peak = "memory.max_usage_in_bytes"
            memory, prefix = self._table("memory", "memory.stat"), "total_"
            cpu = self._table("cpu", "cpu.stat")
            anonymous = memory["total_rss"]
            cpu_seconds = int(self._text("cpuacct", "cpuacct.usage")) / 1e9
        cache = min(memory[f"{prefix}inactive_file"], usage)  # the kubelet leaves out the same
        anonymous += memory.get(f"{prefix}shmem", 0)
        counters = Counters(
            cpu_seconds, cpu.get("nr_periods"), cpu.get("nr_throttled", 0), memory_cache=cache
        )
        with suppress(FileNotFoundError):  # version 2 has a peak from Linux 5.19
            counters = counters._replace(memory_peak=int(self._text("memory", peak)))
        return Reading(sample_of(container, NAME, clock.now(), usage - cache, anonymous), counters)

    def _text(self, controller: str, name: str) -> bytes:
        folder = (
            f"{self.root}/{self.path}" if self.is_v2 else f"{self.root}/{controller}/{self.path}"
        )
        with open(f"{folder}/{name}", "rb", buffering=0) as file:
            return file.read()

    def _table(self, controller: str, name: str) -> dict[str, int]:
        words = self._text(controller, name).decode().split()
        return dict(zip(words[::2], map(int, words[1::2]), strict=False))


def is_hierarchy(root: Path) -> bool:
    return _is_v2(root) or (root / "memory/memory.stat").exists()


def own_cgroup(root: Path, container_id: str) -> Cgroup | None:
    """Return a container's cgroup, given its own mount. A privileged one sees the whole node's."""
    is_whole_node = _is_v2(root) and not (root / "memory.current").exists()
    return find_cgroup(root, container_id) if is_whole_node else Cgroup(root, "", _is_v2(root))


def find_cgroup(root: Path, container_id: str) -> Cgroup | None:
    """Return the group whose name has the container's ID, as it has with every runtime."""
    is_v2 = _is_v2(root)
    top = root if is_v2 else root / "memory"
    for folder, names, _ in os.walk(top):
        for name in names:
            if container_id in name and "conmon" not in name:  # CRI-O's monitor of the container
                return Cgroup(root, os.path.relpath(f"{folder}/{name}", top), is_v2)
        names[:] = [name for name in names if name not in _NOT_OF_PODS]
    return None


def _is_v2(root: Path) -> bool:
    return (root / "cgroup.controllers").exists()
