"""Marks, by which a recorder says that the index is out of date for its pod.

A recorder leaves a mark after it has first written its writer's file. An indexer deletes only the
marks that it listed before it read their runs. So it has seen that file, or else the mark stays.
"""

from typing import NamedTuple

from jobtape_archive.model.pods import PodInfo
from jobtape_archive.store.client import Store


class Mark(NamedTuple):
    key: str
    run: str
    pod: str  # the name of its folder


def index_folder(namespace: str) -> str:
    """Return the index's folder. Its name begins with a dot, so no run can have it."""
    return f"{namespace}/.index"


async def leave_mark(store: Store, pod: PodInfo, writer: str) -> None:
    """Leave a mark if the namespace has an index. An indexer creates one before it reads a run."""
    if (await store.page(index_folder(pod.namespace), limit=1)) != ([], None):
        name = pod.folder.rpartition("/")[2]
        await store.put(f"{_folder(pod.namespace)}/{pod.run}/{name}/{writer}", b"")


async def load_marks(store: Store, namespace: str, run: str = "") -> list[Mark]:
    """Return the marks of a namespace, or of one run in it."""
    prefix = f"{_folder(namespace)}/"
    keys = ((key, key[len(prefix) :].split("/")) for key, _ in await store.walk(prefix + run))
    return [Mark(key, *parts[:2]) for key, parts in keys if len(parts) == 3]


def _folder(namespace: str) -> str:
    return f"{index_folder(namespace)}/changed"
