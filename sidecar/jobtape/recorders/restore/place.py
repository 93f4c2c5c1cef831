"""Puts one checkpoint on disk. It appears whole or not at all, and nothing of the job's is lost."""

import asyncio
import fcntl
import filecmp
import logging
import os
import shutil
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec.structs import replace

from jobtape.recorders.monitors import writers_of
from jobtape.recorders.restore.leftovers import Leftovers, set_aside
from jobtape.recorders.restore.note import describe
from jobtape.settings import SidecarConfig
from jobtape.settings.checkpoints import layout_of
from jobtape_archive.common import clock
from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import JobtapeError
from jobtape_archive.format.checkpoints.restored import Restored
from jobtape_archive.format.checkpoints.sets import Checkpoint
from jobtape_archive.format.files.paths import to_name, to_path
from jobtape_archive.format.files.summary import RestoreSummary
from jobtape_archive.model.pods import PodInfo
from jobtape_archive.model.trainers import Layout
from jobtape_archive.store.backends.base import TEMPORARY_SUFFIX
from jobtape_archive.store.client import Store
from jobtape_monitors.files.checkpoints.file_set import FileSet
from jobtape_monitors.files.checkpoints.finder import CheckpointFinder
from jobtape_monitors.files.checkpoints.readiness import unchanged
from jobtape_monitors.files.scan import Scanner
from jobtape_monitors.files.selection import Globs, local_path
from jobtape_reader.query.files.checkpoints import files_to_restore
from jobtape_reader.transfer.download import Download, stays_inside
from jobtape_reader.transfer.pull import byte_counter, progress_lines

log = logging.getLogger("jobtape.record.restore_files")

NoteTaker = Callable[[Restored], Awaitable[None]]


class DamagedCheckpointError(JobtapeError):
    def __init__(self, checkpoint: Checkpoint, cause: str) -> None:
        super().__init__(f"The checkpoint {checkpoint.name} is damaged: {cause}.")


def scanner_for(config: SidecarConfig) -> Scanner:
    return Scanner(config.outputs, config.exclude, layout_of(config))


