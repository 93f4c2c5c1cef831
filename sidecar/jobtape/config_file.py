"""Finds and reads the file that holds a team's settings."""

import os
from pathlib import Path
from typing import Any

from jobtape.settings import DEFAULT_STORE, SETTINGS, VARIABLES, SidecarConfig
from jobtape_archive.common.printable import printable
from jobtape_archive.errors import UsageError

VARIABLE = "JOBTAPE_CONFIG"


def read_config_file(named: str | os.PathLike[str] | None = None) -> dict[str, Any]:
    """Return the settings in the `named` file, $JOBTAPE_CONFIG, or the user's default file."""
    path = named or os.environ.get(VARIABLE) or _default_file()
    if not path:
        return {}
    from jobtape.injection.stream import read_settings
    from jobtape.input_files import read_file

    try:
        return read_settings(read_file(Path(os.path.expanduser(path)), "a config file"))
    except UsageError as error:
        raise UsageError(printable(str(error))) from None


def team_config(
    named: str | os.PathLike[str] | None = None, given: dict[str, Any] | None = None
) -> SidecarConfig:
    """Return the injector's settings: those of the config file, overridden by `given`.

    If `given` is None, the environment variables override the file instead.
    """
    from jobtape.injection.overrides import override
    from jobtape.injection.workload import NO_IMAGE

    if given is None:
        present = {name: key for name, key in VARIABLES.items() if os.environ.get(key)}
        given = {name: SETTINGS[name].check(os.environ[key], key) for name, key in present.items()}
    return override(override(SidecarConfig(image=NO_IMAGE), read_config_file(named)), given)


def default_store() -> str:
    """Return the store to use when the caller names none."""
    store: str = os.environ.get(VARIABLES["store"]) or read_config_file().get(
        "store", DEFAULT_STORE
    )
    return store


def _default_file() -> str | None:
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    path = os.path.join(folder, "jobtape", "config.yaml")
    return path if os.path.exists(path) else None
