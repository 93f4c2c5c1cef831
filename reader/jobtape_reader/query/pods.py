"""One recorded pod, combined from the files of all its writers."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import groupby

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.format.logs.links import Link, LogSummary, LogVerdict, judge
from jobtape_archive.format.writers import Writer
from jobtape_archive.model.notes import latest_notes
from jobtape_archive.model.pods import ENDED, OWN_CONTAINERS, PodInfo, PodState, Status
from jobtape_archive.model.status import unwatched_status

# A format 1 recorder that reconnects to the store leaves no index mark, so it gets time to return.
_LOST_AFTER = timedelta(hours=1)


@dataclass(frozen=True)
class PodRecord:
    """One pod as the archive has it."""

    info: PodInfo
    writers: list[Writer]  # the oldest heartbeat first
    state: PodState | None  # merged from its writers; None if none could read the pod
    status: Status  # the state's status, adjusted if no recorder is watching any more
    recording: bool  # a writer is alive

    @property
    def last_heard(self) -> datetime:
        """The time of the newest heartbeat of any of its writers."""
        return max((writer.heartbeat for writer in self.writers), default=self.info.created)

    @property
    def current_state(self) -> PodState:
        """The pod's state with its current status. It has one even if no writer saw the pod."""
        return replace(
            self.state or PodState(status="unknown"),
            status=self.status,
            replica=self.info.replica,
            created=self.info.created,
            finished=(self.state and self.state.finished) or self.ended,
        )

    @property
    def has_ended(self) -> bool:
        return self.state is not None and _is_final(self.status, self.state)

    @property
    def ended(self) -> datetime | None:
        """When the pod finished, or else its last heartbeat if it was lost. None while it runs."""
        if self.has_ended:
            return self.state.finished if self.state and self.state.finished else self.last_heard
        return self.last_heard if self.status == "unknown" and not self.recording else None

    @property
    def is_settled(self) -> bool:
        """Whether the pod's record can no longer change, unless a new writer starts."""
        is_lost = self.ended is not None and clock.now() - self.last_heard > _LOST_AFTER
        return not self.recording and (self.has_ended or is_lost)

    @cached_property
    def summaries(self) -> dict[tuple[str, int], dict[str, LogSummary]]:
        """What is stored of each log: by container and instance, and then by the writer's id."""
        summaries: dict[tuple[str, int], dict[str, LogSummary]] = {}
        for writer in self.writers:
            for log in writer.logs:
                summaries.setdefault((log.container, log.instance), {})[writer.id] = log
        return summaries

    def links(self, container: str, instance: int) -> list[Link]:
        """Return what all the writers know of one log."""
        summaries = self.summaries.get((container, instance), {})
        return [link for log in summaries.values() for link in log.links]

    def verdicts(self) -> dict[tuple[str, int], LogVerdict]:
        """Return each log's completeness by container and instance, from the writers' files."""
        logs = sorted(self.summaries)
        return {log: judge(self.links(*log), recording=self.recording) for log in logs}

    def job_logs(self) -> dict[tuple[str, int], LogVerdict]:
        """Return the verdicts of the job's own containers, with any that ran unrecorded."""
        logs = self.verdicts()
        for container in self.state.containers if self.state and logs else ():
            ran = [ending.instance for ending in container.exits if ending.started]
            for instance in ran + [container.restarts] * bool(container.running_since):
                logs.setdefault((container.name, instance), judge([], recording=self.recording))
        return {key: logs[key] for key in sorted(logs) if key[0] not in OWN_CONTAINERS}


def pod_record(info: PodInfo, writers: list[Writer], now: datetime) -> PodRecord:
    """Combine a pod's writers' files into its record as of `now`."""
    if not info.submission:  # the first writer may have lacked permission to look it up
        info = replace(info, submission=max((w.pod.submission for w in writers), default=""))
    state = _best_state(writers)
    recording = any(writer.alive(now) for writer in writers)
    status = unwatched_status(state)
    # The last state from a closed writer, such as a dump, stays valid as long as a heartbeat would.
    current = any(replace(w, closed=False).alive(now) for w in writers if w.state)
    if state and current and (recording or status == "unknown"):
        status = state.status
    return PodRecord(info, writers, state, status, recording)


def _best_state(writers: list[Writer]) -> PodState | None:
    """Return the state that knows most about how the pod ended, and of those the newest.

    Status changes, notes, the node and the start time are merged from all the writers.
    """
    states = [writer.state for writer in reversed(writers) if writer.state]
    if not states:
        return None
    best = max(states, key=_knowledge_of_the_end)
    changes = best.changes
    for state in states:  # a recorder that started late missed the first changes
        changes = [c for c in state.changes if not changes or c.time < changes[0].time] + changes
    from_events = [note for state in states for note in state.notes if note.source != "status"]
    return replace(
        best,
        notes=latest_notes([*from_events, *best.notes]),
        node=best.node or next((state.node for state in states if state.node), None),
        started=min((state.started for state in states if state.started), default=None),
        gone=any(state.gone for state in states),
        changes=[next(same) for _, same in groupby(changes, lambda c: (c.status, c.reason))],
    )


def _is_final(status: Status, state: PodState) -> bool:
    # A suspended pod either waits at a gate, or was deleted and will never run again.
    return status in ENDED or (status == "suspended" and state.deleted is not None)


def _knowledge_of_the_end(state: PodState) -> tuple[bool, ...]:
    ended = _is_final(state.status, state)
    by_itself = state.status in ("succeeded", "failed")
    return ended, ended and state.exit_code is not None, by_itself
