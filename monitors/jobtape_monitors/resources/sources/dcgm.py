"""GPU use and Xid errors from the dcgm-exporter on each pod's node."""

import asyncio
from dataclasses import dataclass, field
from functools import partial

import aiohttp
from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.model.fields import dig
from jobtape_archive.model.samples import Sample
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.kube.errors import KubeError
from jobtape_monitors.kube.paths import pods_path
from jobtape_monitors.resources.source import Reading, SharedReplies, Source, SourceError
from jobtape_monitors.resources.target import Target

_NAME = "dcgm-exporter"
_LOST = "GPU use and Xid errors are not recorded"
_SELECTORS = ("app=nvidia-dcgm-exporter", "app.kubernetes.io/name=dcgm-exporter")
_PREFIX = "DCGM_FI_DEV_"
_USED = ("GPU_UTIL", "FB_USED", "FB_FREE", "XID_ERRORS")
_LONGEST_REPLY = 8 * 2**20
_TIMEOUT = aiohttp.ClientTimeout(total=5)
_EXPORTERS_LAG, _POLL_SECONDS = 35, 5  # seconds; it asks the driver every 30


@dataclass
class Gpu:
    """What an exporter says of one GPU, or of one MIG slice."""

    pods: set[tuple[str, str]] = field(default_factory=set)  # namespace and name
    values: dict[str, float] = field(default_factory=dict)

    @property
    def last_xid(self) -> float:
        return self.values.get("XID_ERRORS", 0)


class DcgmExporter(Source):
    """Finds each node's exporter by its pod's labels, or at a `url` that may hold {host}."""

    name, interval, shortest_interval = _NAME, 30, 10

    def __init__(self, kube: Kube, url: str | None) -> None:
        self._kube, self._url = kube, url
        self._replies: SharedReplies[dict[str, Gpu]] = SharedReplies()
        self._found: dict[str, str] = {}  # the exporter's URL, by node
        self._last_xids: dict[str, dict[str, float]] = {}  # by pod and GPU

    async def read(self, target: Target, max_age: float) -> list[Reading]:
        if not (target.info.gpus and target.node):
            return []
        gpus = await self._replies.get(target.node, max_age, partial(self._scrape, target))
        # The exporter shows a GPU's last Xid for ever, so only a change is a new error. It stops
        # naming a pod that has ended, and may report the Xid that ended the pod only after that.
        last_xids, readings = self._last_xids.setdefault(target.info.uid, {}), []
        for uuid, gpu in gpus.items():
            is_ours = (target.info.namespace, target.info.name) in gpu.pods
            if is_ours or uuid in last_xids:
                is_news = gpu.last_xid > 0 and gpu.last_xid != last_xids.get(uuid, gpu.last_xid)
                last_xids[uuid] = gpu.last_xid
                sample = _sample(uuid, gpu.values if is_ours and target.containers else {})
                if is_news or (is_ours and target.containers):
                    readings.append(
                        Reading(replace(sample, xid=int(gpu.last_xid) if is_news else None))
                    )
        return readings

    async def read_after_exit(self, target: Target) -> list[Reading]:
        if target.has_failed and not target.containers and self._last_xids.get(target.info.uid):
            for _ in range(_EXPORTERS_LAG // _POLL_SECONDS):
                await asyncio.sleep(_POLL_SECONDS)
                if readings := await self.read(target, _POLL_SECONDS / 2):
                    return readings
        return []

    def forget(self, target: Target) -> None:
        self._last_xids.pop(target.info.uid, None)

    async def _scrape(self, target: Target) -> dict[str, Gpu]:
        node = str(target.node)
        url = self._found.pop(node, None) or await self._find(node, target.node_address or node)
        try:
            async with (
                aiohttp.ClientSession(timeout=_TIMEOUT, raise_for_status=True) as session,
                session.get(url, allow_redirects=False) as reply,
            ):
                body = bytearray()
                while len(body) < _LONGEST_REPLY and (chunk := await reply.content.readany()):
                    body += chunk
            gpus = parse(body.decode(errors="replace"))
        except (aiohttp.ClientError, OSError, ValueError):
            raise SourceError(
                f"{_LOST}: dcgm-exporter does not answer with its metrics. Check that the "
                "collector can reach dcgm-exporter, or set --dcgm-url."
            ) from None
        self._found[node] = url
        return gpus

    async def _find(self, node: str, node_address: str) -> str:
        if self._url:
            return self._url.replace("{host}", _as_host(node_address))
        for selector in _SELECTORS:
            query = {"labelSelector": selector, "fieldSelector": f"spec.nodeName={node}"}
            try:
                pods = await self._kube.list(pods_path(None), **query)
            except KubeError:
                raise SourceError(
                    f"{_LOST}: to find dcgm-exporter, the collector must be able to list the pods "
                    "of all namespaces. Grant that permission, or set --dcgm-url."
                ) from None
            for address in filter(None, (dig(pod, "status", "podIP") for pod in pods)):
                return f"http://{_as_host(address)}:9400/metrics"
        raise SourceError(f"{_LOST}: the node has no dcgm-exporter. Install it, or set --dcgm-url.")


def parse(text: str) -> dict[str, Gpu]:
    """Return the GPUs in an exporter's metrics, by UUID. Raises ValueError for other text."""
    from prometheus_client.parser import text_string_to_metric_families

    wanted = tuple(f"{_PREFIX}{name}{{" for name in _USED)
    lines = (line for line in text.split("\n") if line.startswith(wanted))
    gpus: dict[str, Gpu] = {}
    for family in text_string_to_metric_families("\n".join(lines)):
        for metric in family.samples:
            labels = metric.labels
            uuid = labels.get("UUID") or labels.get("uuid") or labels.get("gpu", "")
            if "GPU_I_ID" in labels:
                uuid += f"/{labels['GPU_I_ID']}"
            gpu = gpus.setdefault(uuid, Gpu())
            if 0 <= metric.value < 2**31:  # DCGM has huge numbers for what it cannot measure
                gpu.values[metric.name.removeprefix(_PREFIX)] = metric.value
            namespace = labels.get("namespace") or labels.get("pod_namespace", "")
            gpu.pods.add((namespace, labels.get("pod") or labels.get("pod_name", "")))
    return gpus


def _sample(uuid: str, values: dict[str, float]) -> Sample:
    busy, used, free = (values.get(name) for name in ("GPU_UTIL", "FB_USED", "FB_FREE"))
    return Sample(
        time=clock.now(),
        source=_NAME,
        gpu=uuid,
        gpu_utilization=None if busy is None else busy / 100,
        gpu_memory_bytes=None if used is None else int(used * 2**20),
        gpu_memory_total_bytes=None if used is None or free is None else int(used + free) * 2**20,
    )


def _as_host(address: str) -> str:
    return f"[{address}]" if ":" in address else address
