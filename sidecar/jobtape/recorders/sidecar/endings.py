"""What a pod says about when its sidecar must end. Pure functions."""

from datetime import datetime

from jobtape_archive.model.containers import statuses_by_name
from jobtape_archive.model.fields import Json, dig, time_of
from jobtape_archive.model.pods import OWN_CONTAINERS
from jobtape_archive.model.status import job_has_ended

_DEFAULT_GRACE = 30
_LEAST_GRACE = 2  # what the kubelet gives a container when the period is used up


def job_containers(pod: Json) -> list[str]:
    return [c["name"] for c in pod["spec"]["containers"] if c["name"] not in OWN_CONTAINERS]


def is_over(pod: Json, main: str | None) -> bool:
    """Whether the main container will not start again; all of them, if it is not in the pod."""
    names = job_containers(pod)
    watched = [main] if main in names else names
    containers = [c for c in pod["spec"]["containers"] if c["name"] in watched]
    return job_has_ended({**pod, "spec": {**pod["spec"], "containers": containers}})


def still_running(pod: Json) -> list[str]:
    """The containers that the status shows as running, the user's own sidecars among them."""
    return [
        name
        for name, status in statuses_by_name(pod).items()
        if "running" in (status.get("state") or {}) and name not in OWN_CONTAINERS
    ]


def is_being_ended(pod: Json) -> bool:
    """By a deletion, or by the kubelet: an eviction, a deadline, the node's shutdown."""
    return bool(dig(pod, "metadata", "deletionTimestamp") or dig(pod, "status", "reason"))


def holds_up_the_job(pod: Json) -> bool:
    """An old admission webhook drops `restartPolicy`, leaving an init container that must end."""
    return any(
        container["name"] == "jobtape" and container.get("restartPolicy") != "Always"
        for container in pod["spec"].get("initContainers") or []
    )


def seconds_to_live(pod: Json, now: datetime) -> float:
    """How long the kubelet waits after a SIGTERM that came `now`, before it kills."""
    grace: float = pod["spec"].get("terminationGracePeriodSeconds", _DEFAULT_GRACE)
    if deadline := time_of(dig(pod, "metadata", "deletionTimestamp")):
        grace = (deadline - now).total_seconds()
    return max(grace, _LEAST_GRACE)
