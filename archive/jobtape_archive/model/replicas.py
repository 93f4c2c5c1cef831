"""The role of each replica in its job, and which pods have held each replica.

A replica is one place in a job, such as worker-3. One pod holds it at a time. A pod that takes
over from one that did not succeed is a retry.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from heapq import heappop, heappush
from itertools import groupby
from typing import TypeVar

from jobtape_archive.model.pods import ENDED, PodState

T = TypeVar("T")

EVERY_REPLICA = ("all", "each")
"""The values of --checkpoint-writers that name no replica. With `each`, all write a marker."""

_INDEX = re.compile(r"-\d+$")
_CLOCKS_DIFFER = 1  # seconds of skew between the node's clock and the API server's


class Role(IntEnum):
    """A replica's role.

    Of the roles present in a job, the one with the lowest value runs rank 0.
    """

    LEADER = 0  # the job ends when this replica does
    HEAD = 1  # comes before the workers, but its end is not the job's
    WORKER = 2
    SERVER = 3  # holds state for the workers, and does not end by itself
    LAUNCHER = 4  # a leader that runs no rank
    SCHEDULER = 5  # runs no rank, and does not end by itself
    AUXILIARY = 6  # runs no rank


_ROLES = {
    **dict.fromkeys(("chief", "master", "driver", "job-runner"), Role.LEADER),
    **dict.fromkeys(("ps", "server"), Role.SERVER),
    **dict.fromkeys(("launcher", "mpimaster"), Role.LAUNCHER),
    **dict.fromkeys(("evaluator", "dataset-initializer", "model-initializer"), Role.AUXILIARY),
    "head": Role.HEAD,
    "scheduler": Role.SCHEDULER,
}


def replica_type(replica: str) -> str:
    """Return a replica's name without its indexes."""
    return replica.rstrip("0123456789-")


def role_of(replica: str) -> Role:
    """Return the part that operators give to replicas of this type."""
    return _ROLES.get(replica_type(replica), Role.WORKER)


def has_index(replica: str) -> bool:
    return _INDEX.search(replica) is not None


def first_of_type(replica: str) -> str:
    """Return the name with 0 for its last index, if it has one."""
    return _INDEX.sub("-0", replica)


def checkpoint_writers(
    replica: str, replicas: Sequence[str], chosen: str | None, *, shared: bool
) -> list[str]:
    """Return the replicas whose parts make a checkpoint whole.

    `chosen` is `all`, `each`, a replica's name, or None for the first. Where the `replicas` are not
    known, the first is taken to be index 0 of this one's type.
    """
    if chosen in EVERY_REPLICA and not shared:
        return list(replicas) or [replica]
    if chosen and chosen not in EVERY_REPLICA:
        return [chosen]
    return [replicas[0] if replicas else first_of_type(replica)]


def by_replica(pods: Iterable[T], state_of: Callable[[T], PodState]) -> list[list[T]]:
    """Return one list for each replica of an attempt: the pods that held it, the oldest first.

    A name with an index is one replica. Pods that share a name with none, as a Job's do, are one
    replica if each was created after the one before it had ended or was being deleted.
    """
    ordered = sorted(((state_of(pod), pod) for pod in pods), key=lambda pair: _created(pair[0]))
    replicas: list[list[T]] = []
    # Heaps of (since when, which replica), by name and by whether the last pod succeeded.
    vacancies: dict[tuple[str, bool], list[tuple[float, int]]] = defaultdict(list)

    def take_vacancy(name: str, created: float) -> int:
        for heap in (vacancies[name, False], vacancies[name, True]):
            if heap and heap[0][0] <= created:
                return heappop(heap)[1]
        replicas.append([])
        return len(replicas) - 1

    for created, together in groupby(ordered, key=lambda pair: _created(pair[0])):
        placed = [(take_vacancy(state.replica, created), state, pod) for state, pod in together]
        for number, state, pod in placed:
            replicas[number].append(pod)
            if (since := _vacant_since(state)) is not None:
                heappush(vacancies[state.replica, state.status == "succeeded"], (since, number))
    return replicas


def current_pods(states: Iterable[PodState]) -> list[PodState]:
    """Return the pods that were not retried."""
    replicas = by_replica(states, lambda state: state)
    return [s for pods in replicas for s in pods if s is pods[-1] or s.status == "succeeded"]


def _created(state: PodState) -> float:
    return state.created.timestamp() if state.created else 0


def _vacant_since(state: PodState) -> float | None:
    """Return from when a new pod takes this one's place, or None while this one holds it."""
    if has_index(state.replica):
        return 0
    is_over = state.status in (*ENDED, "unknown") or state.gone
    times = [time for time in (state.deleted, state.finished if is_over else None) if time]
    if not times:
        return None
    return min(times).timestamp() - (0 if state.status == "succeeded" else _CLOCKS_DIFFER)
