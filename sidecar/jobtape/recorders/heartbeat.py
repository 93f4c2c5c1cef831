"""Decides when a writer's file is worth its write: for news at once, and else now and then."""

import math

from jobtape_archive.common import clock
from jobtape_archive.common.backoff import jittered
from jobtape_archive.format.logs.links import END, LogSummary
from jobtape_archive.model.causes import obstacle_to_start
from jobtape_archive.model.pods import PodState
from jobtape_monitors.monitor import Summary

_LONGEST_SECONDS = 60  # readers take a recorder for dead after three of these, and 30 s more
_MOST_FLUSHES = 6
_YOUNG_SECONDS = 60  # a new pod is the one that its owner is watching
_WAITING_SECONDS = 3 * 3600


class Heartbeat:
    """The times of one writer's heartbeats."""

    def __init__(self, flush_interval: float) -> None:
        self._flush_interval = flush_interval
        self._usual = min(_MOST_FLUSHES * flush_interval, _LONGEST_SECONDS)
        self._while_waiting = jittered(_WAITING_SECONDS)  # so that pods made together write apart
        self._began = clock.monotonic()
        self._written, self._interval = -math.inf, 0.0
        self._news: object = None

    def interval(self, at_most: float, *, is_shared: bool) -> float:
        """Return the seconds until the next. `is_shared`: the collector's own stands in for it."""
        if is_shared:
            return max(round(self._while_waiting), self._flush_interval)
        is_young = clock.monotonic() - self._began < _YOUNG_SECONDS
        return max(0 if is_young else min(self._usual, at_most), self._flush_interval)

    def is_due(self, news: object, interval: float) -> bool:
        """Tell whether this flush must write the file, as the next would be too late."""
        due = self._written + min(interval, self._interval) - self._flush_interval / 2
        return news != self._news or clock.monotonic() >= due

    def written(self, news: object, interval: float) -> None:
        self._written, self._news, self._interval = clock.monotonic(), news, interval


def news_in(state: PodState | None, summary: Summary, problems: list[str]) -> object:
    """Return the part of a writer's file whose change readers must not have to wait for."""
    progress, samples = summary.progress, summary.samples
    return (
        state and _of_state(state),
        [_of_log(log) for log in summary.logs],
        summary.batches[-1:],
        repr(summary.outputs),  # the monitor goes on changing it
        samples and (samples.xids, samples.missing),
        progress and (progress.stalls, progress.is_blind),
        len(summary.stacks or ()),
        problems,
    )


def _of_state(state: PodState) -> object:
    return (
        (state.status, state.node, state.exit_code, state.deleted, state.gone),
        [(each.restarts, each.running_since, len(each.exits)) for each in state.containers],
        {note.reason for note in state.notes},
        bool(obstacle_to_start(state)),
    )


def _of_log(log: LogSummary) -> object:
    gaps = sum(link.kind == "gap" for link in log.links)
    return log.segments > 0, gaps, any(link.end == END for link in log.links)
