"""Reads back what an earlier injection put in a workload."""

from collections.abc import Iterator
from typing import Any

from jobtape.injection.fields import Path
from jobtape.injection.kinds.operators import EffectivePod, effective_pod
from jobtape.injection.kinds.table import WorkloadKind, kind_of
from jobtape.injection.pod.changes import own_containers
from jobtape.injection.templates import Template, find_templates
from jobtape.settings import RESOURCES_VARIABLE, SidecarConfig
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.pods import SIDECAR


def templates_of(workload: Json, path: Path = ()) -> Iterator[Template]:
    """Yield a workload's pod templates; none if its kind is not known."""
    kind = kind_of(workload)
    for pattern in kind.templates if kind else ():
        yield from find_templates(workload, path, pattern)


def templates_by_path(workload: Json) -> dict[Path, Template]:
    return {template.path: template for template in templates_of(workload)}


def sidecar_in(template: Template) -> Json | None:
    return next((each for each in own_containers(template) if each["name"] == SIDECAR), None)


def flags_of(container: Json) -> dict[str, str]:
    """Return the last value of each flag of a jobtape container. A switch has the value ''."""
    pairs = (str(argument).partition("=") for argument in container.get("args") or [])
    return {flag: value.replace("$$", "$") for flag, _, value in pairs}


def monitors_resources(template: Template) -> bool:
    variables = dig(sidecar_in(template), "env") or []
    return any(each.get("name") == RESOURCES_VARIABLE for each in variables)


def as_it_will_run(template: Template, kind: WorkloadKind) -> EffectivePod:
    """Return the pod that the operator will make from a template that is already injected."""
    containers: list[Any] = template.spec.get("containers") or [{}]
    config = SidecarConfig(image="jobtape")
    pod = effective_pod(template, containers[0], config)
    kind.adapt(template, config, pod)
    return pod
