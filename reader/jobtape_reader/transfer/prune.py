"""Finds the runs that ended long ago, and deletes them."""

from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format import layout
from jobtape_archive.format.index.rosters import roster_key
from jobtape_archive.format.stalls import notice_key
from jobtape_archive.model.pods import ENDED
from jobtape_archive.store.client import Store
from jobtape_reader.query.catalog import RunRecord, load_attempts, run_names
from jobtape_reader.query.damage import warn_of_damage

# A recorder that has gone quiet may only be cut off from the store.
_LOST_AFTER = timedelta(days=1)
_PODS_AT_ONCE = 4  # the keys of each are held in memory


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

    async def delete_its_data(pod: str) -> list[str]:
        """Return the keys of its writers' files, which are left."""
        keys = [entry.key for entry in await store.walk(pod)]
        writers, who = f"{layout.writers_folder(pod)}/", layout.pod_key(pod)
        await store.delete_many(k for k in keys if k != who and not k.startswith(writers))
        await store.sweep(pod)
        return [key for key in keys if key.startswith(writers)]

    place = run.namespace, run.name
    # What says that a pod ended goes last, so that a second try finds the run.
    await store.delete_many([roster_key(*place), notice_key(*place)])
    writers = await in_parallel(delete_its_data, current.pods, _PODS_AT_ONCE)
    await store.delete_many(map(layout.pod_key, current.pods))
    await store.delete_many(chain(*writers))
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
