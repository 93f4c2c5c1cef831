"""Lists the container instances that a pod's status mentions."""

from collections.abc import Iterator
from typing import NamedTuple

from jobtape_archive.model.container_statuses import InstanceStatus, container_statuses
from jobtape_archive.model.fields import Json

CURRENT, PREVIOUS, OUT_OF_REACH = range(3)
_NEVER_RAN = frozenset({"StartError", "ContainerCannotRun"})
_MAX_MISSED = 20


class Instance(NamedTuple):
    """One start of a container, numbered by its restart count."""

    container: str
    number: int
    reach: int  # CURRENT, PREVIOUS or OUT_OF_REACH of the log API; it never goes back
    started: float = 0
    finished: float | None = None
    never_ran: bool = False

    @property
    def exited(self) -> bool:
        return self.finished is not None or self.reach != CURRENT

    def updated(self, other: "Instance") -> "Instance":
        """Return this instance merged with another version of it, which may be older."""
        return self._replace(
            reach=max(self.reach, other.reach),
            finished=self.finished or other.finished,
            never_ran=self.never_ran or other.never_ran,
        )


def instances(pod: Json) -> Iterator[Instance]:
    """Yield each instance that has or had a log, with each container's oldest first."""
    for name, status in container_statuses(pod).items():
        known = [
            _instance(name, each, reach)
            for each, reach in ((status.last, PREVIOUS), (status.current, CURRENT))
            if each and each.has_log
        ]
        oldest = min((instance.number for instance in known), default=0)
        yield from (Instance(name, n, OUT_OF_REACH) for n in range(oldest)[-_MAX_MISSED:])
        yield from known


def _instance(name: str, status: InstanceStatus, reach: int) -> Instance:
    started = status.started.timestamp() if status.started else 0
    finished = status.finished.timestamp() if status.finished else None
    if status.exit_code is not None:
        finished = finished or started or 1
    return Instance(name, status.number, reach, started, finished, status.reason in _NEVER_RAN)
