"""jobtape why"""

from jobtape.cli.options import DEFAULT_STORE, FormatOption, RunArgument, StoreOption, TextOrJson


def command(
    run: RunArgument,
    store: StoreOption = DEFAULT_STORE,
    output: FormatOption = TextOrJson.text,
) -> None:
    """Say why a run died: the cause, the evidence and a remedy. Exits 0 whatever the cause.

    Example: jobtape why ml/train --store s3://runs
    """
    from jobtape_archive.store.client import open_store
    from jobtape_reader.diagnosis.answer import why
    from jobtape_reader.query.catalog import find_run
    from jobtape_reader.query.spec import as_json
    from jobtape_reader.terminal.stdout import show
    from jobtape_reader.terminal.why import as_text

    found = find_run(open_store(store), run)
    answer = why(found)
    show(as_json(answer) if output is TextOrJson.json else as_text(found.full_name, answer))
