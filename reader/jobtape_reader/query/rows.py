"""Makes the row of one attempt from its writers' files, and the JSON of `ls` from a row."""

from datetime import datetime
from typing import Any, NamedTuple

from msgspec.structs import asdict

from jobtape_archive.common import clock
from jobtape_archive.format.index.rows import AttemptRow, ShortDiagnosis
from jobtape_archive.model.causes import obstacle_to_start
from jobtape_archive.model.pods import OWN_CONTAINERS
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.labels import recorded_labels
from jobtape_reader.query.names import full_name_of
from jobtape_reader.query.stalls import present_stall
from jobtape_reader.query.summary import checkpoint_facts, run_completeness, time_facts

_NOT_DIAGNOSED = dict.fromkeys(ShortDiagnosis.__struct_fields__)
_NOTHING_FAILED = _NOT_DIAGNOSED | {"cause": "none", "category": "none"}


class Attempt(NamedTuple):
    """A row, with the run that it belongs to."""

    namespace: str
    name: str
    attempts: int
    row: AttemptRow

    @property
    def full_name(self) -> str:
        return full_name_of(self.namespace, self.name, self.row.attempt, self.attempts)

    @property
    def is_newest(self) -> bool:
        return self.row.attempt == self.attempts

    def facts(self) -> dict[str, Any]:
        """Return one object of `ls -o json`."""
        row = self.row
        no_diagnosis = _NOT_DIAGNOSED if needs_diagnosis(row) else _NOTHING_FAILED
        return {
            "namespace": self.namespace,
            "name": self.name,
            "attempt": row.attempt,
            "attempts": self.attempts,
            "status": row.status,
            "created": row.created,
            "started": row.started,
            "finished": row.finished,
            "duration_seconds": row.duration_seconds,
            "replicas": row.replicas,
            "gpus": row.gpus,
            "completeness": row.completeness,
            "last_checkpoint": row.last_checkpoint,
            "checkpoint_time": row.checkpoint_time,
            "checkpoint_is_guess": row.checkpoint_is_guess,
            "stalled": row.stalled_since is not None,
            "stalled_since": row.stalled_since,
            "silent_since": row.silent_since,
            "silent_seconds": row.silent_seconds,
            "labels": row.labels,
            **(asdict(row.diagnosis) if row.diagnosis else no_diagnosis),
        }


def needs_diagnosis(row: AttemptRow) -> bool:
    """Tell whether the attempt failed, was stopped or lost, is stalled or cannot start."""
    is_held_up = row.is_blocked or row.stalled_since is not None
    return row.status in ("failed", "stopped", "unknown") or is_held_up


def attempt_of(run: RunRecord) -> Attempt:
    return Attempt(run.namespace, run.name, run.attempts, row_of(run))


def row_of(run: RunRecord) -> AttemptRow:
    """Return the attempt's row, without a diagnosis."""
    current = [replica[-1] for replica in run.replicas]
    ends, checkpoint = [pod.ended for pod in run.pods], checkpoint_facts(run)
    stall = present_stall(run)
    silent_since = _silent_since(run) if run.status == "running" else None
    return AttemptRow(
        attempt=run.attempt,
        digest=run.digest,
        status=run.status,
        **time_facts(run.pods),
        ended=None if None in ends else max(filter(None, ends)),
        replicas=len(current),
        gpus=sum(pod.info.gpus for pod in current),
        completeness=run_completeness(run),
        **checkpoint,
        stalled_since=stall.since if stall else None,
        is_blocked=any(obstacle_to_start(pod.current_state) for pod in current),
        silent_since=silent_since,
        silent_seconds=_seconds_known_silent(run, silent_since) if silent_since else None,
        labels=recorded_labels(run),
        nodes=sorted({pod.state.node for pod in run.pods if pod.state and pod.state.node}),
        gpu_hours=_gpu_hours(run.pods, None),
        unsaved_gpu_hours=_gpu_hours(run.pods, checkpoint["checkpoint_time"]),
    )


def _silent_since(run: RunRecord) -> datetime | None:
    """Return when any of the job's containers last printed, started or exited."""
    times: list[datetime | None] = []
    for pod in run.pods:
        logs = (log for w in pod.writers for log in w.logs if log.container not in OWN_CONTAINERS)
        if stamp := max((link.until or "" for log in logs for link in log.links), default=""):
            times.append(datetime.fromisoformat(stamp))
        if state := pod.state:
            jobs = [container for container in state.containers if container.role == "job"]
            times += [state.started, *(job.running_since for job in jobs)]
            times += (exit.finished for job in jobs for exit in job.exits[-1:])
    return max(filter(None, times), default=None)


def _seconds_known_silent(run: RunRecord, since: datetime) -> float:
    """Return the silence up to the oldest live heartbeat, since lines may have come after it."""
    heartbeat = min((pod.last_heard for pod in run.pods if pod.recording), default=since)
    return round(max((heartbeat - since).total_seconds(), 0), 3)


def _gpu_hours(pods: list[PodRecord], since: datetime | None) -> float:
    seconds = 0.0
    for pod in pods:
        if pod.state and (start := pod.state.started):
            length = (pod.ended or clock.now()) - max(start, since or start)
            seconds += max(length.total_seconds(), 0) * pod.info.gpus
    return round(min(seconds / 3600, 1e12), 4)
