"""jobtape events"""

from jobtape.cli.options import DEFAULT_STORE, FormatOption, RunArgument, StoreOption, TextOrJson


def command(
    run: RunArgument,
    store: StoreOption = DEFAULT_STORE,
    output: FormatOption = TextOrJson.text,
) -> None:
    """Print a run's timeline: Kubernetes' events, exits and changes of status.

    Example: jobtape events ml/train --store s3://runs
    """
    from jobtape_archive.store.client import open_store
    from jobtape_reader.query.catalog import find_run
    from jobtape_reader.query.damage import raise_if_damaged
    from jobtape_reader.query.events import events, timeline
    from jobtape_reader.query.spec import as_json, read_objects
    from jobtape_reader.terminal.stdout import show

    found = find_run(open_store(store), run)
    objects = read_objects(found.store, found.pods)
    show((as_json if output is TextOrJson.json else timeline)(events(found, objects)))
    raise_if_damaged([*found.damaged, *objects.damaged])
