"""Puts one checkpoint on disk. It appears whole or not at all, and nothing of the job's is lost."""

import asyncio
import fcntl
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from jobtape.recorders.monitors import writers_of
from jobtape.settings import SidecarConfig
from jobtape.settings.checkpoints import layout_of
from jobtape_archive.common import clock
from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import JobtapeError
from jobtape_archive.format.checkpoints.parts import Restored, restored_key
from jobtape_archive.format.checkpoints.sets import Checkpoint
from jobtape_archive.format.documents import encode
from jobtape_archive.format.files.manifest import FileEntry
from jobtape_archive.format.files.paths import to_name, to_path
from jobtape_archive.model.pods import PodInfo
from jobtape_archive.store.backends.base import TEMPORARY_SUFFIX
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.files.checkpoints.file_set import FileSet
from jobtape_monitors.files.checkpoints.readiness import unchanged
from jobtape_monitors.files.scan import Scanner
from jobtape_monitors.files.selection import local_path
from jobtape_reader.query.files.checkpoints import checkpoint_files
from jobtape_reader.transfer.download import Download, stays_inside
from jobtape_reader.transfer.pull import byte_counter, progress_lines

log = logging.getLogger("jobtape.record.restore_files")


class DamagedCheckpointError(JobtapeError):
    def __init__(self, checkpoint: Checkpoint, cause: str) -> None:
        super().__init__(f"The checkpoint {checkpoint.name} is damaged: {cause}.")


async def put_in_place(
    config: SidecarConfig, store: Store, pod: PodInfo, checkpoint: Checkpoint, source: str
) -> bool:
    """Download a checkpoint to the outputs. Returns False if a newer one of that name is there."""
    name = to_name(checkpoint.name)
    if not stays_inside(name):
        raise DamagedCheckpointError(checkpoint, "its name is not a path inside the outputs")
    scanner = Scanner(config.outputs, config.exclude, layout_of(config))
    target = Path(local_path(scanner.roots.now(), name))
    entries = {entry.path: entry for _, entry in checkpoint.files()}
    if list(entries) == [checkpoint.name] == [target.parent.name] and not target.parent.is_dir():
        target = target.parent  # --outputs names this one file
    staging = target.with_name(f".restoring-{pod.replica}{TEMPORARY_SUFFIX}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            if config.outputs_shared:
                await asyncio.to_thread(held.enter_context, _volume_lock(target.parent))
            there = _listed(scanner, target, checkpoint)
            if _is_newer(config, there, checkpoint):
                log.info("%s on disk is newer than the stored one, and is kept.", target)
                return False
            if _is_the_same(there, entries):
                await _record_restore(config, store, pod, checkpoint, source, there)
                return True
            await _download(store, checkpoint, staging)
            fetched = _listed(scanner, staging / name, checkpoint)
            await _record_restore(config, store, pod, checkpoint, source, fetched)
            # Replicas may share a volume although nobody said so.
            if not _is_the_same(_listed(scanner, target, checkpoint), entries):
                _swap(staging / name, target)
            shutil.rmtree(staging)
    except OSError as error:
        raise JobtapeError(
            f"Cannot restore {one_line(checkpoint.name)} to {target} ({error.strerror}). "
            "The outputs must be writable, and have room for a checkpoint."
        ) from error
    _warn_of_newer(scanner, checkpoint)
    _warn_of_broken_links(scanner, entries)
    return True


@contextmanager
def _volume_lock(folder: Path) -> Iterator[None]:
    """Lock a shared volume, so that one replica downloads and the others find the result."""
    with (folder / f".restore-lock{TEMPORARY_SUFFIX}").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _is_newer(config: SidecarConfig, there: FileSet, checkpoint: Checkpoint) -> bool:
    if not there.files or there.modified <= checkpoint.modified:
        return False
    marker = there.files.get(to_path(f"{to_name(there.name)}/{config.checkpoint_marker}"))
    finished = marker is not None and marker.mtime_ns == there.mtime_ns
    # On a shared volume, the other replicas may be at work on it.
    return config.outputs_shared or (finished and len(checkpoint.parts) == 1)


def _is_the_same(there: FileSet, entries: dict[str, FileEntry]) -> bool:
    files = {path: entry for path, entry in entries.items() if not entry.folder}
    return there.files.keys() == files.keys() and all(
        unchanged(there.files[path], entry) for path, entry in files.items()
    )


async def _download(store: Store, checkpoint: Checkpoint, staging: Path) -> None:
    files = checkpoint_files(checkpoint)
    wanted = {staging / to_name(file.path) for file in files}
    for stale in [path for path in staging.rglob("*") if not path.is_dir()]:
        if stale not in wanted and not stale.name.endswith(TEMPORARY_SUFFIX):
            stale.unlink()  # of another checkpoint, from a restore that was cut off
    download = Download(store, staging, byte_counter(files, progress_lines()))
    await download.run(files)
    if download.failures:
        shutil.rmtree(staging, ignore_errors=True)
        raise DamagedCheckpointError(checkpoint, download.failures[0])
    for leftover in list(staging.rglob(f".*{TEMPORARY_SUFFIX}")):
        leftover.unlink()


async def _record_restore(
    config: SidecarConfig,
    store: Store,
    pod: PodInfo,
    checkpoint: Checkpoint,
    source: str,
    on_disk: FileSet,
) -> None:
    """Tell the sidecar that these files are not new. Their times are as this disk keeps them."""
    own = {e.path for p in checkpoint.parts if p.summary.replica == pod.replica for e in p.files}
    files = [
        replace(entry, mtime_ns=on_disk.files[entry.path].mtime_ns)
        for _, entry in checkpoint.files()
        if entry.path in on_disk.files
    ]
    alone = writers_of(config, pod.replica) == [pod.replica]
    foreign = [] if alone else [entry.path for entry in files if entry.path not in own]
    note = Restored(name=checkpoint.name, source=source, files=files, foreign=foreign)
    with suppress(StoreError):  # without it, the checkpoint is only stored once more
        await store.put(restored_key(pod.folder), encode(note))


def _swap(fetched: Path, target: Path) -> None:
    if os.path.lexists(target):
        aside = target.with_name(f".replaced-{clock.timestamp_ns()}{TEMPORARY_SUFFIX}")
        target.rename(aside)
        log.warning("%s differed from the stored checkpoint, and is now %s.", target, aside)
    fetched.rename(target)


def _warn_of_newer(scanner: Scanner, checkpoint: Checkpoint) -> None:
    newer = [
        found.name
        for found in scanner.scan({}).sets
        if found.files and found.name != checkpoint.name and found.modified > checkpoint.modified
    ]
    if newer:
        log.warning(
            "The outputs already hold %s, newer than what was restored. If it is unfinished, "
            "delete it, or the job may resume from it.",
            one_line(", ".join(sorted(newer)[:5])),
        )


def _warn_of_broken_links(scanner: Scanner, entries: dict[str, FileEntry]) -> None:
    roots = scanner.roots.now()
    links = (path for path, entry in entries.items() if entry.link)
    if broken := [path for path in links if not os.path.exists(local_path(roots, to_name(path)))]:
        log.warning(
            "These links lead out of the checkpoint, to what was not restored: %s. "
            "Save a copy in place of each.",
            one_line(", ".join(sorted(broken)[:5])),
        )


def _listed(scanner: Scanner, path: Path, checkpoint: Checkpoint) -> FileSet:
    like = FileSet(checkpoint.name, [checkpoint.name])
    return scanner.checkpoints.list_files(str(path.parent), like)
