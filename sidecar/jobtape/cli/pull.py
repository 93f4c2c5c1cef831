"""jobtape pull"""

from typing import Annotated

import typer

from jobtape.cli.options import (
    DEFAULT_STORE,
    RunArgument,
    RunNamespaceOption,
    StoreOption,
    open_run,
)


def command(
    run: RunArgument,
    dest: Annotated[str, typer.Argument(metavar="DEST", help="The folder to download into.")],
    store: StoreOption = DEFAULT_STORE,
    namespace: RunNamespaceOption = None,
    checkpoint: Annotated[
        str | None,
        typer.Option(metavar="latest|NAME", help="Take only this checkpoint, with all its shards."),
    ] = None,
) -> None:
    """Download the outputs of each replica's newest pod, and check them.

    With several replicas, each gets a folder in DEST. After a break, run it again.

    Example: jobtape pull ml/train ./results --checkpoint latest
    """
    import logging

    from jobtape_reader.terminal.progress import shown_progress
    from jobtape_reader.transfer.pull import pull

    log = logging.getLogger(__name__)
    found = open_run(store, run, namespace)
    with shown_progress() as progress:
        paths = pull(found, dest, checkpoint, progress)
    if paths:
        log.info("%d %s in %s.", len(paths), "file is" if len(paths) == 1 else "files are", dest)
    else:
        log.info("%s has no stored files. They are recorded with --outputs PATH.", found.full_name)
