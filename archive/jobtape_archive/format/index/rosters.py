"""A large run's roster: one object with its ended pods' writers' files and `why` answers."""

import asyncio
from collections.abc import Container

import msgspec

from jobtape_archive.format.compressed import SUFFIX, decompress
from jobtape_archive.format.index.marks import index_folder
from jobtape_archive.format.writers import Writer
from jobtape_archive.model.document import Document
from jobtape_archive.model.pods import PodInfo
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError, NewerFormatError

FEWEST_PODS = 16  # a smaller run takes under 50 requests to read without a roster


class RosterPod(msgspec.Struct, kw_only=True):
    folder: str  # only the folder's name, not its path
    info: PodInfo
    writers: list[Writer]


class Answer(msgspec.Struct, kw_only=True, frozen=True):
    digest: str  # of the attempt that it is about
    engine: str
    why: msgspec.Raw


class Roster(Document, kw_only=True):
    pods: list[RosterPod] = []
    answers: list[Answer] = []


def _folder(namespace: str) -> str:
    return f"{index_folder(namespace)}/rosters"


def roster_key(namespace: str, run: str) -> str:
    """Return the key of a run's roster.

    It is outside the run's folder, because an older release's `prune` would leave it behind there.
    """
    return f"{_folder(namespace)}/{run}/roster{SUFFIX}"


async def delete_other_rosters(store: Store, namespace: str, runs: Container[str]) -> None:
    """Delete the rosters of all runs but these."""
    names = await store.children(_folder(namespace))
    await store.delete_many(roster_key(namespace, name) for name in names if name not in runs)


async def load_roster(store: Store, namespace: str, run: str) -> Roster:
    """Return a run's roster, or an empty one if it is unreadable. The pods hold the same data."""
    key = roster_key(namespace, run)
    try:
        return await asyncio.to_thread(decompress, key, await store.get(key), Roster)
    except (MissingObjectError, DamagedObjectError, NewerFormatError):
        return Roster()
