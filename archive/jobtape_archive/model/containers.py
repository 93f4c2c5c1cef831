"""Tracks each container's exits and restarts across versions of a pod."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Literal

from jobtape_archive.model.container_statuses import ContainerStatus, container_statuses
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.pods import SIDECAR, ContainerState, Exit, Note, PodState

KILLED = frozenset({137, 143})  # SIGKILL and SIGTERM
_EXITS_KEPT = 20
_ORDINARY_WAITS = frozenset(
    {"", "ContainerCreating", "PodInitializing", "CrashLoopBackOff", "RestartingAllContainers"}
)
_HELPERS_NAME = re.compile(r"proxy|envoy|sidecar|exporter|vault-agent|fluent|otel|tensorboard")


def is_helpers_name(name: str) -> bool:
    """Tell whether a container is named like one that only serves the job, as a proxy does."""
    return bool(_HELPERS_NAME.search(name))


def container_states(
    pod: Json,
    previous: PodState,
    deleted: datetime | None,
    now: datetime,
    clean: Callable[[str | None], str],
) -> list[ContainerState]:
    """Return each container's state after this version of the pod.

    `clean` redacts and shortens a message before it is stored.
    """
    statuses = container_statuses(pod)
    earlier = {container.name: container for container in previous.containers}
    states = []
    for group in ("initContainers", "containers"):
        for spec in dig(pod, "spec", group) or []:
            status = statuses.get(spec["name"]) or ContainerStatus(spec["name"])
            before = earlier.get(spec["name"]) or ContainerState(name=spec["name"])
            outlived_deletion = bool(previous.deleted and before.running_since)
            exits = {e.instance: e for e in _exits(status, deleted, outlived_deletion, clean)}
            exits |= {exit.instance: exit for exit in before.exits}
            running_since = status.current.started if status.current and status.is_running else None
            has_run = running_since or not exits.keys() <= {x.instance for x in before.exits}
            # The kubelet counts a restart when it loses a running container, although the container
            # did not restart.
            is_lost = before.running_since and not has_run
            # Deleting a pod wipes the reason for which it waited, so that is carried over.
            blocked = _blocked(status, before.blocked, now, clean)
            states.append(
                ContainerState(
                    name=spec["name"],
                    role=_role(group, spec),
                    image=spec.get("image") or "",
                    memory_limit=dig(spec, "resources", "limits", "memory"),
                    probed=bool(spec.get("livenessProbe") or spec.get("startupProbe")),
                    restarts=before.restarts if is_lost else status.restarts,
                    running_since=running_since or (None if has_run else before.running_since),
                    blocked=blocked or (None if has_run else before.blocked),
                    exits=[exits[instance] for instance in sorted(exits)[-_EXITS_KEPT:]],
                )
            )
    return states


def _role(group: str, spec: Json) -> Literal["job", "init", "helper"]:
    if spec["name"] == SIDECAR:
        return "helper"
    if group == "containers":
        return "job"
    return "helper" if spec.get("restartPolicy") == "Always" else "init"


def _blocked(
    status: ContainerStatus, before: Note | None, now: datetime, clean: Callable[[str | None], str]
) -> Note | None:
    if status.waiting_reason in _ORDINARY_WAITS:
        return None
    time = before.time if before else now
    return Note(time=time, reason=status.waiting_reason, message=clean(status.waiting_message))


def _exits(
    status: ContainerStatus,
    deleted: datetime | None,
    outlived_deletion: bool,
    clean: Callable[[str | None], str],
) -> list[Exit]:
    exits = []
    for instance in status.instances:
        code, finished = instance.exit_code, instance.finished
        if code is None or instance.was_lost:
            continue
        interrupted = False
        if deleted and finished:  # both have whole seconds, so on a tie the exit code decides
            deletion_came_first = code in KILLED or (outlived_deletion and code == 0)
            interrupted = finished > deleted or (finished == deleted and deletion_came_first)
        exits.append(
            Exit(
                instance=instance.number,
                code=code,
                reason=instance.reason,
                message=clean(instance.message),
                started=instance.started,
                finished=finished,
                interrupted=interrupted,
            )
        )
    return exits
