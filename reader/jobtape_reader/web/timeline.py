"""Lays out a run's timeline: a lane for each pod, with everything placed in percent."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from jobtape_archive.common.durations import format_duration
from jobtape_archive.model.pods import ENDED
from jobtape_reader.query.events import TimelineEvent
from jobtape_reader.query.files.listing import Checkpoint
from jobtape_reader.query.logs.items import describe
from jobtape_reader.query.pods import PodRecord

MOST_OF_A_KIND = 30  # in one lane
_MOST_TICKS = 7
_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200)
_DAY = 86400
_GROUP_PERCENT = 9  # a finger's width on a phone
_MOST_SEVERE_FIRST = ("gap", "Warning", "restart", "checkpoint", "seam", "Normal")


class Mark(NamedTuple):
    """Something that happened to a pod, at a moment or over some time."""

    style: str  # a CSS class
    title: str
    start: datetime
    end: datetime | None = None


class Lane(NamedTuple):
    pod: PodRecord | None  # None for the events of owners and services
    phases: list[Mark]
    groups: list[list[Mark]]  # marks that would hide each other share one button

    @property
    def end(self) -> datetime | None:
        return _end(self.pod) if self.pod else None


class Timeline:
    """The lanes and their scale. `thinned` says that some lane had too many marks to show."""

    most_of_a_kind = MOST_OF_A_KIND

    def __init__(
        self, pods: list[PodRecord], events: list[TimelineEvent], checkpoints: list[Checkpoint]
    ) -> None:
        self.thinned = False
        # Only the pods' lives set the scale. What lies outside them is drawn at the edge.
        self.start = min(pod.info.created for pod in pods)
        self.end = max(self.start + timedelta(seconds=1), *map(_end, pods))
        self.lanes = [self._pod_lane(pod, events, checkpoints) for pod in pods]
        of_the_run = self._latest([_event(e) for e in events if not e.pod and e.type != "Status"])
        if of_the_run:
            self.lanes.insert(0, Lane(None, [], self._grouped(of_the_run)))

    def percent(self, time: datetime) -> float:
        return round(min(max((time - self.start) / (self.end - self.start), 0), 1) * 100, 2)

    def ticks(self) -> Iterator[tuple[float, str]]:
        """Yield the position and the label of each tick on the time axis."""
        length = (self.end - self.start).total_seconds()
        in_days = _DAY * (int(length / _MOST_TICKS) // _DAY + 1)
        step = next((s for s in _TICK_SECONDS if length / s <= _MOST_TICKS), in_days)
        layout = "%H:%M:%S" if step < 60 else "%H:%M" if length < _DAY else "%b %d %H:%M"
        first = math.ceil(self.start.timestamp() / step) * step
        for second in range(first, int(self.end.timestamp()) + 1, step):
            time = datetime.fromtimestamp(second, UTC)
            if self.percent(time) < 88:  # or its label would hang over the edge
                yield self.percent(time), f"{time:{layout}}"

    @property
    def styles(self) -> set[str]:
        """The styles that the legend has to explain."""
        marks = (mark for x in self.lanes for group in (x.phases, *x.groups) for mark in group)
        ends = (f"end {lane.pod.status}" for lane in self.lanes if lane.pod and lane.pod.ended)
        return {mark.style for mark in marks}.union(ends)

    @staticmethod
    def most_severe(group: list[Mark]) -> Mark:
        return min(group, key=lambda mark: _MOST_SEVERE_FIRST.index(mark.style))

    def _pod_lane(
        self, pod: PodRecord, events: list[TimelineEvent], checkpoints: list[Checkpoint]
    ) -> Lane:
        own = [e for e in events if e.pod == pod.info.name and e.type != "Status"]
        kinds = [
            list(_holes(pod)),
            [_event(event) for event in own if event.type != "Warning"],
            [_event(event) for event in own if event.type == "Warning"],
            list(_restarts(pod)),
            list(_checkpoints(pod, checkpoints)),
        ]
        marks = [mark for kind in kinds for mark in self._latest(kind)]
        return Lane(pod, self._latest(list(_phases(pod))), self._grouped(marks))

    def _grouped(self, marks: list[Mark]) -> list[list[Mark]]:
        groups: list[list[Mark]] = []
        for mark in sorted(marks, key=lambda mark: mark.start):
            place = self.percent(mark.start)
            if not groups or place - self.percent(groups[-1][0].start) >= _GROUP_PERCENT:
                groups.append([])
            groups[-1].append(mark)
        return groups

    def _latest(self, marks: list[Mark]) -> list[Mark]:
        self.thinned |= len(marks) > MOST_OF_A_KIND
        return marks[-MOST_OF_A_KIND:]


def _end(pod: PodRecord) -> datetime:
    return pod.ended or pod.last_heard


def _phases(pod: PodRecord) -> Iterator[Mark]:
    changes = [(c.time, c.status) for c in (pod.state.changes if pod.state else [])]
    changes = [change for change in changes if change[1] not in ENDED]
    started = pod.state and pod.state.started
    if started and all(status != "running" for _, status in changes):
        changes.append((started, "running"))  # it was first seen after it had ended
    if not changes or changes[0][0] > pod.info.created:
        changes.append((pod.info.created, "scheduled" if changes else "unknown"))
    changes = sorted((min(time, _end(pod)), status) for time, status in changes)
    for (start, status), (end, _) in pairwise([*changes, (_end(pod), pod.status)]):
        yield Mark(status, f"{status} for {format_duration(end - start)}", start, end)


def _holes(pod: PodRecord) -> Iterator[Mark]:
    for (container, _), verdict in pod.job_logs().items():
        for hole in verdict.holes:
            start = datetime.fromisoformat(hole.since) if hole.since else pod.info.created
            end = datetime.fromisoformat(hole.until) if hole.until else _end(pod)
            yield Mark(hole.kind, f"{container}: {describe(hole)}", start, max(start, end))


def _restarts(pod: PodRecord) -> Iterator[Mark]:
    for container in pod.state.containers if pod.state else ():
        for ending in container.exits:
            if ending.finished and ending.instance < container.restarts:
                title = f"{container.name} restarted after exit code {ending.code}"
                yield Mark("restart", title, ending.finished)


def _event(event: TimelineEvent) -> Mark:
    tone = "Warning" if event.type == "Warning" else "Normal"
    return Mark(tone, f"{event.reason}: {event.message}", event.time)


def _checkpoints(pod: PodRecord, checkpoints: list[Checkpoint]) -> Iterator[Mark]:
    for checkpoint in checkpoints:
        for part in checkpoint.parts:
            if part.pod == pod.info.folder:
                yield Mark("checkpoint", f"checkpoint {checkpoint.name}", part.summary.modified)
