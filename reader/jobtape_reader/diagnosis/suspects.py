"""Ranks a run's pods by their states. The pod that failed first, by its own fault, comes first."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from jobtape_archive.model.causes import Cause, Diagnosis, diagnose
from jobtape_archive.model.containers import is_helpers_name
from jobtape_archive.model.pods import ContainerState, PodInfo, PodState
from jobtape_archive.model.replicas import by_replica, current_pods

NO_FAULT_OF_ITS_OWN = ("none", "deleted", "unknown")
TIMED_OUT = 124  # the exit code of timeout(1)


class Suspect(NamedTuple):
    """A pod that may be to blame."""

    info: PodInfo
    state: PodState
    diagnosis: Diagnosis
    time: datetime  # of the diagnosis
    was_retried: bool
    replica: int  # the same for the pods that held one replica in turn

    @property
    def container(self) -> ContainerState | None:
        """The one that failed, or else the one that does the job's work."""
        return self.diagnosis.container or _main_container(self.state)

    @property
    def exit_code(self) -> int | None:
        if not self.state.containers:
            return self.state.exit_code
        return self.diagnosis.exit.code if self.diagnosis.exit else None


def suspects(pods: Iterable[tuple[PodInfo, PodState, datetime]]) -> list[Suspect]:
    """Rank the pods, the likeliest culprit first. Each input has the pod's last heartbeat."""
    pods = list(pods)
    current = {id(state) for state in current_pods(state for _, state, _ in pods)}
    found = []
    for replica, holders in enumerate(by_replica(pods, lambda pod: pod[1])):
        for info, state, last_heard in holders:
            diagnosis = _of_the_main_container(diagnose(state), state)
            time = diagnosis.time or last_heard
            found.append(Suspect(info, state, diagnosis, time, id(state) not in current, replica))
    return sorted(found, key=_likelihood)


def contemporaries(ranked: list[Suspect]) -> list[Suspect]:
    """Return the first suspect, and the others that ran beside it."""
    first = ranked[0]
    began = first.state.started or first.info.created
    return [first, *(suspect for suspect in ranked[1:] if _overlaps(suspect, began, first))]


def before_restart(suspect: Suspect) -> Suspect | None:
    """Return the suspect as it was at its container's last failure, if it has not failed since."""
    container = suspect.container
    if not container or suspect.diagnosis.cause not in NO_FAULT_OF_ITS_OWN:
        return None
    failed = [x for x in container.exits if x.code and x.instance < container.restarts]
    if not (failed and (time := failed[-1].finished)):
        return None
    cause: Cause = "oom-killed" if failed[-1].reason == "OOMKilled" else "error"
    return suspect._replace(diagnosis=Diagnosis(cause, time, container, failed[-1]), time=time)


def _main_container(state: PodState) -> ContainerState | None:
    jobs = [container for container in state.containers if container.role == "job"]
    return min(jobs, key=lambda job: is_helpers_name(job.name), default=None)


def _of_the_main_container(diagnosis: Diagnosis, state: PodState) -> Diagnosis:
    """Attribute a deletion or a deadline to the job's main container.

    The model names the pod's first container, which may be the proxy of a service mesh.
    """
    named, main = diagnosis.container, _main_container(state)
    is_helper = named and named.role == "job" and is_helpers_name(named.name)
    if not (is_helper and main and diagnosis.cause in ("deleted", "deadline-exceeded")):
        return diagnosis
    exit = main.exits[-1] if main.exits and not main.running_since else None
    return diagnosis._replace(container=main, exit=exit)


def _likelihood(suspect: Suspect) -> tuple[object, ...]:
    cause = suspect.diagnosis.cause
    return (
        cause == "none" or suspect.was_retried,
        cause in NO_FAULT_OF_ITS_OWN,
        suspect.time.replace(microsecond=0),
        cause == "error",
        suspect.info.name,
    )


def _overlaps(suspect: Suspect, began: datetime, first: Suspect) -> bool:
    is_own_predecessor = suspect.was_retried and suspect.replica == first.replica
    return not is_own_predecessor and suspect.time >= began and suspect.info.created <= first.time
