"""Marks, by which a recorder says that the index is out of date for its pod.

A recorder leaves one after its first writer's file. An indexer deletes only the marks that it had
listed before it read their runs. So either it has seen that file, or the mark stays.
"""

from typing import NamedTuple

from jobtape_archive.model.pods import PodInfo
from jobtape_archive.store.client import Store


class Mark(NamedTuple):
    key: str
    run: str
    pod: str  # the name of its folder


def index_folder(namespace: str) -> str:
    """No run can have this name, as it begins with a dot."""
    return f"{namespace}/.index"


async def leave_mark(store: Store, pod: PodInfo, writer: str) -> None:
    """Leave a mark if there is an index. An indexer makes one before it reads any run."""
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
