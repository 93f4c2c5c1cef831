"""Changes a pod template in such a way that a later pass can take the changes out again.

The sidecar carries the list, in a variable. A field that was edited since is left as it is.
"""

import json
from typing import Any

from jobtape.injection.fields import ManifestError, check_shape, extend, remove_named
from jobtape.injection.pod.containers import literal
from jobtape.injection.templates import Template
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.pods import RESTORE, SIDECAR

_VARIABLE = "JOBTAPE_INJECTED"
_SHAPE = {"volumes": [str], "imagePullSecrets": [str], "set": dict}


class TemplateChanges:
    """Makes changes to a pod template, and keeps the list of them."""

    def __init__(self, template: Template) -> None:
        self._template = template
        self._record: Json = {}

    def append(self, key: str, items: list[Json]) -> None:
        """Add to `volumes` or `imagePullSecrets`. An item that has the name already stays."""
        present = {item.get("name") for item in self._template.spec.get(key) or []}
        if items := [item for item in items if item["name"] not in present]:
            extend(self._template.spec, key, items)
            self._record[key] = [item["name"] for item in items]

    def set(self, field: str, value: Any) -> None:
        *parents, key = field.split(".")
        parent = self._template.body
        for name in parents:
            parent[name] = parent.get(name) or {}
            parent = parent[name]
        if parent.get(key) != value:
            self._record.setdefault("set", {})[field] = {"from": parent.get(key), "to": value}
            parent[key] = value

    def as_variable(self) -> Json:
        return {
            "name": _VARIABLE,
            "value": literal(json.dumps(self._record, separators=(",", ":"))),
        }


def remove_sidecar(template: Template) -> bool:
    """Take out an earlier injection with its changes, and return whether there was one."""
    ours = [
        container
        for container in template.containers
        if (container.get("name"), container.get("command"))
        in [(SIDECAR, ["jobtape", "sidecar"]), (RESTORE, ["jobtape", "restore"])]
    ]
    for key in ("containers", "initContainers"):
        remove_named(template.spec, key, [container["name"] for container in ours])
    for container in ours:
        for variable in container.get("env") or []:
            if variable.get("name") == _VARIABLE:
                _undo(template, _read_record(template, variable.get("value")))
    return bool(ours)


def _read_record(template: Template, text: Any) -> Json:
    try:
        record: Json = json.loads(text.replace("$$", "$"))
        check_shape([record], [_SHAPE], ())
    except (AttributeError, ValueError, RecursionError):
        raise ManifestError(
            template.path, f"the sidecar's {_VARIABLE} is damaged. Inject the original manifest."
        ) from None
    return record


def _undo(template: Template, record: Json) -> None:
    for key in ("volumes", "imagePullSecrets"):
        remove_named(template.spec, key, record.get(key) or [])
    for container in template.containers:
        remove_named(container, "volumeMounts", record.get("volumes") or [])
    for field, change in (record.get("set") or {}).items():
        _put_back(template.body, field.split("."), change)


def _put_back(parent: Json, keys: list[str], change: Any) -> None:
    key, *rest = keys
    if rest and isinstance(parent.get(key), dict) and parent[key]:
        _put_back(parent[key], rest, change)
        if not parent[key]:
            del parent[key]
    elif not rest and key in parent and parent[key] == dig(change, "to"):
        parent[key] = dig(change, "from")
        if parent[key] is None:
            del parent[key]
