"""What two of OpenShift's security context constraints refuse, as its source defines them."""

_ALLOWED_CAPABILITIES = {"restricted-v2": {"NET_BIND_SERVICE"}, "anyuid": set()}


def refusals(pod_spec, constraint):
    """A namespace's range of users and groups is not known, so naming any counts as refused."""
    containers = [*pod_spec["containers"], *pod_spec.get("initContainers", [])]
    found = []
    for context in (each.get("securityContext") or {} for each in [pod_spec, *containers]):
        found += (
            set(context.get("capabilities", {}).get("add", [])) - _ALLOWED_CAPABILITIES[constraint]
        )
        refused = ("runAsUser", "fsGroup") if constraint == "restricted-v2" else ("seccompProfile",)
        found += (key for key in refused if key in context)
    return found
