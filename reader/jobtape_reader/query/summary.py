"""Sums up a run or a pod, from its writers' files alone."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, Literal

from jobtape_archive.common import clock
from jobtape_archive.model.pods import OWN_CONTAINERS
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.files.listing import last_checkpoint
from jobtape_reader.query.stalls import present_stall

Completeness = Literal["complete", "open", "unproved", "gaps", "none", "unknown"]
_WORST_FIRST: tuple[Completeness, ...] = ("gaps", "unknown", "open", "unproved", "complete")


def pod_completeness(pod: PodRecord) -> Completeness:
    """Return the completeness of the pod's worst log.

    It is `none` if no log is recorded, and `unknown` if no writer's file tells.
    """
    if not pod.writers:
        return "unknown"
    states: list[Completeness] = [verdict.state for verdict in pod.job_logs().values()]
    if states and not pod.has_ended:  # another container may yet start, or have started
        states.append("open" if pod.recording else "unknown")
    return _worst(states)


def run_completeness(run: RunRecord) -> Completeness:
    """Return the state of the worst log of any of its pods."""
    states = [pod_completeness(pod) for pod in run.pods]
    if _worst(states) == "none":
        return "none"
    return _worst(
        _unrecorded(pod) if state == "none" else state
        for pod, state in zip(run.pods, states, strict=True)
    )


def duration(pods: list[PodRecord]) -> timedelta | None:
    """Return the time from the first start to the last end, or to now."""
    start, now = _started(pods), clock.now()
    return max(max(pod.ended or now for pod in pods) - start, timedelta()) if start else None


def pod_rows(run: RunRecord) -> list[dict[str, Any]]:
    """Return the rows of `ls RUN`, with each replica's pods together."""
    of_run = checkpoint_facts(run) | _stall_facts(run)
    return [pod_facts(pod) | of_run for pod in run.pods_by_replica]


def pod_facts(pod: PodRecord) -> dict[str, Any]:
    """Return one object of `ls RUN -o json`."""
    return {
        "namespace": pod.info.namespace,
        "name": pod.info.name,
        "uid": pod.info.uid,
        "run": pod.info.run,
        "replica": pod.info.replica,
        "replica_id": pod.info.replica_id,
        "status": pod.status,
        "exit_code": pod.state.exit_code if pod.state else None,
        "restarts": restarts(pod),
        "node": pod.state.node if pod.state else None,
        **time_facts([pod]),
        "gpus": pod.info.gpus,
        "completeness": pod_completeness(pod),
    }


def restarts(pod: PodRecord) -> int:
    """Return how often the job's containers have restarted, all together."""
    counts = [(log.container, log.instance) for writer in pod.writers for log in writer.logs]
    counts += [(each.name, each.restarts) for each in (pod.state.containers if pod.state else ())]
    newest = dict(sorted(counts))
    return sum(instance for name, instance in newest.items() if name not in OWN_CONTAINERS)


def _started(pods: list[PodRecord]) -> datetime | None:
    return min((pod.state.started for pod in pods if pod.state and pod.state.started), default=None)


def time_facts(pods: list[PodRecord]) -> dict[str, Any]:
    length, has_ended = duration(pods), all(pod.has_ended for pod in pods)
    return {
        "created": min(pod.info.created for pod in pods),
        "started": _started(pods),
        "finished": max(pod.ended or pod.last_heard for pod in pods) if has_ended else None,
        "duration_seconds": None if length is None else round(length.total_seconds(), 3),
    }


def checkpoint_facts(run: RunRecord) -> dict[str, Any]:
    last = last_checkpoint(run)
    return {
        "last_checkpoint": last and last.name,
        "checkpoint_time": last and last.modified,
        "checkpoint_is_guess": last and last.guess,
    }


def _stall_facts(run: RunRecord) -> dict[str, Any]:
    stall = present_stall(run)
    return {"stalled": stall is not None, "stalled_since": stall and stall.since}


def _unrecorded(pod: PodRecord) -> Completeness:
    """Return the completeness of a pod without logs, in a run whose other pods have logs."""
    if pod.recording and not pod.has_ended:
        return "open"
    return "none" if pod.state and not pod.state.started else "unknown"


def _worst(states: Iterable[Completeness]) -> Completeness:
    present = set(states)
    return next((state for state in _WORST_FIRST if state in present), "none")
