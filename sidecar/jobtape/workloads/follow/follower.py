"""Watches one workload: it shows its pods' lines, and says what keeps them from starting."""

import asyncio
import math
from collections.abc import Callable
from contextlib import aclosing, suppress
from functools import partial
from typing import NamedTuple

from jobtape.workloads.follow.lines import ContainerLines
from jobtape.workloads.follow.outcome import is_suspended, outcome_of
from jobtape.workloads.owners import Owners
from jobtape.workloads.session import inform
from jobtape_archive.common import clock
from jobtape_archive.common.tasks import ChangeSignal, first_of, stop
from jobtape_archive.model.causes import obstacle_to_start
from jobtape_archive.model.container_statuses import container_statuses
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.identity import identify
from jobtape_archive.model.pods import ENDED, OWN_CONTAINERS, SIDECAR, PodInfo, PodState, Status
from jobtape_archive.model.restarts import is_final
from jobtape_archive.model.status import advance
from jobtape_monitors.kube.changes import Cluster, Reference
from jobtape_monitors.kube.errors import KubeError
from jobtape_monitors.kube.paths import pods_path
from jobtape_monitors.logs.instances import instances

Show = Callable[[str, list[bytes]], None]
"""Takes a container's label, and some of its lines."""

_MOST_FOLLOWS = 48  # each costs a node one of its 128 inotify instances
_SETTLING_SECONDS = 330  # the grace period that `inject` sets, plus a margin
_LAST_LINES_SECONDS = 30
_DELETION_SECONDS = 1  # for a deleted workload's pods to be seen as deleted too


class Ending(NamedTuple):
    """How a workload ended, and what was last seen of it and of its pods."""

    status: Status
    workload: Json
    pods: list[tuple[PodInfo, PodState]]


