"""What the mirror holds and has left out, and when that is saved as its manifest."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, nullcontext, suppress

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import start, stop
from jobtape_archive.format.files.entry import FileEntry
from jobtape_archive.format.files.manifest import Manifest
from jobtape_archive.format.files.summary import NotStored
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import StoreError, UnreachableError
from jobtape_monitors.files.file_reader import ChangedError
from jobtape_monitors.files.mirror.stamps import NEEDS_WORK, Stamps
from jobtape_monitors.files.options import OutputOptions

_SAVE_SECONDS = 5
_ENTRIES_A_SECOND = 5000  # a larger manifest is saved less often
_MOST_SKIPPED = 1000  # of each reason
_MOST_TABLE_BYTES = 48 * 2**20


class MirrorLedger:
    """Keeps the manifest and the stamps in step. A path is `pending` before its object changes."""

    def __init__(self, store: Store, pod: str, options: OutputOptions) -> None:
        self.manifest = Manifest(store, pod)
        self.stamps = Stamps()
        self.uncertain: set[str] = set()  # their objects may differ from their entries
        self.in_pieces: set[str] = set()
        self.unsaved = False
        self._options, self._pace = options, store.pace
        self._skipped_counts: dict[str, int] = {}  # by reason
        self._saving = asyncio.Lock()
        self._saved_at = 0.0

    @property
    def room(self) -> int:
        """How many more paths it can take."""
        is_full = self.manifest.files.memory > _MOST_TABLE_BYTES
        return 0 if is_full else self._options.most_files - len(self.stamps)

    @property
    def must_wait_to_save(self) -> bool:
        """Whether a save now would have to wait for the store's limit on writes to one key."""
        return self._pace.seconds_until_turn(self.manifest.key) > 0

    async def load(self) -> None:
        """Load the stored manifest. After DamagedObjectError, its readable part is loaded."""
        try:
            await self.manifest.load()
        finally:
            await asyncio.to_thread(self._index)

    def latest(self, path: str) -> FileEntry | None:
        """Return the entry of a path's newest copy."""
        return self.manifest.unsettled.get(path) or self.manifest.files.get(path)

    def record(self, entry: FileEntry, *, unsettled: bool) -> None:
        """Record a copy that is now in the store."""
        manifest, path = self.manifest, entry.path
        if unsettled:
            manifest.unsettled[path] = entry
        else:
            manifest.add(entry)
        if entry.grown:
            self.in_pieces.add(path)
        self.unskip(path)
        self._resolve(path)

    def forget(self, path: str) -> None:
        """Drop a path whose objects are deleted."""
        self.manifest.remove(path)
        self.manifest.unsettled.pop(path, None)
        self.stamps.remove(path)
        self.in_pieces.discard(path)
        self.mark_certain(path)

    def mark_certain(self, path: str) -> None:
        """Record that a path's stored objects are known to match the manifest."""
        self.uncertain.discard(path)
        self._resolve(path)

    def skip(self, skipped: NotStored) -> bool:
        """Note why a path is not stored. Returns False if too many are noted for that reason."""
        if self.manifest.skipped.get(skipped.path) == skipped:
            return True
        self.unskip(skipped.path)
        if (count := self._skipped_counts.get(skipped.reason, 0)) >= _MOST_SKIPPED:
            return False
        self._skipped_counts[skipped.reason] = count + 1
        self.manifest.skipped[skipped.path] = skipped
        self.unsaved = True
        return True

    def unskip(self, path: str) -> None:
        if skipped := self.manifest.skipped.pop(path, None):
            self._skipped_counts[skipped.reason] -= 1
            self.unsaved = True

    @asynccontextmanager
    async def announced(self, paths: Collection[str], delay: float = 0) -> AsyncIterator[None]:
        """List paths as pending for the block, and after it for as long as they are uncertain.

        With a `delay`, the list is saved only if the block lasts longer than that.
        """
        pending = self.manifest.pending
        new = [path for path in paths if path not in pending]
        try:
            if new:
                pending.update(new)
                self.unsaved = True
                if not delay:
                    await self.save()
            async with self._saving_after(delay) if delay else nullcontext():
                yield
        finally:
            self.unsaved |= not pending.isdisjoint(new)
            pending.difference_update(path for path in new if path not in self.uncertain)

    @asynccontextmanager
    async def _saving_after(self, seconds: float) -> AsyncIterator[None]:
        """Save the manifest beside the block, unless the block ends within that time."""
        ended = asyncio.Event()

        async def save_if_slow() -> None:
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), seconds)
                return
            with suppress(StoreError):  # the save that follows the block reports it
                await self.save()

        saving = start(save_if_slow())
        try:
            yield
            ended.set()
            await saving  # if it were cancelled, its write could land after a newer one
        finally:
            await stop(saving)

    @asynccontextmanager
    async def changing_object(self, path: str) -> AsyncIterator[None]:
        """Let the block write or delete a path's object. It ends with `record` or `forget`."""
        async with self.announced([path]):
            try:
                yield
            except BaseException as error:
                was_refused = isinstance(error, ChangedError | OSError | StoreError)
                if isinstance(error, UnreachableError) or not was_refused:
                    self.uncertain.add(path)  # the request may have taken effect
                raise

    async def save(self) -> None:
        """Store the manifest if it has changed. Callers that wait together share one write."""
        async with self._saving:
            if not self.unsaved:
                return
            # Changes that are made during this wait go into the same write.
            await self._pace.wait_for_turn([self.manifest.key])
            self._saved_at, self.unsaved = clock.monotonic(), False
            try:
                await self.manifest.save(self._options.manifest_changes)
            except BaseException:
                self.unsaved = True
                raise

    async def save_if_due(self) -> None:
        pause = _SAVE_SECONDS + len(self.manifest.files) / _ENTRIES_A_SECOND
        if clock.monotonic() - self._saved_at > pause and not self._saving.locked():
            await self.save()

    def _resolve(self, path: str) -> None:
        if path not in self.uncertain:
            self.manifest.pending.discard(path)
        self.unsaved = True

    def _index(self) -> None:
        manifest, stamps = self.manifest, Stamps()
        for entry in manifest.files.snapshot():
            stamps.set(entry.path, entry.stamp if entry.state == "whole" else NEEDS_WORK)
            if entry.grown:
                self.in_pieces.add(entry.path)
        self.in_pieces.update(path for path, entry in manifest.unsettled.items() if entry.grown)
        for path in [path for path, each in manifest.skipped.items() if each.reason == "too-many"]:
            del manifest.skipped[path]  # the next scan counts them again
            self.unsaved = True
        for path in (*manifest.pending, *manifest.unsettled, *manifest.skipped):
            stamps.set(path, NEEDS_WORK)
        self.stamps, self.uncertain = stamps, set(manifest.pending)
        self._skipped_counts = Counter(each.reason for each in manifest.skipped.values())
