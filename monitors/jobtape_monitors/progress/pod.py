"""What a pod's spec says of how its progress is to be judged. Pure functions."""

from jobtape_archive.model.containers import is_helpers_name
from jobtape_archive.model.fields import Json, container_specs, controller_of, dig
from jobtape_archive.model.pods import OWN_CONTAINERS, SIDECAR

_FLAG = "--stall-after="


def working_containers(pod: Json) -> set[str]:
    """Return the containers whose output is the job's progress. A proxy's is not."""
    names = {each["name"] for each in pod["spec"]["containers"]} - OWN_CONTAINERS
    return {name for name in names if not is_helpers_name(name)} or names


def is_service(pod: Json, gpus: int) -> bool:
    """Tell whether a pod is a service, which is silent whenever it gets no requests."""
    kind = dig(controller_of(pod), "kind")
    if kind in ("ReplicaSet", "DaemonSet") or (kind == "StatefulSet" and not gpus):
        return True
    labels = dig(pod, "metadata", "labels") or {}
    if "notebook-name" in labels or labels.get("component") == "singleuser-server":
        return True  # Kubeflow's notebook, or JupyterHub's
    is_probed = any(each.get("readinessProbe") for each in pod["spec"]["containers"])
    return is_probed and pod["spec"].get("restartPolicy", "Always") == "Always"


def sidecar_of(pod: Json) -> Json | None:
    return next((each for each in container_specs(pod) if each["name"] == SIDECAR), None)


def own_stall_after(pod: Json) -> str | None:
    """Return the setting that the pod's author chose, as it was typed."""
    flags = (each for each in dig(sidecar_of(pod), "args") or [] if each.startswith(_FLAG))
    annotation: str | None = dig(pod, "metadata", "annotations", "jobtape/stall-after")
    return next((flag.removeprefix(_FLAG) for flag in flags), annotation)
