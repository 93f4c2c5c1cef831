"""jobtape collect"""

import os
from typing import Annotated

import typer

from jobtape.cli import options
from jobtape.settings import SETTINGS, SidecarConfig
from jobtape_archive.errors import UsageError


def command(
    store: options.StoreOption = options.DEFAULT_STORE,
    namespaces: Annotated[
        list[str] | None, options.namespace_option("Repeatable. Default: the context's.")
    ] = None,
    everywhere: Annotated[
        bool, typer.Option("--all-namespaces", "-A", help="Record pods in all namespaces.")
    ] = False,
    selector: options.SelectorOption = None,
    once: Annotated[bool, typer.Option("--once", help="Record what is there, and exit.")] = False,
    sync_interval: Annotated[
        str, typer.Option(metavar="TIME", help="The time between a running pod's writes.")
    ] = "60",
    log_source: Annotated[
        str, typer.Option(metavar="SOURCE", help="api, poll, or the node's files.")
    ] = "api",
    log_dir: Annotated[
        str, typer.Option(metavar="DIR", help="The node's log folder, for --log-source files.")
    ] = "/var/log/pods",
    sleep_interval: Annotated[
        str, typer.Option(metavar="TIME", help="The time between polls of one log.")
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
    rules: options.RulesOption = None,
    metrics_port: Annotated[
        int | None,
        typer.Option(metavar="PORT", min=1, max=65535, help="Serve /metrics and /healthz here."),
    ] = None,
    kubeconfig: options.KubeconfigOption = None,
    context: options.ContextOption = None,
) -> None:
    """Record pods that have no sidecar: their logs, specs, events and statuses.

    Example: jobtape collect -n ml -l team=vision --store s3://runs
    """
    from jobtape.recorders import loop
    from jobtape.recorders.collector.main import CollectOptions, collect
    from jobtape.recorders.collector.selection import PodSelection

    seconds = SETTINGS["sleep_interval"].check
    config = SidecarConfig(
        image="jobtape",  # it uses none; naming one saves looking up the default
        store=store,
        sync_interval=seconds(sync_interval, "--sync-interval"),
        sleep_interval=seconds(sleep_interval, "--sleep-interval"),
        log_source=SETTINGS["log_source"].check(log_source, "--log-source"),
        log_dir=log_dir,
    )
    if log_source == "files" and not os.path.isdir(log_dir):
        raise UsageError(f"There is no folder {log_dir}. Give --log-dir the node's pod logs.")
    selection = PodSelection.parse(None if everywhere else namespaces or [], selector, node, shard)
    wanted = CollectOptions(selection, once, notify, metrics_port, kubeconfig, context, rules)
    loop.run(collect(config, wanted))