class Placement:
    """Brings one checkpoint to one pod's outputs."""

    def __init__(
        self, config: SidecarConfig, store: Store, pod: PodInfo, checkpoint: Checkpoint
    ) -> None:
        self._config, self._store, self._pod, self._checkpoint = config, store, pod, checkpoint
        self._scanner = scanner_for(config)
        self._entries = {entry.path: entry for _, entry in checkpoint.files(pod.replica)}
        self._pointers = {entry.path: entry for _, entry in checkpoint.pointers()}
        name = to_name(checkpoint.name)
        self._prefix = name[: name.rfind("/") + 1]  # the folder that holds it, in the outputs
        paths = [checkpoint.name, *self._entries, *self._pointers]
        if not all(stays_inside(n) and n.startswith(self._prefix) for n in map(to_name, paths)):
            raise DamagedCheckpointError(checkpoint, "it names a path outside the outputs")
        self._members = sorted({_member(path, self._prefix) for path in self._entries})
        self._like = FileSet(checkpoint.name, self._members)
        self._folder = self._find_folder()
        self._staging = self._folder / f".restoring-{pod.replica}{TEMPORARY_SUFFIX}"

    async def run(self, summary: RestoreSummary, record: NoteTaker) -> bool:
        """Put the checkpoint in place. Return False if the disk has a newer save of that name."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with ExitStack() as held:
                if self._config.outputs_shared:
                    await asyncio.to_thread(held.enter_context, _volume_lock(self._folder))
                return await self._place(summary, record)
        except OSError as error:
            raise JobtapeError(
                f"Cannot restore {one_line(self._checkpoint.name)} to {self._folder} "
                f"({error.strerror}). The outputs must be writable, and have room for a checkpoint."
            ) from error

    async def _place(self, summary: RestoreSummary, record: NoteTaker) -> bool:
        leftovers = Leftovers(self._scanner, self._checkpoint, shared=self._config.outputs_shared)
        if await leftovers.is_ahead():
            log.info(
                "%s on disk is newer than the stored one, and is kept.", one_line(summary.name)
            )
            await leftovers.set_aside_unusable()
            return False
        paths = [*self._pointers, *(() if self._is_in_place() else self._entries)]
        await self._download(set(paths))
        if later := await leftovers.set_aside_unusable():
            log.info("%s on disk is newer, and is kept.", one_line(later[0].name))
            summary = replace(summary, lost_seconds=None)
        moving = self._what_to_move(later)
        note = self._note(summary, moving)
        note.older = leftovers.older_versions
        await record(note)  # first, or a native sidecar could take the files for a new save
        self._move_in(moving)
        shutil.rmtree(self._staging, ignore_errors=True)
        self._warn_of_broken_links()
        if (pointer := layout_of(self._config).pointer) and not self._pointers:
            log.warning(
                "The checkpoint was stored without the pointer file `%s`, so the job must find it "
                "by its name.",
                pointer,
            )
        return True

    def _find_folder(self) -> Path:
        name = self._checkpoint.name
        folder = Path(local_path(self._scanner.roots.now(), to_name(name))).parent
        is_the_only_output = list(self._entries) == [name] == [folder.name] and not folder.is_dir()
        return folder.parent if is_the_only_output else folder

    def _is_in_place(self) -> bool:
        there = self._scanner.checkpoints.list_files(str(self._folder), self._like).files
        files = {path: entry for path, entry in self._entries.items() if not entry.folder}
        return there.keys() == files.keys() and all(unchanged(there[p], files[p]) for p in files)

    async def _download(self, paths: set[str]) -> None:
        staging = self._staging
        files = [
            f for f in files_to_restore(self._checkpoint, self._pod.replica) if f.path in paths
        ]
        wanted = {staging / to_name(file.path) for file in files}
        for stale in [path for path in staging.rglob("*") if not path.is_dir()]:
            if stale not in wanted and not stale.name.endswith(TEMPORARY_SUFFIX):
                stale.unlink()  # of another checkpoint, from a restore that was cut off
        download = Download(self._store, staging, byte_counter(files, progress_lines()))
        await download.run(files)
        if download.failures:
            shutil.rmtree(staging, ignore_errors=True)
            raise DamagedCheckpointError(self._checkpoint, download.failures[0])
        for leftover in list(staging.rglob(f".*{TEMPORARY_SUFFIX}")):
            leftover.unlink()

    def _what_to_move(self, later: list[FileSet]) -> list[str]:
        """Return what the disk lacks. Pointers come last, so that none names what is missing."""
        in_use = {pointer.path for found in later for pointer in found.pointers if pointer.is_exact}
        pointers = [
            path
            for path in self._pointers.keys() - in_use
            if not _are_alike(self._staging / to_name(path), self._in_place(path))
        ]
        # Check again: replicas may share a volume even without --outputs-shared.
        return pointers if self._is_in_place() else [*self._members, *pointers]

    def _move_in(self, moving: list[str]) -> None:
        roots = self._scanner.roots
        everything = CheckpointFinder(Layout(), roots, Globs([], roots), is_store=lambda _: False)
        there = everything.list_files(str(self._folder), self._like)
        is_all_stored = not there.unreadable and all(
            unchanged(file, self._entries.get(path)) for path, file in there.files.items()
        )
        for path in moving:
            target = self._in_place(path)
            if is_all_stored and path in self._members and os.path.lexists(target):
                # The store has this too, as with a replica's own shard, so it can be deleted.
                target.rename(self._staging / f".stored-too-{clock.timestamp_ns()}")
            set_aside(target, "differed from the stored checkpoint")
            (self._staging / to_name(path)).rename(target)

    def _note(self, summary: RestoreSummary, moving: list[str]) -> Restored:
        def local(path: str) -> Path:
            is_staged = _member(path, self._prefix) in moving
            return self._staging / to_name(path) if is_staged else self._in_place(path)

        replica = self._pod.replica
        one_of_many = None if writers_of(self._config, replica) == [replica] else replica
        paths = {path: local(path) for path in (*self._entries, *self._pointers)}
        return describe(self._checkpoint, summary, one_of_many, paths)

    def _in_place(self, path: str) -> Path:
        return self._folder / to_name(path).removeprefix(self._prefix)

    def _warn_of_broken_links(self) -> None:
        links = (path for path, entry in self._entries.items() if entry.link)
        if broken := [p for p in links if not self._in_place(p).exists()]:
            log.warning(
                "These symbolic links point outside the checkpoint, to files that were not "
                "restored: %s. Have the job save copies instead of links.",
                one_line(", ".join(sorted(broken)[:5])),
            )


@contextmanager
def _volume_lock(folder: Path) -> Iterator[None]:
    """Lock a shared volume, so that one replica downloads and the others find the result."""
    with (folder / f".restore-lock{TEMPORARY_SUFFIX}").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _member(path: str, prefix: str) -> str:
    """Return the topmost folder or file of a checkpoint that holds this path."""
    return to_path("/".join(to_name(path).split("/")[: prefix.count("/") + 1]))


def _are_alike(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    return other.is_file() and filecmp.cmp(one, other, shallow=False)
