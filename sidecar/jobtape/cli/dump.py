"""jobtape dump"""

from typing import Annotated

import typer

from jobtape.cli import options
from jobtape.settings import SETTINGS
from jobtape_archive.common.durations import parse_duration
from jobtape_archive.errors import UsageError


def command(
    run: Annotated[
        str, typer.Option(metavar="NAME", help="The run name to store the snapshot under.")
    ],
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.ClusterNamespaceOption = None,
    selector: options.SelectorOption = None,
    tail: Annotated[
        int,
        typer.Option(
            metavar="LINES", min=1, help="How many of each container's last log lines to store."
        ),
    ] = 6000,
    every: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help=(
                "Take a snapshot at this interval, such as 90s, 30m or 6h, until stopped. Default: "
                "take one and exit."
            ),
        ),
    ] = None,
    kubeconfig: options.KubeconfigOption = None,
    context: options.ContextOption = None,
) -> None:
    """Store a snapshot of a service's pods: their last log lines, specs and events.

    Example: jobtape dump --run agent -n ops -l app=agent --every 30m
    """
    from jobtape.recorders import loop
    from jobtape.recorders.dump import DumpOptions, dump

    if not SETTINGS["run"].check(run, "--run"):
        raise UsageError("--run is empty. Give the dump a name.")
    seconds = None if every is None else parse_duration(every, bare_seconds=True) or 0
    if seconds is not None and not 1 <= seconds <= 1e9:
        raise UsageError(f"--every is {every!r:.40}, but must be a second or more: 90s, 30m or 6h.")
    loop.run(dump(DumpOptions(store, run, tail, namespace, selector, seconds, kubeconfig, context)))
