"""Puts a collector together: its watches, its notifier and its metrics."""

from contextlib import AsyncExitStack
from pathlib import Path
from typing import NamedTuple

from jobtape.recorders import resources
from jobtape.recorders.collector.labels import RunLabels
from jobtape.recorders.collector.loop import Collector
from jobtape.recorders.collector.run_changes import RunChanges
from jobtape.recorders.collector.selection import PodSelection
from jobtape.recorders.collector.subscription import STATUSES
from jobtape.recorders.loop import OnStop, on_stop_signal
from jobtape.recorders.monitors import monitors_for
from jobtape.recorders.pod import Recording
from jobtape.recorders.stalls.runs import StallWatches
from jobtape.settings import SidecarConfig
from jobtape_archive.common.tasks import background_tasks
from jobtape_archive.format.heartbeats import SharedHeartbeat
from jobtape_archive.store.client import open_store
from jobtape_monitors.kube.client import connect
from jobtape_monitors.kube.paths import checked_name
from jobtape_monitors.objects.related import RelatedObjectCache
from jobtape_monitors.objects.watched import WatchedObjectCache
from jobtape_reader.runs.diagnoses import Diagnoses

_DRAIN_ONCE, _DRAIN_AT_SIGTERM = 120, 4  # seconds; the second fits the rest of the grace period


class CollectOptions(NamedTuple):
    """The options of a collector, apart from the settings that it shares with a sidecar."""

    selection: PodSelection  # with no namespaces, the context's
    once: bool = False
    notify: str | None = None
    metrics_port: int | None = None
    kubeconfig: Path | None = None
    context: str | None = None
    rules: Path | None = None
    notify_on: frozenset[str] = STATUSES
    base_url: str | None = None
    nodes: resources.NodeOptions = resources.NodeOptions()


async def collect(
    config: SidecarConfig, options: CollectOptions, on_stop: OnStop = on_stop_signal
) -> None:
    """Record the selected pods until SIGTERM, or once."""
    selection, notifier = options.selection, None
    reader_store = open_store(config.store)  # a second client, as readers have their own event loop
    diagnoses = Diagnoses(reader_store, options.rules)
    if options.notify:  # it and the metrics are imported only where they are used, to save memory
        from jobtape.recorders.collector.diagnoser import Diagnoser
        from jobtape.recorders.collector.notifier import Notifier

        diagnoser = Diagnoser(reader_store, diagnoses.signatures)
        notifier = Notifier(
            options.notify,
            selection.node,
            diagnoser,
            wanted=options.notify_on,
            base_url=options.base_url,
        )
    store = open_store(config.store)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(store.close)
        kube = await stack.enter_async_context(connect(options.kubeconfig, options.context))
        if not selection.namespaces:
            selection = selection._replace(namespaces=[checked_name(kube.namespace, "namespace")])
        related = RelatedObjectCache(kube)
        if not selection.node:  # otherwise every node would receive the whole cluster's events
            related = await stack.enter_async_context(
                WatchedObjectCache(kube, selection.namespaces)
            )
        sources = resources.of_collector(options.nodes, kube) if config.monitor_resources else None
        recording = Recording(
            kind="collector",
            store=store,
            interval=config.sync_interval,
            monitors=monitors_for(config, kube, related=related, sources=sources),
            shared_heartbeat=SharedHeartbeat(store, config.sync_interval),
        )
        runs = RunChanges(notifier.notify if notifier else None, selection.owns_run)
        labels = RunLabels(related) if notifier else None
        collector = Collector(
            kube,
            recording,
            selection,
            runs,
            reads_node_files=config.log_source == "files",
            stalls=StallWatches(notifier.notify_stall if notifier else None),
            labels=labels,
            diagnoses=diagnoses,
        )
        if notifier:
            notifier.labels = labels
            await stack.enter_async_context(background_tasks(notifier.deliver()))
            stack.push_async_callback(
                notifier.drain, _DRAIN_ONCE if options.once else _DRAIN_AT_SIGTERM
            )
        if options.metrics_port:
            from jobtape.recorders.collector.metrics import Metrics

            metrics = Metrics(collector, kube, store, notifier)
            await stack.enter_async_context(metrics.served(options.metrics_port))
        await collector.run(options.once, on_stop)
