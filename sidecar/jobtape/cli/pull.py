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
        typer.Option(
            metavar="latest|NAME",
            help=(
                "Download only this checkpoint, with all its shards. `latest` is the newest whole "
                "checkpoint."
            ),
        ),
    ] = None,
    pod: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Download only the files that this pod stored."),
    ] = None,
    output: options.FormatOption = options.TextOrJson.text,
) -> None:
    """Download a run's output files and checkpoints, and verify their checksums.

    If the run has several replicas, each gets its own folder in DEST. If a replica was retried, the
    newest copy of a file keeps its path, and a different copy from an earlier pod goes to
    .earlier/POD/PATH. To continue an interrupted download, run the command again.

    Example: jobtape pull ml/train ./results --checkpoint latest
    """
    from jobtape_reader.query.spec import as_json
    from jobtape_reader.terminal.progress import shown_progress
    from jobtape_reader.terminal.stdout import show
    from jobtape_reader.transfer.pull import pull

    log = logging.getLogger(__name__)
    found = options.open_run(store, run, namespace)
    with shown_progress() as progress:
        paths, rows = pull(found, dest, checkpoint, progress, pod=pod)
    if output is options.TextOrJson.json:
        show(as_json({"run": found.full_name, "files": [row._asdict() for row in rows]}))
    elif paths:
        log.info("%d %s in %s.", len(paths), "file is" if len(paths) == 1 else "files are", dest)
    elif pod:
        log.info("The pod %s has no stored files.", pod)
    else:
        log.info(
            "%s has no stored files. To store a job's files, submit it with --outputs PATH.",
            found.full_name,
        )
