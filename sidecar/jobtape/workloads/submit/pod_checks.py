"""Asks the API server whether it would admit a workload's pods, by a dry run of one of each."""

import re
from collections.abc import Collection

from jobtape.injection.fields import unshared
from jobtape.injection.injected import as_it_will_run, templates_of
from jobtape.injection.kinds.table import kind_of
from jobtape.injection.pod.changes import remove_sidecar
from jobtape.injection.templates import Template
from jobtape.workloads.session import warn
from jobtape.workloads.submit.plan import Planned
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.quantities import parse_quantity
from jobtape_monitors.kube.changes import Cluster
from jobtape_monitors.kube.errors import KubeError

# Other refusals are ignored. They may apply only to the test pod, which the user creates directly.
_REMEDIES = {
    r"violates PodSecurity": "Change its securityContext, or choose another namespace.",
    r"security context constraint": "Change its securityContext, and give --openshift.",
    r"exceeded quota|failed quota": "Change its resources, or ask an administrator to raise the "
    "quota.",
    r"usage per (Container|Pod)|limit to request ratio|\.resources\.requests: Invalid": (
        "Fit its resources to the namespace's LimitRange."
    ),
    r'serviceaccount "(?!default")|no PriorityClass with name': "Create the missing object first.",
}
_OVER_QUOTA = re.compile(r"exceeded quota: .*requested: (\S+), used: \S+, limited: (\S+)")
_FIELDS_BY_KIND = {
    "ServiceAccount": ("serviceAccountName", "serviceAccount"),
    "PriorityClass": ("priorityClassName",),
}


async def obstacles_to_pods(
    cluster: Cluster, workload: Planned, coming: Collection[tuple[str, str]]
) -> list[str]:
    """Return why its pods would be refused. `coming` has the kinds and names to be made."""
    kind, found = kind_of(workload.manifest), []
    for template in templates_of(workload.manifest):
        if not kind or as_it_will_run(template, kind).sized_later:  # its operator completes it
            continue
        pod = _pod_of(template, workload.namespace, coming)
        if not (refusal := await _refusal(cluster, pod)):
            continue
        detail, remedy = refusal
        if _fits_quota_later(detail):
            warn(f"{workload}: its pods must wait for room in the quota: {detail}.")
            continue
        if remove_sidecar(Template.of_pod(pod)) and not await _refusal(cluster, pod):
            remedy = (
                "The sidecar is the cause. Change it with --resources or --run-as-user, leave out "
                "--ptrace, or record the job with a collector."
            )
        found.append(f"{workload}: its pods would be refused: {detail}. {remedy}")
    return list(dict.fromkeys(found))


def _pod_of(template: Template, namespace: str, coming: Collection[tuple[str, str]]) -> Json:
    spec = unshared(template.spec)
    for kind, fields in _FIELDS_BY_KIND.items():
        for field in fields:
            if (kind, spec.get(field)) in coming:
                del spec[field]
    volumes = {volume.get("name") for volume in spec.get("volumes") or []}
    mounted = {
        m.get("name") for each in template.containers for m in each.get("volumeMounts") or []
    }
    added_later = [{"name": name, "emptyDir": {}} for name in mounted - volumes]
    spec["volumes"] = [*(spec.get("volumes") or []), *added_later]
    metadata = {
        "generateName": "jobtape-check-",
        "namespace": namespace,
        "labels": unshared(dig(template.body, "metadata", "labels")),
        "annotations": {
            **(dig(template.body, "metadata", "annotations") or {}),
            "jobtape/skip": "true",
        },
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


async def _refusal(cluster: Cluster, pod: Json) -> tuple[str, str] | None:
    """Return the API server's message and a remedy, if it rejects the pod for a known reason."""
    try:
        await cluster.create(pod, dry_run=True)
    except KubeError as error:
        detail = re.sub(r'^[Pp]ods? "[^"]*" is \w+: ', "", error.detail)
        for pattern, remedy in _REMEDIES.items():
            if re.search(pattern, detail):
                return detail, remedy
    return None


def _fits_quota_later(detail: str) -> bool:
    """Tell whether a quota would have room for the pod once others have ended."""
    if not (found := _OVER_QUOTA.search(detail)):
        return False
    requested, limited = (dict(x.split("=") for x in each.split(",")) for each in found.groups())
    return all(
        (parse_quantity(amount) or 0) <= (parse_quantity(limited.get(name)) or 0)
        for name, amount in requested.items()
    )
