"""jobtape events"""

from jobtape.cli import options


def command(
    run: options.RunArgument,
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.RunNamespaceOption = None,
    output: options.FormatOption = options.TextOrJson.text,
) -> None:
    """Print a run's timeline: Kubernetes events, container exits and status changes.

    Example: jobtape events ml/train --store s3://runs
    """
    from jobtape_reader.query.damage import raise_if_damaged
    from jobtape_reader.query.events import events
    from jobtape_reader.query.spec import as_json, read_objects
    from jobtape_reader.terminal.stdout import show
    from jobtape_reader.terminal.tables import events_table

    found = options.open_run(store, run, namespace)
    objects = read_objects(found.store, found.pods)
    show((as_json if output is options.TextOrJson.json else events_table)(events(found, objects)))
    raise_if_damaged([*found.damaged, *objects.damaged])
