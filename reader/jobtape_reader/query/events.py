"""Builds a run's timeline from events, exits, restores, stalls and changes of status."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

import msgspec

from jobtape_archive.common.durations import format_duration
from jobtape_archive.model.progress import Stall
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.restores import restores
from jobtape_reader.query.spec import Objects
from jobtape_reader.query.stalls import stalls_of


class TimelineEvent(msgspec.Struct, kw_only=True, frozen=True):
    """One row of `jobtape events`."""

    time: datetime
    last_time: datetime  # when it last repeated
    pod: str | None  # None if it is about a service or an owner
    kind: str  # of the object that it is about
    name: str
    type: str  # Normal or Warning, as Kubernetes says; Status for what jobtape saw
    reason: str
    message: str
    count: int = 1


def events(run: RunRecord, objects: Objects) -> list[TimelineEvent]:
    """Return the run's timeline, the oldest event first."""
    found = [
        TimelineEvent(
            time=event.first,
            last_time=event.last,
            pod=event.name if event.kind == "Pod" else None,
            kind=event.kind,
            name=event.name,
            type=event.type,
            reason=event.reason,
            message=event.message,
            count=event.count,
        )
        for event in objects.events.values()
    ]
    found += [
        TimelineEvent(
            time=restore.time,
            last_time=restore.time,
            pod=restore.pod,
            kind="Pod",
            name=restore.pod,
            type="Status",
            reason="Restored",
            message=str(restore),
        )
        for restore in restores(run)
    ]
    found += [event for pod in run.pods for event in _status_events(pod)]
    found += [event for stall in stalls_of(run) for event in _stall_events(run, stall)]
    # Most times are whole seconds. Within one, the order in which they were stored says more.
    return sorted(found, key=lambda event: event.time.replace(microsecond=0))


def _stall_events(run: RunRecord, stall: Stall) -> Iterator[TimelineEvent]:
    def event(time: datetime, kind: str, reason: str, message: str) -> TimelineEvent:
        of_run = partial(TimelineEvent, pod=None, kind="Run", name=run.name, type=kind)
        return of_run(time=time, last_time=time, reason=reason, message=message)

    silent = format_duration(stall.noticed - stall.since)
    words = f"No progress for {silent}, since {stall.since:%F %T} UTC"
    yield event(stall.noticed, "Warning", "Stalled", words)
    if stall.ended and stall.resumed:
        words = f"The stall ended after {format_duration(stall.ended - stall.since)}"
        yield event(max(stall.ended, stall.noticed), "Normal", "Resumed", words)


def _status_events(pod: PodRecord) -> Iterator[TimelineEvent]:
    of_pod = partial(
        TimelineEvent, pod=pod.info.name, kind="Pod", name=pod.info.name, type="Status"
    )

    def event(time: datetime, reason: str, message: str) -> TimelineEvent:
        return of_pod(time=time, last_time=time, reason=reason, message=message)

    if not (state := pod.state):
        return
    for container in state.containers:
        for exit in container.exits:
            words = f"Container {container.name} exited with code {exit.code} ({exit.reason})"
            if exit.finished:
                yield event(exit.finished, "Exited", words)
    if state.deleted:
        yield event(state.deleted, "Deleting", "The pod's deletion was requested")
    for change in state.changes:
        yield event(change.time, change.status, change.reason)
    if pod.status != state.status:
        yield event(pod.last_heard, pod.status, "No recorder reported on the pod after this time")
