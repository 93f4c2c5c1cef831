"""jobtape ls"""

import logging
from typing import Annotated

import typer

from jobtape.cli import options


def command(
    run: Annotated[
        str | None,
        typer.Argument(
            metavar="[RUN]",
            help="List this run's pods instead.",
            autocompletion=options.complete_run,
        ),
    ] = None,
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.NamespaceFilterOption = None,
    output: options.FormatOption = options.TextOrJson.text,
) -> None:
    """List the recorded runs, the newest last, or the pods of one.

    Example: jobtape ls ml/train --store s3://runs
    """
    from jobtape_archive.store.client import open_store
    from jobtape_reader.query.catalog import find_run, list_runs
    from jobtape_reader.query.damage import raise_if_damaged
    from jobtape_reader.query.names import in_namespace
    from jobtape_reader.query.spec import as_json
    from jobtape_reader.query.summary import pod_rows, run_rows
    from jobtape_reader.terminal.stdout import show
    from jobtape_reader.terminal.tables import pods_table, runs_table

    archive = open_store(store)
    if run is None:
        runs = list_runs(archive, namespace)
        rows = run_rows(runs)
        if not runs:
            where = f"namespace {namespace} of {archive.url}" if namespace else archive.url
            logging.getLogger(__name__).info("No runs in %s.", where)
    else:
        runs = [find_run(archive, in_namespace(run, namespace))]
        rows = pod_rows(runs[0])
    if output is options.TextOrJson.json:
        show(as_json(rows))
    elif rows:
        show(runs_table(rows) if run is None else pods_table(runs[0], rows))
    raise_if_damaged(error for found in runs for error in found.damaged)
