"""Allows for what the API server's defaults and `kubectl apply` do around the webhook."""

import json

from jobtape.injection.injected import sidecar_in, templates_by_path, templates_of
from jobtape.injection.pod.changes import changes_in, put_back_missing
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.pods import DEFAULT_GRACE

_GRACE = "terminationGracePeriodSeconds"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_LONGEST_ANNOTATIONS = 250_000


def forget_default_grace(workload: Json) -> None:
    """Remove a grace period of 30 s in place, unless the manifest is seen to have given it.

    A built-in kind has it filled in before any webhook is called. Only `kubectl apply` leaves a
    trace of what the user wrote.
    """
    applied = [dig(workload, "metadata", "annotations", _LAST_APPLIED)]
    applied += (
        entry.get("fieldsV1")
        for entry in dig(workload, "metadata", "managedFields") or []
        if entry.get("operation") == "Apply"
    )
    if "." in workload["apiVersion"] or any(_GRACE in str(each) for each in applied):
        return
    for template in templates_of(workload):
        was_filled_in = "dnsPolicy" in template.spec and "schedulerName" in template.spec
        if was_filled_in and template.spec.get(_GRACE) == DEFAULT_GRACE:
            del template.spec[_GRACE]


def with_sidecars_as_applied(workload: Json) -> Json:
    """Return a custom resource whose last applied manifest has its sidecars too.

    The next apply then takes them out whole. Otherwise it would replace `volumes` and leave the
    sidecar that mounts them, and if the webhook were down just then, no pod could be made.
    """
    annotations = dig(workload, "metadata", "annotations") or {}
    if "." not in workload["apiVersion"] or _LAST_APPLIED not in annotations:
        return workload
    try:
        applied = json.loads(annotations[_LAST_APPLIED])
        stored, lacking = templates_by_path(workload), templates_by_path(applied)
        lacking = {path: each for path, each in lacking.items() if not sidecar_in(each)}
    except (ValueError, AttributeError):
        return workload
    paths = [path for path in lacking if path in stored and changes_in(stored[path])]
    for path in paths:
        put_back_missing(lacking[path], stored[path])
    noted = annotations | {_LAST_APPLIED: json.dumps(applied, separators=(",", ":"))}
    if not paths or len(json.dumps(noted).encode()) > _LONGEST_ANNOTATIONS:
        return workload
    return {**workload, "metadata": {**workload["metadata"], "annotations": noted}}
