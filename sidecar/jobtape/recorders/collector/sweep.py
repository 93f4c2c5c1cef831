"""Closes the records of pods that vanished while nobody watched, and updates the index."""

import logging
import math
from collections.abc import Container, Iterable
from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from jobtape.recorders.collector.run_changes import RunChanges
from jobtape.recorders.collector.selection import PodSelection
from jobtape.recorders.pod import Recording
from jobtape.recorders.writer_file import WriterFile
from jobtape_archive.common import clock
from jobtape_archive.common.names import is_foreign
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.errors import JobtapeError
from jobtape_archive.format.index.rows import IndexedRun
from jobtape_archive.model.pods import LOCAL_NAMESPACE, PodState
from jobtape_archive.model.status import advance
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.kube.errors import KubeError, NotFoundError
from jobtape_monitors.kube.paths import pod_path
from jobtape_reader.query.catalog import PodRecord
from jobtape_reader.query.rows import needs_diagnosis
from jobtape_reader.runs.diagnoses import Diagnoses
from jobtape_reader.runs.indexer import Indexer, is_open

log = logging.getLogger("jobtape.record.sweep")

_RUNS_AT_ONCE = 8
_MOST_DIAGNOSES = 200  # in one sweep of a namespace, as they share the process with the recording
# An older release, or copying files, can change a run without marking the index. So each sweep
# also reads some runs that look up to date.
_NEWEST_READ_AGAIN = 10
_SWEEPS_TO_READ_ALL = 48
_FRESH_INDEX = timedelta(minutes=10)


class Sweep:
    """Reads the runs whose index rows may be out of date, and asks the cluster about their pods."""

    def __init__(
        self,
        kube: Kube,
        recording: Recording,
        selection: PodSelection,
        runs: RunChanges,
        seen: Container[str],
        diagnoses: Diagnoses,
    ) -> None:
        """`seen` holds the UIDs of the pods that the collector knows of by itself."""
        self._kube, self._recording, self._store = kube, recording, recording.store
        self._selection, self._runs, self._seen = selection, runs, seen
        self._diagnoses = diagnoses

    async def over(self, namespaces: Iterable[str], recorded: Container[tuple[str, str]]) -> None:
        """Check this shard's runs in these namespaces. A failure is only logged.

        `recorded` are the runs that the collector is recording, and has watched since a sweep.
        """
        for namespace in sorted(set(namespaces) - {LOCAL_NAMESPACE}):
            try:
                if not is_foreign(namespace):
                    await self._over_namespace(namespace, recorded)
            except JobtapeError as error:
                log.warning("The records in %s were not checked. %s", namespace, error)

    async def _over_namespace(self, namespace: str, recorded: Container[tuple[str, str]]) -> None:
        indexer = Indexer(self._store, namespace, self._diagnoses, most_diagnoses=_MOST_DIAGNOSES)
        await indexer.begin()
        written = indexer.index.written
        is_fresh = written and clock.now() - written < _FRESH_INDEX
        # The collectors of all nodes sweep the same runs, and one of them is enough for the index.
        should_index = not (self._selection.node and is_fresh)
        ours = [name for name in indexer.names if self._selection.owns_run(namespace, name)]
        live = indexer.index.unmarked().keys() - indexer.index.trusted().keys()
        ours = [name for name in ours if not (name in live and (namespace, name) in recorded)]
        check = partial(self._try_run, indexer, should_index)
        await in_parallel(check, _runs_to_read(indexer, ours), _RUNS_AT_ONCE)
        if should_index and (indexer.has_news or not is_fresh):
            await indexer.save()

    async def _try_run(self, indexer: Indexer, should_index: bool, name: str) -> None:
        try:
            await self._check_run(indexer, should_index, name)
        except (StoreError, KubeError):
            raise
        except Exception as error:  # one odd record must not end the collector
            log.warning("The run %s/%s was not checked. %s", indexer.index.namespace, name, error)

    async def _check_run(self, indexer: Indexer, should_index: bool, name: str) -> None:
        attempts = await indexer.read(name)
        unended = (pod for attempt in attempts for pod in attempt.pods if is_open(pod))
        closed = {p.info.uid: await self._close(p) for p in unended if await self._is_gone(p)}
        if closed:
            self._report_closed(attempts[-1].pods, closed)
            attempts = await indexer.read(name)
        if should_index:
            indexer.add(await indexer.enter(name, attempts))

    async def _is_gone(self, pod: PodRecord) -> bool:
        if pod.info.uid in self._seen:
            return False
        try:
            found = await self._kube.get(pod_path(pod.info.namespace, pod.info.name))
        except NotFoundError:
            return True
        return bool(found["metadata"]["uid"] != pod.info.uid)

    async def _close(self, pod: PodRecord) -> PodState:
        state = advance(pod.state, None, clock.now())
        file = WriterFile(
            self._store,
            pod.info,
            self._recording.kind,
            self._recording.interval,
            logs_monitored=False,
        )
        await file.write(state, closed=True)
        log.info(
            "The pod %s/%s is no longer in the cluster, so its record was closed.",
            pod.info.namespace,
            pod.info.name,
        )
        return state

    def _report_closed(self, pods: list[PodRecord], closed: dict[str, PodState]) -> None:
        unseen = [(p.info, p.state) for p in pods if p.state and p.info.uid not in self._seen]
        for info, _ in unseen:
            self._runs.expect(info)
        for info, stored in unseen:
            self._runs.see(info, closed.get(info.uid) or replace(stored, gone=True), stored)


def _runs_to_read(indexer: Indexer, names: list[str]) -> list[str]:
    trusted = indexer.index.trusted()
    done = [run for name in names if (run := trusted.get(name)) and not _is_unfinished(run)]
    done.sort(key=lambda run: run.attempts[-1].created, reverse=True)
    older = sorted(done[_NEWEST_READ_AGAIN:], key=lambda run: run.read)
    skipped = {run.name for run in older[math.ceil(len(older) / _SWEEPS_TO_READ_ALL) :]}
    return [name for name in names if name not in skipped]


def _is_unfinished(run: IndexedRun) -> bool:
    return run.has_open_pods or any(needs_diagnosis(x) and not x.diagnosis for x in run.attempts)
