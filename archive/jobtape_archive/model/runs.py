"""Groups a run's pods into attempts, and derives an attempt's status from its pods."""

from collections.abc import Iterable

from jobtape_archive.model.notes import OWNER_SUCCEEDED, WORKLOAD_SUCCEEDED, note_of
from jobtape_archive.model.pods import PodInfo, PodState, Status
from jobtape_archive.model.replicas import Role, by_replica, current_pods, replica_type, role_of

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
# Operators call a job done when its leaders are, or else its workers. They then stop the others.
_DECIDING = ({Role.LEADER, Role.LAUNCHER}, set(Role) - {Role.SERVER, Role.SCHEDULER})


def attempts_of(pods: Iterable[PodInfo]) -> list[list[PodInfo]]:
    """Return one run's pods by attempt, the oldest first.

    A pod with no submission joins the nearest in time. One whose submission is another pod, as
    a Spark executor's can be its driver, joins that pod.
    """
    ordered = sorted(pods, key=lambda pod: (pod.created, pod.name))
    of_pod = {pod.uid: pod.submission for pod in ordered}
    submissions = [of_pod.get(pod.submission, pod.submission) for pod in ordered]
    known = [(pod.created, each) for pod, each in zip(ordered, submissions, strict=True) if each]
    attempts: dict[str, list[PodInfo]] = {}
    for pod, submission in zip(ordered, submissions, strict=True):
        if known and not submission:
            submission = min((abs(created - pod.created), each) for created, each in known)[1]
        attempts.setdefault(submission, []).append(pod)
    return list(attempts.values())


def run_status(states: Iterable[PodState]) -> Status:
    """Return an attempt's status. A pod that was retried counts only through its successor."""
    states = list(states)
    if any(note_of(pods[-1], WORKLOAD_SUCCEEDED) for pods in by_replica(states, lambda s: s)):
        return "succeeded"
    current = [
        (state.replica, "succeeded" if note_of(state, OWNER_SUCCEEDED) else state.status)
        for state in current_pods(states)
    ]
    for roles in _DECIDING:
        if {status for replica, status in current if role_of(replica) in roles} == {"succeeded"}:
            # Spark replaces a failed executor with one of a new number.
            failed = any(s == "failed" and replica_type(r) != "executor" for r, s in current)
            return "failed" if failed else "succeeded"
    statuses = {status for _, status in current}
    return next((status for status in _PRECEDENCE if status in statuses), "unknown")
