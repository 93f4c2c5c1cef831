"""What each container of a pod has been through, kept across versions of the pod."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal

from jobtape_archive.model.fields import Json, dig, time_of
from jobtape_archive.model.pods import ContainerState, Exit, Note, PodState

KILLED = frozenset({137, 143})  # SIGKILL and SIGTERM
_EXITS_KEPT = 20
_ORDINARY_WAITS = frozenset({"", "ContainerCreating", "PodInitializing", "CrashLoopBackOff"})


def statuses_by_name(pod: Json) -> dict[str, Json]:
    lists = ("initContainerStatuses", "containerStatuses")
    return {status["name"]: status for key in lists for status in dig(pod, "status", key) or []}


def container_states(
    pod: Json,
    previous: PodState,
    deleted: datetime | None,
    now: datetime,
    clean: Callable[[str | None], str],
) -> list[ContainerState]:
    """`clean` makes a message fit to be stored."""
    statuses = statuses_by_name(pod)
    earlier = {container.name: container for container in previous.containers}
    states = []
    for group in ("initContainers", "containers"):
        for spec in dig(pod, "spec", group) or []:
            status = statuses.get(spec["name"], {})
            before = earlier.get(spec["name"]) or ContainerState(name=spec["name"])
            outlived_deletion = bool(previous.deleted and before.running_since)
            exits = {e.instance: e for e in _exits(status, deleted, outlived_deletion, clean)}
            exits |= {exit.instance: exit for exit in before.exits}
            running_since = time_of(dig(status, "state", "running", "startedAt"))
            has_run = running_since or not exits.keys() <= {x.instance for x in before.exits}
            # Deleting a pod wipes the reason for which it waited, so that is carried over.
            blocked = _blocked(status, before.blocked, now, clean)
            states.append(
                ContainerState(
                    name=spec["name"],
                    role=_role(group, spec),
                    image=spec.get("image") or "",
                    memory_limit=dig(spec, "resources", "limits", "memory"),
                    probed=bool(spec.get("livenessProbe") or spec.get("startupProbe")),
                    restarts=status.get("restartCount", 0),
                    running_since=running_since or (None if has_run else before.running_since),
                    blocked=blocked or (None if has_run else before.blocked),
                    exits=[exits[instance] for instance in sorted(exits)[-_EXITS_KEPT:]],
                )
            )
    return states


def _role(group: str, spec: Json) -> Literal["job", "init", "helper"]:
    if spec["name"] == "jobtape":
        return "helper"
    if group == "containers":
        return "job"
    return "helper" if spec.get("restartPolicy") == "Always" else "init"


def _blocked(
    status: Json, before: Note | None, now: datetime, clean: Callable[[str | None], str]
) -> Note | None:
    waiting = dig(status, "state", "waiting") or {}
    if waiting.get("reason", "") in _ORDINARY_WAITS:
        return None
    time = before.time if before else now
    return Note(time=time, reason=waiting["reason"], message=clean(waiting.get("message")))


def _exits(
    status: Json,
    deleted: datetime | None,
    outlived_deletion: bool,
    clean: Callable[[str | None], str],
) -> list[Exit]:
    restarts = status.get("restartCount", 0)
    last, current = (dig(status, key, "terminated") for key in ("lastState", "state"))
    # While a container waits to be restarted, `lastState` is its current instance.
    last_is_current = last and (
        last["containerID"] == status.get("containerID")
        if last.get("containerID")
        else dig(status, "state", "waiting") is not None
    )
    exits = []
    for instance, ended in ((restarts - (not last_is_current), last), (restarts, current)):
        # The kubelet makes up exit code 137 for a container that it cannot find.
        if not ended or ended.get("reason") == "ContainerStatusUnknown":
            continue
        code, finished = ended.get("exitCode", 0), time_of(ended.get("finishedAt"))
        interrupted = False
        if deleted and finished:  # both in whole seconds, so a tie needs more to go on
            tie_was_lost = code in KILLED or (outlived_deletion and code == 0)
            interrupted = finished > deleted or (finished == deleted and tie_was_lost)
        exits.append(
            Exit(
                instance=max(instance, 0),
                code=code,
                reason=ended.get("reason") or "",
                message=clean(ended.get("message")),
                started=time_of(ended.get("startedAt")),
                finished=finished,
                interrupted=interrupted,
            )
        )
    return exits
