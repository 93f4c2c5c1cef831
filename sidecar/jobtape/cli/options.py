"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from jobtape.cli.completion import complete_run
from jobtape.settings import DEFAULT_STORE as DEFAULT_STORE

StoreOption = Annotated[
    str,
    typer.Option(
        "--store",
        envvar="JOBTAPE_STORE",
        metavar="URL",
        help="The archive: a folder or an fsspec URL, which may hold {namespace}.",
    ),
]
RunArgument = Annotated[
    str,
    typer.Argument(
        metavar="RUN",
        help="NAMESPACE/NAME, or NAME where that is unique. RUN@1 is the first attempt.",
        autocompletion=complete_run,
    ),
]
KubeconfigOption = Annotated[
    Path | None,
    typer.Option("--kubeconfig", metavar="FILE", help="The kubeconfig, as for kubectl."),
]
ContextOption = Annotated[
    str | None, typer.Option("--context", metavar="NAME", help="Its context, as for kubectl.")
]


class TextOrJson(StrEnum):
    text = "text"
    json = "json"


FormatOption = Annotated[TextOrJson, typer.Option("--output", "-o", help="The format.")]
