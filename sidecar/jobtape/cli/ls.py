"""jobtape ls"""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobtape.cli import options

if TYPE_CHECKING:
    from jobtape_reader.query.catalog import RunRecord
    from jobtape_reader.runs.filters import RunFilter

log = logging.getLogger(__name__)


def command(
    run: Annotated[
        str | None,
        typer.Argument(
            metavar="[RUN]",
            help=(
                "A run whose pods to list. With a glob, such as 'train-*', list the runs whose "
                "names match."
            ),
            autocompletion=options.complete_run,
        ),
    ] = None,
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.NamespaceFilterOption = None,
    status: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIST",
            help=(
                "List only attempts with one of these statuses, such as failed,stopped. `stalled` "
                "is accepted too."
            ),
        ),
    ] = None,
    category: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIST",
            help=(
                "List only attempts whose diagnosis has one of these categories or causes, such as "
                "out-of-memory."
            ),
        ),
    ] = None,
    since: options.SinceOption = None,
    selector: options.RunSelectorOption = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="List only the newest N rows.")
    ] = None,
    attempts: Annotated[
        bool,
        typer.Option(
            "--attempts", help="List every attempt, not only the newest attempt of each run."
        ),
    ] = False,
    refresh: options.RefreshOption = False,
    rules: options.RulesOption = None,
    output: options.FormatOption = options.TextOrJson.text,
) -> None:
    """List the recorded runs, with the newest last, or list the pods of one run.

    Filters search every attempt, so they also find a failure that a later attempt has replaced.

    Example: jobtape ls --status failed --since 12h --store s3://runs
    """
    from jobtape_reader.runs.filters import is_glob, make_filter

    wanted = make_filter(
        namespace=namespace,
        name=run,
        status=status or (),
        category=category or (),
        since=since,
        selector=selector,
        attempts=attempts,
        limit=limit,
    )
    as_json = output is options.TextOrJson.json
    has_filter = status or category or since or selector or attempts or limit
    if run is None or is_glob(run) or has_filter:
        _list_runs(store, wanted, rules, refresh=refresh, as_json=as_json)
    else:
        _list_pods(options.open_run(store, run, namespace, refresh=refresh), as_json=as_json)


def _list_runs(
    url: str, wanted: "RunFilter", rules: Path | None, *, refresh: bool, as_json: bool
) -> None:
    from jobtape_archive.store.client import open_store
    from jobtape_reader.query import spec
    from jobtape_reader.query.damage import raise_if_damaged
    from jobtape_reader.runs.diagnoses import Diagnoses
    from jobtape_reader.runs.listing import list_attempts
    from jobtape_reader.terminal.listing import notes_on
    from jobtape_reader.terminal.stdout import show
    from jobtape_reader.terminal.tables import runs_table

    store = open_store(url)
    diagnoses = Diagnoses(store, rules)
    listing = list_attempts(store, wanted, diagnoses, refresh=refresh, with_labels=as_json)
    rows = [each.attempt.facts() for each in listing.found]
    if as_json:
        show(spec.as_json(rows))
    elif rows:
        show(runs_table(rows))
    for note in notes_on(listing, wanted, store.url):
        log.info("%s", note)
    raise_if_damaged(listing.damaged)


def _list_pods(run: "RunRecord", *, as_json: bool) -> None:
    from jobtape_reader.query import spec
    from jobtape_reader.query.damage import raise_if_damaged
    from jobtape_reader.query.summary import pod_rows
    from jobtape_reader.terminal.stdout import show
    from jobtape_reader.terminal.tables import pods_table

    rows = pod_rows(run)
    show(spec.as_json(rows) if as_json else pods_table(run, rows))
    raise_if_damaged(run.damaged)
