"""What a pod's state says of jobtape's own sidecar."""

from jobtape_archive.model.pods import SIDECAR, Exit, PodState


def sidecar_exits(state: PodState | None) -> list[Exit]:
    containers = state.containers if state else []
    return [exit for each in containers if each.name == SIDECAR for exit in each.exits]


def sidecar_trouble(name: str, state: PodState | None) -> str | None:
    """Return a message if the pod's sidecar was OOM-killed or exited with an error message."""
    return killed_for_memory(name, state) or last_words(name, state)


def killed_for_memory(name: str, state: PodState | None) -> str | None:
    """Return a message with the remedy if the pod's sidecar was OOM-killed."""
    kills = sum(exit.reason == "OOMKilled" for exit in sidecar_exits(state))
    if not (state and kills):
        return None
    limit = next(each.memory_limit for each in state.containers if each.name == SIDECAR)
    return (
        f"The sidecar of pod {name} was killed for lack of memory"
        f"{f' {kills} times' if kills > 1 else ''}{f', at its limit of {limit}' if limit else ''}. "
        "Raise its memory limit, for example with --resources memory=256Mi."
    )


def last_words(name: str, state: PodState | None) -> str | None:
    """Return a message that quotes the sidecar's termination message, if it left one."""
    exits = sidecar_exits(state)
    message = " ".join(exits[-1].message.split()) if exits else ""
    return f"The sidecar of pod {name} said: {message}" if message else None
