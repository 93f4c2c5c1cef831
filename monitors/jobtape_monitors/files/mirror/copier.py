"""Stores or deletes one file of the mirror: whole, or as a piece that holds what was appended."""

import asyncio
import os
import stat
from contextlib import closing, suppress
from functools import partial

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.format.files.entry import FileEntry, Grown, Relation
from jobtape_archive.format.files.paths import mirror_key, piece_key
from jobtape_archive.format.files.summary import NotStored
from jobtape_monitors.files.file_reader import ChangedError, FileReader
from jobtape_monitors.files.file_status import Stat
from jobtape_monitors.files.mirror.append_reader import AppendReader, RewrittenError
from jobtape_monitors.files.mirror.ledger import MirrorLedger
from jobtape_monitors.files.mirror.merging import next_pieces
from jobtape_monitors.files.mirror.pieces import PieceKeeper
from jobtape_monitors.files.mirror.planning import LARGE, Copy, Planner
from jobtape_monitors.files.mirror.stamps import NEEDS_WORK
from jobtape_monitors.files.scan import Scanner
from jobtape_monitors.files.uploader import Uploader

_TINY = 4096  # a file this small costs no more to send whole than as a piece
_RECHECK_SECONDS = 1
_BULK_WRITE = 32 * 2**20  # a file that gains this much by the recheck will soon be finished


