"""jobtape report"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from jobtape.cli import options
from jobtape_archive.errors import JobtapeError


def command(
    run: options.RunArgument,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            dir_okay=False,
            help=("The file to write, or - for stdout. Default: the run's name, with .html added."),
        ),
    ] = None,
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.RunNamespaceOption = None,
    rules: options.RulesOption = None,
) -> None:
    """Write one HTML page about a run: the diagnosis, a timeline, charts, logs and files.

    Example: jobtape report ml/train -o train.html
    """
    from jobtape_reader.diagnosis.signatures.loading import load_signatures
    from jobtape_reader.query.damage import raise_if_damaged
    from jobtape_reader.terminal.stdout import show
    from jobtape_reader.web.report import report

    signatures = load_signatures(rules) if rules else None  # a bad rule is refused first
    found = options.open_run(store, run, namespace)
    html, damaged = report(found, signatures)
    path = output or Path(f"{found.name}.html")
    if path == Path("-"):
        show(html)
    else:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(html, encoding="utf-8")
        except OSError as error:
            message = f"Cannot write {path}: {error.strerror}. Choose another file with -o."
            raise JobtapeError(message) from error
        logging.getLogger(__name__).info("Wrote %s.", path)
    raise_if_damaged(damaged)
