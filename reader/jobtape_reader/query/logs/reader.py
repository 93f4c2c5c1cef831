"""Chooses a run's logs, and reads them once, or repeatedly as they grow."""

import logging
from collections.abc import Iterator
from datetime import datetime
from itertools import chain

from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.errors import UsageError
from jobtape_archive.format.logs.listing import StoredLog
from jobtape_archive.store.blocking import wait
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.logs.instance import StoredLogReader
from jobtape_reader.query.logs.items import LogItem
from jobtape_reader.query.logs.listing import ContainerLogs, containers_of, logs_in_pod_order
from jobtape_reader.query.logs.query import Query, require

_logger = logging.getLogger("jobtape.read.logs.reader")


def read_logs(run: RunRecord, query: Query) -> list[Iterator[LogItem]]:
    """Return the items of each container that the query wants."""
    return RunLogReader(query).read(run)


class RunLogReader:
    """Reads a run's logs as they grow: each read returns what the earlier ones did not."""

    def __init__(self, query: Query) -> None:
        self.labels: list[str] = []  # of the containers that have been found
        self._query = query
        self._first = True
        self._readers: dict[tuple[str, str, int], StoredLogReader | None] = {}  # None: skipped
        # By the pod's UID; None while the pod is being recorded.
        self._last_heard: dict[str, datetime | None] = {}

    def read(self, run: RunRecord, *, last: bool = True) -> list[Iterator[LogItem]]:
        """Return each container's new items. Consume them all before the next read."""
        wanted = filter(self._query.wants_pod, run.pods_by_replica)
        pods = [pod for pod in wanted if self._may_grow(pod) or last]
        logs = wait(in_parallel(lambda pod: logs_in_pod_order(run.store, pod), pods))
        if self._first or last:
            self._check_names(run, list(chain(*logs)), last)
        containers: list[ContainerLogs] = []
        for pod, its_logs in zip(pods, logs, strict=True):
            containers += containers_of(run, pod, its_logs, self._query)
        self.labels = list(dict.fromkeys(self.labels + [c[0][0].label for c in containers]))
        tail = self._query.tail if self._first else None
        self._first = False
        return [self._items(container, tail, last) for container in containers]

    def _check_names(self, run: RunRecord, logs: list[StoredLog], last: bool) -> None:
        try:
            require("pod", self._query.pods, (pod.info.name for pod in run.pods))
            require("replica", self._query.replicas, (pod.info.replica for pod in run.pods))
            require("container", self._query.containers, (log.container for log in logs))
        except UsageError as error:
            if last:
                raise
            _logger.warning("%s Waiting in case a match appears later.", error)

    def _may_grow(self, pod: PodRecord) -> bool:
        """Tell whether to look for new segments, which a writer also stores between heartbeats."""
        before = self._last_heard.get(pod.info.uid)
        self._last_heard[pod.info.uid] = None if pod.recording else pod.last_heard
        return pod.recording or before != pod.last_heard

    def _items(self, container: ContainerLogs, tail: int | None, last: bool) -> Iterator[LogItem]:
        parts: list[Iterator[LogItem]] = []
        for origin, log in reversed(container):  # a tail counts back through the restarts
            key = (origin.pod.info.uid, origin.container, origin.instance)
            if key not in self._readers:
                is_skipped = tail == 0 and bool(parts)
                reader = None if is_skipped else StoredLogReader(origin, self._query)
                self._readers[key] = reader
            if (reader := self._readers[key]) is None:
                continue
            links = origin.pod.links(origin.container, origin.instance)
            recording = origin.pod.recording or not last
            if tail is None:
                parts.append(reader.read(log, links, recording=recording, last=last))
            else:
                part, found = reader.read_tail(tail, log, links, recording=recording, last=last)
                parts.append(part)
                tail -= found
        yield from chain(*reversed(parts))
