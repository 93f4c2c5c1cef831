"""Why a pod failed or cannot start, from its recorded state alone."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from msgspec.structs import replace

from jobtape_archive.model.notes import STOP_REQUESTED, node_is_silent, note_of, probe_kill
from jobtape_archive.model.pods import ENDED, RESTORE, ContainerState, Exit, Note, PodState

Cause = Literal[
    "none",
    "error",
    "oom-killed",
    "evicted",
    "preempted",
    "deadline-exceeded",
    "image-pull",
    "unschedulable",
    "config-error",
    "start-error",
    "probe-failed",
    "deleted",
    "node-lost",
    "unknown",
]

_DRAIN = "EvictionByEvictionAPI"
# Reasons for which a pod is ended from outside, the most specific first.
_DISRUPTIONS: dict[str, Cause] = {
    "Evicted": "evicted",
    "Preempting": "preempted",
    "PreemptionByScheduler": "preempted",
    "Preempted": "preempted",
    "DeadlineExceeded": "deadline-exceeded",
    "NodeLost": "node-lost",
    "NodeShutdown": "node-lost",
    "Shutdown": "node-lost",
    "Terminated": "node-lost",
    "DeletionByPodGC": "node-lost",
    "DeletionByTaintManager": "node-lost",
    _DRAIN: "evicted",
    "DeletionByDeviceTaintManager": "evicted",
    "TerminationByKubelet": "evicted",
}
_BY_THE_KUBELET = frozenset(
    {"Evicted", "Preempting", "DeadlineExceeded", "Terminated", "Shutdown", "TerminationByKubelet"}
)
_OBSTACLES: dict[str, Cause] = {
    "ErrImagePull": "image-pull",
    "ImagePullBackOff": "image-pull",
    "ErrImageNeverPull": "image-pull",
    "InvalidImageName": "image-pull",
    "ImageInspectError": "image-pull",
    "RegistryUnavailable": "image-pull",
    "SignatureValidationFailed": "image-pull",
    "CreateContainerConfigError": "config-error",
    "FailedMount": "config-error",
    "FailedAttachVolume": "config-error",
    "FailedCreatePodSandBox": "start-error",
    "UnexpectedAdmissionError": "start-error",
    "Unschedulable": "unschedulable",
    "Rejected": "unschedulable",
}
FAILURE_REASONS = frozenset({*_DISRUPTIONS, *_OBSTACLES})
# A container that restarted this soon before a deletion had not recovered.
_TIME_TO_RECOVER = timedelta(seconds=30)
# After running this long, a container's restart back-off is reset.
_SHORT_LIFE = timedelta(minutes=10)
_STILL_FAILING = timedelta(seconds=25)  # the kubelet tries a mount again at about 16 s and 32 s


class Diagnosis(NamedTuple):
    """A cause, and the parts of the pod's state that show it."""

    cause: Cause
    time: datetime | None = None
    container: ContainerState | None = None
    exit: Exit | None = None
    note: Note | None = None


def diagnose(state: PodState) -> Diagnosis:
    """Return what went wrong with a pod, if anything has."""
    if state.status == "succeeded":
        return Diagnosis("none")
    if not state.containers:
        return _diagnose_process(state)
    failure, disruption = _first_failure(state), _disruption(state)
    if not failure:
        return _obstacle(state) or disruption or _without_a_fault(state)
    # A container that failed permanently is the cause, whatever happened to its pod later.
    return disruption if disruption and not _was_final(failure, disruption) else failure


def obstacle_to_start(state: PodState) -> Diagnosis | None:
    """Return what keeps a pod that has not ended from starting its job, if anything does."""
    if state.status in (*ENDED, "unknown") or state.deleted or state.gone:
        return None
    diagnosis = diagnose(state)
    note = diagnosis.note
    if note and note.source == "Pod" and note.reason in _OBSTACLES and state.changes:
        # No event reports that a mount has begun to work, and pulling a large image may then take
        # minutes. So count the failure only if it keeps recurring.
        return diagnosis if note.time - state.changes[-1].time >= _STILL_FAILING else None
    is_waiting = state.status != "running" and diagnosis.cause != "none"
    jobs = (container for container in state.containers if container.role != "helper")
    is_blocked = any(x.blocked or (is_crash_looping(x) and not x.running_since) for x in jobs)
    return diagnosis if is_waiting or is_blocked else None


def is_crash_looping(container: ContainerState) -> bool:
    """Tell whether its last three instances each failed soon after their start."""
    exits = container.exits[-3:]
    return len(exits) == 3 and all(
        x.code and not (x.started and x.finished and x.finished - x.started > _SHORT_LIFE)
        for x in exits
    )


def _diagnose_process(state: PodState) -> Diagnosis:
    """Diagnose a local process, which has no containers."""
    if state.status == "failed":
        note = note_of(state, "StartError")
        cause: Cause = "start-error" if note else "error" if state.exit_code else "unknown"
        return Diagnosis(cause, state.finished, note=note)
    causes: dict[str, Cause] = {"stopped": "deleted", "unknown": "unknown"}
    return Diagnosis(causes.get(state.status, "none"), state.finished)


