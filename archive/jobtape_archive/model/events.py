"""Kubernetes' events in the archive's shape, and the few of them that explain a pod's end."""

from collections.abc import Iterable
from datetime import datetime

import msgspec

from jobtape_archive.model.causes import FAILURE_REASONS
from jobtape_archive.model.fields import LONGEST_MESSAGE, Json, dig, time_of
from jobtape_archive.model.notes import OWNER_SUCCEEDED, WORKLOAD_SUCCEEDED
from jobtape_archive.model.pods import Note, PodInfo

KUEUE_PREEMPTION = "Preempted to accommodate"  # Kueue uses this phrase with many different reasons
_POD_REASONS = frozenset({*FAILURE_REASONS, "NodeNotReady", "Killing", "Disrupted"})
_OWNER_REASONS = {
    "DeadlineExceeded": "DeadlineExceeded",
    "BackoffLimitExceeded": "BackoffLimitExceeded",
    "Suspended": "Suspended",
    "JobSuspended": "Suspended",
}
# Kubeflow's operators have one reason for every failure, and Kueue one for every stop.
_OWNER_PHRASES = {
    "longer than specified deadline": "DeadlineExceeded",
    "specified backoff limit": "BackoffLimitExceeded",
    KUEUE_PREEMPTION: "Preempted",
}
# Argo's workflows are `Completed` when they fail too, so that condition counts only for a JobSet.
_SUCCESS_CONDITIONS = frozenset({"SuccessCriteriaMet", "Complete", "Succeeded"})
_SUCCESS_FIELDS = {
    ("jobStatus",): ("SUCCEEDED", "Successful"),  # Ray, Dask
    ("applicationState", "state"): ("COMPLETED",),  # Spark
    ("state", "phase"): ("Completing", "Completed"),  # Volcano
    ("phase",): ("Succeeded",),  # Argo
}


class StoredEvent(msgspec.Struct, kw_only=True, frozen=True):
    """An event as the archive keeps it. `about` is the UID of the object that it concerns."""

    uid: str
    about: str
    kind: str
    name: str
    type: str
    reason: str
    message: str
    first: datetime
    last: datetime
    count: int


def stored_event(event: Json, now: datetime) -> StoredEvent:
    """Return an event in the archive's shape, not yet redacted."""
    # Newer reporters leave the timestamps null, and give a series instead.
    about, series = event.get("involvedObject") or {}, event.get("series") or {}
    made = dig(event, "metadata", "creationTimestamp")
    first = time_of(event.get("firstTimestamp") or event.get("eventTime") or made)
    first = first or now
    return StoredEvent(
        uid=event["metadata"]["uid"],
        about=about.get("uid") or "",
        kind=about.get("kind") or "",
        name=about.get("name") or "",
        type=event.get("type") or "Normal",
        reason=event.get("reason") or "",
        message=event.get("message") or "",
        first=first,
        last=time_of(series.get("lastObservedTime") or event.get("lastTimestamp")) or first,
        count=series.get("count") or event.get("count") or 1,
    )


def notes_from_events(pod: PodInfo, events: Iterable[StoredEvent]) -> list[Note]:
    """Return a note for each event that can explain the pod's status."""
    notes = []
    for event in events:
        if event.about == pod.uid:
            is_fatal_probe = event.message.startswith(("Liveness probe", "Startup probe"))
            reason = event.reason if is_fatal_probe or event.reason in _POD_REASONS else None
            reason = "Preempted" if KUEUE_PREEMPTION in event.message else reason
        elif (event.kind, event.reason) == ("Job", "Completed"):
            reason = _success_reason(pod, event.about)
        elif event.reason.startswith("SuccessfulDelete"):
            reason = "SuccessfulDelete" if pod.name in event.message.split() else None
        else:
            reason = _owner_reason(pod, event.last, event.reason, event.message)
        if reason:
            message = event.message[:LONGEST_MESSAGE]
            notes.append(Note(time=event.last, reason=reason, message=message, source=event.kind))
    return notes


def notes_from_owner(pod: PodInfo, owner: Json, now: datetime) -> list[Note]:
    """Return what an owner's status says of the pod's end.

    A Job reports its outcome in a condition before it deletes its pods, but in an event only
    afterwards.
    """
    notes = []
    if has_succeeded(owner):
        success = _success_reason(pod, owner["metadata"]["uid"])
        notes.append(Note(time=now, reason=success, source=owner["kind"]))
    if dig(owner, "status", "reason") == "DeadlineExceeded":  # a RayJob has no conditions
        notes.append(Note(time=now, reason="DeadlineExceeded", source=owner["kind"]))
    for condition in conditions_of(owner):
        time = time_of(condition.get("lastTransitionTime"))
        message = str(condition.get("message") or "")[:LONGEST_MESSAGE]
        if not time or condition.get("status") != "True":
            continue
        if reason := _owner_reason(pod, time, str(condition.get("reason")), message):
            notes.append(Note(time=time, reason=reason, message=message, source=owner["kind"]))
    return notes


def conditions_of(found: Json) -> list[Json]:
    """Return an object's conditions. A custom resource can have anything in their place."""
    conditions = dig(found, "status", "conditions")
    return [c for c in conditions if isinstance(c, dict)] if isinstance(conditions, list) else []


def has_succeeded(owner: Json) -> bool:
    """Tell whether a workload's status says that it is done."""
    types = {str(c.get("type")) for c in conditions_of(owner) if c.get("status") == "True"}
    if types & _SUCCESS_CONDITIONS or (owner["kind"] == "JobSet" and "Completed" in types):
        return True
    return any(dig(owner, "status", *path) in words for path, words in _SUCCESS_FIELDS.items())


def _success_reason(pod: PodInfo, owner_uid: str) -> str:
    return WORKLOAD_SUCCEEDED if owner_uid == pod.submission else OWNER_SUCCEEDED


def _owner_reason(pod: PodInfo, time: datetime, reason: str, message: str) -> str | None:
    if time <= pod.created:  # a queued Job is suspended, resumed, and only then has pods
        return None
    by_phrase = (found for phrase, found in _OWNER_PHRASES.items() if phrase in message)
    return _OWNER_REASONS.get(reason) or next(by_phrase, None)
