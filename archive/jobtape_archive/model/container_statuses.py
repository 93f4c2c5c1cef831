"""The one parser of a pod's container statuses.

An instance is one run of a container, numbered by its restart count. A status describes at most
two: the one in `state`, and the one in `lastState`.
"""

from datetime import datetime
from typing import NamedTuple

from jobtape_archive.model.fields import Json, dig, time_of

_LOST = "ContainerStatusUnknown"
_LISTS = ("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses")


class InstanceStatus(NamedTuple):
    """What a status says of one instance."""

    number: int
    started: datetime | None
    finished: datetime | None
    exit_code: int | None  # None while it runs
    reason: str
    message: str
    has_log: bool  # the runtime created it, and the kubelet has not lost it

    @property
    def was_lost(self) -> bool:
        """Whether the kubelet made up this exit, for a container that it could not find."""
        return self.reason == _LOST


class ContainerStatus(NamedTuple):
    """One container's parsed status. With only a name, it stands for a status not yet reported."""

    name: str
    restarts: int = 0
    current: InstanceStatus | None = None  # from `state`
    last: InstanceStatus | None = None  # from `lastState`
    waiting_reason: str = ""
    waiting_message: str = ""

    @property
    def is_running(self) -> bool:
        return self.current is not None and self.current.exit_code is None

    @property
    def instances(self) -> list[InstanceStatus]:
        """The instances that it describes, the older first."""
        return [instance for instance in (self.last, self.current) if instance]

    @property
    def exit_code(self) -> int | None:
        """The exit code in `state`. It may be the kubelet's 137 for a container that it lost."""
        return self.current.exit_code if self.current else None


def container_statuses(pod: Json) -> dict[str, ContainerStatus]:
    """Return the statuses of a pod's init, ordinary and ephemeral containers, by name."""
    listed = (status for key in _LISTS for status in dig(pod, "status", key) or [])
    return {status["name"]: _parse(status) for status in listed}


def _parse(status: Json) -> ContainerStatus:
    restarts = status.get("restartCount", 0)
    state = status.get("state") or {}
    ended, before = state.get("terminated"), dig(status, "lastState", "terminated")
    current = last = None
    if "running" in state:
        started = time_of(dig(state, "running", "startedAt"))
        current = InstanceStatus(restarts, started, None, None, "", "", has_log=True)
    elif ended:
        current = _ended(restarts, ended)
    before_id = dig(before, "containerID")
    if before and not (before_id and before_id == dig(ended, "containerID")):
        # While a container waits to start again, the count is still that of the one that ended.
        has_successor = current and not current.was_lost
        is_latest = not has_successor and status.get("containerID") in (None, before_id)
        if is_latest or restarts:
            last = _ended(restarts if is_latest else restarts - 1, before)
    reason, message = (dig(state, "waiting", key) or "" for key in ("reason", "message"))
    return ContainerStatus(status["name"], restarts, current, last, reason, message)


def _ended(number: int, terminated: Json) -> InstanceStatus:
    was_created = terminated.get("containerID") or terminated.get("startedAt")
    return InstanceStatus(
        number=number,
        started=time_of(terminated.get("startedAt")),
        finished=time_of(terminated.get("finishedAt")),
        exit_code=terminated.get("exitCode", 0),
        reason=terminated.get("reason") or "",
        message=terminated.get("message") or "",
        has_log=bool(was_created) and terminated.get("reason") != _LOST,
    )
