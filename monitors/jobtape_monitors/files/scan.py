"""Lists the outputs on disk. It runs in a thread, follows no link and opens no file."""

import os
import posixpath
import stat
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from jobtape_archive.common import clock
from jobtape_archive.format.files.paths import to_name, to_path
from jobtape_archive.format.files.summary import NotStored
from jobtape_monitors.files.selection import ALWAYS_EXCLUDED, Globs, Root, Roots, local_path

_NOT_FOUND = (FileNotFoundError, NotADirectoryError)


class Stat(NamedTuple):
    """The fields of `os.stat` that show a change."""

    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int
    mode: int

    @classmethod
    def of(cls, found: os.stat_result) -> "Stat":
        return cls(found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino, found.st_mode)

    @property
    def stamp(self) -> int:
        """A number that changes with any write, and with a chmod."""
        return hash(self[:3])


@dataclass
class FileSet:
    """A folder or a file that matches --checkpoints."""

    name: str
    files: dict[str, Stat] = field(default_factory=dict)  # links too
    folders: dict[str, Stat] = field(default_factory=dict)
    unreadable: list[NotStored] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())

    @property
    def mtime_ns(self) -> int:
        return max(file.mtime_ns for file in self.files.values())

    @property
    def modified(self) -> datetime:
        return datetime.fromtimestamp(self.mtime_ns / 1e9, UTC)

    def listing(self) -> set[tuple[str, int, int]]:
        return {(path, file.size, file.mtime_ns) for path, file in self.files.items()}


@dataclass
class Scan:
    """What the outputs held at one time."""

    started: datetime
    roots: list[Root]
    stamps: Mapping[str, int]  # of the files that need no more work
    changed: dict[str, Stat] = field(default_factory=dict)
    present: set[str] = field(default_factory=set)  # of the mirror's files, changed or not
    sets: list[FileSet] = field(default_factory=list)
    unreadable: list[NotStored] = field(default_factory=list)

    def local(self, path: str) -> str:
        return local_path(self.roots, to_name(path))


class Scanner:
    """Walks the outputs, and tells checkpoints from ordinary files."""

    def __init__(
        self,
        outputs: Sequence[str],
        exclude: Sequence[str],
        checkpoints: Sequence[str],
        marker: str | None,
        store_folders: Iterable[str] = (),
    ) -> None:
        self.roots = Roots(outputs)
        self.unmarkable: str | None = None  # a file that matches, but cannot hold the marker
        self._marker = marker
        self._excluded = Globs([*ALWAYS_EXCLUDED, *exclude], self.roots)
        self._checkpoints = Globs(checkpoints, self.roots)
        self._store_folders = list(store_folders)

    def scan(self, stamps: Mapping[str, int]) -> Scan:
        """Walk all the outputs. A file whose stamp is not as in `stamps` has changed."""
        scan = Scan(clock.now(), self.roots.now(), stamps)
        for root in scan.roots:
            if os.path.isfile(root.local):
                with suppress(*_NOT_FOUND):
                    self._visit(scan, root.local, root.name, os.stat(root.local), [])
            else:
                waiting = [(root.local.rstrip("/"), root.name and f"{root.name}/")]
                while waiting:
                    self._scan_folder(scan, waiting)
        return scan

    def scan_checkpoint(self, local: str, path: str) -> FileSet:
        """List one checkpoint's files and folders as they are now."""
        found = FileSet(path)
        waiting = [(local, to_name(path))]
        while waiting:
            local, name = waiting.pop()
            try:
                status = Stat.of(os.lstat(local))
                if stat.S_ISDIR(status.mode):
                    inside = ((f"{local}/{each}", f"{name}/{each}") for each in os.listdir(local))
                    waiting += [each for each in inside if not self._excluded.match(each[0])]
                    found.folders[to_path(name)] = status
                elif stat.S_ISREG(status.mode) or stat.S_ISLNK(status.mode):
                    found.files[to_path(name)] = status
            except _NOT_FOUND:
                pass
            except OSError as error:
                found.unreadable.append(unreadable(to_path(name), local, error))
        return found

    def link_target(self, local: str, path: str) -> str | None:
        """Return a link's target as a download should have it; None if it leaves the outputs."""
        real = os.path.realpath(local)
        if self.roots.name_of(real) is None:
            return None
        direct = os.path.normpath(os.path.join(os.path.dirname(local), os.readlink(local)))
        name = self.roots.name_of(direct) if os.path.realpath(direct) == real else None
        name = self.roots.name_of(real) if name is None else name
        return to_path(posixpath.relpath(f"/{name}", posixpath.dirname(f"/{to_name(path)}")))

    def _scan_folder(self, scan: Scan, waiting: list[tuple[str, str]]) -> None:
        local, prefix = waiting.pop()
        known, present = scan.stamps.get, scan.present.add
        try:
            descriptor = os.open(local or "/", os.O_RDONLY | os.O_DIRECTORY)
            try:
                for name in os.listdir(descriptor):  # the hot loop: keep it short
                    try:
                        found = os.lstat(name, dir_fd=descriptor)
                    except FileNotFoundError:
                        continue
                    path = prefix + name
                    if known(path) == hash((found.st_size, found.st_mtime_ns, found.st_ctime_ns)):
                        present(path)
                    elif not self._excluded.match(f"{local}/{name}"):
                        self._visit(scan, f"{local}/{name}", path, found, waiting)
            finally:
                os.close(descriptor)
        except _NOT_FOUND:
            pass
        except OSError as error:
            scan.unreadable.append(unreadable(to_path(prefix.rstrip("/")) or ".", local, error))

    def _visit(
        self,
        scan: Scan,
        local: str,
        name: str,
        found: os.stat_result,
        waiting: list[tuple[str, str]],
    ) -> None:
        is_folder = stat.S_ISDIR(found.st_mode)
        if is_folder and self._is_store(found):
            return
        if (is_folder or stat.S_ISREG(found.st_mode)) and self._checkpoints.match(local):
            if is_folder or not self._marker:
                checkpoint = self.scan_checkpoint(local, to_path(name))
                if checkpoint.files or checkpoint.unreadable:
                    scan.sets.append(checkpoint)
                return
            self.unmarkable = to_path(name)  # else step-5.log would pass for the newest checkpoint
        if is_folder:
            waiting.append((local, f"{name}/"))
        else:
            path, status = name if name.isascii() else to_path(name), Stat.of(found)
            scan.present.add(path)
            if scan.stamps.get(path) != status.stamp:
                scan.changed[path] = status

    def _is_store(self, found: os.stat_result) -> bool:
        """Tell whether a folder is the store, which may lie in the outputs by any mount."""
        for folder in self._store_folders:
            with suppress(OSError):
                if os.path.samestat(found, os.stat(folder)):
                    return True
        return False


def unreadable(path: str, local: str, error: OSError) -> NotStored:
    detail = f"it cannot be read ({error.strerror})"
    if isinstance(error, PermissionError):
        with suppress(OSError):
            owner = os.lstat(local).st_uid
            detail = (
                f"it is unreadable to user {os.getuid()}, and belongs to user {owner}. Set "
                f"securityContext.runAsUser on the job's container, or inject with "
                f"--run-as-user {owner}"
            )
    return NotStored(path=path, reason="unreadable", detail=detail)
