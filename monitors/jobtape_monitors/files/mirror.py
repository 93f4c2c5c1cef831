"""Keeps the store's copy of the ordinary files in step with the disk."""

import asyncio
import stat
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format.files.manifest import FileEntry, Manifest, Relation
from jobtape_archive.format.files.paths import mirror_key
from jobtape_archive.format.files.summary import NotStored, changing, waiting
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import StoreError, UnreachableError
from jobtape_monitors.files.file_reader import ChangedError, Reading
from jobtape_monitors.files.mirror_plan import Copy, plan_copy
from jobtape_monitors.files.options import OutputOptions
from jobtape_monitors.files.scan import Scan, Scanner, unreadable
from jobtape_monitors.files.settling import Ending, Watch
from jobtape_monitors.files.uploader import Uploader

_SAVE_SECONDS = 5


class Mirror:
    def __init__(
        self, store: Store, pod: str, scanner: Scanner, uploader: Uploader, options: OutputOptions
    ) -> None:
        self.manifest = Manifest(store, pod)
        self.stamps: dict[str, int] = {}  # of the files that need no more work
        self.waiting: set[str] = set()
        self.changing: set[str] = set()
        self._store, self._pod, self._scanner, self._uploader = store, pod, scanner, uploader
        self._options = options
        self._watch = Watch()
        self._copies: list[Copy] = []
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
        self._watch.keep_only(scan.changed)
        decide = partial(plan_copy, now=clock.timestamp(), options=self._options, ending=ending)
        copies = (decide(p, s, manifest.files.get(p), self._watch) for p, s in scan.changed.items())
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

    async def carry_out(self, scan: Scan) -> None:
        """Do what was planned. Raises StoreError if the store is down, and then loses nothing."""
        copies, self._copies = self._copies, []
        if copies or self._gone:
            self.manifest.pending |= self.waiting | self._gone
            await self._save()
            # A file goes only when what replaces it is stored, unless it is in the way.
            await in_parallel(self._delete, _in_the_way(self._gone, self.waiting))
            await self._uploader.each(partial(self._copy, scan), copies, lambda c: c.found.size)
            if self._gone:
                await self._save()  # the store may allow no deleting
                await in_parallel(self._delete, list(self._gone))
        if self._unsaved:
            await self._save()

    async def _copy(self, scan: Scan, copy: Copy) -> None:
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

    async def _copy_file(self, local: str, copy: Copy) -> None:
        manifest, path = self.manifest, copy.path
        stored = manifest.files.get(path)
        if stored and stored.stamp == copy.found.stamp and stored.state == "partial":
            entry = replace(stored, state=copy.state)  # it has not grown since
        else:
            over_whole = bool(stored and stored.state == "whole" and not copy.spares)
            reading = Reading(local, path, copy.found, may_grow=not over_whole, earlier=copy.spares)
            with closing(reading):
                key = mirror_key(self._pod, path, unsettled=bool(copy.spares))
                await self._uploader.send(key, reading)
            entry = replace(reading.entry(), state="partial" if reading.grew else copy.state)
            if copy.spares:
                relation: Relation = "follows" if copy.trusted else "rivals"
                relation = "extends" if reading.extends_earlier else relation
                entry = replace(entry, relation=relation)
        if copy.spares:
            manifest.unsettled[path] = entry
        else:
            manifest.add(entry)
            await self._drop_unsettled(path)
        manifest.pending.discard(path)
        self._watch.forget(path)
        if entry.state == "partial":  # the next partial copy is paced from now
            self._watch.see(path, entry.stamp, entry.size, clock.timestamp())
        else:
            self.stamps[path] = entry.stamp

    async def _copy_other(self, local: str, copy: Copy) -> None:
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


def _in_the_way(gone: set[str], new: set[str]) -> list[str]:
    """Files where a folder now is, and the reverse. Some stores cannot hold both."""
    new_folders = {folder for path in new for folder in _parents(path)} if gone else set()
    return [path for path in gone if path in new_folders or not new.isdisjoint(_parents(path))]


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
