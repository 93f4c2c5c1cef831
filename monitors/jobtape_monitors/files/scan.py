"""Lists the outputs on disk. It runs in a thread, and follows no link."""

import os
import posixpath
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from jobtape_archive.common import clock
from jobtape_archive.format.files.paths import to_name, to_path
from jobtape_archive.format.files.summary import NotStored
from jobtape_archive.model.trainers import Layout
from jobtape_monitors.files.checkpoints.file_set import FileSet
from jobtape_monitors.files.checkpoints.finder import CheckpointFinder
from jobtape_monitors.files.file_status import NOT_FOUND, Stat, unreadable
from jobtape_monitors.files.folder_names import FolderNames
from jobtape_monitors.files.mirror.changes import Changes
from jobtape_monitors.files.selection import ALWAYS_EXCLUDED, Globs, Root, Roots, local_path


@dataclass
class Scan:
    """What the outputs held at one time."""

    started: datetime
    roots: list[Root]
    sets: list[FileSet] = field(default_factory=list)
    unreadable: list[NotStored] = field(default_factory=list)

    def local(self, path: str) -> str:
        return local_path(self.roots, to_name(path))

    def stat_again(self, paths: Iterable[str]) -> list[tuple[str, Stat]]:
        """Stat these paths again. Leave out those that are gone, or have become folders."""
        found = []
        for path in paths:
            with suppress(OSError):
                if not stat.S_ISDIR((status := os.lstat(self.local(path))).st_mode):
                    found.append((path, Stat.of(status)))
        return found


class Scanner:
    """Walks the outputs, and tells checkpoints from ordinary files."""

    def __init__(
        self,
        outputs: Sequence[str],
        exclude: Sequence[str],
        layout: Layout,
        store_folders: Iterable[str] = (),
    ) -> None:
        self.roots = Roots(outputs)
        self._excluded = Globs([*ALWAYS_EXCLUDED, *layout.exclude, *exclude], self.roots)
        self.checkpoints = CheckpointFinder(layout, self.roots, self._excluded, self._is_store)
        self._store_folders = list(store_folders)

    def scan(self, changes: Changes | None = None) -> Scan:
        """Walk all the outputs for checkpoints. The other files go to `changes`, if it is given."""
        scan = Scan(clock.now(), self.roots.now())
        for root in scan.roots:
            if os.path.isfile(root.local):
                with suppress(*NOT_FOUND):
                    if not self.checkpoints.claim_root(root, scan.sets) and changes:
                        changes.add(to_path(root.name), Stat.of(os.stat(root.local)))
            else:
                waiting = [(root.local.rstrip("/"), root.name and f"{root.name}/")]
                while waiting:
                    self._scan_folder(scan, changes, waiting)
        return scan

    def link_target(self, local: str, path: str) -> str | None:
        """Return a link's target as a download should have it; None if it leaves the outputs."""
        real = os.path.realpath(local)
        if self.roots.name_of(real) is None:
            return None
        direct = os.path.normpath(os.path.join(os.path.dirname(local), os.readlink(local)))
        name = self.roots.name_of(direct) if os.path.realpath(direct) == real else None
        name = self.roots.name_of(real) if name is None else name
        return to_path(posixpath.relpath(f"/{name}", posixpath.dirname(f"/{to_name(path)}")))

    def _scan_folder(
        self, scan: Scan, changes: Changes | None, waiting: list[tuple[str, str]]
    ) -> None:
        local, prefix = waiting.pop()
        is_unchanged = changes.unseen.remove_if if changes else None
        try:
            descriptor = os.open(local or "/", os.O_RDONLY | os.O_DIRECTORY)
            try:
                names = FolderNames.of(descriptor)
                claimed = self.checkpoints.claim(local, prefix, names, scan.sets)
                for name in names.without(claimed):  # the hot loop: keep it short
                    try:
                        found = os.lstat(name, dir_fd=descriptor)
                    except FileNotFoundError:
                        continue
                    path = prefix + name
                    stamp = hash((found.st_size, found.st_mtime_ns, found.st_ctime_ns))
                    if is_unchanged and is_unchanged(path, stamp):
                        continue
                    if stat.S_ISDIR(found.st_mode):
                        if not (self._excluded.match(f"{local}/{name}") or self._is_store(found)):
                            waiting.append((f"{local}/{name}", f"{path}/"))
                    elif changes and not self._excluded.match(f"{local}/{name}"):
                        changes.add(path if path.isascii() else to_path(path), Stat.of(found))
            finally:
                os.close(descriptor)
        except NOT_FOUND:
            pass
        except OSError as error:
            scan.unreadable.append(unreadable(to_path(prefix.rstrip("/")) or ".", local, error))

    def _is_store(self, found: os.stat_result) -> bool:
        """Tell whether a folder is the store, which may lie in the outputs by any mount."""
        for folder in self._store_folders:
            with suppress(OSError):
                if os.path.samestat(found, os.stat(folder)):
                    return True
        return False
