"""Adds the sidecar to every pod template of one workload."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from jobtape.injection.fields import ManifestError, Notices, Path, check_shape, unshared
from jobtape.injection.kinds.table import WorkloadKind
from jobtape.injection.kinds.writers import CheckpointWriters
from jobtape.injection.overrides import from_annotations, override
from jobtape.injection.pod.changes import remove_sidecar
from jobtape.injection.pod.policy import Policy
from jobtape.injection.pod.sidecar import add_sidecar
from jobtape.injection.rbac import Grant, owner_resources
from jobtape.injection.templates import Template, find_templates
from jobtape.settings import SidecarConfig, check_together, in_effect
from jobtape_archive.errors import UsageError
from jobtape_archive.model.fields import Json, dig

NO_IMAGE = "-"
"""Stands for an image that was not given. An annotation may still give it."""

_UNRENDERED = re.compile(r"\{\{|\{%|\$\{")


def inject_workload(
    original: Json,
    path: Path,
    kind: WorkloadKind,
    config: SidecarConfig,
    notices: Notices,
    policy: Policy | None = None,
    configs: Mapping[Path, SidecarConfig] | None = None,
) -> tuple[Json, Grant]:
    """Return the workload with its sidecars, and the permissions that they need.

    `policy` has the namespace's LimitRanges, if they are known. `configs` maps the path of a
    template to settings that replace `config` for that template.
    """
    workload, grant = unshared(original), Grant()
    subject = describe(workload)
    planned: list[tuple[Template, SidecarConfig]] = []
    had_sidecar = False
    for template in _templates(workload, path, kind, config, notices):
        had_sidecar |= remove_sidecar(template)
        settings = (configs or {}).get(template.path[len(path) :], config)
        for place, owner in template.trail:
            settings = override(settings, from_annotations(owner, place))
        is_wanted = not settings.skip and bool(settings.outputs or not settings.files_only)
        if obstacle := is_wanted and _obstacle(template, kind, settings):
            notices.not_injected(subject, obstacle)
        elif is_wanted:
            planned.append((template, in_effect(settings)))
            continue
        if kind.made_template and template.body == _made_template(kind, template.path[-2]):
            del template.above(1)["template"]

    writers = CheckpointWriters(
        workload, kind, [each for each, settings in planned if settings.outputs]
    )
    for template, settings in planned:
        _check(template, settings)
        pod = add_sidecar(template, kind, writers.configure(template, settings), policy)
        for notice in [*pod.notices, *writers.notices(settings)]:
            notices.add(subject, notice)
        grant.add(pod, settings, owner_resources(workload, kind.between))
    is_changed = (planned or had_sidecar) and workload != original
    return (workload if is_changed else original), grant


def describe(workload: Json) -> str:
    """Return KIND/NAME, for a message."""
    name = dig(workload, "metadata", "name") or dig(workload, "metadata", "generateName")
    return f"{workload['kind']}/{name}" if name else str(workload["kind"])


def _templates(
    workload: Json, path: Path, kind: WorkloadKind, config: SidecarConfig, notices: Notices
) -> list[Template]:
    if kind.made_template:
        for pattern in kind.templates:
            for role in find_templates(workload, path, pattern.removesuffix(".template")):
                _complete_template(role, _made_template(kind, role.path[-1]))
    found = [each for where in kind.templates for each in find_templates(workload, path, where)]
    if override(config, from_annotations(workload, path)).skip:
        return found
    if kind.instead and not found:
        notices.not_injected(describe(workload), kind.instead)
    elif kind.instead and dig(workload, "spec", "clusterSelector"):
        notices.add(describe(workload), f"only its submitter pod is injected. {kind.instead}")
    elif not found:
        raise ManifestError(
            path,
            f"{describe(workload)} has no pod template at {kind.templates[0]}. "
            "Check the spelling and the indentation.",
        )
    return found


def _made_template(kind: WorkloadKind, role: Any) -> Json:
    return {"spec": {"containers": [{"name": kind.made_template.format(role)}]}}


def _complete_template(role: Template, made: Json) -> None:
    check_shape(role.body, {"template": {"spec": dict}}, role.path)
    template = role.body["template"] = role.body.get("template") or {}
    spec = template["spec"] = template.get("spec") or {}
    spec["containers"] = spec.get("containers") or made["spec"]["containers"]


def _obstacle(template: Template, kind: WorkloadKind, config: SidecarConfig) -> str | None:
    spec = template.spec
    if config.files_only and (config.sidecar == "classic" or kind.native_from is None):
        return (
            "--files-only needs a native sidecar, because a classic one cannot see the job end "
            "without permissions. Leave out --files-only."
        )
    if "windows" in (dig(spec, "os", "name"), dig(spec, "nodeSelector", "kubernetes.io/os")):
        return "The sidecar runs on Linux only. Record these pods with `jobtape collect`."
    if any(str(owner.get("sparkVersion")).startswith("2.") for _, owner in template.trail):
        return "Spark 2 takes no pod template. Record it with `jobtape collect`."
    return None


def _check(template: Template, config: SidecarConfig) -> None:
    if config.image == NO_IMAGE:
        raise UsageError("No image for the sidecar. Give --image, or set JOBTAPE_IMAGE.")
    if config.log_source == "files":
        raise template.error(
            "a sidecar cannot read the node's files. Use the log source api or poll."
        )
    for path, value in _names(template):
        if isinstance(value, str) and _UNRENDERED.search(value):
            raise ManifestError(path, f"{value!r:.80} is an unrendered template. Render it first.")
    try:
        check_together(config)
    except UsageError as error:
        raise template.error(str(error)) from None


def _names(template: Template) -> Iterator[tuple[Path, Any]]:
    path, workload = template.trail[0]
    for key in ("name", "generateName", "namespace"):
        yield (*path, "metadata", key), dig(workload, "metadata", key)
    for index, container in enumerate(template.spec.get("containers") or []):
        for key in ("name", "image"):
            yield (*template.path, "spec", "containers", index, key), container.get(key)
