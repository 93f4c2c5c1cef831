"""Pure functions that read from a pod when its sidecar must end."""

from datetime import datetime

from jobtape_archive.model.container_statuses import container_statuses
from jobtape_archive.model.fields import Json, dig, time_of
from jobtape_archive.model.pods import DEFAULT_GRACE, OWN_CONTAINERS, SIDECAR
from jobtape_archive.model.restarts import job_has_ended

_LEAST_GRACE = 2  # what the kubelet gives a container when the period is used up


def job_containers(pod: Json) -> list[str]:
    """Return the names of the containers that are not jobtape's."""
    return [c["name"] for c in pod["spec"]["containers"] if c["name"] not in OWN_CONTAINERS]


def is_over(pod: Json, main: str | None) -> bool:
    """Tell whether the main container, or else every container, has ended for good."""
    names = job_containers(pod)
    watched = [main] if main in names else names
    return job_has_ended(pod, [c for c in pod["spec"]["containers"] if c["name"] in watched])


def still_running(pod: Json) -> list[str]:
    """Return the running containers, including the user's own sidecars but not jobtape's."""
    statuses = container_statuses(pod).values()
    return [each.name for each in statuses if each.is_running and each.name not in OWN_CONTAINERS]


def is_being_ended(pod: Json) -> bool:
    """Tell whether the pod is being deleted, or ended by the kubelet, as in an eviction."""
    return bool(dig(pod, "metadata", "deletionTimestamp") or dig(pod, "status", "reason"))


def holds_up_the_job(pod: Json) -> bool:
    """Tell whether the sidecar is a plain init container, which the job would wait for.

    An old admission webhook makes it one, by dropping its `restartPolicy`.
    """
    return any(
        container["name"] == SIDECAR and container.get("restartPolicy") != "Always"
        for container in pod["spec"].get("initContainers") or []
    )


def has_used_up_grace(pod: Json, now: datetime, slack: float) -> bool:
    """Tell whether a deleted pod is within `slack` seconds of being killed.

    A grace period of twice the slack or less is too short to tell, and gives False.
    """
    deadline = time_of(dig(pod, "metadata", "deletionTimestamp"))
    period = dig(pod, "metadata", "deletionGracePeriodSeconds") or 0
    return bool(deadline and period > 2 * slack and (deadline - now).total_seconds() <= slack)


def seconds_to_live(pod: Json, now: datetime) -> float:
    """Return how long the kubelet waits after a SIGTERM that came `now`, before it kills."""
    grace: float = pod["spec"].get("terminationGracePeriodSeconds", DEFAULT_GRACE)
    if deadline := time_of(dig(pod, "metadata", "deletionTimestamp")):
        grace = (deadline - now).total_seconds()
    return max(grace, _LEAST_GRACE)
