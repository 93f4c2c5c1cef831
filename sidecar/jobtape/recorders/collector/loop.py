"""The collector's main loop: watches pods, and starts a recorder for each pod in its shard."""

import asyncio
import logging
from collections import Counter
from collections.abc import Coroutine
from contextlib import aclosing, suppress
from typing import Any

from jobtape.recorders.collector.labels import RunLabels
from jobtape.recorders.collector.pod import CollectedPod, Shared
from jobtape.recorders.collector.run_changes import RunChanges
from jobtape.recorders.collector.selection import PodSelection
from jobtape.recorders.collector.sweep import Sweep
from jobtape.recorders.loop import OnStop
from jobtape.recorders.pod import Recording
from jobtape.recorders.stalls.runs import StallWatches
from jobtape_archive.common import clock
from jobtape_archive.common.backoff import jittered
from jobtape_archive.common.tasks import ChangeSignal, background_tasks, first_of, start, stop
from jobtape_archive.errors import JobtapeError, UsageError
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.identity import identify
from jobtape_archive.model.pods import PodInfo
from jobtape_archive.model.status import advance
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.kube.errors import KubeError
from jobtape_monitors.kube.paths import pod_path, pods_path
from jobtape_reader.runs.diagnoses import Diagnoses

log = logging.getLogger("jobtape.record.collector")

_RETRY_SECONDS = 15
_BLOCKED_CHECK_SECONDS = 2
_SWEEP_SECONDS = 30 * 60
_NODE_SWEEP_SECONDS = 12 * 3600  # each node's collector sweeps the whole store
_READ_SECONDS, _STOP_SECONDS = 10, 25  # after SIGTERM, within the default grace period


