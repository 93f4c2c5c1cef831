"""Predicts how each operator changes a pod when it creates one from a template."""

from dataclasses import dataclass, field

from jobtape.injection.fields import ManifestError, check_shape
from jobtape.injection.templates import MOUNTS, SECURITY, Template
from jobtape.settings import SidecarConfig, has_checkpoints
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.identity import KIND_LABEL


@dataclass
class EffectivePod:
    """The pod as it will run. A kind's `adapt` function corrects what the template suggests."""

    account: str | None
    """None if the operator generates the name, so that no RoleBinding can name the account."""
    names_account: bool
    security: Json
    mounts: list[Json]
    has_grace_period: bool
    sized_later: bool = False
    whole_cpus: bool = False
    has_made_account: bool = False
    """The operator makes the account for this one workload."""
    labels: dict[str, str] = field(default_factory=dict)
    """Labels to add, where the operator's own labels do not tell a recorder enough."""
    notices: list[str] = field(default_factory=list)


def effective_pod(template: Template, main: Json, config: SidecarConfig) -> EffectivePod:
    """Return the pod as its template suggests it."""
    spec = template.spec
    account = config.service_account or spec.get("serviceAccountName") or spec.get("serviceAccount")
    return EffectivePod(
        account=account or "default",
        names_account=bool(account),
        security=_merged(spec.get("securityContext"), main.get("securityContext")),
        mounts=list(main.get("volumeMounts") or []),
        has_grace_period=spec.get("terminationGracePeriodSeconds") is not None,
    )


def plain(template: Template, config: SidecarConfig, pod: EffectivePod) -> None:
    """Change nothing: the pod will be as its template says."""


def kubeflow(template: Template, config: SidecarConfig, pod: EffectivePod) -> None:
    if dig(template.workload, "spec", "runPolicy", "backoffLimit") is not None:
        pod.notices.append(_RESTARTS_COUNT.format("count against backoffLimit"))


def mpi(template: Template, config: SidecarConfig, pod: EffectivePod) -> None:
    """Find the account that the v1 operator makes for a launcher."""
    is_launcher = str(template.path[-2]).lower() == "launcher"
    if template.workload["apiVersion"].endswith("/v1") and is_launcher and not pod.names_account:
        name = dig(template.workload, "metadata", "name")
        pod.account, pod.has_made_account = f"{name}-launcher" if name else None, True


def leader_worker_set(template: Template, config: SidecarConfig, pod: EffectivePod) -> None:
    if template.above(1).get("restartPolicy") not in ("None", "Default"):
        pod.notices.append(
            _RESTARTS_COUNT.format("make the operator recreate the pod's whole group")
        )


def trainer(template: Template, config: SidecarConfig, pod: EffectivePod) -> None:
    pod.sized_later = True  # by the TrainJob's resourcesPerNode
    pod.notices.append("every TrainJob that uses this runtime gets the sidecar.")
    if template.workload["kind"].startswith("Cluster") and config.rbac:
        pod.notices.append("apply the Role and RoleBinding in each namespace that runs TrainJobs.")


def ray(template: Template, config: SidecarConfig, pod: EffectivePod) -> None:
    """Mark a RayJob's pods, and find the account that KubeRay gives an autoscaling head."""
    is_head = template.path[-2] == "headGroupSpec"
    if template.workload["kind"] == "RayJob":
        pod.labels[KIND_LABEL] = "RayJob"
    if has_checkpoints(config) and "workerGroupSpecs" in template.path:
        pod.notices.append(
            "the workers' checkpoints are used only if their pods have an index label. That needs "
            "KubeRay 1.6, or 1.5 with the feature gate RayMultiHostIndexing."
        )
    if is_head and template.above(2).get("enableInTreeAutoscaling") and not pod.names_account:
        # The head gets an account named after the cluster, whose name only a RayCluster gives.
        name = dig(template.workload, "metadata", "name") or ""
        is_known = template.workload["kind"] == "RayCluster" and 0 < len(name) <= 50
        pod.account, pod.has_made_account = name if is_known else None, True


def volcano(template: Template, config: SidecarConfig, pod: EffectivePod) -> None:
    """Fit the sidecar to a topology policy, and keep it from hiding the job's exit code."""
    task = template.above(1)
    pod.whole_cpus = task.get("topologyPolicy") not in (None, "", "none")
    pod.notices.append(_RESTARTS_COUNT.format("count against maxRetry"))
    if config.sidecar != "classic":
        return
    for path, owner in template.trail[-3:-1]:
        check_shape(owner, {"policies": [dict]}, path)
        matches_codes = any("exitCode" in policy for policy in owner.get("policies") or [])
        if matches_codes and all(each["name"] > "jobtape" for each in template.spec["containers"]):
            raise ManifestError(
                (*path, "policies"),
                "Volcano matches exitCode against the container whose name sorts first, which "
                "would be a classic sidecar. Use --sidecar native, which needs Volcano 1.9 or "
                "later.",
            )


def spark(template: Template, config: SidecarConfig, pod: EffectivePod) -> None:
    """Apply the fields of `driver` and `executor`, which override their templates."""
    path, role = template.trail[-2]
    shape = {"securityContext": SECURITY, "podSecurityContext": SECURITY, "volumeMounts": MOUNTS}
    check_shape(role, {**shape, "serviceAccount": str}, path)
    pod.sized_later = True
    pod.has_grace_period |= role.get("terminationGracePeriodSeconds") is not None
    pod.mounts += role.get("volumeMounts") or []
    pod.security = _merged(
        role.get("podSecurityContext"), pod.security, role.get("securityContext")
    )
    if own := _spark_account(template.above(2), str(path[-1])):
        if config.service_account not in (None, own):
            raise ManifestError(
                path,
                f"Spark runs this pod under the service account {own}, so --service-account has no "
                "effect. Change the account in the manifest instead.",
            )
        pod.account = own
    elif not pod.names_account:
        pod.account = _spark_account(template.above(2), "driver") or "default"


def _spark_account(spec: Json, role: str) -> str | None:
    setting = f"spark.kubernetes.authenticate.{role}.serviceAccountName"
    account = dig(spec, role, "serviceAccount") or dig(spec, "sparkConf", setting)
    return str(account) if account else None


def _merged(*contexts: Json | None) -> Json:
    return {
        key: value for each in contexts for key, value in (each or {}).items() if value is not None
    }


_RESTARTS_COUNT = "if the sidecar is killed, for example at its memory limit, its restart can {}."