class Copier:
    """Carries out a `Copy`, and enters the result in the ledger."""

    def __init__(
        self, pod: str, scanner: Scanner, uploader: Uploader, ledger: MirrorLedger, planner: Planner
    ) -> None:
        self.pieces = PieceKeeper(pod, uploader, ledger)
        self._pod, self._scanner, self._uploader = pod, scanner, uploader
        self._ledger, self._planner = ledger, planner
        self._store = uploader.store

    async def copy(self, local: str, copy: Copy, *, is_last_pass: bool) -> None:
        """Store one file.

        Raises ChangedError, OSError or StoreError, and then the earlier copy stays.
        """
        if not stat.S_ISREG(copy.found.mode):
            await self._copy_other(local, copy)
            return
        entry, latest = None, self._ledger.latest(copy.path)
        if copy.may_append and latest:
            began = clock.monotonic()
            with suppress(RewrittenError):
                as_one = copy.found.size <= (LARGE if is_last_pass else _TINY)
                entry = await self._append(local, copy, latest, as_one)
            self._planner.rereading.note(copy.path, latest.joined.size, began)
        entry = entry or await self._send_whole(local, copy)
        self._ledger.stamps.set(copy.path, NEEDS_WORK if entry.state == "partial" else entry.stamp)

    async def delete(self, path: str) -> None:
        async with self._ledger.changing_object(path):
            stored = self._ledger.manifest.files.get(path)
            await self._store.delete(mirror_key(self._pod, path))
            await self._delete_unsettled(path)
            self._ledger.forget(path)
        await self.pieces.drop(stored, unsettled=False)

    async def _append(self, local: str, copy: Copy, stored: FileEntry, as_one: bool) -> FileEntry:
        """Upload the new end of a file, or with `as_one`, all of it. Raises RewrittenError."""
        unsettled = copy.path in self._ledger.manifest.unsettled
        if stored.stamp == copy.found.stamp:  # it has only settled since
            entry = replace(stored, state=copy.state)
        else:
            entry = await self._send_the_end(local, copy, stored, as_one, unsettled)
        if entry.relation == "rivals" and (copy.trusted or self._has_outgrown_whole(entry)):
            entry = replace(entry, relation="follows")
        self._ledger.record(entry, unsettled=unsettled)
        await self.pieces.drop(stored, unsettled=unsettled, keeping=entry.pieces)
        return entry

    async def _send_the_end(
        self, local: str, copy: Copy, stored: FileEntry, as_one: bool, unsettled: bool
    ) -> FileEntry:
        path, size, grown = copy.path, copy.found.size, stored.grown
        has_grown = size > stored.joined.size
        pieces, sealed = next_pieces(stored)
        start = size if not has_grown else 0 if as_one or not stored.size else pieces[-1]
        reader = AppendReader(local, copy.found, stored.joined, self.pieces.known(path), start)
        with closing(reader):
            check = partial(reader.check_start, thoroughly=reader.size > LARGE or not has_grown)
            await self._uploader.read(reader, check)
            if has_grown and start:
                key = piece_key(self._pod, path, start, unsettled=unsettled)
                await self.pieces.send(key, reader)
                sha256 = reader.checksums.sha256
                grown = Grown(size=size, sha256=sha256, pieces=pieces, sealed=sealed)
            elif has_grown:
                async with self._ledger.changing_object(path):
                    key = mirror_key(self._pod, path, unsettled=unsettled)
                    await self._uploader.send(key, reader)
        self.pieces.remember(path, reader.checksums, is_in_pieces=bool(start))
        entry = self._entry_of(reader, copy, stored.relation)
        if not start:
            return entry
        return replace(entry, size=stored.size, sha256=stored.sha256, grown=grown)

    async def _send_whole(self, local: str, copy: Copy) -> FileEntry:
        if not copy.may_send_whole:
            raise ChangedError
        if copy.is_newly_seen:
            await self._recheck(local, copy.found)
        manifest, path, beside = self._ledger.manifest, copy.path, copy.beside_whole
        stored, rival = manifest.files.get(path), manifest.unsettled.get(path)
        # A `whole` copy is replaced only by another whole one, or by a file that was seen to grow.
        may_grow = beside or bool(rival) or not stored or stored.state != "whole"
        earlier = stored.joined if stored and beside else None
        began = clock.monotonic()
        async with self._ledger.changing_object(path):
            with closing(FileReader(local, copy.found, earlier, may_grow=may_grow)) as reader:
                try:
                    await self._uploader.send(mirror_key(self._pod, path, unsettled=beside), reader)
                except ChangedError:
                    self._planner.resending.note(path, reader.checksums.size, began)
                    raise
            relation: Relation = "follows" if copy.trusted else "rivals"
            relation = "extends" if reader.extends_earlier else relation
            entry = self._entry_of(reader, copy, relation if beside else None)
        self._ledger.record(entry, unsettled=beside)
        if entry.state == "partial":
            self._planner.resending.note(path, entry.size, began)
        self.pieces.remember(path, reader.checksums, is_in_pieces=False)
        await self.pieces.drop(rival if beside else stored, unsettled=beside)
        if not beside and (rival or path in self._ledger.uncertain):
            async with self._ledger.changing_object(path):
                await self._delete_unsettled(path)
                self._ledger.mark_certain(path)
        return entry

    async def _recheck(self, local: str, found: Stat) -> None:
        """Raise ChangedError for a file that is being written in bulk, or in place."""
        await asyncio.sleep(_RECHECK_SECONDS)
        now = Stat.of(await self._uploader.in_thread(partial(os.lstat, local)))
        if now != found and not 0 < now.size - found.size < _BULK_WRITE:
            raise ChangedError

    def _entry_of(self, reader: FileReader, copy: Copy, relation: Relation | None) -> FileEntry:
        state = "partial" if reader.grew else copy.state
        return replace(reader.entry(copy.path), state=state, relation=relation)

    def _has_outgrown_whole(self, rival: FileEntry) -> bool:
        whole = self._ledger.manifest.files.get(rival.path)
        return whole is not None and rival.joined.size > whole.joined.size

    async def _copy_other(self, local: str, copy: Copy) -> None:
        ledger, path, is_link = self._ledger, copy.path, stat.S_ISLNK(copy.found.mode)
        target = None
        if is_link:
            target = await self._uploader.in_thread(partial(self._scanner.link_target, local, path))
        if ledger.latest(path) or path in ledger.uncertain:
            await self.delete(path)
        if target:
            found = copy.found
            entry = FileEntry(path=path, link=target, mtime_ns=found.mtime_ns, stamp=found.stamp)
            ledger.record(entry, unsettled=False)
        elif is_link:
            detail = "it is a link to somewhere outside the outputs"
            ledger.skip(NotStored(path=path, reason="outside", detail=detail))
        else:
            detail = "it is a socket, a pipe or a device"
            ledger.skip(NotStored(path=path, reason="special", detail=detail))
        ledger.stamps.set(path, copy.found.stamp)

    async def _delete_unsettled(self, path: str) -> None:
        ledger = self._ledger
        if path in ledger.manifest.unsettled or path in ledger.uncertain:
            await self._store.delete(mirror_key(self._pod, path, unsettled=True))
            rival, ledger.unsaved = ledger.manifest.unsettled.pop(path, None), True
            await self.pieces.drop(rival, unsettled=True)
