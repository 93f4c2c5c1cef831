"""Keeps a workload's sidecars through an update, which may have dropped or moved parts of them.

`kubectl apply` replaces a custom resource's lists whole, and a Job refuses any change of its
template. So a sidecar stays as it was, even if the chart's settings change, until the pod fields
that it depends on change. It is then injected again, with the settings that it had.
"""

import re
from typing import NamedTuple

from jobtape.injection.earlier_settings import earlier_settings
from jobtape.injection.fields import Path, unshared
from jobtape.injection.injected import sidecar_in, templates_by_path, templates_of
from jobtape.injection.kinds.table import kind_of
from jobtape.injection.overrides import from_annotations, override
from jobtape.injection.pod.changes import (
    changes_in,
    own_containers,
    put_back_missing,
    remove_sidecar,
)
from jobtape.injection.templates import Template
from jobtape.settings import SidecarConfig
from jobtape.workloads.webhook.applying import forget_default_grace
from jobtape_archive.model.fields import Json, dig

_FIELDS_THE_SIDECAR_DEPENDS_ON = (
    "containers",
    "initContainers",
    "volumes",
    "securityContext",
    "resources",
)
_TAG = re.compile(r"(:[^:/@]+)?(@.*)?\Z")


class Update(NamedTuple):
    """What is to be stored. If there are `configs`, it must first be injected afresh."""

    workload: Json
    configs: dict[Path, SidecarConfig] | None = None  # for the templates that had a sidecar


def after_update(sent: Json, old: Json, config: SidecarConfig) -> Update:
    new, before, kind = unshared(sent), templates_by_path(old), kind_of(sent)
    for template in templates_of(new):
        earlier = before.get(template.path)
        _undo_a_set_image(template, earlier)
        sidecar, was = sidecar_in(template), earlier and sidecar_in(earlier)
        if sidecar not in (None, was) or (earlier and was and not changes_in(earlier)):
            return Update(sent)  # the user has run `inject`, or has written the sidecar by hand
    bare = _without_sidecars(new, before)
    now, then = templates_by_path(bare), templates_by_path(_without_sidecars(old, before))
    changed = {path for path in now if path not in then or now[path].body != then[path].body}
    if kind and kind.rolls:
        must_reinject = bool(changed) or _annotations(new) != _annotations(old)
    else:
        may_change = (new["apiVersion"], new["kind"]) != ("batch/v1", "Job")
        is_unfit = any(x not in then or _differ(now[x], then[x]) for x in changed)
        must_reinject = may_change and is_unfit and any(map(sidecar_in, before.values()))
    if must_reinject:
        return Update(bare, {path: _config_of(each, config) for path, each in before.items()})
    for template in templates_of(new):
        if (earlier := before.get(template.path)) and sidecar_in(earlier):
            if template.path in changed:
                put_back_missing(template, earlier)
            else:
                template.body.update(unshared(earlier.body))
    return Update(new)


def _undo_a_set_image(template: Template, earlier: Template | None) -> None:
    """`kubectl set image '*=IMAGE'` gives our containers the job's image, which cannot run them."""
    ours = own_containers(template)
    of_the_job = [each.get("image") for each in template.containers if each not in ours]
    for container in ours:
        if container.get("image") in of_the_job and earlier and (was := sidecar_in(earlier)):
            container["image"] = was.get("image")


def _without_sidecars(workload: Json, before: dict[Path, Template]) -> Json:
    bare: Json = unshared(workload)
    for template in templates_of(bare):
        if earlier := before.get(template.path):
            remove_sidecar(template, changes_in(earlier))
        if not any((template.body.get("metadata") or {}).values()):
            template.body.pop("metadata", None)
    forget_default_grace(bare)
    return bare


def _differ(one: Template, other: Template) -> bool:
    return any(one.spec.get(key) != other.spec.get(key) for key in _FIELDS_THE_SIDECAR_DEPENDS_ON)


def _annotations(workload: Json) -> dict[tuple[Path, str], str]:
    return {
        (path, key): value
        for template in templates_of(workload)
        for path, owner in template.trail
        for key, value in (dig(owner, "metadata", "annotations") or {}).items()
        if key.startswith("jobtape/")
    }


def _config_of(earlier: Template, chart: SidecarConfig) -> SidecarConfig:
    """Return the settings that a sidecar had, except those that came from annotations."""
    if not (settings := earlier_settings(earlier)):
        return chart
    if _TAG.sub("", settings["image"]) == _TAG.sub("", chart.image):
        del settings["image"]  # so that an upgrade of the chart reaches it
    annotated = {name for path, owner in earlier.trail for name in from_annotations(owner, path)}
    kept = override(chart, settings | {"skip": False})
    return override(kept, {name: getattr(chart, name) for name in annotated})
