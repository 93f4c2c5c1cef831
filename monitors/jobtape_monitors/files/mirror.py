"""Keeps the store's copy of the ordinary files in step with the disk."""

import asyncio
import stat
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format.files.manifest import FileEntry, Manifest, Relation, State
from jobtape_archive.format.files.paths import mirror_key
from jobtape_archive.format.files.summary import NotStored, changing, waiting
from jobtape_archive.store.errors import StoreError, UnreachableError
from jobtape_monitors.files.file_reader import ChangedError, FileReader
from jobtape_monitors.files.file_status import Stat, unreadable
from jobtape_monitors.files.scan import Scan, Scanner
from jobtape_monitors.files.settling import LONG_SETTLE_SECONDS, ChangeTracker, Ending
from jobtape_monitors.files.uploader import Uploader

_SAVE_SECONDS = 5
_SMALL_WRITE = 4096


class _Copy(NamedTuple):
    path: str
    found: Stat
    state: State
    whole_copy: FileEntry | None = None  # an earlier one, which stays while this one is in doubt
    trusted: bool = False  # doubtful, but more likely finished than truncated


class Mirror:
    """Copies the files that are not checkpoints. Each pass is a `plan`, then an `apply`."""

    def __init__(self, pod: str, scanner: Scanner, uploader: Uploader) -> None:
        self._store, self._options = uploader.store, uploader.options
        self.manifest = Manifest(self._store, pod)
        self.stamps: dict[str, int] = {}  # of the files that need no more work
        self.waiting: set[str] = set()
        self.changing: set[str] = set()
        self._pod, self._scanner, self._uploader = pod, scanner, uploader
        self._changes = ChangeTracker()
        self._copies: list[_Copy] = []
        self._gone: set[str] = set()
        self._unsaved = False
        self._saving = asyncio.Lock()
        self._saved_at = 0.0

    async def load(self) -> None:
        manifest = self.manifest
        await manifest.load()
        self.stamps = {
            path: entry.stamp
            for path, entry in manifest.files.items()
            if entry.state == "whole" and path not in manifest.pending
        }

    def not_stored(self) -> Iterator[NotStored]:
        yield from (skipped for skipped in self.manifest.skipped.values() if skipped.is_loss)
        yield from map(changing, self.changing)
        yield from map(waiting, self.waiting)

    def plan(self, scan: Scan, ending: Ending) -> None:
        manifest = self.manifest
        self._changes.keep_only(scan.changed)
        now = clock.timestamp()
        copies = (self._plan_copy(path, found, ending, now) for path, found in scan.changed.items())
        self._copies = [copy for copy in copies if copy]
        self.waiting = {copy.path for copy in self._copies}
        self.changing = scan.changed.keys() - self.waiting
        for path in scan.changed:
            self.stamps.pop(path, None)
        skipped = {path: s for path, s in manifest.skipped.items() if path in scan.present}
        skipped |= {folder.path: folder for folder in scan.unreadable}
        self._unsaved |= skipped != manifest.skipped
        manifest.skipped = skipped
        hidden = tuple("" if each.path == "." else f"{each.path}/" for each in scan.unreadable)
        known = (manifest.files, manifest.pending, self.stamps)
        absent = (path for paths in known for path in paths if path not in scan.present)
        self._gone = {path for path in absent if not path.startswith(hidden)}

    async def apply(self, scan: Scan) -> None:
        """Do what was planned. Raises StoreError if the store is down, and then loses nothing."""
        copies, self._copies = self._copies, []
        if copies or self._gone:
            self.manifest.pending |= self.waiting | self._gone
            await self._save()
            # A file goes only when what replaces it is stored, unless it is in the way.
            await in_parallel(self._delete, _conflicting(self._gone, self.waiting))
            await self._uploader.each(partial(self._copy, scan), copies, lambda c: c.found.size)
            if self._gone:
                await self._save()  # the store may allow no deleting
                await in_parallel(self._delete, list(self._gone))
        if self._unsaved:
            await self._save()

    def _plan_copy(self, path: str, found: Stat, ending: Ending, now: float) -> _Copy | None:
        """Decide how to store a changed file, or return None to leave it for a later pass."""
        if ending == "succeeded" or not stat.S_ISREG(found.mode):
            return _Copy(path, found, "whole")
        stored = self.manifest.files.get(path)
        whole = stored if stored and stored.sha256 and stored.state == "whole" else None
        truncated = whole is not None and _looks_truncated(found.size, whole.size)
        settle = LONG_SETTLE_SECONDS if truncated else self._options.settle_seconds
        if (
            self._changes.quiet_seconds(path, found.stamp, found.size, found.mtime_ns, now)
            >= settle
        ):
            return _Copy(path, found, "whole")
        if ending != "running":
            return _Copy(path, found, "doubtful", whole, ending == "unknown" and not truncated)
        seen = self._changes.observe(path, found.stamp, found.size, now)
        if seen.grew and now - seen.first_seen >= found.size / self._options.partial_rate:
            return _Copy(path, found, "partial", whole)
        return None

    async def _copy(self, scan: Scan, copy: _Copy) -> None:
        path, local = copy.path, scan.local(copy.path)
        is_large = copy.found.size > self._store.limits.part_size
        if self._unsaved and (is_large or self._save_is_due()):
            await self._save()
        self.manifest.skipped.pop(path, None)
        try:
            if stat.S_ISREG(copy.found.mode):
                await self._copy_file(local, copy)
            else:
                await self._copy_other(local, copy)
        except (ChangedError, FileNotFoundError):
            self.changing.add(path)
        except UnreachableError:
            raise
        except StoreError as error:
            self.manifest.skipped[path] = NotStored(path=path, reason="refused", detail=str(error))
        except OSError as error:
            self.manifest.skipped[path] = unreadable(path, local, error)
            if isinstance(error, PermissionError):  # a chmod or chown changes the stamp
                self.stamps[path] = copy.found.stamp
                self.manifest.pending.discard(path)
        self.waiting.discard(path)
        self._unsaved = True

    async def _copy_file(self, local: str, copy: _Copy) -> None:
        manifest, path = self.manifest, copy.path
        stored = manifest.files.get(path)
        if stored and stored.stamp == copy.found.stamp and stored.state == "partial":
            entry = replace(stored, state=copy.state)  # it has not grown since
        else:
            over_whole = bool(stored and stored.state == "whole" and not copy.whole_copy)
            reader = FileReader(local, copy.found, copy.whole_copy, may_grow=not over_whole)
            with closing(reader):
                key = mirror_key(self._pod, path, unsettled=bool(copy.whole_copy))
                await self._uploader.send(key, reader)
            entry = replace(reader.entry(path), state="partial" if reader.grew else copy.state)
            if copy.whole_copy:
                relation: Relation = "follows" if copy.trusted else "rivals"
                relation = "extends" if reader.extends_earlier else relation
                entry = replace(entry, relation=relation)
        if copy.whole_copy:
            manifest.unsettled[path] = entry
        else:
            manifest.add(entry)
            await self._drop_unsettled(path)
        manifest.pending.discard(path)
        self._changes.forget(path)
        if entry.state == "partial":  # the next partial copy is paced from now
            self._changes.observe(path, entry.stamp, entry.size, clock.timestamp())
        else:
            self.stamps[path] = entry.stamp

    async def _copy_other(self, local: str, copy: _Copy) -> None:
        path, is_link = copy.path, stat.S_ISLNK(copy.found.mode)
        target = None
        if is_link:
            target = await self._uploader.in_thread(partial(self._scanner.link_target, local, path))
        if path in self.manifest.files:
            await self._delete(path)
        self.manifest.pending.discard(path)
        if target:
            self.manifest.add(FileEntry(path=path, link=target, stamp=copy.found.stamp))
        elif is_link:
            detail = "it is a link to somewhere outside the outputs"
            self.manifest.skipped[path] = NotStored(path=path, reason="outside", detail=detail)
        else:
            detail = "it is a socket, a pipe or a device"
            self.manifest.skipped[path] = NotStored(path=path, reason="special", detail=detail)
        self.stamps[path] = copy.found.stamp

    async def _delete(self, path: str) -> None:
        await self._store.delete(mirror_key(self._pod, path))
        await self._drop_unsettled(path)
        self.manifest.remove(path)
        self.manifest.pending.discard(path)
        self.stamps.pop(path, None)
        self._gone.discard(path)
        self._unsaved = True

    async def _drop_unsettled(self, path: str) -> None:
        if self.manifest.unsettled.pop(path, None):
            await self._store.delete(mirror_key(self._pod, path, unsettled=True))

    def _save_is_due(self) -> bool:
        size = len(self.manifest.files) + len(self.manifest.pending)
        return clock.monotonic() - self._saved_at > _SAVE_SECONDS + size / 5000

    async def _save(self) -> None:
        self._saved_at, self._unsaved = clock.monotonic(), False
        try:
            async with self._saving:
                await self.manifest.save(self._options.manifest_changes)
        except BaseException:
            self._unsaved = True
            raise


def _looks_truncated(size: int, earlier: int) -> bool:
    """Tell whether a rewrite may be under way. A small file is written at once, or is empty."""
    return size < earlier - _SMALL_WRITE or size == 0 < earlier


def _conflicting(gone: set[str], new: set[str]) -> list[str]:
    """Return the files where a folder now is, and the reverse. Some stores cannot hold both."""
    new_folders = {folder for path in new for folder in _parents(path)} if gone else set()
    return [path for path in gone if path in new_folders or not new.isdisjoint(_parents(path))]


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
