"""jobtape stats"""

import logging
from typing import Annotated

import typer

from jobtape.cli import options


def command(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[GLOB]", help="Include only runs whose names match, such as 'train-*'."
        ),
    ] = None,
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.NamespaceFilterOption = None,
    since: options.SinceOption = None,
    selector: options.RunSelectorOption = None,
    refresh: options.RefreshOption = False,
    rules: options.RulesOption = None,
    output: options.FormatOption = options.TextOrJson.text,
) -> None:
    """Count the failures of many runs by category, by recurring error (fingerprint) and by node.

    Example: jobtape stats --since 30d -l team=vision --store s3://runs
    """
    from jobtape_archive.store.client import open_store
    from jobtape_reader.query.damage import raise_if_damaged
    from jobtape_reader.query.spec import as_json
    from jobtape_reader.runs.diagnoses import Diagnoses
    from jobtape_reader.runs.filters import make_filter
    from jobtape_reader.runs.stats import gather_stats
    from jobtape_reader.terminal.listing import notes_on
    from jobtape_reader.terminal.stats import stats_text
    from jobtape_reader.terminal.stdout import show

    wanted = make_filter(namespace=namespace, name=name, since=since, selector=selector)
    archive = open_store(store)
    stats, listing = gather_stats(archive, wanted, Diagnoses(archive, rules), refresh=refresh)
    if output is options.TextOrJson.json:
        show(as_json(stats))
    elif listing.found:
        show(stats_text(stats))
    for note in notes_on(listing, wanted, archive.url):
        logging.getLogger(__name__).info("%s", note)
    raise_if_damaged(listing.damaged)
