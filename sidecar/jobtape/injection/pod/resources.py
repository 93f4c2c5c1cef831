"""Chooses the sidecar's CPU and memory, to suit the pod's QoS class and the namespace's policy."""

from decimal import Decimal
from typing import Any, Literal

from jobtape.injection.kinds.operators import EffectivePod
from jobtape.injection.pod.policy import LEAST_MEMORY, NAMES, SIDES, Policy
from jobtape.injection.templates import Template
from jobtape.settings import SidecarConfig
from jobtape_archive.errors import UsageError
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.quantities import parse_quantity

Qos = Literal["BestEffort", "Burstable", "Guaranteed", "pod-level"]


def size_sidecar(
    template: Template, config: SidecarConfig, pod: EffectivePod, policy: Policy | None
) -> Json:
    """Return the sidecar's `resources`, and add notices. `policy` is None if it is unknown."""
    rules = policy or Policy()
    qos = _qos_of(template, rules)
    if pod.sized_later and qos != "pod-level":
        qos = "Guaranteed"  # this suits a Burstable pod too, whose class stays the same
    if qos == "pod-level" and (rules.default_limit or rules.default_request):
        qos = "Burstable"  # otherwise the sidecar would get the LimitRange's defaults
    # A quota may demand a limit of every container.
    limits_cpu = all(_limit(container, "cpu", rules) for container in template.containers)
    resources = sidecar_resources(
        config, qos, limit_cpu=limits_cpu or rules.limits("cpu"), whole_cpus=pod.whole_cpus
    )
    job_limits = {name: _pod_limit(template, name, rules) for name in NAMES}
    resources = rules.fit(resources, job_limits, config.resources)
    pod.notices += _notices(resources, is_policy_known=policy is not None)
    if resources and qos == "BestEffort":
        pod.notices.append(
            "the sidecar's resources change the pods' QoS class, which was BestEffort."
        )
    return resources


def sidecar_resources(
    config: SidecarConfig, qos: Qos, *, limit_cpu: bool = False, whole_cpus: bool = False
) -> Json:
    """Return the sidecar's `resources`: the user's, filled in to suit the pod's class."""
    requests, limits = (dig(config.resources, side) or {} for side in SIDES)
    for memory in (requests.get("memory"), limits.get("memory")):
        if 0 < _amount(memory) < 2**20:  # a sidecar that cannot start keeps the job from starting
            raise UsageError(
                f"The sidecar's memory of {memory} is under 1Mi. Give --resources a unit such as "
                "Mi, as in memory=512Mi."
            )
    if qos == "Guaranteed" or whole_cpus:
        both = {"cpu": "1" if whole_cpus else "250m", "memory": "256Mi"} | requests | limits
        if whole_cpus and (_amount(both["cpu"]) % 1 or not _amount(both["cpu"])):
            raise UsageError("A topologyPolicy needs whole CPUs. Give --resources cpu=1.")
        return {"requests": both, "limits": dict(both)}
    if qos != "Burstable":
        return {
            side: dict(each) for side, each in [("requests", requests), ("limits", limits)] if each
        }
    all_requests = {"cpu": "50m", "memory": "128Mi"} | requests
    all_limits = ({"cpu": "1"} if limit_cpu else {}) | {"memory": "256Mi"} | limits
    for name, limit in all_limits.items():
        if _amount(all_requests[name]) > _amount(limit):
            all_requests[name] = all_limits[name] = limits.get(name, all_requests[name])
    return {"requests": all_requests, "limits": all_limits}


def _notices(resources: Json, *, is_policy_known: bool) -> list[str]:
    def listed(side: str) -> str:
        return " and ".join(f"{name} {amount}" for name, amount in resources[side].items())

    notices = []
    if resources.get("requests"):
        notices.append(f"each pod requests {listed('requests')} more, for the sidecar.")
    if resources.get("limits"):
        notices.append(f"the sidecar is limited to {listed('limits')}.")
    unset = [f"{s}.{name}" for s in SIDES for name in NAMES if not dig(resources, s, name)]
    if unset and not is_policy_known:
        danger = (
            f" A memory limit under {LEAST_MEMORY} gets the sidecar killed."
            if "limits.memory" in unset
            else ""
        )
        notices.append(
            f"the sidecar does not set {', '.join(unset)}, so the defaults of any LimitRange "
            f"apply.{danger} Set them with --resources."
        )
    return notices


def _qos_of(template: Template, policy: Policy) -> Qos:
    """Return the pod's QoS class, or `pod-level` if the pod has resources of its own."""
    if any(_declared(template.spec, side, name) for side in SIDES for name in NAMES):
        return "pod-level"
    pairs = [
        (_request(container, name, policy), _limit(container, name, policy))
        for container in template.containers
        for name in NAMES
    ]
    if not any(request or limit for request, limit in pairs):
        return "BestEffort"
    return "Guaranteed" if all(0 < request == limit for request, limit in pairs) else "Burstable"


def _request(container: Json, name: str, policy: Policy) -> Decimal:
    if dig(container, "resources", "requests", name) is not None:
        return _declared(container, "requests", name)
    return _declared(container, "limits", name) or policy.default_request.get(name, Decimal(0))


def _limit(container: Json, name: str, policy: Policy) -> Decimal:
    return _declared(container, "limits", name) or policy.default_limit.get(name, Decimal(0))


def _pod_limit(template: Template, name: str, policy: Policy) -> Decimal:
    """Return the most that the job's containers may use at one time."""
    sidecars, init_peak = Decimal(0), Decimal(0)
    for container in template.spec.get("initContainers") or []:
        limit = _limit(container, name, policy)
        if container.get("restartPolicy") == "Always":
            sidecars += limit
        else:
            init_peak = max(init_peak, sidecars + limit)
    together = sum(_limit(container, name, policy) for container in template.spec["containers"])
    return max(sidecars + together, init_peak)


def _declared(owner: Json, side: str, name: str) -> Decimal:
    return _amount(dig(owner, "resources", side, name))


def _amount(quantity: Any) -> Decimal:
    """Parse a quantity. An invalid one gives zero, and is left for the API server to report."""
    return parse_quantity(quantity) or Decimal(0)
