"""Reads the notes in a pod's state."""

from collections.abc import Iterable
from datetime import timedelta

from jobtape_archive.model.containers import KILLED
from jobtape_archive.model.pods import ContainerState, Exit, Note, PodState

# jobtape's own reasons: the workload has succeeded, or an owner between it and the pod has.
WORKLOAD_SUCCEEDED, OWNER_SUCCEEDED = "WorkloadSucceeded", "OwnerSucceeded"
# jobtape's own reasons: `jobtape stop` annotated the pod, or a sidecar saw the job still running at
# the end of the grace period.
STOP_REQUESTED, OUTLASTED_GRACE = "StopRequested", "OutlastedGracePeriod"
STOP_ANNOTATION = "record.jobtape/stopped"

_PROBE_LAG = timedelta(minutes=10)  # the kubelet holds back an event that repeats often
_EVENT_LAG = timedelta(seconds=1)


def latest_notes(notes: Iterable[Note]) -> list[Note]:
    """Keep the latest note of each source and reason, and of each container's Killing event."""
    ordered = sorted(notes, key=lambda note: note.time)
    latest = {(n.source, n.reason, n.message if n.reason == "Killing" else ""): n for n in ordered}
    return list(latest.values())


def note_of(state: PodState, *reasons: str) -> Note | None:
    """Return a note with one of these reasons, preferring the reasons that come first."""
    return next((n for reason in reasons for n in state.notes if n.reason == reason), None)


def node_is_silent(state: PodState) -> bool:
    """Tell whether the pod's node has stopped reporting."""
    return any((n.reason, n.source) == ("NodeNotReady", "status") for n in state.notes)


def probe_kill(state: PodState, container: ContainerState, exit: Exit | None) -> Note | None:
    """Return the note that shows a probe to have caused this exit, or to be causing one."""
    kills = [note for note in state.notes if note.reason == "Killing"]
    stop = next(
        (n.time for n in kills if n.message == f"Stopping container {container.name}"), None
    )
    started, ended = (exit.started, exit.finished) if exit else (container.running_since, stop)
    if not (container.probed and started and ended):
        return None
    since, until = max(started, ended - _PROBE_LAG), ended + _EVENT_LAG
    was_killed = exit is not None and exit.code in KILLED
    for note in kills:
        # A repeated event has only its latest time, which may be that of a later instance.
        is_this_one = since <= note.time and (note.time <= until or was_killed)
        if is_this_one and note.message.startswith(f"Container {container.name} failed "):
            return note
    # For a container that it will not restart, the kubelet reports only "Stopping container".
    was_stopped = stop is not None and since <= stop <= until
    unhealthy = note_of(state, "Unhealthy")
    if unhealthy and since <= unhealthy.time <= until and (was_stopped or was_killed):
        return unhealthy
    return None
