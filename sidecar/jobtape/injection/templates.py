"""Finds a workload's pod templates."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jobtape.injection.fields import ManifestError, Path, check_shape
from jobtape_archive.model.fields import Json, dig

METADATA = {"name": str, "generateName": str, "namespace": str, "labels": dict, "annotations": dict}
SECURITY = {"runAsUser": int, "runAsGroup": int, "capabilities": {"add": [str], "drop": [str]}}
MOUNTS = [{"name": str, "mountPath": str, "subPath": str, "subPathExpr": str}]
_CONTAINER = {
    "name": str,
    "workingDir": str,
    "command": list,
    "env": [{"name": str}],
    "volumeMounts": MOUNTS,
    "resources": {"requests": dict, "limits": dict},
    "securityContext": SECURITY,
}
_POD_SPEC = {
    "containers": [_CONTAINER],
    "initContainers": [_CONTAINER],
    "volumes": [{"name": str}],
    "imagePullSecrets": [{"name": str}],
    "securityContext": SECURITY,
    "serviceAccountName": str,
    "serviceAccount": str,
}


@dataclass(frozen=True)
class Template:
    """A mapping with a pod's `metadata` and `spec`. A Pod is its own template."""

    trail: tuple[tuple[Path, Json], ...]
    """Each mapping from the workload down to the template, with its path."""

    @classmethod
    def of_pod(cls, pod: Json) -> "Template":
        return cls((((), pod),))

    @property
    def path(self) -> Path:
        return self.trail[-1][0]

    @property
    def body(self) -> Json:
        return self.trail[-1][1]

    @property
    def spec(self) -> Json:
        spec: Json = self.body.get("spec") or {}
        return spec

    @property
    def workload(self) -> Json:
        return self.trail[0][1]

    def above(self, levels: int) -> Json:
        return self.trail[-1 - levels][1]

    @property
    def containers(self) -> list[Json]:
        """Its containers and init containers."""
        return [*(self.spec.get("containers") or []), *(self.spec.get("initContainers") or [])]

    def volume(self, name: str) -> Json | None:
        volumes = self.spec.get("volumes") or []
        return next((each for each in volumes if each.get("name") == name), None)

    def error(self, problem: str, *below: str | int) -> ManifestError:
        return ManifestError((*self.path, *below), problem)


def find_templates(workload: Json, path: Path, pattern: str) -> Iterator[Template]:
    """Yield the templates at a pattern, where `*` is each value and `[]` each item of a list."""
    steps = pattern.replace("[]", ".[]").split(".") if pattern else []
    for trail in _walk(workload, path, steps, ()):
        template = Template(trail)
        check_shape(template.body, {"spec": _POD_SPEC}, template.path)
        yield template


def _walk(value: Any, path: Path, steps: list[str], trail: Any) -> Iterator[Any]:
    if value is None:
        return
    if steps[:1] == ["[]"]:
        check_shape(value, list, path)
        children: Any = enumerate(value)
    else:
        check_shape(value, {"metadata": METADATA}, path)
        trail = (*trail, (path, value))
        if not steps:
            yield trail
            return
        children = value.items() if steps[0] == "*" else [(steps[0], dig(value, steps[0]))]
    for key, child in children:
        yield from _walk(child, (*path, key), steps[1:], trail)
