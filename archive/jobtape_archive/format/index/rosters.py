"""A large run's roster: one copy of the files of its ended pods, and the answers of `why`."""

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

FEWEST_PODS = 16  # a smaller run takes under 50 requests without one


class RosterPod(msgspec.Struct, kw_only=True):
    folder: str  # its name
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
    """It is not in the run's folder, where it would outlast the `prune` of an older release."""
    return f"{_folder(namespace)}/{run}/roster{SUFFIX}"


async def delete_other_rosters(store: Store, namespace: str, runs: Container[str]) -> None:
    """Delete the rosters of all runs but these."""
    names = await store.children(_folder(namespace))
    await store.delete_many(roster_key(namespace, name) for name in names if name not in runs)


async def load_roster(store: Store, namespace: str, run: str) -> Roster:
    """Return an empty one if there is none that can be read, since the pods have all the same."""
    key = roster_key(namespace, run)
    try:
        return await asyncio.to_thread(decompress, key, await store.get(key), Roster)
    except (MissingObjectError, DamagedObjectError, NewerFormatError):
        return Roster()
