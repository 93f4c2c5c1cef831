"""Chooses the sidecar's CPU and memory so that the pod stays in its QoS class."""

from decimal import Decimal
from typing import Any, Literal

from jobtape.injection.templates import Template
from jobtape.settings import SidecarConfig
from jobtape_archive.errors import UsageError
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.quantities import parse_quantity

Qos = Literal["BestEffort", "Burstable", "Guaranteed", "pod-level"]

_NAMES = ("cpu", "memory")


def qos_of(template: Template) -> Qos:
    """Return the pod's QoS class, or `pod-level` if the pod has resources of its own."""
    if any(
        _declared_amount(template.spec, side, name)
        for side in ("requests", "limits")
        for name in _NAMES
    ):
        return "pod-level"
    pairs = []
    for container in template.containers:
        for name in _NAMES:
            limit = _declared_amount(container, "limits", name)
            has_request = dig(container, "resources", "requests", name) is not None
            pairs.append(
                (_declared_amount(container, "requests", name) if has_request else limit, limit)
            )
    if not any(request or limit for request, limit in pairs):
        return "BestEffort"
    return "Guaranteed" if all(0 < request == limit for request, limit in pairs) else "Burstable"


def limits_cpu(template: Template) -> bool:
    """Tell whether every container limits its CPU, which a namespace's quota may demand."""
    return all(_declared_amount(container, "limits", "cpu") for container in template.containers)


def sidecar_resources(
    config: SidecarConfig, qos: Qos, *, limit_cpu: bool = False, whole_cpus: bool = False
) -> Json:
    """Return the sidecar's `resources`: the user's, filled in to suit the pod's class."""
    requests, limits = (dig(config.resources, side) or {} for side in ("requests", "limits"))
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


def _declared_amount(owner: Json, side: str, name: str) -> Decimal:
    return _amount(dig(owner, "resources", side, name))


def _amount(quantity: Any) -> Decimal:
    """Return zero for what is no quantity: the API server will say so better."""
    return parse_quantity(quantity) or Decimal(0)
