"""Finds the runs that ended long ago, and deletes them."""

from datetime import datetime, timedelta
from itertools import chain
from posixpath import dirname
from typing import NamedTuple

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format import layout
from jobtape_archive.format.index.rosters import roster_key
from jobtape_archive.format.stalls import notice_key
from jobtape_archive.model.pods import ENDED, pods_folder
from jobtape_archive.store.client import Store
from jobtape_reader.query.catalog import PodRecord, RunRecord, load_attempts, run_names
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
    empty: set[str]  # pod folders that hold no object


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
        """Return the keys that are left: its writers' files, or pod.json if it has none."""
        keys = [entry.key for entry in await store.walk(pod)]
        writers = f"{layout.writers_folder(pod)}/"
        left = {key for key in keys if key.startswith(writers)} or {layout.pod_key(pod)}
        await store.delete_many(key for key in keys if key not in left)
        return sorted(left)

    place = run.namespace, run.name
    # The files that show a pod's end are deleted last, so an interrupted prune can be repeated.
    await store.delete_many([roster_key(*place), notice_key(*place)])
    left = await in_parallel(delete_its_data, current.pods, _PODS_AT_ONCE)
    await store.delete_many(chain(*left))
    await _remove_folders(store, current)
    return True


async def _remove_folders(store: Store, run: OldRun) -> None:
    """Remove the run's empty folders, which readers would otherwise take for pods."""
    pods = pods_folder(run.namespace, run.name)
    left = {f"{pods}/{child}" for child in await store.children(pods)}
    left &= {*run.pods, *run.empty}  # a new attempt may have begun
    if left:
        await in_parallel(store.sweep, left, _PODS_AT_ONCE)
        for folder in (pods, dirname(pods), dirname(roster_key(run.namespace, run.name))):
            await store.remove_folder(folder)


async def _if_old(store: Store, namespace: str, name: str, before: datetime) -> OldRun | None:
    """Return the run only if all its attempts are old, as a later one may restore from another."""
    attempts = await load_attempts(store, namespace, name, brief=True)
    warn_of_damage(attempts[-1].damaged if attempts else ())
    if not attempts:
        return None
    pods = [pod for attempt in attempts for pod in attempt.pods]
    empty = await _empty_folders(store, pods)
    if not all(_has_ended(attempt, before, empty) for attempt in attempts):
        return None
    heard = _last_heard(pods, empty)
    status = attempts[-1].status if heard else "empty"
    folders = [pod.info.folder for pod in pods if pod.info.folder not in empty]
    return OldRun(namespace, name, status, heard or before, folders, empty)


async def _empty_folders(store: Store, pods: list[PodRecord]) -> set[str]:
    """Return the pods' folders that hold no object, as a deletion may leave them."""
    folders = [pod.info.folder for pod in pods if not pod.writers]
    pages = await in_parallel(store.page, folders)
    return {folder for folder, page in zip(folders, pages, strict=True) if page == ([], None)}


def _last_heard(pods: list[PodRecord], empty: set[str]) -> datetime | None:
    return max((pod.last_heard for pod in pods if pod.info.folder not in empty), default=None)


def _has_ended(run: RunRecord, before: datetime, empty: set[str]) -> bool:
    if run.recording or run.damaged:  # a damaged writer's file may be a live one's
        return False
    if not (heard := _last_heard(run.pods, empty)):
        return True
    lost = run.status == "unknown" and clock.now() - heard > _LOST_AFTER
    return heard < before and (run.status in ENDED or lost)
