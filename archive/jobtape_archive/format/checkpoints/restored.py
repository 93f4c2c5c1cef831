"""The note that --restore leaves for the pod's sidecar, and for readers."""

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

    name: str  # empty if nothing was whole
    source: str  # the run
    files: list[FileEntry]
    foreign: list[str]  # the paths that other replicas wrote
    pointers: list[str] = []  # the paths among `files` that lie beside it
    group: str = ""
    pods: list[str] = []  # the folders that hold its parts
    generations: list[str] = []  # of those parts
    saved: datetime | None = None  # its place in the order of saving
    older: list[str] = []  # the versions on this disk that were saved before it
    unfinished: dict[str, list[str]] = {}  # by id, the generations of what was not whole
    summary: RestoreSummary | None = None
    accessed_ns: int = 0  # the access time of its largest file, before the job began
    others: list["Restored"] = []  # what was restored with it, as the newest of another line
    was_read: bool = False  # that time has moved since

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
    """Return a pod's note, or None if it has none that can be read."""
    with suppress(MissingObjectError, DamagedObjectError):
        return await load(store, restored_key(pod), Restored)
    return None


async def save_restored(store: Store, pod: str, restored: Restored) -> None:
    await store.put(restored_key(pod), encode(restored))
