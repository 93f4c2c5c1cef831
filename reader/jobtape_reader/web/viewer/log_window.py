"""Chooses the logs that one view merges: all of a small run's, or the nearest in time."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

from jobtape_archive.common import clock
from jobtape_archive.format.logs.links import END
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.logs.items import LogOrigin
from jobtape_reader.query.logs.listing import ContainerLogs, logs_of_pods
from jobtape_reader.query.logs.places import Cut, LogId
from jobtape_reader.query.logs.query import Query

T = TypeVar("T")

MOST_PODS, MOST_LOGS = 16, 48

_AS_NEAR = timedelta(minutes=1)


class LogWindow(NamedTuple):
    logs: ContainerLogs
    pods: list[PodRecord]  # whose logs those are
    wanted: list[PodRecord]  # all the pods that it was chosen from
    left_out: str  # in words; empty if it has all that were wanted

    @property
    def is_outdated(self) -> bool:
        """Whether following needs a new window: these logs have ended, or another pod failed."""
        if not self.left_out:
            return False
        failed = (
            x
            for x in _nearest_pods(self.wanted, _end_of(self.wanted))
            if x.status == "failed" and x.summaries
        )
        has_ended = all(_has_ended(origin) for origin, _ in self.logs)
        return has_ended or not all(self.has(pod.info.uid) for pod in failed)

    @property
    def others_before(self) -> datetime | None:
        """The start of this window, if pods outside it ran well before that time."""
        start = _start_of(self.pods or self.wanted)
        return start if start - _start_of(self.wanted) >= _AS_NEAR else None

    @property
    def others_after(self) -> datetime | None:
        """The end of this window, if pods outside it ran well after that time."""
        end = _end_of(self.pods or self.wanted)
        return end if _end_of(self.wanted) - end >= _AS_NEAR else None

    def has(self, pod_uid: str) -> bool:
        return any(pod.info.uid == pod_uid for pod in self.pods)


def window_at(
    run: RunRecord, pods: list[PodRecord], time: datetime | None, needed: LogId | None
) -> LogWindow:
    """Return the logs of these pods that are nearest to a time, or to the end."""
    moment = time or _end_of(pods)

    def rank_of_log(origin: LogOrigin) -> tuple[object, ...]:
        links = origin.pod.links(origin.container, origin.instance)
        stamps = [stamp for link in links for stamp in (link.since, link.until) if stamp]
        first, last = (datetime.fromisoformat(x(stamps)) if stamps else moment for x in (min, max))
        distance = _distance(moment, first, last if _has_ended(origin) else None)
        return LogId.of(origin) != needed, distance, abs(moment - last)

    chosen = _nearest_pods(pods, moment, needed.pod if needed else None)
    logs = logs_of_pods(run, chosen, Query())
    shown = _best(logs, MOST_LOGS, lambda log: rank_of_log(log[0]))
    return LogWindow(shown, chosen, pods, _left_out(len(pods), len(logs)))


def window_of(run: RunRecord, pods: list[PodRecord], cut: Cut) -> LogWindow:
    """Return the logs of an earlier page, and any that are new if there is room for all."""
    uids = {log.pod for log in cut}
    chosen = pods if len(pods) <= MOST_PODS else [pod for pod in pods if pod.info.uid in uids]
    logs = logs_of_pods(run, chosen[:MOST_PODS], Query())
    shown = logs if len(logs) <= MOST_LOGS else [x for x in logs if LogId.of(x[0]) in cut]
    return LogWindow(shown[:MOST_LOGS], chosen[:MOST_PODS], pods, _left_out(len(pods), len(logs)))


def _nearest_pods(
    pods: list[PodRecord], moment: datetime, needed_uid: str | None = None
) -> list[PodRecord]:
    def rank(pod: PodRecord) -> tuple[object, ...]:
        distance = _distance(moment, pod.info.created, pod.ended)
        return pod.info.uid != needed_uid, distance, pod.status != "failed"

    return _best(pods, MOST_PODS, rank)


def _start_of(pods: list[PodRecord]) -> datetime:
    return min(pod.info.created for pod in pods)


def _end_of(pods: list[PodRecord]) -> datetime:
    return max(pod.ended or clock.now() for pod in pods)


def _best(items: list[T], count: int, rank: Callable[[T], tuple[object, ...]]) -> list[T]:
    """Return the `count` items of lowest rank, in their original order."""
    if len(items) <= count:
        return items
    best = sorted(range(len(items)), key=lambda index: rank(items[index]))[:count]
    return [items[index] for index in sorted(best)]


def _distance(moment: datetime, start: datetime, end: datetime | None) -> int:
    return max(start - moment, moment - (end or moment), timedelta()) // _AS_NEAR


def _has_ended(origin: LogOrigin) -> bool:
    links = origin.pod.links(origin.container, origin.instance)
    return not origin.pod.recording or any(link.end == END for link in links)


def _left_out(pods: int, logs: int) -> str:
    if pods <= MOST_PODS and logs <= MOST_LOGS:
        return ""
    share = f"{MOST_LOGS} of {logs:,} logs"
    if pods > MOST_PODS:
        share = f"the logs of {MOST_PODS} of {pods:,} pods"
    return (
        f"This view merges {share}, chosen as the nearest in time. To see others, choose a "
        "replica or go to another time. A search covers all the logs."
    )
