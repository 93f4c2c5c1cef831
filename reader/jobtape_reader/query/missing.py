"""Finds the objects that are missing from a pod's record, from references in the other objects."""

from collections.abc import Iterator
from itertools import islice

from jobtape_archive.format import layout
from jobtape_archive.format.files.manifest import Manifest
from jobtape_archive.format.logs.listing import StoredLog
from jobtape_archive.format.objects.batches import batch_key, batches_folder, writer_of_batch
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import MissingObjectError
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.pods import PodRecord

_MOST_NAMED = 20


async def missing_objects(run: RunRecord, pod: PodRecord, logs: list[StoredLog]) -> list[str]:
    """Return a message for each missing pod.json, writer's file or batch of objects."""
    store, folder = run.store, pod.info.folder
    batches = {entry.key for entry in await store.walk(batches_folder(folder))}
    gone = list(islice(_missing_batches(pod, batches), _MOST_NAMED))
    if not await _exists(store, layout.pod_key(folder)):
        gone.append(layout.pod_key(folder))
    if pod.recording:  # a writer stores its first data just before its file
        return [f"{key} is missing from the store." for key in gone]
    present = {entry.key for entry in await store.walk(layout.writers_folder(folder))}
    writers = {writer for key in batches if (writer := writer_of_batch(folder, key))}
    writers |= {chain.writer for log in logs for chain in log.chains}
    lost_writers = sorted({layout.writer_key(folder, writer) for writer in writers} - present)
    messages = [f"{key} is missing from the store." for key in gone]
    messages += [
        f"{key} is missing from the store, or the recorder was killed before it first wrote that "
        "file."
        for key in lost_writers
    ]
    has_summary = any(writer.outputs for writer in pod.writers)
    if not (has_summary or lost_writers) and await _exists(store, Manifest(store, folder).key):
        messages.append(
            "The pod has stored outputs, but the file in writers/ of the recorder that uploaded "
            "them is missing from the store."
        )
    return messages


def _missing_batches(pod: PodRecord, present: set[str]) -> Iterator[str]:
    for writer in pod.writers:
        for first, last in writer.batches:
            keys = (batch_key(pod.info.folder, writer.id, seq) for seq in range(first, last + 1))
            yield from (key for key in keys if key not in present)


async def _exists(store: Store, key: str) -> bool:
    try:
        await store.get(key, 0, 1)
    except MissingObjectError:
        return False
    return True
