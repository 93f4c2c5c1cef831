"""CPU and memory from the job's own control groups, for a sidecar that shares its processes."""

import os
from contextlib import suppress

from jobtape_monitors import processes
from jobtape_monitors.resources import cgroups
from jobtape_monitors.resources.source import Reading, Source, SourceError
from jobtape_monitors.resources.target import Container, Target


class JobCgroups(Source):
    """Reads each container's cgroup through /proc/PID/root of its first process."""

    name, interval, shortest_interval = cgroups.NAME, 2, 0.25

    def __init__(self) -> None:
        self._found: dict[str, tuple[str, int, cgroups.Cgroup]] = {}  # by the container's name

    async def read(self, target: Target, max_age: float) -> list[Reading]:
        if os.getpid() == 1:
            raise SourceError(
                "Exact CPU and memory use are not recorded, and neither are stacks: the pod's "
                "containers do not share a process namespace. Set shareProcessNamespace: true, as "
                "`inject --inspect` does."
            )
        readings, is_denied = [], False
        for container in target.containers:
            try:
                readings += self._read(container)
            except PermissionError:
                # Expected for a container that runs as another user, such as a proxy.
                is_denied = True
            except OSError:  # it has ended, and its status is on the way
                self._found.pop(container.name, None)
        if is_denied and not readings and not self._found:
            raise SourceError(
                "Exact CPU and memory use are not recorded: the sidecar has no permission to "
                f"inspect the job's processes. {processes.NO_ACCESS}"
            )
        return readings

    def _read(self, container: Container) -> list[Reading]:
        if container.name not in self._found or self._found[container.name][0] != container.id:
            self._find(container)
        with suppress(KeyError):
            _, pid, group = self._found[container.name]
            with processes.as_owner_of(pid):
                return [group.read(container)]
        return []

    def _find(self, container: Container) -> None:
        self._found.pop(container.name, None)
        if (pid := next(processes.processes_in(container.id), None)) is not None:
            root = processes.PROC / str(pid) / "root/sys/fs/cgroup"
            with processes.as_owner_of(pid):
                root.stat()
                if group := cgroups.own_cgroup(root, container.id):
                    self._found[container.name] = container.id, pid, group
