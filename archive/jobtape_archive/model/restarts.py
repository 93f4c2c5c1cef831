"""Whether the kubelet will start a container again, and so whether a pod's job has ended."""

from jobtape_archive.model.container_statuses import container_statuses
from jobtape_archive.model.fields import Json, container_specs, dig
from jobtape_archive.model.pods import SIDECAR


def is_final(pod: Json) -> bool:
    """Tell whether all of a pod's containers have ended for good, helpers included."""
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def job_has_ended(pod: Json, containers: list[Json] | None = None) -> bool:
    """Tell whether the job's containers, or only these, have exited and will not start again."""
    if is_final(pod):
        return True
    statuses = container_statuses(pod)
    codes = {name: status.exit_code for name, status in statuses.items()}
    is_deleted = dig(pod, "metadata", "deletionTimestamp")
    if not is_deleted and _is_restarting_everything(pod, codes):
        return False

    def final_code(container: Json) -> int | None:
        code = codes.get(container["name"])
        return (
            None if code is None or (not is_deleted and _restarts(pod, container, code)) else code
        )

    inits = dig(pod, "spec", "initContainers") or []
    if any(final_code(each) for each in inits if each.get("restartPolicy") != "Always"):
        return True
    deciding = deciding_containers(pod) if containers is None else containers
    return bool(deciding) and all(final_code(container) is not None for container in deciding)


def deciding_containers(pod: Json) -> list[Json]:
    """Return the specs of the containers whose end is the job's end.

    These are all but jobtape's. A classic sidecar ends with the one that it was told to watch.
    """
    containers = dig(pod, "spec", "containers") or []
    flags = [arg for c in containers if c["name"] == SIDECAR for arg in c.get("args") or []]
    jobs = [container for container in containers if container["name"] != SIDECAR]
    return [c for c in jobs if f"--container-id={c['name']}" in flags] or jobs


def may_restart(pod: Json, name: str) -> bool:
    """Tell whether any exit, of this container or of another, can make it start again."""
    own = next((each for each in container_specs(pod) if each["name"] == name), {})
    actions = {rule.get("action") for each in container_specs(pod) for rule in _rules(each)}
    return _policy(pod, own) != "Never" or bool(_rules(own)) or "RestartAllContainers" in actions


def _restarts(pod: Json, container: Json, code: int) -> bool:
    if _action(container, code):
        return True
    policy = _policy(pod, container)
    return policy == "Always" or (policy == "OnFailure" and code != 0)


def _is_restarting_everything(pod: Json, codes: dict[str, int | None]) -> bool:
    conditions = dig(pod, "status", "conditions") or []
    if ("AllContainersRestarting", "True") in (
        (c.get("type"), c.get("status")) for c in conditions
    ):
        return True
    actions = (_action(each, codes.get(each["name"])) for each in container_specs(pod))
    return "RestartAllContainers" in actions


def _action(container: Json, code: int | None) -> str | None:
    """Return the action of the first of its `restartPolicyRules` that matches this exit code."""
    for rule in _rules(container) if code is not None else ():
        is_listed = code in (dig(rule, "exitCodes", "values") or [])
        if dig(rule, "exitCodes", "operator") == ("In" if is_listed else "NotIn"):
            return str(rule.get("action"))
    return None


def _policy(pod: Json, container: Json) -> str:
    return container.get("restartPolicy") or dig(pod, "spec", "restartPolicy") or "Always"


def _rules(container: Json) -> list[Json]:
    return container.get("restartPolicyRules") or []
