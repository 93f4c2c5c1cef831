"""Gives --config to a command that takes only its store from the config file."""

import functools
import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from jobtape.cli.options import config_option
from jobtape.cli.signature import Command, keyword, with_parameters
from jobtape.config_file import read_config_file


def with_config_file(command: Command) -> Command:
    """Return the command with that option. One that has it already is returned as it is."""
    own = inspect.signature(command, eval_str=True).parameters
    if "config_file" in own:
        return command

    @functools.wraps(command)
    def with_option(config_file: Path | None, **arguments: Any) -> None:
        command(**arguments)

    annotation = Annotated[Path | None, config_option(callback=_set_default_store, is_eager=True)]
    return with_parameters(with_option, [*own.values(), keyword("config_file", annotation)])


def _set_default_store(ctx: typer.Context, file: Path | None) -> Path | None:
    if store := read_config_file(file).get("store"):
        ctx.default_map = {"store": store}
    return file
