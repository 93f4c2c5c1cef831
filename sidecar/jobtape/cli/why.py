"""jobtape why"""

from jobtape.cli import options


def command(
    run: options.RunArgument,
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.RunNamespaceOption = None,
    rules: options.RulesOption = None,
    output: options.FormatOption = options.TextOrJson.text,
) -> None:
    """Explain why a run failed: the cause, the log line that shows it, and a remedy.

    The exit code is 0 whatever the cause.

    Example: jobtape why ml/train --store s3://runs
    """
    from jobtape_reader.diagnosis.answer import why
    from jobtape_reader.diagnosis.signatures.loading import load_signatures
    from jobtape_reader.query.spec import as_json
    from jobtape_reader.terminal.stdout import show
    from jobtape_reader.terminal.why import as_text

    signatures = load_signatures(rules) if rules else None  # a bad rule is refused first
    found = options.open_run(store, run, namespace)
    answer = why(found, signatures)
    show(as_json(answer) if output is options.TextOrJson.json else as_text(found.full_name, answer))
