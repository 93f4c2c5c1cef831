"""Kubernetes' events in the archive's shape, and the few of them that explain a pod's end."""

from collections.abc import Iterable
from datetime import datetime

import msgspec

from jobtape_archive.model.causes import TELLING_REASONS
from jobtape_archive.model.fields import LONGEST_MESSAGE, Json, dig, time_of
from jobtape_archive.model.pods import Note, PodInfo

_POD_REASONS = frozenset({*TELLING_REASONS, "NodeNotReady", "Killing"})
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
    "Preempted to accommodate": "Preempted",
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
    """Not yet redacted. Newer reporters leave the timestamps null, and give a series instead."""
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
    notes = []
    for event in events:
        if event.about == pod.uid:
            is_fatal_probe = event.message.startswith(("Liveness probe", "Startup probe"))
            reason = event.reason if is_fatal_probe or event.reason in _POD_REASONS else None
        elif event.reason.startswith("SuccessfulDelete"):
            reason = "SuccessfulDelete" if pod.name in event.message.split() else None
        else:
            reason = _owner_reason(pod, event.last, event.reason, event.message)
        if reason:
            message = event.message[:LONGEST_MESSAGE]
            notes.append(Note(time=event.last, reason=reason, message=message, source=event.kind))
    return notes


def notes_from_owner(pod: PodInfo, owner: Json) -> list[Note]:
    """A Job says why it fails in a condition before it deletes its pods, and in an event after."""
    notes = []
    for condition in conditions_of(owner):
        time = time_of(condition.get("lastTransitionTime"))
        message = str(condition.get("message") or "")[:LONGEST_MESSAGE]
        if not time or condition.get("status") != "True":
            continue
        if reason := _owner_reason(pod, time, str(condition.get("reason")), message):
            notes.append(Note(time=time, reason=reason, message=message, source=owner["kind"]))
    return notes


def conditions_of(found: Json) -> list[Json]:
    conditions = dig(found, "status", "conditions")
    return [c for c in conditions if isinstance(c, dict)] if isinstance(conditions, list) else []


def _owner_reason(pod: PodInfo, time: datetime, reason: str, message: str) -> str | None:
    if time <= pod.created:  # a queued Job is suspended, resumed, and only then has pods
        return None
    by_phrase = (found for phrase, found in _OWNER_PHRASES.items() if phrase in message)
    return _OWNER_REASONS.get(reason) or next(by_phrase, None)
