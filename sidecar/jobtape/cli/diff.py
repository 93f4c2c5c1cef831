"""jobtape diff"""

import logging
from typing import Annotated

import typer

from jobtape.cli import options


def command(
    run: options.RunArgument,
    other: Annotated[
        str,
        typer.Argument(
            metavar="OTHER",
            help="The run or attempt to compare RUN with.",
            autocompletion=options.complete_run,
        ),
    ],
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: Annotated[
        str | None, options.namespace_option("The namespace of both runs.")
    ] = None,
    rules: options.RulesOption = None,
    output: options.FormatOption = options.TextOrJson.text,
) -> None:
    """Show what changed between two runs or attempts, such as the image, command or resources.

    Values that differ in every run are left out. The exit code is 0 whether or not anything
    changed.

    Example: jobtape diff ml/train@1 ml/train@2 --store s3://runs
    """
    from jobtape_archive.common.printable import one_line
    from jobtape_reader.diagnosis.signatures.loading import load_signatures
    from jobtape_reader.query.damage import raise_if_damaged
    from jobtape_reader.query.spec import as_json
    from jobtape_reader.runs.diff import diff
    from jobtape_reader.terminal.diff import diff_text
    from jobtape_reader.terminal.stdout import show

    signatures = load_signatures(rules) if rules else None  # a bad rule is refused first
    before, after = (options.open_run(store, name, namespace) for name in (run, other))
    found = diff(before, after, signatures)
    if output is options.TextOrJson.json:
        show(as_json(found.changes))
    else:
        show(diff_text(before.full_name, after.full_name, found.in_short))
    for note in found.notes:
        logging.getLogger(__name__).info("%s", one_line(note))
    raise_if_damaged(found.damaged)
