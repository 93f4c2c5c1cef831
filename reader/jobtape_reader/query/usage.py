"""Sums up what each container of a run used, against its limits."""

import msgspec

from jobtape_archive.common.names import natural_key
from jobtape_archive.model.pods import OWN_CONTAINERS
from jobtape_archive.model.quantities import parse_quantity
from jobtape_archive.model.samples import Sample
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.samples import totals_of, xids_of


class VolumeUse(msgspec.Struct, kw_only=True, frozen=True):
    """A volume at its fullest."""

    path: str
    used_bytes: int | None
    free_bytes: int | None
    source: str


class GpuUse(msgspec.Struct, kw_only=True, frozen=True):
    gpu: str
    utilization: float | None  # on average
    memory_peak_bytes: int | None
    memory_total_bytes: int | None
    xids: list[int]
    source: str


class Usage(msgspec.Struct, kw_only=True):
    """One row of `jobtape top`. Its fields are those of the JSON, and None is unknown."""

    pod: str
    replica: str
    container: str
    source: str | None = None
    memory_bytes: int | None = None  # the last that was seen
    memory_peak_bytes: int | None = None
    memory_limit_bytes: int | None = None
    cpu_cores: float | None = None  # on average
    cpu_peak_cores: float | None = None
    cpu_limit_cores: float | None = None
    cpu_throttled: float | None = None
    volumes: list[VolumeUse] = []  # the pod's, in its first row
    gpus: list[GpuUse] = []


def usage_rows(run: RunRecord) -> list[Usage]:
    """Return a row for each container, with each replica's pods together."""
    return [row for pod in run.pods_by_replica for row in usage_of(pod)]


def usage_of(pod: PodRecord) -> list[Usage]:
    totals, containers = totals_of(pod), pod.state.containers if pod.state else []
    sampled = {subject.container: total for subject, total in totals.items() if subject.container}
    limits = {each.name: each.memory_limit for each in containers}
    names = [each.name for each in containers if each.role == "job"]
    names = [name for name in dict.fromkeys([*names, *sampled]) if name not in OWN_CONTAINERS]
    rows = [_row(pod, name, sampled.get(name), limits.get(name)) for name in names or ["main"]]
    xids = xids_of(pod)
    for subject, total in sorted(totals.items(), key=lambda item: natural_key(str(item[0]))):
        if subject.volume:
            sizes = {"used_bytes": total.disk_used_bytes, "free_bytes": total.disk_free_bytes}
            rows[0].volumes.append(VolumeUse(path=subject.volume, source=total.source, **sizes))
        elif subject.gpu:
            rows[0].gpus.append(
                GpuUse(
                    gpu=subject.gpu,
                    utilization=total.gpu_utilization,
                    memory_peak_bytes=total.gpu_memory_bytes,
                    memory_total_bytes=total.gpu_memory_total_bytes,
                    xids=[each.xid for each in xids if each.gpu == subject.gpu and each.xid],
                    source=total.source,
                )
            )
    return rows


def _row(pod: PodRecord, container: str, total: Sample | None, limit: str | None) -> Usage:
    row = Usage(pod=pod.info.name, replica=pod.info.replica, container=container)
    if not total:
        row.memory_limit_bytes = int(parse_quantity(limit) or 0) or None
        return row
    measured = (name for name in Usage.__struct_fields__ if name in Sample.__struct_fields__)
    return msgspec.structs.replace(row, **{name: getattr(total, name) for name in measured})
