"""Words the evidence of a diagnosis, one fact to a line."""

from collections.abc import Iterator
from datetime import datetime

from jobtape_archive.model.fields import LONGEST_MESSAGE, dig
from jobtape_archive.model.notes import OUTLASTED_GRACE, note_of
from jobtape_archive.model.pods import Exit
from jobtape_reader.diagnosis.suspects import Suspect
from jobtape_reader.diagnosis.tails import Tail
from jobtape_reader.query.spec import Objects

_EXITS_SHOWN = 5
_WARNINGS_SHOWN = 5
_SIGKILL = 137
_LEAST_GRACE = 3  # with fewer seconds, a job never had the time to answer SIGTERM


def from_state(suspect: Suspect) -> Iterator[str]:
    """Yield what the pod's state shows: its note, its exits and its deletion."""
    diagnosis, state = suspect.diagnosis, suspect.state
    if note := diagnosis.note:
        yield f"{note.reason}: {note.message.strip()}" if note.message else note.reason
    if container := diagnosis.container:
        for exit in container.exits[-_EXITS_SHOWN:]:
            which = f" (start {exit.instance + 1})" if container.restarts else ""
            yield f"Container {container.name}{which} {_ended(exit)}."
        if diagnosis.exit and diagnosis.exit.message:
            yield f"The container's termination message: {diagnosis.exit.message.strip()}"
        if container.running_since and container.restarts and state.status == "running":
            yield (
                "The container was restarted, and has been running since "
                f"{container.running_since:%F %T} UTC."
            )
    if state.deleted:
        yield f"The pod's deletion was requested at {state.deleted:%F %T} UTC."
        yield from _ignored_signal(suspect, state.deleted)
    elif state.gone and diagnosis.cause == "unknown":
        yield "The pod was removed from the cluster while no recorder was watching it."
    elif state.status == "unknown":
        yield f"The last heartbeat of the pod's recorder was at {suspect.time:%F %T} UTC."


def from_tail(tail: Tail, suspect: Suspect) -> Iterator[str]:
    """Yield what the record lacks of the end of the pod's log."""
    if tail.is_cut_off:
        yield "The end of the pod's log is missing from the record."
    yield from map(str, tail.damaged)
    if not tail.lines and suspect.diagnosis.cause == "error":
        yield "No line of the pod's log was recorded."


def from_events(objects: Objects, said: list[str]) -> Iterator[str]:
    """Yield the latest warning events of the pod and its owners, unless `said` has them already."""
    warnings = {
        event.message.removeprefix("Error: ").strip(): event
        for event in sorted(objects.events.values(), key=lambda event: event.last)
        if event.type == "Warning" and event.kind != "Service"
    }
    new = [event for words, event in warnings.items() if not any(words in x for x in said)]
    for event in new[-_WARNINGS_SHOWN:]:
        repeats = f", {event.count} times" if event.count > 1 else ""
        yield f"{event.kind} event {event.reason}{repeats}: {event.message[:LONGEST_MESSAGE]}"


def retries(lead: Suspect, everyone: list[Suspect], objects: Objects) -> str | None:
    """Return a sentence if the Job's retries ran out, hedged where the record cannot prove it."""
    if lead.state.status != "failed" or lead.diagnosis.cause == "deadline-exceeded":
        return None
    owners = objects.of_role("owner")
    limits = [dig(job, "spec", "backoffLimit") for job in owners if job.get("kind") == "Job"]
    limit = next((each for each in limits if isinstance(each, int)), None)
    restarts = sum(container.restarts for container in lead.state.containers)
    failed = sum(suspect.state.status == "failed" for suspect in everyone)
    was_said = any(note_of(suspect.state, "BackoffLimitExceeded") for suspect in everyone)
    if not restarts and not any(suspect.was_retried for suspect in everyone):
        return None
    if was_said or (limit is not None and failed > limit):
        return "The retries ran out" + (f" (backoffLimit is {limit})." if limit else ".")
    was_deleted = lead.state.deleted and lead.diagnosis.exit and lead.state.controller == "Job"
    if not (was_deleted and restarts) or (limit is not None and restarts < limit):
        return None
    after = f"after {restarts} restart{'s' * (restarts > 1)}"
    if note_of(lead.state, "SuccessfulDelete"):
        unless = "" if limit is not None else ", unless the Job had a deadline that passed"
        return f"The Job's controller deleted the pod {after}: the retries ran out{unless}."
    if objects.events:  # a deletion by the controller would have left an event
        return None
    return f"The pod was deleted {after}, most likely because the Job's retries ran out."


def _ignored_signal(suspect: Suspect, deleted: datetime) -> Iterator[str]:
    exit, note = suspect.diagnosis.exit, note_of(suspect.state, OUTLASTED_GRACE)
    was_killed = exit and exit.interrupted and exit.code == _SIGKILL and exit.reason != "OOMKilled"
    ended = exit.finished if exit and was_killed else note and note.time
    if ended and (seconds := (ended - deleted).total_seconds()) > _LEAST_GRACE:
        yield (
            f"The container was still running {seconds:.0f} s later, and had to be killed: it "
            "ignored SIGTERM, or took too long to exit. A process that runs as PID 1 ignores "
            "SIGTERM unless it installs a handler, and Python installs none by default."
        )


def _ended(exit: Exit) -> str:
    reason = f" ({exit.reason})" if exit.reason not in ("", "Error", "Completed") else ""
    time = f" at {exit.finished:%F %T} UTC" if exit.finished else ""
    cut = ", while its pod was being deleted" if exit.interrupted else ""
    return f"ended with exit code {exit.code}{reason}{time}{cut}"
