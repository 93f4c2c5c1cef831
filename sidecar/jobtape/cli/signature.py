"""Tells typer of parameters that a command's wrapper takes, and that no `def` spells out."""

import inspect
from collections.abc import Callable
from typing import Any

Command = Callable[..., None]


def keyword(name: str, annotation: Any) -> inspect.Parameter:
    """Return a parameter that is None unless its flag is given."""
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def with_parameters(command: Command, parameters: list[inspect.Parameter]) -> Command:
    """Set them in place, in both of the attributes that typer reads, and return the command."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command
