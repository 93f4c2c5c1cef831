"""The status of a pod. It describes the job's containers, never jobtape's."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import cache

from msgspec.structs import replace

from jobtape_archive.model.causes import FAILURE_REASONS, diagnose
from jobtape_archive.model.container_statuses import container_statuses
from jobtape_archive.model.containers import container_states
from jobtape_archive.model.events import KUEUE_PREEMPTION, conditions_of
from jobtape_archive.model.fields import LONGEST_MESSAGE, Json, controller_of, dig, time_of
from jobtape_archive.model.identity import identify
from jobtape_archive.model.notes import (
    STOP_ANNOTATION,
    STOP_REQUESTED,
    latest_notes,
    node_is_silent,
    note_of,
    probe_kill,
)
from jobtape_archive.model.pods import ENDED, Note, PodState, Status, StatusChange
from jobtape_archive.model.redaction import Redactor
from jobtape_archive.model.restarts import deciding_containers, job_has_ended

_CHANGES_KEPT = 50
_WAITING = ("suspended", "scheduled", "unschedulable", "building")
_NOTED_CONDITIONS = {
    ("DisruptionTarget", "True"),
    ("TerminationTarget", "True"),  # Kueue's
    ("PodScheduled", "False"),
}


def advance(
    previous: PodState | None, pod: Json | None, now: datetime, notes: Iterable[Note] = ()
) -> PodState:
    """Return the state after a new version of the pod, where None means that it is gone.

    `notes` is what the pod's events and owners say, where those are recorded.
    """
    before = previous or PodState(status="unknown")
    state = replace(before, gone=True) if pod is None else _read(pod, before, now)
    state.notes = latest_notes([*state.notes, *notes])
    if pod is not None:
        state.status = _status(pod, state)
    elif state.status not in ("succeeded", "failed"):
        state.status = _interrupted_status(state)
    if (before.status, state.status) == ("failed", "stopped"):
        state.status = "failed"  # deleting a failed pod is only clean-up
    diagnosis = diagnose(state)
    if state.status in ENDED or state.gone:
        exits = [c.exits[-1] for c in state.containers if c.exits and c.role != "helper"]
        times = [exit.finished for exit in exits if exit.finished]
        was_running = any(c.running_since for c in state.containers if c.role == "job")
        last_exit = max(times) if times and not was_running else None
        state.finished = last_exit or before.finished or now
        exit_code = diagnosis.exit.code if diagnosis.exit else None
        state.exit_code = 0 if state.status == "succeeded" else exit_code
    if not before.changes or state.status != before.status:
        known = {"running": state.started, "scheduled": state.created}
        time = (state.finished if state.status in ENDED else known.get(state.status)) or now
        time = max([time, *(change.time for change in before.changes[-1:])])
        reason = "" if diagnosis.cause == "none" else diagnosis.cause
        change = StatusChange(time=time, status=state.status, reason=reason)
        state.changes = [*before.changes, change][-_CHANGES_KEPT:]
    return state


def unwatched_status(state: PodState | None) -> Status:
    """Return a pod's status once no recorder is left.

    A sidecar exits before its pod does, so it never sees the pod's final status.
    """
    if state is None:
        return "unknown"
    if state.status in ENDED or state.gone:
        return state.status
    diagnosis = diagnose(state)
    was_told_to_end = diagnosis.cause in ("evicted", "preempted", "deadline-exceeded") or (
        diagnosis.cause == "probe-failed" and diagnosis.exit is None
    )
    return _interrupted_status(state) if state.deleted or was_told_to_end else "unknown"


def is_waiting(state: PodState | None) -> bool:
    """Tell whether a pod waits for a node, an image or its turn, and nothing in it has run."""
    if not state or state.status not in _WAITING or state.deleted or state.gone:
        return False
    return not any(each.running_since or each.exits for each in state.containers)


def _read(pod: Json, before: PodState, now: datetime) -> PodState:
    redactor = cache(lambda: Redactor(pod))

    def clean(message: str | None) -> str:
        return redactor().text(message)[:LONGEST_MESSAGE] if message else ""

    info = identify(pod, now)
    deleted = before.deleted
    if not deleted and (deadline := time_of(dig(pod, "metadata", "deletionTimestamp"))):
        grace = dig(pod, "metadata", "deletionGracePeriodSeconds") or 0
        deleted = deadline - timedelta(seconds=grace)
    containers = container_states(pod, before, deleted, now, clean)
    jobs = [container for container in containers if container.role == "job"]
    starts = [c.running_since for c in jobs] + [x.started for c in jobs for x in c.exits]
    return replace(
        before,
        node=dig(pod, "spec", "nodeName"),
        replica=info.replica,
        controller=dig(controller_of(pod), "kind"),
        created=before.created or info.created,
        started=before.started or min(filter(None, starts), default=None),
        deleted=deleted,
        containers=containers,
        notes=[n for n in before.notes if n.source != "status"] + _notes(pod, before, now, clean),
    )


def _notes(
    pod: Json, before: PodState, now: datetime, clean: Callable[[str | None], str]
) -> list[Note]:
    by_type = {condition.get("type"): condition for condition in conditions_of(pod)}
    said = [
        (_reason(condition), condition.get("message"), condition.get("lastTransitionTime"))
        for kind, condition in by_type.items()
        if (kind, condition.get("status")) in _NOTED_CONDITIONS
    ]
    reason, message = dig(pod, "status", "reason"), dig(pod, "status", "message")
    if reason not in FAILURE_REASONS and (message or "").startswith("Pod was rejected"):
        reason = "Rejected"  # by the kubelet, which uses many different reasons for this
    said.append((reason, message, None))
    if stopped := dig(pod, "metadata", "annotations", STOP_ANNOTATION):
        said.append((STOP_REQUESTED, None, stopped))
    ready = by_type.get("Ready", {})
    # The kubelet always gives a reason. The node controller, which updates the pods of an
    # unresponsive node, gives none.
    if ready.get("status") == "False" and not ready.get("reason"):
        said.append(("NodeNotReady", "Node is not ready", ready.get("lastTransitionTime")))
    first_seen = {note.reason: note.time for note in before.notes}
    return [
        Note(
            time=time_of(time) or first_seen.get(reason, now), reason=reason, message=clean(message)
        )
        for reason, message, time in said
        if reason
    ]


def _reason(condition: Json) -> str | None:
    reason: str | None = condition.get("reason")
    if condition["type"] != "TerminationTarget":
        return reason
    preempted = "Preempted" in (reason or "") or KUEUE_PREEMPTION in str(condition.get("message"))
    return "Preempted" if preempted else "StoppedByKueue"


def _status(pod: Json, state: PodState) -> Status:
    if job_has_ended(pod):
        return _outcome(pod, state)
    if dig(pod, "status", "phase") == "Unknown" or node_is_silent(state):
        return "unknown"
    if state.started or any(c.exits for c in state.containers if c.role == "job"):
        return "running"
    if dig(pod, "spec", "schedulingGates"):
        return "suspended"
    if not state.node and note_of(state, "Unschedulable"):
        return "unschedulable"
    return "building" if container_statuses(pod) else "scheduled"


def _outcome(pod: Json, state: PodState) -> Status:
    deciding = {container["name"] for container in deciding_containers(pod)}
    jobs = [c for c in state.containers if c.role == "job" and (c.exits or c.name in deciding)]
    if dig(pod, "status", "phase") == "Succeeded" and not any(c.exits for c in jobs):
        return "succeeded"
    all_well = all(
        c.exits
        and not (c.running_since or c.exits[-1].code or probe_kill(state, c, c.exits[-1]))
        and not (c.exits[-1].interrupted and c.name in deciding)
        for c in jobs
    )
    # A job that exits 0 when the kubelet tells it to stop has not done its work.
    if all_well and dig(pod, "status", "reason") not in FAILURE_REASONS:
        return "succeeded"
    return _interrupted_status(state) if state.deleted else "failed"


def _interrupted_status(state: PodState) -> Status:
    """Return the status of a pod that was deleted or evicted before it ended by itself."""
    diagnosis = diagnose(replace(state, status="stopped"))
    if diagnosis.cause == "deleted" and note_of(state, "Suspended"):
        return "suspended"
    was_only_waiting = diagnosis.exit is None and diagnosis.cause in (
        "image-pull",
        "unschedulable",
        "config-error",
        "start-error",
    )
    if was_only_waiting:
        return "failed" if note_of(state, "DeadlineExceeded", "Rejected") else "stopped"
    return "stopped" if diagnosis.cause in ("deleted", "unknown") else "failed"
