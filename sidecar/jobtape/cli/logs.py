"""jobtape logs"""

from datetime import UTC, datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jobtape.cli import options

if TYPE_CHECKING:
    from jobtape_reader.query.catalog import RunRecord


class LogFormat(StrEnum):
    text = "text"
    raw = "raw"
    jsonl = "jsonl"


def _names_option(kind: str, *short: str, note: str = "") -> Any:
    text = f"Show only the {kind}s that match this name or glob. Repeatable.{note}"
    return typer.Option(f"--{kind}", *short, metavar="NAME", help=text)


def _context_option(name: str, short: str, where: str) -> Any:
    return typer.Option(name, short, metavar="N", help=f"With --grep, also show N lines {where}.")


def command(
    run: options.RunArgument,
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.RunNamespaceOption = None,
    pod: Annotated[list[str] | None, _names_option("pod")] = None,
    replica: Annotated[list[str] | None, _names_option("replica")] = None,
    container: Annotated[
        list[str] | None, _names_option("container", "-c", note=" Default: all but jobtape's own.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help=(
                "Show lines from this time on: 10m (ago), 14:30, a date, or an RFC 3339 timestamp."
            ),
        ),
    ] = None,
    until: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Show lines up to this time, written as for --since."),
    ] = None,
    tail: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help=("Show only each container's last N lines. This applies after the other filters."),
        ),
    ] = None,
    grep: Annotated[
        str | None,
        typer.Option(
            metavar="REGEX", help="Show only the lines that match this regular expression."
        ),
    ] = None,
    after: Annotated[
        int | None, _context_option("--after-context", "-A", "after each match")
    ] = None,
    before: Annotated[
        int | None, _context_option("--before-context", "-B", "before each match")
    ] = None,
    context: Annotated[
        int | None,
        _context_option("--context", "-C", "before and after each match. -A and -B override this"),
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Show new lines until the run ends.")
    ] = False,
    wait: Annotated[
        bool,
        typer.Option(
            "--wait",
            help=(
                "Wait for the run to start, and then follow it. An attempt that has already ended "
                "is ignored."
            ),
        ),
    ] = False,
    timestamps: Annotated[
        bool, typer.Option("--timestamps", help="Print a timestamp before each line.")
    ] = False,
    output: Annotated[
        LogFormat,
        typer.Option(
            "--output",
            "-o",
            help=(
                "The output format. `text` and `jsonl` merge all containers by time. `raw` prints "
                "each container's exact bytes, one container after another."
            ),
        ),
    ] = LogFormat.text,
) -> None:
    """Print a run's logs, merged by time. Any place where lines may be missing is marked.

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
        before=before,
        after=after,
        context=context,
        tail=tail,
    )
    found = (_started_run if wait else options.open_run)(store, run, namespace)
    with stdout() as stream:
        print_logs(found, query, stream, output, timestamps=timestamps, follow=follow or wait)


def _started_run(store: str, run: str, namespace: str | None) -> "RunRecord":
    import psutil

    from jobtape_archive.store.client import open_store
    from jobtape_reader.query.names import in_namespace
    from jobtape_reader.query.waiting import until_started

    # On a busy machine, a short job can end while this program is still starting.
    asked = datetime.fromtimestamp(psutil.Process().create_time(), UTC)
    return until_started(open_store(store), in_namespace(run, namespace), asked)
