"""jobtape why"""

from jobtape.cli.options import (
    DEFAULT_STORE,
    FormatOption,
    RunArgument,
    RunNamespaceOption,
    StoreOption,
    TextOrJson,
    open_run,
)


def command(
    run: RunArgument,
    store: StoreOption = DEFAULT_STORE,
    namespace: RunNamespaceOption = None,
    output: FormatOption = TextOrJson.text,
) -> None:
    """Say why a run died: the cause, the evidence and a remedy. Exits 0 whatever the cause.

    Example: jobtape why ml/train --store s3://runs
    """
    from jobtape_reader.diagnosis.answer import why
    from jobtape_reader.query.spec import as_json
    from jobtape_reader.terminal.stdout import show
    from jobtape_reader.terminal.why import as_text

    found = open_run(store, run, namespace)
    answer = why(found)
    show(as_json(answer) if output is TextOrJson.json else as_text(found.full_name, answer))
