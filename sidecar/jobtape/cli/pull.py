"""jobtape pull"""

import logging
from typing import Annotated

import typer

from jobtape.cli import options


def command(
    run: options.RunArgument,
    dest: Annotated[str, typer.Argument(metavar="DEST", help="The folder to download into.")],
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.RunNamespaceOption = None,
    checkpoint: Annotated[
        str | None,
        typer.Option(metavar="latest|NAME", help="Take only this checkpoint, with all its shards."),
    ] = None,
) -> None:
    """Download the outputs of each replica's newest pod, and check them.

    With several replicas, each gets a folder in DEST. After a break, run it again.

    Example: jobtape pull ml/train ./results --checkpoint latest
    """
    from jobtape_reader.terminal.progress import shown_progress
    from jobtape_reader.transfer.pull import pull

    log = logging.getLogger(__name__)
    found = options.open_run(store, run, namespace)
    with shown_progress() as progress:
        paths = pull(found, dest, checkpoint, progress)
    if paths:
        log.info("%d %s in %s.", len(paths), "file is" if len(paths) == 1 else "files are", dest)
    else:
        log.info("%s has no stored files. They are recorded with --outputs PATH.", found.full_name)