def _first_failure(state: PodState) -> Diagnosis | None:
    # A helper counts only while it keeps the job from starting.
    helpers = [c for c in state.containers if c.role == "helper" and not c.running_since]
    others = [c for c in state.containers if c.role != "helper"]
    containers = others if state.started else others + helpers
    failures = [failure for each in containers if (failure := _last_failure(state, each))]
    # Timestamps have whole seconds. Within one second, put an OOM kill before the failures that it
    # may have caused.
    return min(
        failures,
        key=lambda f: (f.time.timestamp() if f.time else 0, f.cause != "oom-killed"),
        default=None,
    )


def _last_failure(state: PodState, container: ContainerState) -> Diagnosis | None:
    own = [x for x in container.exits if not x.interrupted or x.reason == "OOMKilled"]
    if not own:
        return None
    exit = own[-1]
    restarted = container.running_since or container.exits[-1].started
    had_recovered = (
        state.deleted
        and restarted
        and container.restarts > exit.instance
        and state.deleted - restarted > _TIME_TO_RECOVER
    )
    if had_recovered and not note_of(state, "BackoffLimitExceeded"):
        return None
    note = probe_kill(state, container, exit)
    cause: Cause
    if exit.reason == "OOMKilled":
        cause, note = "oom-killed", None
    elif note:
        cause = "probe-failed"
    elif exit.code == 0:
        return None
    elif exit.reason in ("StartError", "ContainerCannotRun") or container.name == RESTORE:
        cause = "start-error"
    else:  # the runtime reports "Unknown" for a process that it lost, as in a reboot
        cause = "unknown" if exit.reason == "Unknown" else "error"
    return Diagnosis(cause, exit.finished, container, exit, note)


def _disruption(state: PodState) -> Diagnosis | None:
    """Return the outside event that ended the pod, such as an eviction, if there was one."""
    notes = [
        replace(note, reason=_DRAIN) if _is_drain_event(state, note) else note
        for note in state.notes
    ]
    for reason, cause in _DISRUPTIONS.items():
        for note in notes:
            of_this_pod = note.source in ("status", "Pod") or state.deleted or state.gone
            if note.reason != reason or not of_this_pod:
                continue
            container, exit = _first_job_container(state)
            if reason == "DeletionByTaintManager" and exit and exit.interrupted:
                cause = "evicted"  # the node reported the exit, so it was tainted but not lost
            times = (note.time, state.deleted, exit.finished if exit else None)
            return Diagnosis(cause, min(filter(None, times)), container, exit, note)
    return None


def _is_drain_event(state: PodState, note: Note) -> bool:
    """Tell whether an event comes from a node drain, such as Karpenter's.

    The kubelet uses the same reason, Evicted, for its own evictions.
    """
    if note.source != "Pod":
        return False
    if note.reason == "Evicted":
        return note.message.startswith("Evicted pod") or note_of(state, _DRAIN) is not None
    return note.reason == "Disrupted"  # Karpenter deletes what it may not evict


def _was_final(failure: Diagnosis, disruption: Diagnosis) -> bool:
    """Tell whether the container had failed permanently before the disruption."""
    note = disruption.note
    # The kubelet ends only pods that still run. It sets no deletion timestamp, so the exits that it
    # causes look like the container's own failures.
    if note and note.source in ("status", "Pod") and note.reason in _BY_THE_KUBELET:
        return False
    return failure.cause != "unknown" and not (failure.container and failure.container.restarts)


def _obstacle(state: PodState) -> Diagnosis | None:
    """Return what kept the job from starting."""
    for container in state.containers:
        if (note := container.blocked) and (container.role != "helper" or not state.started):
            return Diagnosis(
                _OBSTACLES.get(note.reason, "start-error"), note.time, container, None, note
            )
    has_run = any(c.running_since or c.exits for c in state.containers if c.role != "helper")
    if not has_run and (note := note_of(state, *_OBSTACLES)):
        return Diagnosis(_OBSTACLES[note.reason], note.time, note=note)
    return None


def _without_a_fault(state: PodState) -> Diagnosis:
    """Diagnose a pod with no failed container, no obstacle and no disruption."""
    container, exit = _first_job_container(state)
    if state.deleted and state.status != "failed" and not node_is_silent(state):
        by_a_controller = "Suspended", "StoppedByKueue", "BackoffLimitExceeded", "SuccessfulDelete"
        note = note_of(state, STOP_REQUESTED, *by_a_controller)
        return Diagnosis("deleted", state.deleted, container, exit, note)
    # The kubelet stops a native sidecar along with the container, and only then reports the exit.
    if container and not state.deleted and (note := probe_kill(state, container, None)):
        return Diagnosis("probe-failed", note.time, container, note=note)
    if state.status not in (*ENDED, "unknown"):
        return Diagnosis("none")
    if note := note_of(state, "NodeNotReady"):
        return Diagnosis("node-lost", note.time, container, note=note)
    return Diagnosis("unknown", state.finished, container)


def _first_job_container(state: PodState) -> tuple[ContainerState | None, Exit | None]:
    """Return the container that was running when the pod was ended, and its exit if known."""
    started = [c for c in state.containers if c.role != "helper" and (c.running_since or c.exits)]
    active = [c for c in started if c.running_since or c.exits[-1].interrupted or c.exits[-1].code]
    container = next(iter(active or reversed(started)), None)
    ended = container and container.exits and not container.running_since
    return container, container.exits[-1] if container and ended else None
