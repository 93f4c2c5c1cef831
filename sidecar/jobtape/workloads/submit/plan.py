"""Works out what to create: each object in its namespace, and each workload with its sidecar."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from jobtape.injection.earlier_settings import earlier_settings
from jobtape.injection.fields import ManifestError, Notices, Path, check_shape
from jobtape.injection.injected import templates_of
from jobtape.injection.kinds.table import kind_of
from jobtape.injection.objects import flatten, inject_object, is_our_rbac
from jobtape.injection.overrides import override
from jobtape.injection.pod.policy import Policy
from jobtape.injection.rbac import Grant
from jobtape.injection.templates import METADATA
from jobtape.injection.workload import NO_IMAGE, describe
from jobtape.settings import SidecarConfig
from jobtape.workloads.rerun.cleaning import as_submitted
from jobtape.workloads.session import inform
from jobtape_archive.errors import UsageError
from jobtape_archive.model.fields import Json, dig
from jobtape_monitors.kube.changes import Cluster, Reference, UnknownKindError
from jobtape_monitors.kube.errors import ForbiddenError
from jobtape_monitors.kube.policies import limit_ranges

_DIGEST = "record.jobtape/manifest"


@dataclass
class Planned:
    """One object to create."""

    manifest: Json
    namespace: str  # for a cluster-scoped object, where its RBAC goes
    grant: Grant = field(default_factory=Grant)
    is_workload: bool = False
    present: Json | None = None  # what the cluster has under its name

    @property
    def reference(self) -> Reference:
        """A reference to whatever object has this kind and name, whichever UID it has."""
        return Reference.to(self.manifest)._replace(uid="")

    @property
    def differs_from_existing(self) -> bool:
        """Whether the existing object is known to have been submitted with another spec."""
        ours, theirs = (
            dig(x, "metadata", "annotations", _DIGEST) for x in (self.manifest, self.present)
        )
        return theirs not in (None, ours)

    def __str__(self) -> str:
        return describe(self.manifest)


async def plan(
    cluster: Cluster, objects: list[tuple[Path, Any]], config: SidecarConfig, namespace: str | None
) -> list[Planned]:
    """Inject the objects, each under the policy of its namespace."""
    notices, planned = Notices(), []
    policies: dict[str, Policy | None] = {}
    for path, each in flatten(objects):
        check_shape(each, {"metadata": METADATA}, path)
        if is_our_rbac(each):  # added by `inject`; the namespace's shared RBAC replaces it
            continue
        each, where = await _with_namespace(
            cluster, each, path, namespace or cluster.kube.namespace
        )
        is_workload = bool(kind_of(each))
        if is_workload and where not in policies:
            policies[where] = await _policy(cluster, where)
        configs = _with_earlier_settings(each, path, config)
        injected, grant = inject_object(each, path, config, notices, policies.get(where), configs)
        if is_workload:
            injected = _ready_to_create(injected, config)
        planned.append(Planned(injected, where, grant, is_workload=is_workload))
    if not any(each.is_workload for each in planned):
        raise UsageError(
            "The manifests hold no workload of a kind that jobtape knows. Check the spelling of "
            "`kind` and `apiVersion`, or create them with kubectl."
        )
    for notice in notices:
        inform(notice)
    return planned


def _with_earlier_settings(
    each: Json, path: Path, config: SidecarConfig
) -> dict[Path, SidecarConfig]:
    """Return each template's settings. An existing sidecar keeps those not given again."""
    defaults, configs = SidecarConfig(image=NO_IMAGE), {}
    for template in templates_of(each, path):
        earlier = earlier_settings(template).items()
        kept = {k: v for k, v in earlier if getattr(config, k) == getattr(defaults, k)}
        configs[template.path[len(path) :]] = override(config, kept)
    return configs


def _ready_to_create(workload: Json, config: SidecarConfig) -> Json:
    """Return the workload without server-set fields, and annotated with a digest of its spec."""
    if dig(workload, "metadata", "uid"):  # as `kubectl get` prints it
        workload = as_submitted(workload)
    annotations = dict(workload["metadata"].get("annotations") or {})
    if config.skip:  # or the webhook would add what was left out
        annotations.setdefault("jobtape/skip", "true")
    text = json.dumps(workload.get("spec"), sort_keys=True, default=str)
    annotations[_DIGEST] = hashlib.sha256(text.encode()).hexdigest()[:16]
    return {**workload, "metadata": {**workload["metadata"], "annotations": annotations}}


async def _with_namespace(
    cluster: Cluster, each: Json, path: Path, default: str
) -> tuple[Json, str]:
    """Return the object with its namespace filled in, and that namespace."""
    if not (dig(each, "metadata", "name") or dig(each, "metadata", "generateName")):
        raise ManifestError(path, f"this {each['kind']} needs a metadata.name or generateName.")
    where = dig(each, "metadata", "namespace") or default
    try:
        is_namespaced = await cluster.is_namespaced(each["apiVersion"], each["kind"])
    except UnknownKindError as error:
        raise ManifestError((*path, "kind"), str(error)) from None
    if is_namespaced:
        each = {**each, "metadata": {**each["metadata"], "namespace": where}}
    return each, where


async def _policy(cluster: Cluster, namespace: str) -> Policy | None:
    with suppress(ForbiddenError):
        return Policy.of(await limit_ranges(cluster.kube, namespace))
    return None
