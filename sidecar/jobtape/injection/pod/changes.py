"""Changes a pod template in such a way that a later injection can undo the changes.

The list of changes is kept in an environment variable of the sidecar. Undoing leaves a field alone
if someone has edited it since.
"""

import json
from typing import Any

from jobtape.injection.fields import ManifestError, check_shape, extend, remove_named, unshared
from jobtape.injection.pod.containers import literal
from jobtape.injection.templates import Template
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.pods import DEFAULT_GRACE, RESTORE, SIDECAR

_VARIABLE = "JOBTAPE_INJECTED"
_SHAPE = {"volumes": [str], "imagePullSecrets": [str], "set": dict}
GRACE_FIELD = "spec.terminationGracePeriodSeconds"


class TemplateChanges:
    """Makes changes to a pod template, and keeps the list of them."""

    def __init__(self, template: Template) -> None:
        self._template = template
        self._record: Json = {}

    def append(self, key: str, items: list[Json]) -> None:
        """Add items to `volumes` or `imagePullSecrets`, except those whose name is there."""
        present = {item.get("name") for item in self._template.spec.get(key) or []}
        if items := [item for item in items if item["name"] not in present]:
            extend(self._template.spec, key, items)
            self._record[key] = [item["name"] for item in items]

    def set(self, field: str, value: Any) -> None:
        *parents, key = _keys(field)
        parent = self._template.body
        for name in parents:
            parent[name] = parent.get(name) or {}
            parent = parent[name]
        if parent.get(key) != value:
            self._record.setdefault("set", {})[field] = {"from": parent.get(key), "to": value}
            parent[key] = value

    def choose_grace_period(self, seconds: int) -> None:
        """Set a period that the user gave, and which therefore counts as the job's own."""
        self.set(GRACE_FIELD, seconds)
        self._record["chosen"] = [GRACE_FIELD]

    def as_variable(self) -> Json:
        return {
            "name": _VARIABLE,
            "value": literal(json.dumps(self._record, separators=(",", ":"))),
        }


def own_containers(template: Template) -> list[Json]:
    """Return the sidecar and the restore container, if an injection has added them."""
    return [
        container
        for container in template.containers
        if (container.get("name"), container.get("command"))
        in [(SIDECAR, ["jobtape", "sidecar"]), (RESTORE, ["jobtape", "restore"])]
    ]


def changes_in(template: Template) -> Json:
    """Return the list of changes that an earlier injection left. It is empty if there was none."""
    for container in own_containers(template):
        for variable in container.get("env") or []:
            if variable.get("name") == _VARIABLE:
                return _read_record(template, variable.get("value"))
    return {}


def has_extended_grace(template: Template) -> bool:
    """Tell whether jobtape, and not the user, set the grace period for the last upload."""
    changes = changes_in(template)
    ours = dig(changes, "set", GRACE_FIELD, "to")
    return (
        "chosen" not in changes and bool(ours) and ours == dig(template.body, *_keys(GRACE_FIELD))
    )


def remove_sidecar(template: Template, changes: Json | None = None) -> bool:
    """Undo an earlier injection, and return whether there was one.

    Pass `changes` for a template whose sidecar, which holds the list of changes, is already gone.
    """
    ours, changes = own_containers(template), changes or changes_in(template)
    for key in ("containers", "initContainers"):
        remove_named(template.spec, key, [container["name"] for container in ours])
    if changes:
        _undo(template, changes)
    return bool(ours)


def put_back_missing(template: Template, earlier: Template) -> None:
    """Restore the injected parts that the `earlier` version had and `template` has lost."""
    record, changes = changes_in(earlier), TemplateChanges(template)
    for key in ("containers", "initContainers"):
        for index, container in enumerate(earlier.spec.get(key) or []):
            is_ours, names = container in own_containers(earlier), _names(template.containers)
            if is_ours and container["name"] not in names:
                present = template.spec.get(key) or []
                is_last = index == len(earlier.spec[key]) - 1 and container["name"] != SIDECAR
                place = len(present) if is_last or key == "containers" else index
                template.spec[key] = [*present[:place], unshared(container), *present[place:]]
    for key in ("volumes", "imagePullSecrets"):
        added = record.get(key) or []
        changes.append(key, [x for x in earlier.spec.get(key) or [] if x.get("name") in added])
    mounts = {each.get("name"): each.get("volumeMounts") or [] for each in earlier.containers}
    for container in template.containers:
        lost = set(record.get("volumes") or []) - _names(container.get("volumeMounts") or [])
        earlier_mounts = mounts.get(container.get("name"), [])
        extend(container, "volumeMounts", [x for x in earlier_mounts if x.get("name") in lost])
    for field, change in (record.get("set") or {}).items():
        now = dig(template.body, *_keys(field))
        if now == dig(change, "from") or (field, now) == (GRACE_FIELD, DEFAULT_GRACE):
            changes.set(field, dig(change, "to"))


def _names(items: list[Json]) -> set[Any]:
    return {item.get("name") for item in items}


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
        _put_back(template.body, _keys(field), change)


def _keys(field: str) -> list[str]:
    return field.split(".", 2)  # a label's key may hold dots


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
