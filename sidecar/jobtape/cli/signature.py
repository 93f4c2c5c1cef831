"""Helps a wrapper declare typer parameters that do not appear in any `def`."""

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
    """Give the command these parameters, in both attributes that typer reads, and return it."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command
