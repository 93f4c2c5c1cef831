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
        typer.Option(metavar="URL", envvar="JOBTAPE_NOTIFY", help="POST the changes of runs here."),
    ] = None,
    notify_on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIST",
            help="What to send: statuses, stalled, resumed, blocked, or problems for all bad ones. "
            "Default: every status.",
        ),
    ] = None,
    base_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The address of the viewer, to which notifications link."),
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
            help="The node's /sys/fs/cgroup, for peaks and throttling.",
        ),
    ] = None,
    kubelet_insecure_tls: Annotated[
        bool,
        typer.Option(
            "--kubelet-insecure-tls",
            help="Send the credentials to kubelets whose certificates cannot be verified.",
        ),
    ] = False,
    dcgm_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="dcgm-exporter's metrics; {host} is a pod's node. Default: find it by its labels.",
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
        image="jobtape",  # it uses none; naming one saves looking up the default
        store=store,
        sync_interval=seconds(sync_interval, "--sync-interval"),
        sleep_interval=seconds(sleep_interval, "--sleep-interval"),
        log_source=SETTINGS["log_source"].check(log_source, "--log-source"),
        log_dir=log_dir,
        stall_after=SETTINGS["stall_after"].check(stall_after, "--stall-after"),
        monitor_resources=monitor_resources,
    )
    if cgroup_dir and not cgroup_dir.is_dir():
        raise UsageError(f"There is no folder {cgroup_dir}. Give --cgroup-dir the node's cgroups.")
    if dcgm_url:
        checked_url(dcgm_url.replace("{host}", "node"), "--dcgm-url")
    for flag, value in [("--notify-on", notify_on), ("--base-url", base_url)]:
        if value and not notify:
            raise UsageError(f"{flag} does nothing without --notify. Add it.")
    if log_source == "files" and not os.path.isdir(log_dir):
        raise UsageError(f"There is no folder {log_dir}. Give --log-dir the node's pod logs.")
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
