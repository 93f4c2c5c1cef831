"""Finds a job's processes, in a pod that shares them or on this machine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from jobtape_archive.model.fields import Json, dig, raw_container_statuses
from jobtape_archive.model.pods import OWN_CONTAINERS

if TYPE_CHECKING:
    import psutil

PROC = Path("/proc")

NO_ACCESS = (
    "Set runAsUser and runAsGroup on the job's container, or inject with --ptrace. The baseline "
    "Pod Security level forbids --ptrace."
)


def running_containers(pod: Json) -> dict[str, str]:
    """Return the runtime's ID of each running container, by name, except for jobtape's own."""
    return {
        status["name"]: status["containerID"].rpartition("/")[2]
        for status in raw_container_statuses(pod)
        if dig(status, "state", "running") is not None
        and status.get("containerID")
        and status["name"] not in OWN_CONTAINERS
    }


def processes_in(container_id: str) -> Iterator[int]:
    """Yield the IDs of a container's processes, the lowest first."""
    for pid in sorted(int(name) for name in os.listdir(PROC) if name.isdecimal()):
        with suppress(OSError):
            if container_id in (PROC / str(pid) / "cgroup").read_text(errors="replace"):
                yield pid


def process_tree(pid: int) -> list["psutil.Process"]:
    """Return a process and all its descendants, or nothing if it has ended."""
    import psutil  # a sidecar needs it only at a stall

    try:
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    except psutil.Error:
        return []


def owner_of(pid: int) -> tuple[int, int]:
    """Return a process's user and group. Raises OSError if it has ended."""
    status = os.stat(PROC / str(pid))
    return status.st_uid, status.st_gid


@contextmanager
def as_owner_of(pid: int) -> Iterator[None]:
    """Have this thread open files as a process's owner, if we are root.

    Root without SYS_PTRACE may not inspect another user's process, but it may switch to that user.
    """
    if os.geteuid() or (owner := owner_of(pid)) == (0, os.getegid()):
        yield
        return
    import ctypes

    libc = ctypes.CDLL(None)
    libc.setfsgid(owner[1])
    libc.setfsuid(owner[0])
    try:
        yield
    finally:
        libc.setfsuid(0)
        libc.setfsgid(os.getegid())
