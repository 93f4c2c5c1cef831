"""Batches of Kubernetes objects and events; see docs/format-objects.md."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

import msgspec

from jobtape_archive.common.names import is_foreign
from jobtape_archive.format.compressed import SUFFIX, compress, load_compressed
from jobtape_archive.model.document import Document
from jobtape_archive.model.events import StoredEvent
from jobtape_archive.store.blocking import in_order, wait
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError

ObjectRole = Literal["pod", "service", "owner"]
BatchRange = tuple[int, int]  # the first and the last of some consecutive batch numbers

_BATCH_NAME = re.compile(rf"/([^/]+)/[0-9]{{8,}}{re.escape(SUFFIX)}")
_READ_AHEAD = 16
_MOST_RANGES = 200


class Version(msgspec.Struct, kw_only=True, frozen=True):
    """A Kubernetes object as it was at one time."""

    role: ObjectRole
    seen: datetime
    object: msgspec.Raw  # JSON, which takes a fraction of the memory that dicts would


class Batch(Document, kw_only=True):
    """What one flush stores."""

    versions: list[Version] = []
    events: list[StoredEvent] = []


async def put_batch(store: Store, pod_folder: str, writer: str, seq: int, batch: Batch) -> None:
    await store.put(batch_key(pod_folder, writer, seq), compress(batch))


def batches_folder(pod_folder: str) -> str:
    return f"{pod_folder}/objects"


def batch_key(pod_folder: str, writer: str, seq: int) -> str:
    return f"{batches_folder(pod_folder)}/{writer}/{seq:08d}{SUFFIX}"


def writer_of_batch(pod_folder: str, key: str) -> str | None:
    """Return the id of the writer that stored this key, or None if it is not a batch's."""
    found = _BATCH_NAME.fullmatch(key, len(batches_folder(pod_folder)))
    return found[1] if found and not is_foreign(found[1]) else None


def with_batch(stored: list[BatchRange], seq: int) -> list[BatchRange]:
    """Return the ranges of stored batches with `seq` added. A failed write leaves a hole."""
    if stored and stored[-1][1] == seq - 1:
        return [*stored[:-1], (stored[-1][0], seq)]
    return [*stored[-_MOST_RANGES + 1 :], (seq, seq)]


async def first_batch(store: Store, pod_folder: str) -> Batch | None:
    """Return the first batch of one of the pod's writers, if that can be read."""
    for key, _ in (await store.page(batches_folder(pod_folder))).entries:
        if writer_of_batch(pod_folder, key):
            batch = await load_compressed(store, key, Batch)
            return batch if isinstance(batch, Batch) else None
    return None


def read_batches(store: Store, pod_folder: str) -> Iterator[Batch | DamagedObjectError]:
    """Yield the batches of all writers, reading a few ahead."""
    entries = wait(store.walk(batches_folder(pod_folder)))
    keys = (e.key for e in entries if e.key.endswith(SUFFIX) and not is_foreign(e.key))
    return in_order((load_compressed(store, key, Batch) for key in keys), _READ_AHEAD)
