"""CPU, memory and disks from the stats of each pod's kubelet."""

from collections.abc import Iterator
from functools import partial

from jobtape_archive.model.fields import Json, dig, time_of
from jobtape_monitors.kube.errors import KubeError
from jobtape_monitors.kube.kubelet import Kubelets
from jobtape_monitors.resources.source import (
    Counters,
    Reading,
    SharedReplies,
    Source,
    SourceError,
    sample_of,
)
from jobtape_monitors.resources.sources.mounts import disk_reading
from jobtape_monitors.resources.target import Target

_NAME = "kubelet"


class _Stats:
    """The summaries of the nodes, each cut down to what is used, since there may be thousands."""

    def __init__(self, kubelets: Kubelets, *, with_disks: bool) -> None:
        self._kubelets, self._with_disks = kubelets, with_disks
        self._replies: SharedReplies[dict[str, Json]] = SharedReplies()

    async def of(self, target: Target, max_age: float) -> Json:
        if not (address := target.node_address):
            return {}
        pods = await self._replies.get(address, max_age, partial(self._ask, address))
        return pods.get(target.info.uid, {})

    async def _ask(self, address: str) -> dict[str, Json]:
        try:
            summary = await self._kubelets.summary(address, with_disks=self._with_disks)
        except KubeError as error:
            raise SourceError(f"The kubelet's stats are not recorded: {error}") from None
        brief = _disks_of if self._with_disks else _use_of
        return {dig(pod, "podRef", "uid"): brief(pod) for pod in summary.get("pods") or []}


class KubeletUse(Source):
    name, interval, shortest_interval = _NAME, 10, 1

    def __init__(self, kubelets: Kubelets) -> None:
        self._stats = _Stats(kubelets, with_disks=False)

    async def read(self, target: Target, max_age: float) -> list[Reading]:
        stats, readings = await self._stats.of(target, max_age), []
        for container in target.containers:
            if container.name not in stats:
                continue
            time, memory, anonymous, cpu = stats[container.name]
            # A reading from before the container started belongs to its previous instance.
            if time and memory and time >= (container.started or time):
                sample = sample_of(container, _NAME, time, memory, anonymous)
                readings.append(Reading(sample, Counters(None if cpu is None else cpu / 1e9)))
        return readings


class KubeletDisks(Source):
    name, interval, shortest_interval = _NAME, 30, 15

    def __init__(self, kubelets: Kubelets) -> None:
        self._stats = _Stats(kubelets, with_disks=True)

    async def read(self, target: Target, max_age: float) -> list[Reading]:
        return list(_disk_readings(target, await self._stats.of(target, max_age)))


def _use_of(pod: Json) -> Json:
    return {
        each["name"]: (
            time_of(dig(each, "cpu", "time") or dig(each, "memory", "time")),
            dig(each, "memory", "workingSetBytes"),
            dig(each, "memory", "rssBytes"),
            dig(each, "cpu", "usageCoreNanoSeconds"),
        )
        for each in sorted(pod.get("containers") or [], key=lambda x: x.get("startTime") or "")
    }


def _disks_of(pod: Json) -> Json:
    disks = {each["name"]: each for each in pod.get("volume") or []}
    disks["/"] = pod.get("ephemeral-storage") or {}
    return {name: (x.get("usedBytes"), x.get("availableBytes")) for name, x in disks.items()}


def _disk_readings(target: Target, disks: Json) -> Iterator[Reading]:
    places = [(each.name, each.path, each.size_limit) for each in target.volumes]
    for name, path, limit in [("/", "/", target.storage_limit), *places]:
        used, free = disks.get(name, (None, None))
        if used is not None and free is not None:
            yield disk_reading(
                _NAME, path, used, max(min(free, limit - used), 0) if limit else free
            )
