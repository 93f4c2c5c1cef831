"""Chooses each recorder's sources of resource use, the best first.

Each is imported only where it is used, since every pod pays for a sidecar's memory.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from jobtape.settings import SidecarConfig
from jobtape_archive.model.samples import SHARED_MEMORY
from jobtape_monitors.resources.monitor import Sources
from jobtape_monitors.resources.source import Source
from jobtape_monitors.resources.sources.mounts import Mounts

if TYPE_CHECKING:
    from jobtape_monitors.kube.client import Kube


class NodeOptions(NamedTuple):
    """How a collector reads resource use from the nodes."""

    cgroup_dir: Path | None = None
    kubelet_insecure_tls: bool = False
    dcgm_url: str | None = None


def of_sidecar(config: SidecarConfig, kube: "Kube", *, in_pod: bool) -> Sources:
    from jobtape_monitors.resources.sources.job_cgroups import JobCgroups
    from jobtape_monitors.resources.sources.metrics_api import MetricsApi

    exact: list[Source] = [JobCgroups()] if config.inspect else []
    mounts = [Mounts(inspects=config.inspect)] if in_pod else []
    return Sources([*exact, MetricsApi(kube, for_many=False)], mounts)


def of_collector(options: NodeOptions, kube: "Kube") -> Sources:
    from jobtape_monitors.resources.sources.dcgm import DcgmExporter
    from jobtape_monitors.resources.sources.kubelet import KubeletDisks, KubeletUse
    from jobtape_monitors.resources.sources.metrics_api import MetricsApi
    from jobtape_monitors.resources.sources.node_cgroups import NodeCgroups

    kubelets = kube.kubelets(insecure=options.kubelet_insecure_tls)
    exact: list[Source] = [NodeCgroups(options.cgroup_dir)] if options.cgroup_dir else []
    return Sources(
        [*exact, KubeletUse(kubelets), MetricsApi(kube, for_many=True)],
        [KubeletDisks(kubelets)],
        [DcgmExporter(kube, options.dcgm_url)],
    )


def of_command(config: SidecarConfig) -> Sources:
    from jobtape_monitors.resources.sources.nvml import Nvml
    from jobtape_monitors.resources.sources.process_tree import ProcessTree

    folders = [*map(os.path.abspath, config.outputs or ["."]), SHARED_MEMORY]
    return Sources([ProcessTree()], [Mounts(folders)], [Nvml()])
