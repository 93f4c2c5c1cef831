"""What this pod has published, or was given by --restore. It is rebuilt from the store."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from jobtape_archive.format.checkpoints.naming import is_further, line_of
from jobtape_archive.format.checkpoints.parts import Part
from jobtape_archive.format.checkpoints.restored import Restored
from jobtape_archive.format.files.entry import FileEntry
from jobtape_archive.format.files.summary import PartSummary
from jobtape_monitors.files.checkpoints.file_set import FileSet
from jobtape_monitors.files.checkpoints.readiness import Totals, unchanged


class Ledger:
    """Tells which checkpoints on disk need no upload, and what they held before."""

    def __init__(self, pod: str) -> None:
        self.summaries: dict[str, PartSummary] = {}  # by generation
        self.latest: dict[str, Part] = {}  # by id; kept even after retention has deleted it
        self.restored: Restored | None = None
        self.newest: PartSummary | None = None
        self.has_marked = False
        self._given: list[Restored] = []
        self._last_good: dict[str, PartSummary] = {}  # by id, and by line
        self._pod = pod
        self._last_files: list[FileEntry] = []
        self._foreign: dict[str, FileEntry] = {}

    @property
    def started_over(self) -> str | None:
        """A warning, if the job's latest save is of an earlier step than the restored one."""
        last = self.newest
        given = self._restored_in(last.name) if last else None
        if not (last and given and given.saved and last.order > given.saved):
            return None
        return (
            f"WARNING: {given.name} was restored, but the job then saved earlier steps, so it has "
            f"probably started over. jobtape keeps {given.name}. Make the job resume from its "
            "output folder; docs/checkpoints.md says what each trainer needs."
            if is_further(given.name, last.name)
            else None
        )

    def add_restored(self, restored: Restored) -> None:
        self.restored, self._given = restored, restored.all
        self._last_files = self._last_files or restored.files
        for each in self._given:
            foreign = set(each.foreign)
            self._foreign |= {entry.path: entry for entry in each.files if entry.path in foreign}

    def add(self, part: Part) -> None:
        summary = part.summary
        self.summaries[summary.generation] = summary
        self.latest[summary.id] = part
        self.has_marked |= summary.basis == "marker"
        self._last_files = part.files
        self.newest = _later(summary, self.newest)
        for key in (summary.id, line_of(summary.name)) if summary.basis != "doubtful" else ():
            self._last_good[key] = _later(summary, self._last_good.get(key))

    def remove(self, part: Part) -> None:
        if part.pod == self._pod:
            self.summaries.pop(part.summary.generation, None)

    def keep_only(self, ids: set[str]) -> None:
        self.latest = {key: part for key, part in self.latest.items() if key in ids}

    def files(self, found: FileSet) -> dict[str, FileEntry]:
        """Return what a checkpoint held when it was last stored, or else when it was restored."""
        if part := self.latest.get(found.id):
            return {entry.path: entry for entry in (*part.files, *part.pointers)}
        restored = self._restored_as(found)
        return {entry.path: entry for entry in restored.files} if restored else {}

    def own_files(self, found: FileSet) -> FileSet:
        """Leave out other replicas' restored files, which a new save leaves stale."""
        if not self._foreign:
            return found
        theirs = self._foreign.get
        files = {p: file for p, file in found.files.items() if not unchanged(file, theirs(p))}
        pointers = [p for p in found.pointers if not unchanged(p.status, theirs(p.path))]
        return replace(found, files=files, pointers=pointers)

    def has_stored(self, found: FileSet) -> bool:
        """Tell whether all the checkpoint's files are stored.

        This stays true while it is being deleted.
        """
        files = self.files(found)
        return all(unchanged(file, files.get(path)) for path, file in found.files.items())

    def stored_as(self, found: FileSet) -> datetime | None:
        """Return a checkpoint's place in the save order, if its stored files are unchanged."""
        files = self.files(found)
        same = {unchanged(file, files[path]) for path, file in found.files.items() if path in files}
        if same != {True}:
            return None
        part, restored = self.latest.get(found.id), self._restored_as(found)
        order = part.summary.order if part else restored.saved if restored else None
        # One that has gained a file comes just after its stored copy.
        return order if not order or self.has_stored(found) else order + datetime.resolution

    def rewrites(self, found: FileSet) -> bool:
        """Tell whether this pod has had another save of that name."""
        part = self.latest.get(found.id)
        if part and part.summary.rewrites:
            return True
        was_finished = not part or part.summary.basis in ("marker", "settled")
        return bool(self.files(found) and was_finished and not self.stored_as(found))

    def stored_before_the_job(self, found: FileSet) -> list[str]:
        """Return the parts of this name that earlier pods left, and that must not be joined."""
        return self.restored.unfinished.get(found.id, []) if self.restored else []

    def had_content(self, names: Sequence[str]) -> bool:
        """Tell whether the save before had a file of one of these names that was not empty."""
        endings = tuple(f"/{name}" for name in names)
        return any(entry.size and entry.path.endswith(endings) for entry in self._last_files)

    def expected_totals(self, found: FileSet) -> Totals | None:
        """Return the totals that a new checkpoint should reach when it is finished."""
        if last := self._last_good.get(found.id) or self._last_good.get(line_of(found.name)):
            return Totals(last.count, last.size)
        if restored := self._restored_as(found) or self._restored_in(found.name):
            left_out = {*restored.foreign, *restored.pointers}
            own = [e for e in restored.files if e.path not in left_out and not e.folder]
            return Totals(len(own), sum(entry.size for entry in own))
        return None

    def _restored_as(self, found: FileSet) -> Restored | None:
        return next((each for each in self._given if each.id == found.id), None)

    def _restored_in(self, name: str) -> Restored | None:
        """Return the restored checkpoint that a save of this name would replace."""
        return next((each for each in self._given if line_of(each.name) == line_of(name)), None)


def _later(one: PartSummary, other: PartSummary | None) -> PartSummary:
    return other if other and other.order > one.order else one
