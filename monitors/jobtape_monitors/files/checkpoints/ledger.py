"""What this pod has published, or was given by --restore. It is rebuilt from the store."""

from contextlib import suppress
from dataclasses import replace

from jobtape_archive.format.checkpoints.parts import Part, Restored, load_parts, restored_key
from jobtape_archive.format.documents import load
from jobtape_archive.format.files.manifest import FileEntry
from jobtape_archive.format.files.summary import PartSummary
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError
from jobtape_monitors.files.checkpoints.file_set import FileSet
from jobtape_monitors.files.checkpoints.readiness import Totals, unchanged


class Ledger:
    """Tells which checkpoints on disk need no upload, and what they held before."""

    def __init__(self, store: Store, pod: str, expects_restore: bool) -> None:
        self.summaries: dict[str, PartSummary] = {}  # by generation
        self.latest: dict[str, Part] = {}  # by name; kept even after retention has deleted it
        self.has_marked = False
        self._store, self._pod = store, pod
        self._expects_restore = expects_restore
        self._restored: Restored | None = None
        self._names_checked: set[str] = set()

    async def load(self) -> None:
        for part in await load_parts(self._store, [self._pod], damaged=[]):
            self.add(part)

    async def load_restored(self, sets: list[FileSet]) -> None:
        """Read what --restore put in place. A native sidecar starts first, so ask for new names."""
        names = {found.name for found in sets}
        if self._expects_restore and not self._restored and names - self._names_checked:
            with suppress(MissingObjectError, DamagedObjectError):
                self._restored = await load(self._store, restored_key(self._pod), Restored)
            self._names_checked = names

    def add(self, part: Part) -> None:
        self.summaries[part.summary.generation] = part.summary
        self.latest[part.summary.name] = part
        self.has_marked |= part.summary.basis == "marker"

    def remove(self, part: Part) -> None:
        if part.pod == self._pod:
            self.summaries.pop(part.summary.generation, None)

    def keep_only(self, names: set[str]) -> None:
        self.latest = {name: part for name, part in self.latest.items() if name in names}

    def files(self, name: str) -> dict[str, FileEntry]:
        """Return what this name held when it was last stored, or else when it was restored."""
        if part := self.latest.get(name):
            return {entry.path: entry for entry in part.files}
        restored = self._restored
        return {e.path: e for e in restored.files} if restored and restored.name == name else {}

    def own_files(self, found: FileSet) -> FileSet:
        """Leave out other replicas' restored shards, which a rewrite in place leaves stale."""
        restored = self._restored
        if not restored or restored.name != found.name:
            return found
        foreign = set(restored.foreign)
        theirs = {entry.path: entry for entry in restored.files if entry.path in foreign}
        files = {p: file for p, file in found.files.items() if not unchanged(file, theirs.get(p))}
        return replace(found, files=files)

    def has_stored(self, found: FileSet) -> bool:
        """Tell whether all its files are stored, as also while the trainer is deleting it."""
        files = self.files(found.name)
        return all(unchanged(file, files.get(path)) for path, file in found.files.items())

    def expected_totals(self, name: str) -> Totals | None:
        """Return the totals that a new checkpoint of this name should reach when finished."""
        good = [s for s in self.summaries.values() if s.basis != "doubtful"]
        if newest := max(good, key=lambda s: (s.name == name, s.modified), default=None):
            return Totals(newest.count, newest.size)
        if restored := self._restored:
            foreign = set(restored.foreign)
            own = [e for e in restored.files if e.path not in foreign and not e.folder]
            return Totals(len(own), sum(entry.size for entry in own))
        return None
