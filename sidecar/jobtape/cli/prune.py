"""jobtape prune"""

import logging
from datetime import datetime
from typing import Annotated

import typer

from jobtape.cli import options
from jobtape_archive.common import clock


def command(
    older_than: Annotated[
        str,
        typer.Option(
            metavar="AGE", help="Select runs that ended longer ago than this, such as 30d or 12h."
        ),
    ],
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.NamespaceFilterOption = None,
    yes: Annotated[
        bool,
        typer.Option("--yes", help="Delete the runs. Without this flag, they are only listed."),
    ] = False,
) -> None:
    """Delete old runs from the store, with all their attempts and checkpoints.

    Example: jobtape prune --older-than 30d --yes
    """
    from jobtape_archive.common.durations import format_duration
    from jobtape_archive.common.printable import one_line
    from jobtape_archive.store.blocking import wait
    from jobtape_archive.store.client import open_store
    from jobtape_reader.query.times import to_stamp
    from jobtape_reader.runs.indexer import forget_deleted_runs
    from jobtape_reader.transfer.prune import delete_run, old_runs

    log = logging.getLogger(__name__)
    before = datetime.fromisoformat(to_stamp(older_than))
    archive = open_store(store)
    count, old = 0, wait(old_runs(archive, namespace, before))
    for run in old:
        if not yes or wait(delete_run(archive, run, before)):
            count += 1
            age = format_duration(clock.now() - run.last_heard)
            typer.echo(one_line(f"{run.namespace}/{run.name}  {run.status}  {age} ago"))
    for each in {run.namespace for run in old if yes}:
        wait(forget_deleted_runs(archive, each))
    runs = "1 run" if count == 1 else f"{count} runs"
    if not count:
        log.info("No run in %s ended that long ago.", archive.url)
    elif yes:
        log.info("Deleted %s.", runs)
    else:
        log.info("Nothing was deleted. Add --yes to delete %s.", runs)
