"""restored.json, in which --restore tells the pod's sidecar and readers what it restored."""

from contextlib import suppress
from datetime import datetime

from jobtape_archive.format.documents import encode, load
from jobtape_archive.format.files.entry import FileEntry
from jobtape_archive.format.files.paths import manifests_folder
from jobtape_archive.format.files.summary import RestoreSummary
from jobtape_archive.model.document import Document
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError


class Restored(Document, kw_only=True):
    """What --restore put in place in a pod."""

    name: str  # empty if there was no whole checkpoint
    source: str  # the run that it came from
    files: list[FileEntry]
    foreign: list[str]  # the paths that other replicas wrote
    pointers: list[str] = []  # the paths among `files` that are pointers
    group: str = ""
    pods: list[str] = []  # the folders that hold its parts
    generations: list[str] = []  # of those parts
    saved: datetime | None = None  # its place in the order of saving
    older: list[str] = []  # the versions on this disk that were saved before it
    # By checkpoint ID, the generations of parts that belong to no whole checkpoint.
    unfinished: dict[str, list[str]] = {}
    summary: RestoreSummary | None = None
    accessed_ns: int = 0  # the access time of its largest file, before the job began
    # The newest checkpoints of other lines, which were restored with it.
    others: list["Restored"] = []
    was_read: bool = False  # that access time has changed since

    @property
    def all(self) -> list["Restored"]:
        """Each checkpoint that was put in place."""
        return [self, *self.others] if self.name else []

    @property
    def id(self) -> str:
        return self.group or self.name

    @property
    def largest_file(self) -> FileEntry | None:
        files = (entry for entry in self.files if entry.sha256 and entry.path not in self.pointers)
        return max(files, key=lambda entry: entry.size, default=None)


def restored_key(pod: str) -> str:
    return f"{manifests_folder(pod)}/restored.json"


async def load_restored(store: Store, pod: str) -> Restored | None:
    """Return a pod's restored.json, or None if it is missing or damaged."""
    with suppress(MissingObjectError, DamagedObjectError):
        return await load(store, restored_key(pod), Restored)
    return None


async def save_restored(store: Store, pod: str, restored: Restored) -> None:
    await store.put(restored_key(pod), encode(restored))
