"""The manifest of a pod's mirror: what is stored, with its checksums, and what is not."""

import secrets
from itertools import islice

from jobtape_archive.format.documents import encode, load
from jobtape_archive.format.files.base import read_base, write_base
from jobtape_archive.format.files.entry import FileEntry as FileEntry
from jobtape_archive.format.files.paths import manifests_folder
from jobtape_archive.format.files.summary import NotStored
from jobtape_archive.format.files.table import EntryTable
from jobtape_archive.model.document import Document
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError

MOST_DELETED = 10_000
_CHANGES_SHARE = 40  # a large manifest gets a new base after one change for this many entries
_FEW_CHANGES = 64
_LEAST_REPEATED_BYTES = 4 * 2**20


class _Stored(Document, kw_only=True):
    count: int | None = None  # the total of entries, which reveals a lost one
    base: str | None = None
    removed: list[str] = []
    files: list[FileEntry]
    unsettled: list[FileEntry] = []
    pending: list[str] = []
    skipped: list[NotStored] = []
    deleted: list[str] = []


class Manifest:
    """A mirror's entries, by path. Change `files` and `deleted` only through its methods."""

    def __init__(self, store: Store, pod: str) -> None:
        self.files = EntryTable()
        self.unsettled: dict[str, FileEntry] = {}
        self.pending: set[str] = set()
        self.skipped: dict[str, NotStored] = {}
        # The paths that the job deleted, the latest last; some may exist again.
        self.deleted: dict[str, None] = {}
        self.exists = False
        self._store = store
        self._folder = manifests_folder(pod)
        self.key = f"{self._folder}/outputs.json"
        self._base: str | None = None
        self._since_base: dict[str, FileEntry | None] = {}
        self._base_bytes = self._bytes_since_base = 0
        self._old_bases: list[str] = []

    async def load(self) -> None:
        """Read the manifest, if there is one.

        After DamagedObjectError it holds the readable part.
        """
        for last_try in (False, True):  # a live recorder may replace the base meanwhile
            try:
                stored = await load(self._store, self.key, _Stored)
            except MissingObjectError:
                return
            self.files, self.deleted, self._since_base = EntryTable(), {}, {}
            try:
                await self._load_base(stored.base)
            except MissingObjectError:
                if not last_try:
                    continue
                self._adopt(stored, base=None)
                raise DamagedObjectError(f"{self._folder}/{stored.base}", "missing") from None
            except DamagedObjectError:
                self.files = EntryTable()
                self._adopt(stored, base=None)
                raise
            self._adopt(stored, stored.base)
            if stored.count not in (None, found := len(self.files) + len(self.unsettled)):
                raise DamagedObjectError(self.key, f"it has {found} of its {stored.count} entries")
            return

    def add(self, entry: FileEntry) -> None:
        self.files.put(entry)
        self._since_base[entry.path] = entry
        self.deleted.pop(entry.path, None)

    def remove(self, path: str) -> None:
        if self.files.pop(path):
            self._since_base[path] = None

    def note_deleted(self, path: str) -> None:
        """Record that the job deleted a path. Past MOST_DELETED, the oldest are forgotten."""
        self.deleted[path] = None
        self._since_base.setdefault(path, None)
        if len(self.deleted) > MOST_DELETED:
            for oldest in list(islice(self.deleted, MOST_DELETED // 10)):
                del self.deleted[oldest]

    async def save(self, most_changes: int) -> None:
        """Store the manifest, and write a new base if it has more than `most_changes` changes.

        Two saves must not overlap, but the manifest may be edited during a save.
        """
        if self._needs_new_base(most_changes):
            await self._rebase()
        changes = sorted(self._since_base.items())
        data = encode(
            _Stored(
                count=len(self.files) + len(self.unsettled),
                base=self._base,
                removed=[path for path, entry in changes if not entry] if self._base else [],
                files=[entry for _, entry in changes if entry],
                unsettled=list(self.unsettled.values()),
                pending=sorted(self.pending),
                skipped=list(self.skipped.values()),
                deleted=[path for path in self.deleted if path in self._since_base],
            )
        )
        await self._store.put(self.key, data)
        self.exists = True
        self._bytes_since_base += len(data)
        while self._old_bases:
            await self._store.delete(f"{self._folder}/{self._old_bases.pop()}")

    def _needs_new_base(self, most_changes: int) -> bool:
        """Tell whether the changes are many, or have been sent so often that a base costs less."""
        changes = len(self._since_base)
        repeated = self._bytes_since_base > max(2 * self._base_bytes, _LEAST_REPEATED_BYTES)
        many = changes > max(most_changes, len(self.files) // _CHANGES_SHARE)
        return many or (repeated and changes > _FEW_CHANGES)

    async def _rebase(self) -> None:
        name = f"outputs-{secrets.token_hex(4)}.json"
        folded, self._since_base = self._since_base, {}
        try:
            self._base_bytes = await write_base(
                self._store, f"{self._folder}/{name}", self.files.snapshot(), list(self.deleted)
            )
        except BaseException:
            self._since_base = folded | self._since_base
            raise
        self._old_bases += [self._base] if self._base else []
        self._base, self._bytes_since_base = name, 0

    async def _load_base(self, name: str | None) -> None:
        if not name:
            return
        if "/" in name or not name.startswith("outputs-"):
            raise DamagedObjectError(self.key, "its `base` is not the name of a manifest file")
        deleted = await read_base(self._store, f"{self._folder}/{name}", self.files.put)
        self.deleted = dict.fromkeys(deleted)

    def _adopt(self, stored: _Stored, base: str | None) -> None:
        self.exists, self._base = True, base
        for path in stored.removed:
            self.remove(path)
        for path in stored.deleted:
            self.note_deleted(path)
        for entry in stored.files:
            self.add(entry)
        self.unsettled = {entry.path: entry for entry in stored.unsettled}
        self.pending = set(stored.pending)
        self.skipped = {skipped.path: skipped for skipped in stored.skipped}
