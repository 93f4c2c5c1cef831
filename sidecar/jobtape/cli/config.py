"""Gives --config to a command that takes only its store from the config file."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from jobtape.cli.options import config_option
from jobtape.config_file import read_config_file

Command = Callable[..., None]


def with_config_file(command: Command) -> Command:
    """Return the command with that option. One that has it already is returned as it is."""
    own = inspect.signature(command, eval_str=True).parameters
    if "config_file" in own:
        return command

    @functools.wraps(command)
    def with_option(config_file: Path | None, **arguments: Any) -> None:
        command(**arguments)

    annotation = Annotated[Path | None, config_option(callback=_set_default_store, is_eager=True)]
    added = inspect.Parameter(
        "config_file", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
    parameters = [*own.values(), added]
    with_option.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_option.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_option


def _set_default_store(ctx: typer.Context, file: Path | None) -> Path | None:
    if store := read_config_file(file).get("store"):
        ctx.default_map = {"store": store}
    return file
