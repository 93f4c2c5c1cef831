"""Finds the checkpoint that a new pod resumes from, and has it put in place."""

import asyncio
import logging
from collections.abc import AsyncIterator
from datetime import timedelta
from functools import partial

from jobtape.recorders.restore.place import DamagedCheckpointError, put_in_place
from jobtape.settings import SidecarConfig
from jobtape_archive.common import clock
from jobtape_archive.common.backoff import Backoff
from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import JobtapeError
from jobtape_archive.format.checkpoints.parts import load_parts
from jobtape_archive.format.checkpoints.sets import Checkpoint, assemble
from jobtape_archive.model.pods import ENDED, LOCAL_NAMESPACE, PodInfo, PodState
from jobtape_archive.model.replicas import by_replica
from jobtape_archive.model.runs import attempts_of
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, StoreError
from jobtape_reader.query.catalog import RunRecord, load_attempts, load_run
from jobtape_reader.query.names import RunNotFoundError, parse_run
from jobtape_reader.query.pods import PodRecord
from jobtape_reader.transfer.pull import guess_note

log = logging.getLogger("jobtape.record.restore")

_BACKOFF = Backoff(2, 30)
_LONGEST_WAIT_FOR_OLD_PODS = 120
_HEARTBEAT_SLACK = 3


async def restore(
    config: SidecarConfig, store: Store, pod: PodInfo, backoff: Backoff = _BACKOFF
) -> None:
    """Put the pod's newest whole checkpoint in place, if the settings ask for that.

    Raises JobtapeError if there may be a checkpoint and it cannot be had.
    """
    if not (config.restore or config.restore_from):
        return
    try:
        work = partial(_restore, config, store, pod)
        await backoff.retry(work, lambda error: isinstance(error, StoreError), config.max_retries)
    except StoreError as error:
        raise JobtapeError(
            f"Cannot restore a checkpoint, so the job does not start from nothing. {error} "
            "To start without one, leave out --restore."
        ) from error


async def _restore(config: SidecarConfig, store: Store, pod: PodInfo) -> None:
    passed_over: list[Checkpoint] = []
    damaged: list[DamagedObjectError | DamagedCheckpointError] = []
    async for source, pods in _sources(config, store, pod):
        unread: list[DamagedObjectError] = []
        found = assemble(await load_parts(store, [info.folder for info in pods], unread))
        for error in unread:
            log.warning("%s", one_line(str(error)))
        damaged += unread
        for checkpoint in reversed(found):
            if not checkpoint.whole:
                passed_over.append(checkpoint)
                continue
            try:
                placed = await put_in_place(config, store, pod, checkpoint, source)
            except DamagedCheckpointError as error:
                log.warning("%s", one_line(str(error)))
                damaged.append(error)
                continue
            if passed_over:
                log.warning("Passed over what is not whole: %s.", _listed(passed_over))
            if placed:
                name = one_line(checkpoint.name)
                log.info("Restored %s from %s%s.", name, source, guess_note(checkpoint))
            return
    if damaged:
        raise JobtapeError(
            f"Cannot restore a checkpoint: {one_line(str(damaged[0]))} "
            "To start without one, leave out --restore."
        )
    if passed_over:
        log.warning(
            "WARNING: no checkpoint is whole, so the job starts from the beginning. Found only %s.",
            _listed(passed_over),
        )
    else:
        log.info("No checkpoint to restore was found. The job starts from the beginning.")


async def _sources(
    config: SidecarConfig, store: Store, pod: PodInfo
) -> AsyncIterator[tuple[str, list[PodInfo]]]:
    """Yield where to look, in order. The job's own progress comes before --restore-from."""
    yield f"{pod.namespace}/{pod.run}", await _own_attempt(store, pod)
    if config.restore_from:
        attempts = await _named(store, config.restore_from, pod)
    elif pod.namespace == LOCAL_NAMESPACE:
        attempts = await load_attempts(store, pod.namespace, pod.run, brief=True)
    else:
        attempts = []
    for attempt in reversed(attempts):
        if all(record.info.uid != pod.uid for record in attempt.pods):
            yield attempt.full_name, [record.info for record in attempt.pods]


async def _named(store: Store, text: str, pod: PodInfo) -> list[RunRecord]:
    """Return the attempts that --restore-from names.

    A bare name means this namespace first: the pod may have rights to no other.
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


async def _own_attempt(store: Store, pod: PodInfo) -> list[PodInfo]:
    """Return the pods of this pod's attempt, once the replaced ones have stopped uploading.

    A Job replaces a pod while it is still ending, and may still be saving.
    """
    deadline = clock.monotonic() + _LONGEST_WAIT_FOR_OLD_PODS
    told = False
    while True:
        attempts = await load_attempts(store, pod.namespace, pod.run, brief=True)
        records = {r.info.uid: r for each in attempts for r in each.pods if r.info.uid != pod.uid}
        every = attempts_of([pod, *(record.info for record in records.values())])
        own = next(attempt for attempt in every if pod in attempt)
        ending = [each.info.name for each in _replaced(own, records) if _is_uploading(each)]
        if not ending or clock.monotonic() > deadline:
            return own
        if not told:
            log.info("Waiting for %s to store its last checkpoint.", ", ".join(ending))
            told = True
        await asyncio.sleep(1)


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
        return False  # it has another's index, but is not on its way out
    now = clock.now()
    return any(
        writer.outputs
        and not writer.closed
        and now - writer.heartbeat < timedelta(seconds=writer.interval + _HEARTBEAT_SLACK)
        for writer in record.writers
    )


def _listed(checkpoints: list[Checkpoint]) -> str:
    return one_line("; ".join(map(str, checkpoints[:5])))
