"""jobtape collect"""

import os
from contextlib import AsyncExitStack
from typing import Annotated

import typer

from jobtape.cli.options import DEFAULT_STORE, ContextOption, KubeconfigOption, StoreOption
from jobtape.settings import SETTINGS
from jobtape_archive.errors import UsageError


def command(
    store: StoreOption = DEFAULT_STORE,
    namespaces: Annotated[
        list[str] | None,
        typer.Option("--namespace", "-n", metavar="NS", help="Repeatable. Default: the context's."),
    ] = None,
    everywhere: Annotated[
        bool, typer.Option("--all-namespaces", "-A", help="Record pods in all namespaces.")
    ] = False,
    selector: Annotated[
        str | None,
        typer.Option("--selector", "-l", metavar="SELECTOR", help="Only pods with these labels."),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Record what is there, and exit.")] = False,
    sync_interval: Annotated[
        str, typer.Option(metavar="SECONDS", help="The time between a running pod's writes.")
    ] = "60",
    log_source: Annotated[
        str, typer.Option(metavar="SOURCE", help="api, poll, or the node's files.")
    ] = "api",
    log_dir: Annotated[
        str, typer.Option(metavar="DIR", help="The node's log folder, for --log-source files.")
    ] = "/var/log/pods",
    sleep_interval: Annotated[
        str, typer.Option(metavar="SECONDS", help="The time between polls of one log.")
    ] = "5",
    node: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only pods on this node: a DaemonSet.")
    ] = None,
    shard: Annotated[
        str, typer.Option(metavar="I/N", help="Only share I of N, from 0: a StatefulSet.")
    ] = "0/1",
    notify: Annotated[
        str | None,
        typer.Option(
            metavar="URL", envvar="JOBTAPE_NOTIFY", help="POST each change of a run's status here."
        ),
    ] = None,
    metrics_port: Annotated[
        int | None,
        typer.Option(metavar="PORT", min=1, max=65535, help="Serve /metrics and /healthz here."),
    ] = None,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Record pods that have no sidecar: their logs, specs, events and statuses.

    Example: jobtape collect -n ml -l team=vision --store s3://runs
    """
    from jobtape.recorders import loop
    from jobtape.recorders.collector.loop import Collector
    from jobtape.recorders.collector.run_changes import RunChanges
    from jobtape.recorders.collector.scope import Scope, Shard
    from jobtape.recorders.pod import Recording
    from jobtape_archive.common.tasks import background_tasks
    from jobtape_archive.store.client import open_store
    from jobtape_monitors.kube.client import connect
    from jobtape_monitors.kube.paths import checked_name
    from jobtape_monitors.logs.monitor import LogOptions
    from jobtape_monitors.objects.related import RelatedObjectCache
    from jobtape_monitors.objects.watched import WatchedObjectCache

    seconds = SETTINGS["sleep_interval"].check
    interval = seconds(sync_interval, "--sync-interval")
    logs = LogOptions(
        source=SETTINGS["log_source"].check(log_source, "--log-source"),
        log_dir=log_dir,
        poll_interval=seconds(sleep_interval, "--sleep-interval"),
    )
    if log_source == "files" and not os.path.isdir(log_dir):
        raise UsageError(f"There is no folder {log_dir}. Give --log-dir the node's pod logs.")
    scope = Scope(
        [None] if everywhere else [checked_name(n, "namespace") for n in {*(namespaces or ())}],
        selector,
        node if node is None else checked_name(node, "node"),
        Shard.parse(shard),
    )
    notifier = None
    if notify:
        from jobtape.recorders.collector.notifier import Notifier

        notifier = Notifier(notify, node)
    archive = open_store(store)

    async def collect() -> None:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(archive.close)
            kube = await stack.enter_async_context(connect(kubeconfig, context))
            if not scope.namespaces:
                scope.namespaces.append(checked_name(kube.namespace, "namespace"))
            related = RelatedObjectCache(kube)
            if not node:  # each node would be sent the events of all
                related = await stack.enter_async_context(
                    WatchedObjectCache(kube, scope.namespaces)
                )
            recording = Recording(
                kind="collector",
                store=archive,
                interval=interval,
                kube=kube,
                logs=logs,
                related=related,
            )
            runs = RunChanges(notifier.tell if notifier else None, scope.answers_for)
            collector = Collector(kube, recording, scope, runs)
            if notifier:
                await stack.enter_async_context(background_tasks(notifier.deliver()))
                stack.push_async_callback(notifier.drain)
            if metrics_port:
                from jobtape.recorders.collector.metrics import Metrics

                metrics = Metrics(collector, kube, archive, notifier)
                await stack.enter_async_context(metrics.served(metrics_port))
            await collector.run(once)

    loop.run(collect())
