"""Uploads the files of one checkpoint, as they all were at one moment."""

import asyncio
import os
import resource
import stat
from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext, suppress
from functools import partial

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.format.files.entry import FileEntry
from jobtape_archive.format.files.paths import to_name
from jobtape_monitors.files.checkpoints.file_set import FileSet
from jobtape_monitors.files.file_reader import ChangedError, FileReader
from jobtape_monitors.files.file_status import unreadable
from jobtape_monitors.files.scan import Scan, Scanner
from jobtape_monitors.files.uploader import Uploader

_CLOCK_TICK = 0.05  # a second write within one tick leaves a file's time as it was
_SPARE_DESCRIPTORS = 512
_DEEPEST = 200  # folders; the libraries that a restore uses recurse


class UnstorableError(Exception):
    """One of a checkpoint's files can never be stored, so neither can the checkpoint."""


class CheckpointUpload:
    """Uploads one checkpoint. After the store has failed, a second run sends only the rest."""

    def __init__(self, scanner: Scanner, uploader: Uploader, scan: Scan, found: FileSet) -> None:
        self.found = found
        self._scanner, self._uploader, self._scan = scanner, uploader, scan
        self._sent: dict[str, FileEntry] = {}
        self._extended: set[str] = set()

    async def run(
        self, key: Callable[[str], str], earlier: dict[str, FileEntry], *, marked: bool
    ) -> list[FileEntry]:
        """Upload it and return its entries. Raises ChangedError, UnstorableError or StoreError."""
        found, in_thread = self.found, self._uploader.in_thread
        if any(to_name(path).count("/") > _DEEPEST for path in found.folders):
            raise UnstorableError(
                f"it is over {_DEEPEST} folders deep. Use --exclude to leave out the deep folders"
            )
        age = clock.timestamp() - found.mtime_ns / 1e9
        await asyncio.sleep(_CLOCK_TICK - max(age, 0))
        readers = {
            path: FileReader(self._scan.local(path), file, earlier.get(path))
            for path, file in found.files.items()
            if stat.S_ISREG(file.mode)
        }

        # The largest take longest, so they are the ones to hold open.
        by_size = sorted(readers, key=lambda path: -readers[path].size)
        held = {path: readers[path] for path in by_size[: _files_to_hold_open(len(readers))]}

        async def send(path: str) -> None:
            with nullcontext() if path in held else closing(readers[path]):
                await self._uploader.send(key(path), readers[path])
            self._sent[path] = replace(readers[path].entry(path), stamp=0)
            if readers[path].extends_earlier:
                self._extended.add(path)

        with ExitStack() as opened:
            for reader in held.values():
                opened.callback(reader.close)
            before = await in_thread(partial(self._open, held))
            others = await in_thread(self._links_and_folders)
            waiting = [path for path in readers if path not in self._sent]
            await self._uploader.each(send, waiting, lambda path: readers[path].size)
            await in_thread(partial(self._confirm, held, None if marked else before))
        return sorted([*self._sent.values(), *others], key=lambda entry: entry.path)

    async def forget_deleted_files(self, folder: str, key: Callable[[str], str]) -> None:
        """Have the next run send again each file that is no longer stored below this folder."""
        if self._sent:
            stored = {entry.key for entry in await self._uploader.store.walk(folder)}
            self._sent = {path: entry for path, entry in self._sent.items() if key(path) in stored}

    def extends(self, earlier: list[FileEntry]) -> bool:
        """Tell whether this holds every byte of an earlier copy, which was then taken too soon."""
        return all(entry.path in self._extended for entry in earlier if entry.sha256)

    def _open(self, readers: dict[str, FileReader]) -> FileSet:
        """Open the files first, as trainers delete old checkpoints and an open file survives."""
        for path, reader in readers.items():
            try:
                reader.confirm()
            except OSError as error:
                problem = unreadable(path, self._scan.local(path), error)
                raise UnstorableError(
                    f"its file {path} cannot be uploaded, because {problem.detail}"
                ) from error
        now = self._rescan()
        if not self.found.listing() <= now.listing() or now.folders != self.found.folders:
            raise ChangedError
        return now

    def _confirm(self, readers: dict[str, FileReader], before: FileSet | None) -> None:
        for reader in readers.values():
            reader.confirm()
        if before and not self._rescan().files.keys() <= before.files.keys():
            raise ChangedError  # with no marker, a new file means that it was not finished

    def _rescan(self) -> FileSet:
        folder = os.path.dirname(self._scan.local(self.found.members[0]))
        return self._scanner.checkpoints.list_files(folder, self.found)

    def _links_and_folders(self) -> list[FileEntry]:
        found = self.found
        used = {path.rpartition("/")[0] for path in (*found.files, *found.folders)}
        entries = [FileEntry(path=path, folder=True) for path in found.folders.keys() - used]
        for path, file in found.files.items():
            if stat.S_ISLNK(file.mode):
                try:
                    target = self._scanner.link_target(self._scan.local(path), path)
                except OSError as error:
                    raise ChangedError from error
                if target is None:
                    raise UnstorableError(
                        f"it contains {path}, which is a link to somewhere outside the outputs. "
                        "Add the link's target to --outputs, or add the link to --exclude"
                    )
                entries.append(FileEntry(path=path, link=target, mtime_ns=file.mtime_ns))
        return entries


def _files_to_hold_open(wanted: int) -> int:
    """Return how many files may be open at once, having raised the limit as far as is allowed."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted + _SPARE_DESCRIPTORS:
        raised = min(wanted + _SPARE_DESCRIPTORS, hard) if hard > 0 else wanted + _SPARE_DESCRIPTORS
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            soft = raised
    return wanted if soft < 0 else soft - min(_SPARE_DESCRIPTORS, soft * 3 // 4)
