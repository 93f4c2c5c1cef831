"""jobtape ls"""

from typing import Annotated

import typer

from jobtape.cli.options import (
    DEFAULT_STORE,
    FormatOption,
    NamespaceFilterOption,
    StoreOption,
    TextOrJson,
    complete_run,
)


def command(
    run: Annotated[
        str | None,
        typer.Argument(
            metavar="[RUN]", help="List this run's pods instead.", autocompletion=complete_run
        ),
    ] = None,
    store: StoreOption = DEFAULT_STORE,
    namespace: NamespaceFilterOption = None,
    output: FormatOption = TextOrJson.text,
) -> None:
    """List the recorded runs, the newest last, or the pods of one.

    Example: jobtape ls ml/train --store s3://runs
    """
    import logging

    import orjson

    from jobtape_archive.store.client import open_store
    from jobtape_reader.query.catalog import find_run, list_runs
    from jobtape_reader.query.damage import raise_if_damaged
    from jobtape_reader.query.names import in_namespace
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
    if output is TextOrJson.json:
        show(orjson.dumps(rows, option=orjson.OPT_INDENT_2 | orjson.OPT_UTC_Z).decode())
    elif rows:
        show(runs_table(rows) if run is None else pods_table(runs[0], rows))
    raise_if_damaged(error for found in runs for error in found.damaged)
