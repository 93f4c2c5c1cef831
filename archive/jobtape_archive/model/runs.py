"""What the pods of one attempt add up to."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import groupby

from jobtape_archive.model.pods import ENDED, PodState, Status

_PRECEDENCE: tuple[Status, ...] = (
    "running",
    "building",
    "unschedulable",
    "scheduled",
    "failed",
    "suspended",
    "unknown",
    "stopped",
    "succeeded",
)
# Operators call a job done when these replicas are, and then stop the others or leave them idle.
_LEADERS = frozenset({"launcher", "master", "chief", "driver", "job-runner"})
_SERVERS = frozenset({"ps", "server", "scheduler"})
_CLOCKS_DIFFER = 1  # seconds


def run_status(states: Iterable[PodState]) -> Status:
    """A pod that was retried counts only through its successor."""
    current = current_pods(states)
    leaders = [state for state in current if _type(state) in _LEADERS]
    workers = [state for state in current if _type(state) not in _SERVERS]
    for deciding in (leaders, workers):
        if deciding and all(state.status == "succeeded" for state in deciding):
            # Spark replaces a failed executor with one of a new number.
            failed = any(s.status == "failed" and _type(s) != "executor" for s in current)
            return "failed" if failed else "succeeded"
    statuses = {state.status for state in current}
    return next((status for status in _PRECEDENCE if status in statuses), "unknown")


def current_pods(states: Iterable[PodState]) -> list[PodState]:
    """Those that no later pod of the same replica has taken over from."""
    ordered = sorted(states, key=_created)
    vacancies: dict[str, list[tuple[float, int]]] = defaultdict(list)  # heaps: since when, and who
    retried = set()
    for created, group in groupby(range(len(ordered)), key=lambda index: _created(ordered[index])):
        together = [(index, ordered[index]) for index in group]
        for _, state in together:
            waiting = vacancies[state.replica]
            if waiting and waiting[0][0] <= created + _CLOCKS_DIFFER:
                retried.add(heappop(waiting)[1])
        for index, state in together:
            is_over = state.status in (*ENDED, "unknown") or state.deleted or state.gone
            if is_over and state.status != "succeeded":
                heappush(vacancies[state.replica], (_vacant_since(state), index))
    return [state for index, state in enumerate(ordered) if index not in retried]


def _created(state: PodState) -> float:
    return state.created.timestamp() if state.created else 0


def _vacant_since(state: PodState) -> float:
    # Only one pod at a time has an index, so any later one is next.
    if state.replica[-1:].isdigit():
        return 0
    return min((time.timestamp() for time in (state.deleted, state.finished) if time), default=0)


def _type(state: PodState) -> str:
    return state.replica.rstrip("0123456789-")
