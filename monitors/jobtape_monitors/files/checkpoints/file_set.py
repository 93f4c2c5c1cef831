"""One save as it lies on disk: a folder, one file, or sibling files."""

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from jobtape_archive.format.files.summary import NotStored
from jobtape_monitors.files.file_status import Stat


class Pointer(NamedTuple):
    """A small file or a link beside the checkpoints, through which the trainer finds one."""

    path: str
    status: Stat
    content: str  # its text or its target, changed where needed to name this checkpoint
    is_exact: bool  # on disk too, it names this checkpoint
    is_declared: bool  # the flags name it. If False, it only looks like a pointer


@dataclass(eq=False)
class FileSet:
    """The files of one checkpoint."""

    name: str
    members: list[str]  # the paths of its topmost folders and files
    # The key that its sibling files share on every replica; empty if it cannot have siblings.
    group: str = ""
    files: dict[str, Stat] = field(default_factory=dict)  # links too
    folders: dict[str, Stat] = field(default_factory=dict)
    unreadable: list[NotStored] = field(default_factory=list)
    pointers: list[Pointer] = field(default_factory=list)

    @property
    def id(self) -> str:
        """The checkpoint's stable ID. Its name can change as sibling files appear."""
        return self.group or self.name

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())

    @property
    def mtime_ns(self) -> int:
        return max(file.mtime_ns for file in self.files.values())

    @property
    def modified(self) -> datetime:
        return datetime.fromtimestamp(self.mtime_ns / 1e9, UTC)

    @property
    def version(self) -> str:
        """A short name for this save, which changes when it is written again."""
        return version_of(self.id, self.mtime_ns)

    @property
    def declared_pointer(self) -> Pointer | None:
        return next((pointer for pointer in self.pointers if pointer.is_declared), None)

    def listing(self) -> set[tuple[str, int, int]]:
        return {(path, file.size, file.mtime_ns) for path, file in self.files.items()}


def version_of(checkpoint_id: str, mtime_ns: int) -> str:
    return hashlib.sha256(f"{checkpoint_id} {mtime_ns}".encode()).hexdigest()[:12]
