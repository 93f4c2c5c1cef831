"""The manifest of a pod's mirror: what is stored, with its checksums, and what is not."""

import secrets
from typing import Literal

import msgspec

from jobtape_archive.format.documents import encode, load
from jobtape_archive.format.files.paths import manifests_folder
from jobtape_archive.format.files.summary import NotStored
from jobtape_archive.model.document import Document
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError

State = Literal["whole", "partial", "doubtful"]
Relation = Literal["extends", "follows", "rivals"]


class FileEntry(msgspec.Struct, kw_only=True, omit_defaults=True, frozen=True, gc=False):
    """One stored file, link or empty folder; docs/format-outputs.md explains the fields."""

    path: str
    size: int = 0
    sha256: str = ""  # empty for a link or a folder, which have no object
    mtime_ns: int = 0
    executable: bool = False
    link: str | None = None
    folder: bool = False
    state: State = "whole"
    relation: Relation | None = None
    stamp: int = 0


class _Stored(Document, kw_only=True):
    base: str | None = None
    removed: list[str] = []
    files: list[FileEntry] = []
    unsettled: list[FileEntry] = []
    pending: list[str] = []
    skipped: list[NotStored] = []


class Manifest:
    """A mirror's entries, each dict by path. Change `files` only through `add` and `remove`."""

    def __init__(self, store: Store, pod: str) -> None:
        self.files: dict[str, FileEntry] = {}
        self.unsettled: dict[str, FileEntry] = {}
        self.pending: set[str] = set()
        self.skipped: dict[str, NotStored] = {}
        self.exists = False
        self._store = store
        self._folder = manifests_folder(pod)
        self.key = f"{self._folder}/outputs.json"
        self._base: str | None = None
        self._since_base: set[str] = set()
        self._old_bases: list[str] = []

    async def load(self) -> None:
        """Read it from the store, if it is there."""
        for last_try in (False, True):  # a live recorder may replace the base meanwhile
            try:
                stored = await load(self._store, self.key, _Stored)
            except MissingObjectError:
                return
            try:
                self._adopt(stored, await self._load_base(stored.base))
            except MissingObjectError:
                if last_try:
                    raise DamagedObjectError(f"{self._folder}/{stored.base}", "missing") from None
            else:
                return

    def add(self, entry: FileEntry) -> None:
        self.files[entry.path] = entry
        self._since_base.add(entry.path)

    def remove(self, path: str) -> None:
        if self.files.pop(path, None):
            self._since_base.add(path)

    async def save(self, most_changes: int) -> None:
        """Store it, with a new base past `most_changes`. Saves must not overlap; edits may."""
        if len(self._since_base) > most_changes:
            await self._rebase()
        stored = _Stored(
            base=self._base,
            removed=sorted(self._since_base.difference(self.files)) if self._base else [],
            files=[self.files[path] for path in sorted(self._since_base) if path in self.files],
            unsettled=list(self.unsettled.values()),
            pending=sorted(self.pending),
            skipped=list(self.skipped.values()),
        )
        await self._store.put(self.key, encode(stored))
        self.exists = True
        while self._old_bases:
            await self._store.delete(f"{self._folder}/{self._old_bases.pop()}")

    async def _rebase(self) -> None:
        name = f"outputs-{secrets.token_hex(4)}.json"
        folded, self._since_base = self._since_base, set()
        try:
            data = encode(_Stored(files=list(self.files.values())))
            await self._store.put(f"{self._folder}/{name}", data)
        except BaseException:
            self._since_base |= folded
            raise
        self._old_bases += [self._base] if self._base else []
        self._base = name

    async def _load_base(self, name: str | None) -> list[FileEntry]:
        if not name:
            return []
        if "/" in name or not name.startswith("outputs-"):
            raise DamagedObjectError(self.key, "its base is not a manifest")
        return (await load(self._store, f"{self._folder}/{name}", _Stored)).files

    def _adopt(self, stored: _Stored, base: list[FileEntry]) -> None:
        self.exists, self._base = True, stored.base
        self.files = {entry.path: entry for entry in base}
        for path in stored.removed:
            self.remove(path)
        for entry in stored.files:
            self.add(entry)
        self.unsettled = {entry.path: entry for entry in stored.unsettled}
        self.pending = set(stored.pending)
        self.skipped = {skipped.path: skipped for skipped in stored.skipped}
