"""Reads settings from a config file, a Kustomize function's config, or annotations."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from jobtape.injection.fields import ManifestError, Path, check_shape
from jobtape.settings import (
    FINDS_CHECKPOINTS,
    NEEDS,
    SETTINGS,
    Setting,
    SidecarConfig,
    find_setting,
    has_checkpoints,
)
from jobtape_archive.errors import UsageError
from jobtape_archive.model.fields import Json, dig

_PREFIX = "jobtape/"
_WRONG_PREFIX = re.compile(r"job-?tapes?(?:\.[\w.]+)?[/.]([\w-]+)", re.IGNORECASE)


def from_mapping(mapping: Any, path: Path, *, all_text: bool = False) -> dict[str, Any]:
    """Return a mapping's settings. With `all_text`, as in a ConfigMap, lists are given as text."""
    check_shape(mapping, dict, path)
    return dict(
        _read(str(key), value, (*path, key), "", all_text) for key, value in (mapping or {}).items()
    )


def from_annotations(owner: Json, path: Path) -> dict[str, Any]:
    """Return the settings in an object's jobtape/ annotations. A misspelt prefix is refused."""
    found = {}
    for key, value in (dig(owner, "metadata", "annotations") or {}).items():
        place = (*path, "metadata", "annotations", key)
        if str(key).startswith(_PREFIX):
            name, checked = _read(key.removeprefix(_PREFIX), value, place, _PREFIX, all_text=True)
            if not isinstance(value, str | None):
                raise ManifestError(
                    place, "an annotation's value must be a string. Put it in quotes."
                )
            found[name] = checked
        elif (near := _WRONG_PREFIX.fullmatch(str(key))) and near[1].replace("-", "_") in SETTINGS:
            raise ManifestError(place, f"did you mean {_PREFIX}{near[1]}?")
    return found


def override(config: SidecarConfig, settings: dict[str, Any]) -> SidecarConfig:
    """Apply settings. Turning one off turns off those that depend on it."""
    if not settings:
        return config
    settings = dict(settings)
    if settings.get("outputs") == ():
        settings = _defaults(NEEDS["outputs"]) | settings
    if settings.get("inspect") is False:
        settings = _defaults(NEEDS["inspect"]) | settings
    if settings.get("checkpoints") == ():
        settings = _defaults(FINDS_CHECKPOINTS) | settings
    if settings.keys() & FINDS_CHECKPOINTS and not has_checkpoints(replace(config, **settings)):
        settings = _defaults(NEEDS["checkpoints"]) | settings
    return replace(config, **settings)


def _defaults(names: Iterable[str]) -> dict[str, Any]:
    return {name: SETTINGS[name].default for name in names}


def _read(key: str, value: Any, path: Path, prefix: str, all_text: bool) -> tuple[str, Any]:
    try:
        setting = find_setting(key, prefix)
        value = _from_text(setting, value) if all_text else value
        return setting.name, setting.check(value, prefix + key)
    except UsageError as error:
        raise ManifestError(path, str(error)) from None


def _from_text(setting: Setting, value: Any) -> Any:
    """Split a list setting at commas or newlines. Items that contain a comma need a JSON list."""
    if not isinstance(value, str):
        return value
    if setting.default != ():
        return value.strip()
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(value), list):
            return items
    return [item.strip() for item in re.split(r"[,\n]", value) if item.strip()]
