"""Finds the runs that ended long ago, and deletes them."""

from datetime import datetime, timedelta
from typing import NamedTuple

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format import layout
from jobtape_archive.format.stalls import notice_key
from jobtape_archive.model.pods import ENDED
from jobtape_archive.store.client import Store
from jobtape_reader.query.catalog import RunRecord, load_attempts, run_names
from jobtape_reader.query.damage import warn_of_damage

# A recorder that has gone quiet may only be cut off from the store.
_LOST_AFTER = timedelta(days=1)


class OldRun(NamedTuple):
    """A run whose attempts have all ended."""

    namespace: str
    name: str
    status: str
    last_heard: datetime
    pods: list[str]  # their folders


async def old_runs(store: Store, namespace: str | None, before: datetime) -> list[OldRun]:
    names = await run_names(store, namespace)
    found = await in_parallel(lambda name: _if_old(store, *name, before), names)
    return sorted((run for run in found if run), key=lambda run: run.last_heard)


async def delete_run(store: Store, run: OldRun, before: datetime) -> bool:
    """Delete a run, or return False if it has started again since it was listed."""
    current = await _if_old(store, run.namespace, run.name, before)
    if not current:
        return False
    last: list[str] = []
    for pod in current.pods:  # what says that it ended goes last, so that a second try finds it
        keys = [entry.key for entry in await store.walk(pod)]
        writers, who = f"{layout.writers_folder(pod)}/", layout.pod_key(pod)
        await in_parallel(store.delete, (k for k in keys if k != who and not k.startswith(writers)))
        last += [who, *(key for key in keys if key.startswith(writers))]
        await store.sweep(pod)
    for key in [notice_key(run.namespace, run.name), *last]:
        await store.delete(key)
    return True


async def _if_old(store: Store, namespace: str, name: str, before: datetime) -> OldRun | None:
    """Return the run if all its attempts are old, as a later one may restore from an earlier."""
    attempts = await load_attempts(store, namespace, name, brief=True)
    warn_of_damage(attempts[-1].damaged if attempts else ())
    if not attempts or not all(_has_ended(attempt, before) for attempt in attempts):
        return None
    pods = [pod for attempt in attempts for pod in attempt.pods]
    heard = max(pod.last_heard for pod in pods)
    return OldRun(namespace, name, attempts[-1].status, heard, [pod.info.folder for pod in pods])


def _has_ended(run: RunRecord, before: datetime) -> bool:
    if run.recording or run.damaged:  # a damaged writer's file may be a live one's
        return False
    heard = max(pod.last_heard for pod in run.pods)
    lost = run.status == "unknown" and clock.now() - heard > _LOST_AFTER
    return heard < before and (run.status in ENDED or lost)
