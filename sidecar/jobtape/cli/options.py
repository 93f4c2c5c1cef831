"""Arguments and options that several commands share."""

import re
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jobtape.config_file import VARIABLE as CONFIG_VARIABLE
from jobtape.settings import SETTINGS

if TYPE_CHECKING:
    from jobtape_reader.query.catalog import RunRecord

DEFAULT_STORE: str = SETTINGS["store"].default

_COMPLETION_TIMEOUT = 2  # seconds
_SAFE_IN_SHELL = re.compile(r"[\w./-]+")


def open_run(store: str, run: str, namespace: str | None, *, refresh: bool = False) -> "RunRecord":
    """Return the run that --store, RUN and -n name. `refresh` bypasses the run's roster."""
    from jobtape_archive.store.client import open_store
    from jobtape_reader.query.catalog import find_run
    from jobtape_reader.query.names import in_namespace

    return find_run(open_store(store), in_namespace(run, namespace), use_roster=not refresh)


def complete_run(ctx: typer.Context, incomplete: str) -> list[str]:
    """Offer the archive's runs when a shell completes RUN."""
    from jobtape_archive.store.blocking import submit
    from jobtape_archive.store.client import open_store
    from jobtape_reader.query.catalog import run_names

    namespace = incomplete.rpartition("/")[0] or ctx.params.get("namespace")
    with suppress(Exception):  # a message would land in the middle of the user's command line
        store = open_store(ctx.params["store"])
        runs = submit(run_names(store, namespace)).result(_COMPLETION_TIMEOUT)
        names = [f"{space}/{name}" for space, name in runs]
        names += [name for _, name in runs if incomplete]
        return [name for name in dict.fromkeys(names) if _SAFE_IN_SHELL.fullmatch(name)]
    return []


def namespace_option(help: str, envvar: str | None = None) -> Any:
    """Declare -n, with the help that suits the command."""
    return typer.Option("--namespace", "-n", metavar="NS", help=help, envvar=envvar)


def config_option(**more: Any) -> Any:
    """Declare --config."""
    text = (
        "A YAML file of settings, whose keys are the names of flags. Default: "
        "~/.config/jobtape/config.yaml."
    )
    return typer.Option("--config", metavar="FILE", envvar=CONFIG_VARIABLE, help=text, **more)


ConfigOption = Annotated[Path | None, config_option()]
ManifestsArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[FILE]...", help="The YAML or JSON manifests to read. Default: stdin."),
]
RunNamespaceOption = Annotated[str | None, namespace_option("The namespace of RUN.")]
NamespaceFilterOption = Annotated[
    str | None, namespace_option("Include only runs in this namespace. Default: all namespaces.")
]
ClusterNamespaceOption = Annotated[
    str | None, namespace_option("The namespace. Default: that of the kubeconfig context.")
]
SelectorOption = Annotated[
    str | None,
    typer.Option(
        "--selector",
        "-l",
        metavar="SELECTOR",
        help="Record only pods that match this label selector.",
    ),
]
RunSelectorOption = Annotated[
    str | None,
    typer.Option(
        "--selector",
        "-l",
        metavar="SELECTOR",
        help="Include only runs that match this label selector.",
    ),
]
SinceOption = Annotated[
    str | None,
    typer.Option(
        "--since",
        metavar="TIME",
        help=(
            "Include only attempts that were still running at this time or started later, such as "
            "12h (ago) or yesterday."
        ),
    ),
]
RefreshOption = Annotated[
    bool,
    typer.Option(
        "--refresh", help="Read each run's own record instead of the index. This is slower."
    ),
]
StoreOption = Annotated[
    str, typer.Option("--store", envvar="JOBTAPE_STORE", metavar="URL", help=SETTINGS["store"].help)
]
RunArgument = Annotated[
    str,
    typer.Argument(
        metavar="RUN",
        help=(
            "The run: NAMESPACE/NAME, just NAME if that is unique, or the name of one of its pods. "
            "Add @1 for the first attempt, @2 for the second, and so on."
        ),
        autocompletion=complete_run,
    ),
]
RulesOption = Annotated[
    Path | None,
    typer.Option(
        "--rules",
        envvar="JOBTAPE_RULES",
        metavar="FILE",
        help=("A YAML file of your own diagnosis rules, which are tried before the built-in ones."),
    ),
]
KubeconfigOption = Annotated[
    Path | None,
    typer.Option(
        "--kubeconfig", metavar="FILE", help="The kubeconfig file to use, as for kubectl."
    ),
]
ContextOption = Annotated[
    str | None,
    typer.Option(
        "--context", metavar="NAME", help="The kubeconfig context to use, as for kubectl."
    ),
]


class TextOrJson(StrEnum):
    text = "text"
    json = "json"


FormatOption = Annotated[TextOrJson, typer.Option("--output", "-o", help="The output format.")]
