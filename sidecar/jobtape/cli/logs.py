"""jobtape logs"""

from enum import StrEnum
from typing import Annotated

import typer

from jobtape.cli.options import (
    DEFAULT_STORE,
    RunArgument,
    RunNamespaceOption,
    StoreOption,
    open_run,
)


class LogFormat(StrEnum):
    text = "text"
    raw = "raw"
    jsonl = "jsonl"


def command(
    run: RunArgument,
    store: StoreOption = DEFAULT_STORE,
    namespace: RunNamespaceOption = None,
    pod: Annotated[
        list[str] | None,
        typer.Option("--pod", metavar="NAME", help="Only this pod. A glob; repeatable."),
    ] = None,
    replica: Annotated[
        list[str] | None,
        typer.Option("--replica", metavar="NAME", help="Only this replica. A glob; repeatable."),
    ] = None,
    container: Annotated[
        list[str] | None,
        typer.Option(
            "--container",
            "-c",
            metavar="NAME",
            help="Only this container. A glob; repeatable. Default: all but jobtape's own.",
        ),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="From this time: 10m, 14:30, a date, or RFC 3339."),
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time.")] = None,
    tail: Annotated[
        int | None,
        typer.Option(metavar="N", help="Each container's last N lines, after the other filters."),
    ] = None,
    grep: Annotated[
        str | None, typer.Option(metavar="REGEX", help="Only the lines that match.")
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Show new lines until the run ends.")
    ] = False,
    timestamps: Annotated[
        bool, typer.Option("--timestamps", help="Put its time before each line.")
    ] = False,
    output: Annotated[
        LogFormat,
        typer.Option(
            "--output",
            "-o",
            help="text and jsonl merge by time. raw is each container's own bytes, in turn.",
        ),
    ] = LogFormat.text,
) -> None:
    """Print a run's logs, merged by time, with any gap shown where it falls.

    Example: jobtape logs ml/train --replica worker-0 --since 10m --grep loss
    """
    from jobtape_reader.query.logs.query import make_query
    from jobtape_reader.terminal.logs import print_logs
    from jobtape_reader.terminal.stdout import stdout

    query = make_query(
        pods=pod or (),
        replicas=replica or (),
        containers=container or (),
        since=since,
        until=until,
        grep=grep,
        tail=tail,
    )
    found = open_run(store, run, namespace)
    with stdout() as stream:
        print_logs(found, query, stream, output, timestamps=timestamps, follow=follow)