class Follower:
    def __init__(self, cluster: Cluster, workload: Json, show: Show) -> None:
        self._cluster, self._workload, self._show = cluster, workload, show
        self._reference = Reference.to(workload)
        self._owners = Owners(cluster, {self._reference.uid: workload})
        self._changes = ChangeSignal()
        self._status: Status | None = None
        self._pods: dict[str, Json] = {}  # that the cluster has, by UID
        self._states: dict[str, tuple[PodInfo, PodState]] = {}
        self._readers: dict[tuple[str, str], tuple[ContainerLines, asyncio.Task[None]]] = {}
        self._reported: set[str] = set()

    async def follow(self) -> Ending:
        """Return once the workload has ended, and its sidecars have stored the rest."""
        watches = self._watch_workload(), self._watch_pods(), self._watch_warnings()
        try:
            await first_of(self._until_the_end(), *watches)
        finally:
            await stop(*(task for _, task in self._readers.values()))
        assert self._status
        return Ending(self._status, self._workload, list(self._states.values()))

    async def _until_the_end(self) -> None:
        await self._until(lambda: self._status)
        if self._status == "stopped":
            await asyncio.sleep(_DELETION_SECONDS)
        await self._catch_up_with_the_pods()
        await self._until(lambda: not any(map(self._is_ending, self._pods)), _SETTLING_SECONDS)
        await self._until(self._has_shown_all, _LAST_LINES_SECONDS)

    async def _catch_up_with_the_pods(self) -> None:
        """List the pods, since the workload's watch can report the end before the pods' watch."""
        path = pods_path(self._reference.namespace)
        async for page in self._cluster.kube.pages(path, **self._selectors()):
            for pod in page["items"]:
                if await self._owners.is_below(pod, self._reference):
                    self._update_pod(pod)

    async def _until(self, condition: Callable[[], object], seconds: float | None = None) -> None:
        """Wait for a condition. Re-raises a log reader's error, such as a closed stdout."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not await self._changes.until(condition, 0.2):
                    for _, task in self._readers.values():
                        if task.done() and not task.cancelled():
                            task.result()

    def _is_ending(self, uid: str) -> bool:
        pod, (_, state) = self._pods[uid], self._states[uid]
        sidecar = container_statuses(pod).get(SIDECAR)
        is_uploading = state.status in ENDED and sidecar and sidecar.is_running
        return not is_final(pod) and bool(is_uploading or state.deleted)

    def _has_shown_all(self) -> bool:
        return all(task.done() or not lines.is_behind for lines, task in self._readers.values())

    async def _watch_workload(self) -> None:
        path, name = await self._cluster.collection(self._reference), self._reference.name
        is_there = False
        watch = self._cluster.kube.watch(path, fieldSelector=f"metadata.name={name}")
        async with aclosing(watch):
            async for change, found in watch:
                if dig(found, "metadata", "uid") == self._reference.uid:
                    is_there = change != "DELETED"
                    self._workload = self._workload | found if "spec" in found else self._workload
                    self._status = self._status or outcome_of(self._workload)
                if change in ("SYNCED", "DELETED") and not is_there:
                    self._status = self._status or "stopped"
                if is_suspended(self._workload):
                    self._inform_once(
                        f"{self._reference} is suspended, for example by a queue. Waiting for it "
                        "to start."
                    )
                self._changes.announce()

    async def _watch_pods(self) -> None:
        watch = self._cluster.kube.watch(pods_path(self._reference.namespace), **self._selectors())
        async with aclosing(watch):
            async for change, pod in watch:
                uid = dig(pod, "metadata", "uid")
                if "spec" in pod and (
                    uid in self._states or await self._owners.is_below(pod, self._reference)
                ):
                    self._update_pod(pod)
                if change == "DELETED" and uid in self._pods:
                    del self._pods[uid]
                    info, state = self._states[uid]
                    self._states[uid] = info, advance(state, None, clock.now())
                self._changes.announce()

    def _selectors(self) -> Json:
        if self._reference.kind == "Pod":
            return {"fieldSelector": f"metadata.name={self._reference.name}"}
        labels = dig(self._workload, "spec", "selector", "matchLabels") or {}
        return {"labelSelector": ",".join(f"{k}={v}" for k, v in labels.items()) or None}

    def _update_pod(self, pod: Json) -> None:
        uid = pod["metadata"]["uid"]
        if uid in self._states and _version(pod) < _version(self._pods.get(uid)):
            return
        info, before = self._states.get(uid) or (identify(pod, clock.now()), None)
        state = advance(before, pod, clock.now())
        self._pods[uid], self._states[uid] = pod, (info, state)
        if not before:
            inform(f"Following pod {info.name}.")
        if (obstacle := obstacle_to_start(state)) and (note := obstacle.note):
            self._inform_once(f"Pod {info.name} cannot start: {note.reason}", note.message)
        if state.status == "failed" and not (before and before.status == "failed"):
            code = "" if state.exit_code is None else f", with exit code {state.exit_code}"
            inform(f"Pod {info.name} has failed{code}.")
        for container in dict.fromkeys(each.container for each in instances(pod)):
            if reader := self._readers.get((uid, container)):
                reader[0].update(pod)
            elif container not in OWN_CONTAINERS:
                self._read(pod, info, container)

    def _read(self, pod: Json, info: PodInfo, container: str) -> None:
        live = (uid for uid, _ in self._readers if self._states[uid][1].status not in ENDED)
        if sum(uid in self._pods for uid in live) >= _MOST_FOLLOWS:
            self._inform_once(
                f"Only {_MOST_FOLLOWS} logs are shown at a time. Use `jobtape logs` to see all of "
                "them."
            )
            return
        several = len(container_statuses(pod).keys() - OWN_CONTAINERS) > 1
        label = f"{info.replica}/{container}" if several else info.replica
        lines = ContainerLines(self._cluster.kube, pod, container, partial(self._show, label))
        self._readers[info.uid, container] = lines, asyncio.create_task(lines.run())

    async def _watch_warnings(self) -> None:
        """Pass on the warnings that no status shows, such as a refused pod or a missing volume."""
        namespace = self._reference.namespace
        watch = self._cluster.kube.watch(
            f"/api/v1/namespaces/{namespace}/events", fieldSelector="type=Warning"
        )
        with suppress(KubeError):
            async with aclosing(watch):
                async for change, event in watch:
                    if change != "DELETED" and str(event.get("reason")).startswith("Failed"):
                        await self._report_event(event)
        await asyncio.Future()

    async def _report_event(self, event: Json) -> None:
        about = event.get("involvedObject") or {}
        names = (about.get(key) or "" for key in ("apiVersion", "kind", "namespace", "name", "uid"))
        subject = Reference(*names)
        is_in_status = event["reason"] in ("Failed", "FailedScheduling")
        if is_in_status or not (subject.uid and subject.name.startswith(self._reference.name[:40])):
            return
        found = await self._owners.look_up(subject)
        if found and await self._owners.is_below(found, self._reference):
            self._inform_once(f"{subject}: {event['reason']}", event.get("message") or "")

    def _inform_once(self, what: str, detail: str = "") -> None:
        """Log `what` once, even if its detail changes with each new pod."""
        if what not in self._reported:
            self._reported.add(what)
            inform(f"{what}: {detail}" if detail else what)


def _version(pod: Json | None) -> float:
    """Return a pod's resourceVersion. A removed pod (None) sorts after every version."""
    return int(pod["metadata"].get("resourceVersion") or 0) if pod else math.inf
