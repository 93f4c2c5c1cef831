"""Closes the records of pods that left the cluster while no recorder was looking."""

import logging
from collections.abc import Container, Iterable
from functools import partial

from msgspec.structs import replace

from jobtape.recorders.collector.run_changes import RunChanges
from jobtape.recorders.collector.selection import PodSelection
from jobtape.recorders.pod import Recording
from jobtape.recorders.writer_file import WriterFile
from jobtape_archive.common import clock
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.errors import JobtapeError
from jobtape_archive.model.pods import ENDED, LOCAL_NAMESPACE, PodState, pods_folder
from jobtape_archive.model.status import advance
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.kube.errors import KubeError, NotFoundError
from jobtape_monitors.kube.paths import pod_path
from jobtape_reader.query.catalog import PodRecord, load_attempts

log = logging.getLogger("jobtape.record.sweep")

_RUNS_AT_ONCE = 8


class Sweep:
    """Looks through the store for pods that read as running, and asks the cluster about each."""

    def __init__(
        self,
        kube: Kube,
        recording: Recording,
        selection: PodSelection,
        runs: RunChanges,
        seen: Container[str],
    ) -> None:
        """`seen` holds the UIDs of the pods that the collector knows of by itself."""
        self._kube, self._recording, self._store = kube, recording, recording.store
        self._selection, self._runs, self._seen = selection, runs, seen
        self._settled: dict[tuple[str, str], int] = {}  # a hash of the run's pods, all ended

    async def over(self, namespaces: Iterable[str]) -> None:
        """Check this shard's runs in these namespaces. A failure is only logged."""
        for namespace in sorted(set(namespaces) - {LOCAL_NAMESPACE}):
            try:
                names = await self._store.children(namespace)
                ours = (name for name in names if self._selection.owns_run(namespace, name))
                await in_parallel(partial(self._try_run, namespace), ours, _RUNS_AT_ONCE)
            except JobtapeError as error:
                log.warning("The records in %s were not checked. %s", namespace, error)

    async def _try_run(self, namespace: str, name: str) -> None:
        try:
            await self._check_run(namespace, name)
        except (StoreError, KubeError):
            raise
        except Exception as error:  # one odd record must not end the collector
            log.warning("The run %s/%s was not checked. %s", namespace, name, error)

    async def _check_run(self, namespace: str, name: str) -> None:
        folders = hash(tuple(await self._store.children(pods_folder(namespace, name))))
        if self._settled.get((namespace, name)) == folders:
            return
        attempts = await load_attempts(self._store, namespace, name, brief=True)
        pods = [pod for attempt in attempts for pod in attempt.pods]
        # A sidecar that could not see its pod left no state, and its job may have ended well.
        unended = [p for p in pods if p.state and p.state.status not in ENDED and not p.state.gone]
        if not unended and all(pod.writers for pod in pods):
            self._settled[namespace, name] = folders
        closed = {p.info.uid: await self._close(p) for p in unended if await self._is_gone(p)}
        if closed:
            self._tell(attempts[-1].pods, closed)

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
        log.info("%s/%s has gone, and its record is closed.", pod.info.namespace, pod.info.name)
        return state

    def _tell(self, pods: list[PodRecord], closed: dict[str, PodState]) -> None:
        unseen = [(p.info, p.state) for p in pods if p.state and p.info.uid not in self._seen]
        for info, _ in unseen:
            self._runs.expect(info)
        for info, stored in unseen:
            self._runs.see(info, closed.get(info.uid) or replace(stored, gone=True), stored)