class Collector:
    """Keeps a watch on each namespace, and a task for each pod that it records."""

    def __init__(
        self,
        kube: Kube,
        recording: Recording,
        selection: PodSelection,
        runs: RunChanges,
        *,
        reads_node_files: bool,
        stalls: StallWatches,
        labels: RunLabels | None,
        diagnoses: Diagnoses,
    ) -> None:
        self.stalls, self._labels = stalls, labels
        self.active: dict[str, CollectedPod] = {}
        self.listed: set[str | None] = set()
        self.refused: dict[str | None, Exception] = {}
        self.totals: Counter[str] = Counter()  # over the pods that are no longer active
        self._kube, self._selection, self._runs = kube, selection, runs
        self._shared = Shared(kube, recording, runs, reads_node_files, stalls)
        self._seen: dict[str, PodInfo] = {}  # every pod in view, of any shard
        self._tasks: set[asyncio.Task[None]] = set()
        self._changes = ChangeSignal()
        self._sweep = Sweep(kube, recording, selection, runs, self._seen, diagnoses)
        self._once = self._stopped = False

    async def run(self, once: bool, on_stop: OnStop) -> None:
        """Record until stopped, or for one pass. Raises JobtapeError if that left a pod out."""
        self._once = once
        on_stop(self._on_stop)
        watches = map(self._watch, self._selection.namespaces)
        try:
            async with background_tasks(*watches, self._keep_notifying_blocked()):
                await first_of(self._work(), self._until_stopped())
            for pod in self.active.values():
                pod.leave()
            await first_of(self._changes.until(lambda: not self.active), self._until_time_is_up())
            self._runs.notify_blocked(at_once=True)  # the next collector assumes these were sent
            unstored = self.totals["unstored"] + len(self.active)
        finally:
            await stop(*self._tasks)
        if unstored:
            log.error("The records of %d pods are incomplete. See the messages above.", unstored)
        if once and not self._stopped and (unstored or self.refused):
            raise JobtapeError(
                "Not every pod was recorded. Fix the problems reported above, and run this again."
            )

    async def _work(self) -> None:
        count = len(self._selection.namespaces)
        await self._changes.until(lambda: len(self.listed | self.refused.keys()) == count)
        if not self.listed:
            error = next(iter(self.refused.values()))
            is_wrong = isinstance(error, KubeError) and error.status == 400
            raise UsageError(f"{error} Check the selector given with -l.") if is_wrong else error
        for namespace, error in self.refused.items():
            log.warning("The pods of %s are not recorded. %s", namespace, error)
        log.info("Recording to %s.", self._shared.recording.store.url)
        if self._once:  # so that the index has them as they ended
            await self._changes.until(lambda: not self.active)
        recorded: set[tuple[str, str]] = set()  # empty, so that the first sweep checks every run
        while True:
            await self._sweep.over(await self._namespaces_to_sweep(), recorded)
            if self._once:
                return
            pause = _NODE_SWEEP_SECONDS if self._selection.node else _SWEEP_SECONDS
            await asyncio.sleep(jittered(pause))
            if not self._selection.node:  # a node's collector cannot see pods on other nodes
                recorded = {(pod.info.namespace, pod.info.run) for pod in self.active.values()}

    async def _keep_notifying_blocked(self) -> None:
        while True:
            await asyncio.sleep(_BLOCKED_CHECK_SECONDS)
            self._runs.notify_blocked()

    async def _namespaces_to_sweep(self) -> list[str]:
        if None in self.listed:
            with suppress(StoreError, UsageError):  # a store need not allow this listing
                return await self._shared.recording.store.children("")
            return [info.namespace for info in self._seen.values()]
        return [namespace for namespace in self.listed if namespace]

    def _on_stop(self) -> None:
        self._stopped = True
        self._changes.announce()

    async def _until_stopped(self) -> None:
        await self._changes.until(lambda: self._stopped)

    async def _until_time_is_up(self) -> bool:
        await self._until_stopped()
        await asyncio.sleep(_READ_SECONDS)
        self._shared.hurry.set()
        await asyncio.sleep(_STOP_SECONDS - _READ_SECONDS)
        return False

    async def _watch(self, namespace: str | None) -> None:
        while True:
            try:
                await self._watch_until_refused(namespace)
            except Exception as error:
                if namespace in self.listed and namespace not in self.refused:
                    log.warning(
                        "Pods can no longer be watched in %s. %s",
                        namespace or "any namespace",
                        error,
                    )
                self.refused[namespace] = error
                self._changes.announce()
            if self._once:
                return
            await asyncio.sleep(_RETRY_SECONDS)

    async def _watch_until_refused(self, namespace: str | None) -> None:
        vanished = {uid for uid, info in self._seen.items() if namespace in (None, info.namespace)}
        async with aclosing(
            self._kube.watch(pods_path(namespace), **self._selection.query)
        ) as changes:
            async for kind, pod in changes:
                if kind != "SYNCED":
                    vanished.discard(pod["metadata"]["uid"])
                    self._on_change(kind, pod, is_old=namespace not in self.listed)
                    continue
                while vanished:  # since an earlier watch was refused
                    self._on_change("DELETED", {"metadata": {"uid": vanished.pop()}}, is_old=False)
                self.listed.add(namespace)
                self.refused.pop(namespace, None)
                self._runs.listed(namespace)
                self._changes.announce()
                if self._once:
                    return

    def _on_change(self, kind: str, pod: Json, is_old: bool) -> None:
        uid = pod["metadata"]["uid"]
        try:
            if "spec" in pod:
                self._update(uid, pod, is_old)
            if kind == "DELETED" and (info := self._seen.pop(uid, None)):
                self._start_task(
                    self._remove(info, bool(dig(pod, "metadata", "deletionTimestamp")))
                )
        except Exception:
            log.exception("An update of the pod with UID %s could not be processed.", uid)

    def _update(self, uid: str, pod: Json, is_old: bool) -> None:
        is_new = uid not in self._seen
        if is_new:
            self._seen[uid] = identify(pod, clock.now())
            self._runs.expect(self._seen[uid])
            if self._labels:
                self._labels.see(self._seen[uid], pod)
        info = self._seen[uid]
        if is_new and self._selection.shard.owns(uid):
            collected = self.active[uid] = CollectedPod(self._shared, info, pod)
            if self._once:
                collected.leave()
            self._start_task(self._record(collected))
        elif uid in self.active:
            self.active[uid].update(pod)
        elif self._runs.follows(info):
            state = advance(self._runs.state_of(info), pod, clock.now())
            self._runs.see(info, state, state if is_new and is_old else None)

    async def _remove(self, info: PodInfo, was_deleted: bool) -> None:
        """Handle a pod that left the watch, because it is gone or no longer matches."""
        gone = True
        if self._selection.selector and not was_deleted:
            with suppress(KubeError):
                found = await self._kube.get(pod_path(info.namespace, info.name))
                gone = found["metadata"]["uid"] != info.uid
        if collected := self.active.get(info.uid):
            (collected.gone if gone else collected.leave)()
        if not gone:
            self._runs.forget(info)
        elif not (collected and collected.recorder) and (state := self._runs.state_of(info)):
            self._runs.see(info, advance(state, None, clock.now()))

    async def _record(self, pod: CollectedPod) -> None:
        stored = False
        try:
            stored = await pod.record()
        except Exception:
            log.exception("%s/%s is not recorded.", pod.info.namespace, pod.info.name)
            self._runs.forget(pod.info)
        finally:
            self.totals.update(pod.counts(), unstored=not stored)
            if self.active.get(pod.info.uid) is pod:
                del self.active[pod.info.uid]
            self._changes.announce()

    def _start_task(self, work: Coroutine[Any, Any, None]) -> None:
        task = start(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
