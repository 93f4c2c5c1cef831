"""jobtape export"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from jobtape.cli import options
from jobtape_archive.errors import UsageError


class ExportLayout(StrEnum):
    polyaxon = "polyaxon"


def command(
    run: options.RunArgument,
    dest: Annotated[
        str,
        typer.Argument(
            metavar="DEST", help="The local folder to export to. The run is written to DEST/NAME."
        ),
    ],
    layout: Annotated[
        ExportLayout, typer.Option("--format", help="The tool whose layout to use.")
    ] = ExportLayout.polyaxon,
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.RunNamespaceOption = None,
) -> None:
    """Write a run's logs, specs and files in another tool's folder layout.

    Example: jobtape export ml/train ./artifacts --format polyaxon
    """
    from jobtape_reader.terminal.stdout import show
    from jobtape_reader.transfer.export import export_polyaxon

    if not dest or "://" in dest:
        raise UsageError("DEST must be a local folder. Export to one, and copy that to the bucket.")
    show(str(export_polyaxon(options.open_run(store, run, namespace), Path(dest))))
