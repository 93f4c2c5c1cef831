"""Finds the attempts in which a new pod looks for a checkpoint."""

import asyncio
import logging
from collections.abc import AsyncIterator
from datetime import timedelta
from typing import NamedTuple

from msgspec.structs import replace

from jobtape.settings import SidecarConfig
from jobtape_archive.common import clock
from jobtape_archive.model.pods import ENDED, LOCAL_NAMESPACE, PodInfo, PodState
from jobtape_archive.model.replicas import by_replica
from jobtape_archive.model.runs import attempts_of
from jobtape_archive.store.client import Store
from jobtape_reader.query.catalog import RunRecord, load_attempts, load_run
from jobtape_reader.query.names import RunNotFoundError, parse_run
from jobtape_reader.query.pods import PodRecord

log = logging.getLogger("jobtape.record.restore")

_LONGEST_WAIT_FOR_OLD_PODS = 120
_HEARTBEAT_SLACK = 3


class SourceAttempt(NamedTuple):
    """One attempt that may have a checkpoint."""

    name: str
    folders: list[str]  # of its pods
    records: list[PodRecord]  # of those that have been recorded


async def sources(
    config: SidecarConfig, store: Store, pod: PodInfo
) -> AsyncIterator[SourceAttempt]:
    """Yield where to look, in order. The job's own progress comes before --restore-from."""
    yield await _own_attempt(store, pod)
    if config.restore_from:
        attempts = await _named(store, config.restore_from, pod)
    elif pod.namespace == LOCAL_NAMESPACE:
        attempts = await load_attempts(store, pod.namespace, pod.run, brief=True)
    else:
        attempts = []
    for attempt in reversed(attempts):
        if all(record.info.uid != pod.uid for record in attempt.pods):
            yield SourceAttempt(
                attempt.full_name, [r.info.folder for r in attempt.pods], attempt.pods
            )


async def _named(store: Store, text: str, pod: PodInfo) -> list[RunRecord]:
    """Return the attempts that --restore-from names.

    A bare name means this namespace first: the pod may lack access to any other.
    """
    wanted = parse_run(text)
    namespace = wanted.namespace or pod.namespace
    attempts = await load_attempts(store, namespace, wanted.name, brief=True)
    if not wanted.attempt and (attempts or (namespace, wanted.name) == (pod.namespace, pod.run)):
        return attempts
    alone = attempts or store.per_namespace or pod.namespace != LOCAL_NAMESPACE
    try:
        run = await load_run(store, f"{namespace}/{text.rpartition('/')[2]}" if alone else text)
    except RunNotFoundError as error:
        raise RunNotFoundError(f"Cannot restore from {text}. {error}") from error
    return [run] if wanted.attempt else await load_attempts(store, run.namespace, run.name)


async def _own_attempt(store: Store, pod: PodInfo) -> SourceAttempt:
    """Return this pod's attempt, once the replaced ones have stopped uploading.

    A Job replaces a pod while it is still ending, and may still be saving.
    """
    deadline = clock.monotonic() + _LONGEST_WAIT_FOR_OLD_PODS
    told = False
    while True:
        attempts = await load_attempts(store, pod.namespace, pod.run, brief=True)
        records = {r.info.uid: r for each in attempts for r in each.pods if r.info.uid != pod.uid}
        pod = _with_submission(pod, attempts)
        every = attempts_of([pod, *(record.info for record in records.values())])
        own = next(attempt for attempt in every if pod in attempt)
        ending = [each.info.name for each in _replaced(own, records) if _is_uploading(each)]
        if not ending or clock.monotonic() > deadline:
            recorded = [records[info.uid] for info in own if info.uid in records]
            return SourceAttempt(
                f"{pod.namespace}/{pod.run}", [info.folder for info in own], recorded
            )
        if not told:
            log.info("Waiting for %s to store its last checkpoint.", ", ".join(ending))
            told = True
        await asyncio.sleep(1)


def _with_submission(pod: PodInfo, attempts: list[RunRecord]) -> PodInfo:
    """Take the submission from a collector's record, if the pod could not look it up."""
    known = (r.info.submission for each in attempts for r in each.pods if r.info.uid == pod.uid)
    return replace(pod, submission=pod.submission or next(known, ""))


def _replaced(attempt: list[PodInfo], records: dict[str, PodRecord]) -> list[PodRecord]:
    """Return the recorded pods of an attempt whose replica a later pod now holds."""

    def state_of(info: PodInfo) -> PodState:
        if (record := records.get(info.uid)) and record.state:
            return record.current_state
        # A sidecar that cannot see its pod cannot tell that it is being deleted, so assume it.
        deleted = info.created if record else None
        return PodState(
            status="running", replica=info.replica, created=info.created, deleted=deleted
        )

    earlier = (info for pods in by_replica(attempt, state_of) for info in pods[:-1])
    return [records[info.uid] for info in earlier if info.uid in records]


def _is_uploading(record: PodRecord) -> bool:
    if record.state and not record.state.deleted and record.state.status not in ENDED:
        return False  # it has the same index as a later pod, but is not terminating
    now = clock.now()
    return any(
        writer.outputs
        and not writer.closed
        and now - writer.heartbeat < timedelta(seconds=writer.interval + _HEARTBEAT_SLACK)
        for writer in record.writers
    )
