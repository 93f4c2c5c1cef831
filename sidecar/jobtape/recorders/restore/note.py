"""Writes the note that tells a pod's sidecar which files were restored rather than newly saved."""

import logging
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from jobtape_archive.format.checkpoints.restored import Restored, save_restored
from jobtape_archive.format.checkpoints.sets import Checkpoint
from jobtape_archive.format.files.summary import RestoreSummary
from jobtape_archive.model.pods import PodInfo
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import StoreError, UnreachableError

log = logging.getLogger("jobtape.record.restore")


def describe(
    checkpoint: Checkpoint, summary: RestoreSummary, replica: str | None, local: Mapping[str, Path]
) -> Restored:
    """Return the note for a checkpoint whose files lie at `local`, with their times on this disk.

    `replica` is this one among several writers, or None for one that writes alone.
    """
    entries = [entry for _, entry in (*checkpoint.files(replica), *checkpoint.pointers())]
    files = [
        replace(entry, mtime_ns=local[entry.path].lstat().st_mtime_ns)
        for entry in entries
        if not entry.folder
    ]
    own_parts = [part for part in checkpoint.parts if replica in (None, part.summary.replica)]
    own = {entry.path for part in own_parts for entry in (*part.files, *part.pointers)}
    note = Restored(
        name=checkpoint.name,
        group=checkpoint.parts[0].summary.group,
        source=summary.source,
        summary=summary,
        files=files,
        pointers=[entry.path for _, entry in checkpoint.pointers()],
        foreign=[entry.path for entry in files if entry.path not in own],
        pods=[part.pod for part in checkpoint.parts],
        generations=[part.summary.generation for part in checkpoint.parts],
        saved=max([checkpoint.order, *(part.summary.order for part in own_parts if replica)]),
    )
    if largest := note.largest_file:
        note.accessed_ns = local[largest.path].lstat().st_atime_ns
    return note


async def leave_note(store: Store, pod: PodInfo, note: Restored) -> None:
    try:
        await save_restored(store, pod.folder, note)
    except UnreachableError:
        raise  # retention needs the note, so it is worth waiting for
    except StoreError as error:
        log.warning("The restore could not be noted in the run's record. %s", error)
