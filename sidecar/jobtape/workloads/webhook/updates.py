"""Keeps a workload's sidecars through an update, which may have dropped or moved parts of them.

`kubectl apply` replaces a custom resource's lists whole, and a Job refuses any change of its
template. So the sidecars stay as they were, even once the chart's settings have changed.
"""

from jobtape.injection.fields import Path, unshared
from jobtape.injection.injected import flags_of, sidecar_in, templates_of
from jobtape.injection.pod.changes import (
    changes_in,
    own_containers,
    put_back_missing,
    remove_sidecar,
)
from jobtape.injection.templates import Template
from jobtape.workloads.webhook.defaults import forget_default_grace
from jobtape_archive.model.fields import Json, dig

# These make new pods from a changed template, and so may gain or change a sidecar at any time.
_ROLLING = (
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "CronJob",
    "LeaderWorkerSet",
    "TrainingRuntime",
)


def after_update(new: Json, old: Json) -> tuple[Json, bool]:
    """Return what is to be stored, and whether it must first be injected afresh."""
    before = _by_path(old)
    if any(_has_another_sidecar(each, before.get(each.path)) for each in templates_of(new)):
        return new, False  # the user has run `inject`
    bare, old_bare = _without_sidecars(new, before), _without_sidecars(old, before)
    changed = {path for path, each in _by_path(bare).items() if each.body != _body(old_bare, path)}
    is_rolling, was_injected = new["kind"] in _ROLLING, any(map(sidecar_in, before.values()))
    if is_rolling and (_settings(new) != _settings(old) or (changed and not was_injected)):
        return bare, True
    kept = unshared(new)
    for template in templates_of(kept):
        if not ((earlier := before.get(template.path)) and sidecar_in(earlier)):
            continue
        if template.path in changed:
            _forget_a_reset_grace(template, _by_path(bare)[template.path])
            put_back_missing(template, earlier)
        else:
            template.body.update(unshared(earlier.body))
        if not _is_whole(template):
            return bare, True
    return kept, False


def _by_path(workload: Json) -> dict[Path, Template]:
    return {template.path: template for template in templates_of(workload)}


def _body(workload: Json, path: Path) -> Json | None:
    template = _by_path(workload).get(path)
    return template.body if template else None


def _has_another_sidecar(template: Template, earlier: Template | None) -> bool:
    return sidecar_in(template) not in (None, earlier and sidecar_in(earlier))


def _without_sidecars(workload: Json, before: dict[Path, Template]) -> Json:
    bare: Json = unshared(workload)
    for template in templates_of(bare):
        if earlier := before.get(template.path):
            remove_sidecar(template, changes_in(earlier))
        if not any((template.body.get("metadata") or {}).values()):
            template.body.pop("metadata", None)
    forget_default_grace(bare)
    return bare


def _forget_a_reset_grace(template: Template, bare: Template) -> None:
    """Drop the default that took the place of our period, so that ours is put back."""
    key = "terminationGracePeriodSeconds"
    if key not in bare.spec:
        template.spec.pop(key, None)


def _settings(workload: Json) -> dict[tuple[Path, str], str]:
    return {
        (path, key): value
        for template in templates_of(workload)
        for path, owner in template.trail
        for key, value in (dig(owner, "metadata", "annotations") or {}).items()
        if key.startswith("jobtape/")
    }


def _is_whole(template: Template) -> bool:
    """Tell whether the job still has the container and the volumes that its sidecar names."""
    sidecar, volumes = sidecar_in(template) or {}, template.spec.get("volumes") or []
    claims = dig(template.workload, "spec", "volumeClaimTemplates") or []
    known = {each.get("name") for each in volumes} | {dig(x, "metadata", "name") for x in claims}
    mounted = {
        m["name"] for each in own_containers(template) for m in each.get("volumeMounts") or []
    }
    names = {each.get("name") for each in template.containers}
    is_sparks = template.workload["kind"].endswith("SparkApplication")  # which adds volumes later
    return (mounted <= known or is_sparks) and flags_of(sidecar).get("--container-id") in names
