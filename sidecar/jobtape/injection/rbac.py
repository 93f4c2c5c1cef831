"""The Role and the RoleBinding that a workload's sidecars need."""

import hashlib
import re
from dataclasses import dataclass, field

from jobtape.injection.fields import unshared
from jobtape.injection.kinds.operators import EffectivePod
from jobtape.settings import SidecarConfig
from jobtape_archive.model.fields import Json, dig

GROUP = "rbac.authorization.k8s.io"
LABEL = "jobtape/rbac"

_READ = ["get", "list", "watch"]
PERMISSIONS = {"pods": _READ, "pods/log": ["get"], "services": _READ, "events": _READ}
METRICS = "pods.metrics.k8s.io"
_OWNERS_NEEDED_FOR_IDENTITY = {"rayclusters.ray.io"}  # a RayJob's pods do not name it themselves
# A Helm hook or early Argo CD wave runs before other objects, so its RBAC must be early too.
_HOOK_ANNOTATIONS = (
    "helm.sh/hook",
    "helm.sh/hook-delete-policy",
    "argocd.argoproj.io/hook",
    "argocd.argoproj.io/sync-wave",
)


@dataclass
class Grant:
    """The service accounts of a workload's sidecars, and the resources that they must read."""

    accounts: set[str] = field(default_factory=set)
    made_accounts: set[str] = field(default_factory=set)  # those of them that an operator makes
    resources: set[str] = field(default_factory=set)
    owners: set[str] = field(default_factory=set)  # resources, as kubectl names them: jobs.batch
    reads_metrics: bool = False
    has_unknown_account: bool = False

    def add(self, pod: EffectivePod, config: SidecarConfig, owners: list[str]) -> None:
        """Add what one template's sidecar needs."""
        if config.rbac and pod.account is None:
            self.has_unknown_account = True
        elif config.rbac and pod.account:
            self.accounts.add(pod.account)
            self.made_accounts.update([pod.account] if pod.has_made_account else [])
            # Always needed: while a pod is being deleted, only the log shows that the job ended.
            self.resources.update(["pods", "pods/log"])
            self.resources.update(["services", "events"] if config.monitor_spec else [])
            self.owners.update(
                owners if config.monitor_spec else _OWNERS_NEEDED_FOR_IDENTITY & {*owners}
            )
            self.reads_metrics |= config.grant_metrics and config.monitor_resources

    def merge(self, other: "Grant") -> None:
        self.accounts |= other.accounts
        self.resources |= other.resources
        self.owners |= other.owners
        self.reads_metrics |= other.reads_metrics

    @property
    def readable(self) -> list[str]:
        return [resource for resource in PERMISSIONS if resource in self.resources]

    @property
    def gettable(self) -> list[str]:
        """The resources in other API groups, for which the sidecar needs only `get`."""
        return [*sorted(self.owners), *([METRICS] if self.reads_metrics else [])]


def owner_resources(workload: Json, between: tuple[str, ...]) -> list[str]:
    """Return the resources that own a workload's pods: its own, and those `between`."""
    kind, group = workload["kind"], workload["apiVersion"].rpartition("/")[0]
    owns_pods = kind != "Pod" and not kind.endswith("TrainingRuntime")
    return [*between, *([f"{kind.lower()}s.{group}".rstrip(".")] if owns_pods else [])]


def rbac_key(workload: Json) -> tuple[str | None, str]:
    """Return the namespace and the name of a workload's Role and RoleBinding."""
    own = dig(workload, "metadata", "name") or dig(workload, "metadata", "generateName") or ""
    name = f"jobtape-{workload['kind'].lower()}-{own}".rstrip("-.")
    if len(name) > 253:
        name = f"{name[:244]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return dig(workload, "metadata", "namespace") or None, name


def rbac_objects(workload: Json, grant: Grant) -> list[Json]:
    """Return the Role and the RoleBinding, or nothing if no account needs them."""
    if not grant.accounts:
        return []
    namespace, name = rbac_key(workload)
    metadata = {
        "name": name,
        **({"namespace": namespace} if namespace else {}),
        **_hook_annotations(workload),
    }
    return [role(metadata, rules_of(grant)), binding(metadata, name, sorted(grant.accounts))]


def rules_of(grant: Grant) -> list[Json]:
    rules = [
        {"apiGroups": [""], "resources": resources, "verbs": list(verbs)}
        for verbs in (_READ, ["get"])
        if (resources := [each for each in grant.readable if PERMISSIONS[each] == verbs])
    ]
    for resource, _, group in (each.partition(".") for each in grant.gettable):
        rules.append({"apiGroups": [group], "resources": [resource], "verbs": ["get"]})
    return rules


def role(metadata: Json, rules: list[Json]) -> Json:
    return {**_head("Role", metadata), "rules": rules}


def binding(metadata: Json, role_name: str, accounts: list[str]) -> Json:
    # An account with no namespace is in that of the binding, wherever that is applied.
    where = {key: metadata[key] for key in ("namespace",) if key in metadata}
    return {
        **_head("RoleBinding", metadata),
        "roleRef": {"apiGroup": GROUP, "kind": "Role", "name": role_name},
        "subjects": [{"kind": "ServiceAccount", "name": each, **where} for each in accounts],
    }


def _head(kind: str, metadata: Json) -> Json:
    labelled = {**unshared(metadata), "labels": {LABEL: "true"}}
    return {"apiVersion": f"{GROUP}/v1", "kind": kind, "metadata": labelled}


def _hook_annotations(workload: Json) -> Json:
    theirs = dig(workload, "metadata", "annotations") or {}
    ours = {key: theirs[key] for key in _HOOK_ANNOTATIONS if key in theirs}
    if "helm.sh/hook" in ours:
        weight = str(theirs.get("helm.sh/hook-weight"))
        earlier = int(weight) - 1 if re.fullmatch(r"[-+]?[0-9]{1,9}", weight) else -1
        ours["helm.sh/hook-weight"] = str(earlier)
    return {"annotations": ours} if ours else {}
