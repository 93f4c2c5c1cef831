"""Removes from a recorded workload what the cluster and its controllers added."""

import re

from jobtape.injection.fields import remove_named, unshared
from jobtape.injection.injected import templates_of
from jobtape.injection.templates import Template
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.identity import RUN_LABEL

# Labels and annotations that describe the old object, or tie it to whatever made it.
_ADDED_KEYS = re.compile(
    r"(batch\.kubernetes\.io/)?(controller-uid|job-name|job-tracking|cronjob-.*)"
    r"|kubectl\.kubernetes\.io/(last-applied-configuration|restartedAt)"
    r"|(deployment\.kubernetes\.io|deprecated\.daemonset|record\.jobtape|meta\.helm\.sh)\b.*"
    r"|argocd\.argoproj\.io/(tracking-id|instance)"
    r"|kueue\.x-k8s\.io/(workload|podset|managed|role-hash|job-uid)"
    r"|workflows\.argoproj\.io/(completed|phase|creator.*|scheduled-time|cron-workflow)"
    r"|sparkoperator\.k8s\.io/scheduled-app-name"
)
_ADDED_TO_A_POD = re.compile(
    r"kubernetes\.io/(limit-ranger|psp)|cni\.projectcalico\.org/(podIPs?|containerID)"
    r"|k8s\.v1\.cni\.cncf\.io/networks?-status|k8s\.ovn\.org/.*|openshift\.io/scc"
    r"|topology\.kubernetes\.io/(zone|region)"
)
_RUN_NAME = re.compile(RUN_LABEL)
_POD_FIELDS_SET_BY_CLUSTER = ("priority", "preemptionPolicy", "overhead", "ephemeralContainers")
_DEFAULT_TOLERATIONS = [
    {
        "key": f"node.kubernetes.io/{taint}",
        "operator": "Exists",
        "effect": "NoExecute",
        "tolerationSeconds": 300,
    }
    for taint in ("not-ready", "unreachable")
]


def as_submitted(recorded: Json, *, chose_its_node: bool = False) -> Json:
    """Return a recorded object as a manifest. With `chose_its_node`, a Pod keeps its nodeName."""
    kept = ("name", "namespace", "labels", "annotations")
    manifest: Json = unshared({key: value for key, value in recorded.items() if key != "status"})
    manifest["metadata"] = {k: v for k, v in manifest["metadata"].items() if k in kept}
    spec = manifest.get("spec") or {}
    if (manifest["apiVersion"], manifest["kind"]) == ("batch/v1", "Job") and not spec.get(
        "manualSelector"
    ):
        spec.pop("selector", None)
    _drop_keys(manifest, _ADDED_KEYS, ())
    selected = dig(spec, "selector", "matchLabels") or {}
    for template in templates_of(manifest):
        _drop_keys(template.body, _ADDED_KEYS, selected)
        if manifest["kind"] == "Pod":
            _clean_pod(template, chose_its_node)
    return manifest


def start_afresh(manifest: Json) -> None:
    """Remove the old run's name and any suspension or stop. A queue will suspend it again."""
    spec = manifest.get("spec") or {}
    for holder in (spec, spec.get("runPolicy") or {}):
        holder.pop("suspend", None)
    spec.pop("shutdown", None)  # Argo's word for a stop
    for owner in (manifest, *(template.body for template in templates_of(manifest))):
        _drop_keys(owner, _RUN_NAME, ())


def _drop_keys(owner: Json, pattern: re.Pattern[str], keep: object) -> None:
    metadata = owner.get("metadata") or {}
    metadata.pop("creationTimestamp", None)
    for field in ("labels", "annotations"):
        present = metadata.pop(field, None) or {}
        if kept := {k: v for k, v in present.items() if dig(keep, k) or not pattern.fullmatch(k)}:
            metadata[field] = kept


def _clean_pod(pod: Template, chose_its_node: bool) -> None:
    spec = pod.spec
    _drop_keys(pod.body, _ADDED_TO_A_POD, ())
    for field in (*_POD_FIELDS_SET_BY_CLUSTER, *(() if chose_its_node else ("nodeName",))):
        spec.pop(field, None)
    volumes = (each.get("name") or "" for each in spec.get("volumes") or [])
    tokens = [name for name in volumes if name.startswith("kube-api-access-")]
    remove_named(spec, "volumes", tokens)
    for container in pod.containers:
        remove_named(container, "volumeMounts", tokens)
    if own := [x for x in spec.pop("tolerations", None) or [] if x not in _DEFAULT_TOLERATIONS]:
        spec["tolerations"] = own
