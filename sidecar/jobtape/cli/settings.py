"""Gives a command the flags of the settings that it takes."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from jobtape.cli.signature import Command, keyword, with_parameters
from jobtape.config_file import read_config_file
from jobtape.settings import (
    RESOURCES_VARIABLE,
    VARIABLES,
    Scope,
    Setting,
    SidecarConfig,
    check_together,
    default_in,
    settings_of,
)


def with_settings(scope: Scope) -> Callable[[Command], Command]:
    """Replace a typer function's parameter `given` by the flags of this scope's settings.

    The function is called with `given`, a dict of the checked values of the flags that were used.
    """

    def decorate(command: Command) -> Command:
        own = dict(inspect.signature(command, eval_str=True).parameters)
        del own["given"]

        @functools.wraps(command)
        def with_flags(**arguments: Any) -> None:
            given = {}
            for setting in settings_of(scope):
                if (value := arguments.pop(f"{setting.name}_setting")) not in (None, []):
                    given[setting.name] = setting.check(value, setting.flag(scope))
            command(given=given, **arguments)

        flags = (_flag(scope, each) for each in settings_of(scope))
        return with_parameters(with_flags, [*own.values(), *flags])

    return decorate


def recorder_config(scope: Scope, config_file: Path | None, given: dict[str, Any]) -> SidecarConfig:
    """Return a recorder's settings: its defaults, then the config file's, then those `given`."""
    defaults = {setting.name: default_in(scope, setting) for setting in settings_of(scope)}
    from_file = read_config_file(config_file)
    defaults |= {name: value for name, value in from_file.items() if name in defaults}
    # A recorder uses no image, but giving one avoids the slow lookup of the default.
    config = SidecarConfig(**{**defaults, "image": "jobtape", **given})
    check_together(config)
    return config


def _flag(scope: Scope, setting: Setting) -> inspect.Parameter:
    """Declare a flag. It defaults to None, so that leaving it out keeps the config file's value."""
    flag, default = setting.flag(scope), default_in(scope, setting)
    kind: Any = list[str] if setting.default == () and setting.name != "replicas" else str
    shown = f"{default:g}" if isinstance(default, float) else default
    if isinstance(default, bool):
        kind, shown = bool, default and "on"
        flag += f"/--no-{setting.key}" if scope == "inject" or setting.default else ""
    if (scope, setting.name) == ("inject", "store"):
        shown = None
    option = typer.Option(
        flag,
        metavar=setting.metavar or None,
        envvar=_variable(scope, setting),
        show_default=False,
        help=f"{setting.help} Default: {shown}." if shown else setting.help,
    )
    return keyword(f"{setting.name}_setting", Annotated[kind | None, option])


def _variable(scope: Scope, setting: Setting) -> str | None:
    if (scope, setting.name) == ("sidecar", "monitor_resources"):
        return RESOURCES_VARIABLE
    return VARIABLES.get(setting.name)
