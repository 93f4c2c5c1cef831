"""Joins a growing file's pieces into one object, and deletes the pieces that are not needed."""

import hashlib
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from functools import partial

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format.files.entry import FileEntry
from jobtape_archive.format.files.paths import mirror_key, piece_key, piece_keys
from jobtape_archive.format.files.pieces import read_spans, spans_of
from jobtape_archive.store.errors import StoreError
from jobtape_archive.store.streams import put_chunks
from jobtape_monitors.files.file_reader import ChangedError, Checksums, FileReader
from jobtape_monitors.files.file_status import Stat
from jobtape_monitors.files.mirror.append_reader import AppendReader
from jobtape_monitors.files.mirror.ledger import MirrorLedger
from jobtape_monitors.files.uploader import Uploader

_WORTH_REMEMBERING = 2**20  # a smaller file is hashed again in no time
_MOST_REMEMBERED = 2000
_IDLE_SECONDS = 15 * 60


class PieceKeeper:
    """Uploads, joins and deletes the pieces of one pod's growing files."""

    def __init__(self, pod: str, uploader: Uploader, ledger: MirrorLedger) -> None:
        self.may_have_strays = False  # pieces that no entry names
        self._pod, self._uploader, self._ledger = pod, uploader, ledger
        self._store = uploader.store
        self._checksums: dict[str, Checksums] = {}
        self._grew_at: dict[str, float] = {}
        self._joined_early: set[str] = set()

    def known(self, path: str) -> Checksums | None:
        return self._checksums.get(path)

    def remember(self, path: str, checksums: Checksums, *, is_in_pieces: bool) -> None:
        """Keep the checksums of a copy that was just stored, to go on from them if it grows."""
        self._checksums.pop(path, None)
        if checksums.size >= _WORTH_REMEMBERING and checksums.crc is not None:
            self._checksums[path] = checksums
        if len(self._checksums) > _MOST_REMEMBERED:
            del self._checksums[next(iter(self._checksums))]
        if is_in_pieces:
            self._grew_at[path] = clock.monotonic()

    async def send(self, key: str, reader: FileReader) -> None:
        try:
            await self._uploader.send(key, reader)
        except BaseException as error:
            self.may_have_strays |= not isinstance(error, ChangedError)  # it may have arrived
            raise

    async def drop(
        self, old: FileEntry | None, *, unsettled: bool, keeping: tuple[int, ...] = ()
    ) -> None:
        """Delete the pieces of an entry that was replaced. What fails is left for `sweep`."""
        if not old or not (starts := set(old.pieces).difference(keeping)):
            return
        if self._ledger.must_wait_to_save:  # many files would queue up, a second each
            self.may_have_strays = True
            return
        keys = (piece_key(self._pod, old.path, start, unsettled=unsettled) for start in starts)
        try:
            await self._ledger.save()  # until then, the stored manifest needs them
            await in_parallel(self._store.delete, keys)
        except BaseException as error:
            self.may_have_strays = True
            if not isinstance(error, StoreError):
                raise

    async def sweep(self) -> None:
        """Delete the pieces that no entry names, which an error or a killed recorder left behind.

        Call it only when no copy is under way and the manifest is saved.
        """
        if self.may_have_strays:
            needed = {
                span.key
                for path in self._ledger.in_pieces
                for entry, unsettled in self._copies_in_pieces(path)
                for span in spans_of(self._pod, entry, unsettled=unsettled)
            }
            await in_parallel(self._store.delete, await piece_keys(self._store, self._pod) - needed)
            self.may_have_strays = False

    def take_idle(self) -> list[str]:
        """Return the files to join before the job ends, when there may be little time for it.

        These have long been quiet, as a model is once it has been written. Each comes only once,
        and only if none of its pieces was merged, so that no byte is sent a fourth time.
        """
        now, idle = clock.monotonic(), []
        for path in [path for path, at in self._grew_at.items() if now - at > _IDLE_SECONDS]:
            del self._grew_at[path]
            entry = self._ledger.latest(path)
            if not (entry and entry.grown and entry.state == "whole") or entry.grown.sealed:
                continue
            if entry.size < 0.9 * entry.grown.size and path not in self._joined_early:
                self._joined_early.add(path)
                idle.append(path)
        return idle

    async def join(self, path: str, local: str) -> None:
        """Join a file's pieces into one object.

        Read from the disk if it still has the same bytes.
        """
        for entry, unsettled in list(self._copies_in_pieces(path)):
            key = mirror_key(self._pod, path, unsettled=unsettled)
            async with self._ledger.changing_object(path):
                try:
                    await self._send_from_disk(key, local, entry.joined)
                except (ChangedError, OSError):
                    chunks = self._stored_chunks(entry, unsettled)
                    await put_chunks(self._store, key, entry.joined.size, chunks)
            self._ledger.record(entry.joined, unsettled=unsettled)
            if path not in self._ledger.manifest.unsettled:
                self._ledger.mark_certain(path)  # an earlier try at this may have failed
            await self.drop(entry, unsettled=unsettled)
        self._ledger.in_pieces.discard(path)

    async def _send_from_disk(self, key: str, local: str, entry: FileEntry) -> None:
        found = Stat.of(await self._uploader.in_thread(partial(os.lstat, local)))
        found = found._replace(size=entry.size)
        with closing(AppendReader(local, found, entry, self.known(entry.path), 0)) as reader:
            await self._uploader.read(reader, partial(reader.check_start, thoroughly=True))
            await self._uploader.send(key, reader)

    async def _stored_chunks(self, entry: FileEntry, unsettled: bool) -> AsyncIterator[bytes]:
        spans, digest = spans_of(self._pod, entry, unsettled=unsettled), hashlib.sha256()
        async for chunk in read_spans(self._store, spans):
            digest.update(chunk)
            yield chunk
        if digest.hexdigest() != entry.joined.sha256:
            raise StoreError(
                f"The stored pieces of {spans[0].key} are damaged, so jobtape cannot join them "
                "into one object. Copy the file from the job's volume if it is still there."
            )

    def _copies_in_pieces(self, path: str) -> Iterator[tuple[FileEntry, bool]]:
        manifest = self._ledger.manifest
        copies = ((manifest.unsettled.get(path), True), (manifest.files.get(path), False))
        return ((entry, unsettled) for entry, unsettled in copies if entry and entry.grown)
