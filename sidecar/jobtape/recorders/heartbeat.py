"""Decides when to rewrite a writer's file: at once for news, and otherwise periodically."""

import math

from jobtape_archive.common import clock
from jobtape_archive.common.backoff import jittered
from jobtape_archive.format.logs.links import END, LogSummary
from jobtape_archive.model.causes import obstacle_to_start
from jobtape_archive.model.pods import PodState
from jobtape_monitors.monitor import Summary

_LONGEST_SECONDS = 60  # readers consider a recorder dead after three of these, plus 30 s
_MOST_FLUSHES = 6
_YOUNG_SECONDS = 60  # a new pod gets a heartbeat at every flush, as its owner is probably watching
_WAITING_SECONDS = 3 * 3600


class Heartbeat:
    """The times of one writer's heartbeats."""

    def __init__(self, flush_interval: float) -> None:
        self._flush_interval = flush_interval
        self._usual = min(_MOST_FLUSHES * flush_interval, _LONGEST_SECONDS)
        # Jitter keeps pods that were created together from writing together.
        self._while_waiting = jittered(_WAITING_SECONDS)
        self._began = clock.monotonic()
        self._written, self._interval = -math.inf, 0.0
        self._news: object = None

    def interval(self, at_most: float, *, is_shared: bool) -> float:
        """Return the seconds until the next heartbeat.

        `is_shared` means that the collector's shared heartbeat covers this pod.
        """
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
    """Return the parts of a writer's file whose changes must be stored at once."""
    progress, samples = summary.progress, summary.samples
    return (
        state and _of_state(state),
        [_of_log(log) for log in summary.logs],
        summary.batches[-1:],
        repr(summary.outputs),  # a copy, as the monitor keeps changing the object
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
