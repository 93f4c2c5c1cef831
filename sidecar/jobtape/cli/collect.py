"""jobtape collect"""

import os
from pathlib import Path
from typing import Annotated

import typer

from jobtape.cli import options
from jobtape.settings import SETTINGS, SidecarConfig
from jobtape_archive.errors import UsageError


def command(
    store: options.StoreOption = options.DEFAULT_STORE,
    namespaces: Annotated[
        list[str] | None,
        options.namespace_option(
            "Record pods in this namespace. Repeatable. Default: that of the kubeconfig context."
        ),
    ] = None,
    everywhere: Annotated[
        bool, typer.Option("--all-namespaces", "-A", help="Record pods in all namespaces.")
    ] = False,
    selector: options.SelectorOption = None,
    once: Annotated[
        bool, typer.Option("--once", help="Record the pods that exist now, and then exit.")
    ] = False,
    sync_interval: Annotated[
        str,
        typer.Option(
            metavar="TIME", help="The time between writes to the store for each running pod."
        ),
    ] = "60",
    log_source: Annotated[
        str,
        typer.Option(
            metavar="SOURCE",
            help=(
                "How to read logs: `api` streams them from the API server, `poll` requests them at "
                "intervals, and `files` reads the node's log files."
            ),
        ),
    ] = "api",
    log_dir: Annotated[
        str,
        typer.Option(metavar="DIR", help="The node's folder of pod logs, for --log-source files."),
    ] = "/var/log/pods",
    sleep_interval: Annotated[
        str,
        typer.Option(
            metavar="TIME", help="The time between two requests for a log that is being polled."
        ),
    ] = "5",
    node: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Record only pods on this node. Use this in a DaemonSet."
        ),
    ] = None,
    shard: Annotated[
        str,
        typer.Option(
            metavar="I/N",
            help=(
                "Divide the pods among N collectors, and record share I, counted from 0. Use this "
                "in a StatefulSet."
            ),
        ),
    ] = "0/1",
    notify: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="JOBTAPE_NOTIFY",
            help="Send a POST request to this URL when a run changes status.",
        ),
    ] = None,
    notify_on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIST",
            help=(
                "Which changes to send, separated by commas: a status such as `failed`, `statuses` "
                "for all of them, `stalled`, `resumed`, `blocked` (a pod cannot start), or "
                "`problems` (failed, unknown, blocked and stalled). Default: every status."
            ),
        ),
    ] = None,
    base_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="The viewer's URL. Each notification then links to the run's page."
        ),
    ] = None,
    stall_after: Annotated[
        str, typer.Option(metavar="TIME", help=SETTINGS["stall_after"].help)
    ] = "auto",
    monitor_resources: Annotated[
        bool, typer.Option(help=SETTINGS["monitor_resources"].help)
    ] = True,
    cgroup_dir: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            envvar="JOBTAPE_CGROUP_DIR",
            help=(
                "Where the node's /sys/fs/cgroup is mounted. The collector reads exact memory "
                "peaks and CPU throttling from it."
            ),
        ),
    ] = None,
    kubelet_insecure_tls: Annotated[
        bool,
        typer.Option(
            "--kubelet-insecure-tls",
            help=(
                "Send the collector's credentials to kubelets even if their TLS certificates "
                "cannot be verified."
            ),
        ),
    ] = False,
    dcgm_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help=(
                "The URL of dcgm-exporter's GPU metrics, in which {host} stands for the pod's "
                "node. Default: find the exporter by its labels."
            ),
        ),
    ] = None,
    rules: options.RulesOption = None,
    metrics_port: Annotated[
        int | None,
        typer.Option(
            metavar="PORT", min=1, max=65535, help="Serve /metrics and /healthz on this port."
        ),
    ] = None,
    kubeconfig: options.KubeconfigOption = None,
    context: options.ContextOption = None,
) -> None:
    """Record pods that have no sidecar: their logs, specs, events, statuses and resource use.

    Example: jobtape collect -n ml -l team=vision --store s3://runs
    """
    from jobtape.recorders import loop
    from jobtape.recorders.collector.main import CollectOptions, collect
    from jobtape.recorders.collector.selection import PodSelection
    from jobtape.recorders.collector.subscription import parse_subscription
    from jobtape.recorders.collector.urls import checked_url
    from jobtape.recorders.resources import NodeOptions

    seconds = SETTINGS["sleep_interval"].check
    config = SidecarConfig(
        image="jobtape",  # unused, but giving it avoids the slow lookup of the default
        store=store,
        sync_interval=seconds(sync_interval, "--sync-interval"),
        sleep_interval=seconds(sleep_interval, "--sleep-interval"),
        log_source=SETTINGS["log_source"].check(log_source, "--log-source"),
        log_dir=log_dir,
        stall_after=SETTINGS["stall_after"].check(stall_after, "--stall-after"),
        monitor_resources=monitor_resources,
    )
    if cgroup_dir and not cgroup_dir.is_dir():
        raise UsageError(
            f"There is no folder {cgroup_dir}. Set --cgroup-dir to where the node's /sys/fs/cgroup "
            "is mounted."
        )
    if dcgm_url:
        checked_url(dcgm_url.replace("{host}", "node"), "--dcgm-url")
    for flag, value in [("--notify-on", notify_on), ("--base-url", base_url)]:
        if value and not notify:
            raise UsageError(f"{flag} does nothing without --notify. Add --notify URL.")
    if log_source == "files" and not os.path.isdir(log_dir):
        raise UsageError(
            f"There is no folder {log_dir}. Set --log-dir to where the node's /var/log/pods is "
            "mounted."
        )
    selection = PodSelection.parse(None if everywhere else namespaces or [], selector, node, shard)
    wanted = CollectOptions(
        selection,
        once,
        notify,
        metrics_port,
        kubeconfig,
        context,
        rules,
        parse_subscription(notify_on or []),
        base_url,
        NodeOptions(cgroup_dir, kubelet_insecure_tls, dcgm_url and dcgm_url.strip()),
    )
    loop.run(collect(config, wanted))
