"""jobtape dump"""

from contextlib import suppress
from typing import Annotated

import typer

from jobtape.cli.options import DEFAULT_STORE, ContextOption, KubeconfigOption, StoreOption
from jobtape.settings import SETTINGS
from jobtape_archive.common import clock
from jobtape_archive.errors import UsageError
from jobtape_reader.query.times import from_stamp, to_stamp

_ONE_DUMP_HOLDS = 60  # seconds, as a heartbeat's interval


def command(
    run: Annotated[str, typer.Option(metavar="NAME", help="The run to store the pods under.")],
    store: StoreOption = DEFAULT_STORE,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", metavar="NS", help="Default: the context's.")
    ] = None,
    selector: Annotated[
        str | None,
        typer.Option("--selector", "-l", metavar="SELECTOR", help="Only pods with these labels."),
    ] = None,
    tail: Annotated[
        int, typer.Option(metavar="LINES", min=1, help="The last lines of each container.")
    ] = 6000,
    every: Annotated[
        str | None, typer.Option(metavar="TIME", help="Repeat until SIGTERM: 90s, 30m, 6h.")
    ] = None,
    kubeconfig: KubeconfigOption = None,
    context: ContextOption = None,
) -> None:
    """Store a snapshot of a service's pods: their last lines, specs and events.

    Example: jobtape dump --run agent -n ops -l app=agent --every 30m
    """
    from jobtape.recorders import loop
    from jobtape.recorders.dump import Dump
    from jobtape.recorders.pod import Recording
    from jobtape_archive.store.client import open_store
    from jobtape_monitors.kube.client import connect
    from jobtape_monitors.logs.monitor import LogOptions
    from jobtape_monitors.objects.related import RelatedObjectCache

    if not SETTINGS["run"].check(run, "--run"):
        raise UsageError("--run is empty. Give the dump a name.")
    seconds = None if every is None else _seconds(every)
    archive = open_store(store)

    async def dump() -> None:
        async with connect(kubeconfig, context) as kube:
            recording = Recording(
                kind="dump",
                store=archive,
                interval=seconds or _ONE_DUMP_HOLDS,
                kube=kube,
                logs=LogOptions(source="poll", tail=tail),
                related=RelatedObjectCache(kube),
            )
            dump = Dump(kube, recording, run, namespace or kube.namespace, selector)
            try:
                await (dump.repeat(seconds) if seconds else dump.once())
            finally:
                await archive.close()

    loop.run(dump())


def _seconds(every: str) -> float:
    now = clock.now()
    with suppress(UsageError):
        if (seconds := (now - from_stamp(to_stamp(f"{every} ago", now))).total_seconds()) >= 1:
            return seconds
    raise UsageError(f"--every is {every!r:.40}, but must be a second or more: 90s, 30m or 6h.")
