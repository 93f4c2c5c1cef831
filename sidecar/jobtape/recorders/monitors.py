"""Chooses a recorder's monitors from its settings. A new monitor gets its line in `monitors_for`.

Each monitor is imported only where it is used, since every pod pays for a sidecar's memory.
"""

from functools import partial
from typing import TYPE_CHECKING

from jobtape.settings import SidecarConfig, stall_limit
from jobtape.settings.checkpoints import is_sharded, layout_of
from jobtape_archive.model.pods import PodInfo
from jobtape_archive.model.replicas import checkpoint_writers
from jobtape_archive.store.client import Store
from jobtape_monitors.monitor import Destination, MonitorFactory

if TYPE_CHECKING:
    from jobtape_monitors.files.monitor import FileMonitor
    from jobtape_monitors.kube.client import Kube
    from jobtape_monitors.objects.related import RelatedObjectCache
    from jobtape_monitors.resources.monitor import Sources


def monitors_for(
    config: SidecarConfig,
    kube: "Kube | None",
    *,
    related: "RelatedObjectCache | None" = None,
    tail: int | None = None,
    in_pod: bool = False,
    sources: "Sources | None" = None,
) -> dict[str, MonitorFactory]:
    """Return the monitors that the settings ask for, keyed by their names in messages.

    With no `kube`, those that need the API server are left out.
    `tail` keeps only each log's last lines. A recorder that is `in_pod` skips its own log.
    `sources` are where resource use is read from; see `resources.py`.
    """
    chosen = {
        "the logs": kube and config.monitor_logs and _logs(config, kube, tail, in_pod),
        "the objects": kube and config.monitor_spec and _objects(kube, related),
        "the outputs": bool(config.outputs) and partial(file_monitor, config),
        "the resources": sources and _resources(sources),
        "the progress": config.monitor_logs and config.stall_after != "off" and _progress(config),
        "the stacks": config.inspect and _stacks(),
    }
    return {subject: factory for subject, factory in chosen.items() if callable(factory)}


def file_monitor(config: SidecarConfig, destination: Destination) -> "FileMonitor | None":
    """Return a pod's monitor of output files, or None if another replica uploads them."""
    from jobtape_monitors.files.monitor import FileMonitor
    from jobtape_monitors.files.options import OutputOptions

    store, pod, _ = destination
    writers = writers_of(config, pod.replica)
    if config.outputs_shared and writers != [pod.replica]:
        return None
    options = OutputOptions(
        paths=config.outputs,
        writers=writers,
        each_marks=config.checkpoint_writers == "each",
        exclude=config.exclude,
        shared=config.outputs_shared,
        layout=layout_of(config),
        keep=config.keep_checkpoints,
        restores=bool(config.restore or config.restore_from),
        interval=config.sync_interval,
        tries=config.max_retries,
    )
    return FileMonitor(store, pod, options, partial(_attempt_pods, store, pod))


def writers_of(config: SidecarConfig, replica: str) -> list[str]:
    """Return the replicas whose parts make a checkpoint whole, as this replica sees it."""
    chosen = "all" if config.replicas and is_sharded(config) else config.checkpoint_writers
    return checkpoint_writers(replica, config.replicas, chosen, shared=config.outputs_shared)


def _logs(config: SidecarConfig, kube: "Kube", tail: int | None, in_pod: bool) -> MonitorFactory:
    from jobtape_monitors.logs.monitor import LogMonitor, LogOptions, SharedLogLimits

    options = LogOptions(
        source=config.log_source,
        log_dir=config.log_dir,
        poll_interval=config.sleep_interval,
        max_retries=config.max_retries,
        tail=tail,
        in_pod=in_pod,
    )
    return partial(LogMonitor, kube, options, SharedLogLimits())


def _objects(kube: "Kube", related: "RelatedObjectCache | None") -> MonitorFactory:
    from jobtape_monitors.objects.monitor import ObjectMonitor
    from jobtape_monitors.objects.related import RelatedObjectCache

    return partial(ObjectMonitor, related or RelatedObjectCache(kube))


def _resources(sources: "Sources") -> MonitorFactory:
    from jobtape_monitors.resources.monitor import ResourceMonitor

    return partial(ResourceMonitor, sources)


def _progress(config: SidecarConfig) -> MonitorFactory:
    from jobtape_monitors.progress.monitor import ProgressMonitor

    parse = partial(stall_limit, called="The annotation jobtape/stall-after")
    return partial(ProgressMonitor, stall_limit(config.stall_after), parse, config.outputs)


def _stacks() -> MonitorFactory:
    from jobtape_monitors.stacks.monitor import StackMonitor

    return StackMonitor


async def _attempt_pods(store: Store, pod: PodInfo) -> list[str]:
    """Return the folders of the pods that surely belong to this pod's attempt.

    Retention deletes old checkpoints from these folders. So if the submission is unknown, another
    pod counts only if it ran at the same time as this one.
    """
    from jobtape_reader.query.catalog import load_attempts

    attempts = await load_attempts(store, pod.namespace, pod.run, brief=True)
    others = [o for each in attempts for o in each.pods if o.info.submission == pod.submission]
    if not pod.submission:
        ends = [other.current_state.deleted or other.ended for other in others]
        others = [o for o, end in zip(others, ends, strict=True) if not end or end > pod.created]
    return list({pod.folder, *(other.info.folder for other in others)})
