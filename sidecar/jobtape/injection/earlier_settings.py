"""Recovers the settings of an earlier injection, so that a new injection can keep them."""

from typing import Any

from jobtape.injection.injected import monitors_resources, sidecar_in
from jobtape.injection.pod.changes import GRACE_FIELD, changes_in
from jobtape.injection.pod.store_access import CA_VARIABLES
from jobtape.injection.pod.volumes import CA_VOLUME, STORE
from jobtape.injection.templates import Template
from jobtape.settings import SETTINGS, settings_of
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.identity import RUN_LABEL

_OWN_VARIABLES = ("JOBTAPE_", "TMPDIR")
_SET_FIELDS = {"run": f"metadata.labels.{RUN_LABEL}", "service_account": "spec.serviceAccountName"}


def earlier_settings(template: Template) -> dict[str, Any]:
    """Return the settings that the template's sidecar was injected with, or {} if there are none.

    The sidecar's resources, its user and the list of replicas are derived from the job, so they are
    left out.
    """
    sidecar, changes = sidecar_in(template), changes_in(template)
    if not (sidecar and changes):
        return {}
    found = _from_flags(sidecar)
    found |= _store_settings(template, sidecar, found.get("store", STORE))
    found |= {name: dig(changes, "set", field, "to") for name, field in _SET_FIELDS.items()}
    found |= {
        "image": sidecar.get("image"),
        "image_pull_secret": changes.get("imagePullSecrets"),
        "sidecar": "auto" if sidecar.get("restartPolicy") else "classic",
        "monitor_resources": monitors_resources(template),
        "grace_period": dig(changes, "set", GRACE_FIELD, "to") if "chosen" in changes else None,
        "openshift": not dig(sidecar, "securityContext", "seccompProfile"),
    }
    if found.get("container") == dig(next(iter(template.containers)), "name"):
        del found["container"]
    given = {name: value for name, value in found.items() if value is not None}
    return {name: SETTINGS[name].check(value, name) for name, value in given.items()}


def _from_flags(sidecar: Json) -> dict[str, Any]:
    by_flag = {setting.flag("sidecar"): setting for setting in settings_of("sidecar")}
    found: dict[str, Any] = {"monitor_logs": False, "monitor_spec": False}
    for argument in sidecar.get("args") or []:
        flag, equals, value = str(argument).replace("$$", "$").partition("=")
        if not (setting := by_flag.get(flag)) or setting.name == "replicas":
            continue
        if setting.default == ():
            found.setdefault(setting.name, []).append(value)
        else:
            found[setting.name] = value if equals else True
    return found


def _store_settings(template: Template, sidecar: Json, store: str) -> dict[str, Any]:
    authority = dig(template.volume(CA_VOLUME), "configMap", "name")
    mounts = sidecar.get("volumeMounts") or []
    added_by_jobtape = (*_OWN_VARIABLES, *(CA_VARIABLES if authority else ()))
    found = {
        "store_secret": dig(next(iter(sidecar.get("envFrom") or []), None), "secretRef", "name"),
        "store_ca": authority,
        "store_env": [
            f"{each.get('name')}={str(each['value']).replace('$$', '$')}"
            for each in sidecar.get("env") or []
            if "value" in each
            and not str(each.get("name")).startswith(added_by_jobtape)
            and f"$({each.get('name')})" not in str(mounts)  # the job's own, for a subPathExpr
        ],
    }
    for mount in mounts:
        if mount.get("mountPath") == STORE:
            claim = dig(template.volume(mount.get("name")), "persistentVolumeClaim", "claimName")
            found["store"] = f"pvc://{claim}{store.removeprefix(STORE)}"
    return found
