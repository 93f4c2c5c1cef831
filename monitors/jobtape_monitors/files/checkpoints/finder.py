"""Tells which entries of a folder are checkpoints, and lists their files. It blocks."""

import os
import re
import stat
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from jobtape_archive.format.files.paths import to_name, to_path
from jobtape_archive.model.trainers import Layout
from jobtape_monitors.files.checkpoints.file_set import FileSet
from jobtape_monitors.files.checkpoints.lookalikes import Lookalikes
from jobtape_monitors.files.checkpoints.pointers import add_pointers, may_be_a_pointer
from jobtape_monitors.files.checkpoints.siblings import saves_among
from jobtape_monitors.files.file_status import NOT_FOUND, Stat, unreadable
from jobtape_monitors.files.folder_names import FolderNames
from jobtape_monitors.files.selection import Globs, Root, Roots

_NAME_OF_A_STEP = re.compile(r"(?:^|step|iter|epoch|checkpoint|ckpt)[a-z]*[-_=.]?\d+$")


class CheckpointFinder:
    """Applies a layout to the outputs, one folder at a time."""

    def __init__(
        self,
        layout: Layout,
        roots: Roots,
        excluded: Globs,
        is_store: Callable[[os.stat_result], bool],
    ) -> None:
        self.layout = layout
        self.lookalikes = Lookalikes(layout)
        self.unmarkable: str | None = None  # a file that matches, but cannot hold the marker
        self.empty_folders: deque[str] = deque(maxlen=100)  # where a save may have been begun
        self._excluded, self._is_store = excluded, is_store
        self._pointers: set[str] = set()  # the paths that have been seen to name a checkpoint
        self._named = Globs([glob for glob in layout.names if glob[0] != "!"], roots)
        self._not_named = Globs([glob[1:] for glob in layout.names if glob[0] == "!"], roots)
        self._marks_folders = any("*" not in marker for marker in layout.markers)

    def claim(self, local: str, prefix: str, names: FolderNames, sets: list[FileSet]) -> set[str]:
        """Add a folder's checkpoints to `sets`, and return the names that they take."""
        entries = self._candidates(local, prefix, names)
        # A glob such as checkpoint* also matches the pointer, which must not pass for a save.
        unsure = {name for name in entries if may_be_a_pointer(name, entries[name])}
        found = self._saves(local, prefix, names, {n: entries[n] for n in entries.keys() - unsure})
        self._pointers.update(pointer.path for each in found for pointer in each.pointers)
        if saves := {name for name in unsure if to_path(prefix + name) not in self._pointers}:
            kept = entries.keys() - (unsure - saves)
            found = self._saves(local, prefix, names, {name: entries[name] for name in kept})
        claimed = _names_of(found, prefix)
        self._note_empty(prefix, names, found)
        self.lookalikes.notice(prefix, names.without(claimed))
        sets += (each for each in found if each.files or each.unreadable)
        return claimed

    def claim_root(self, root: Root, sets: list[FileSet]) -> bool:
        """Do what `claim` does, for an --outputs path that names one file."""
        folder, name = os.path.split(root.local)
        return bool(self.claim(folder, root.name.removesuffix(name), FolderNames([name]), sets))

    def list_files(self, folder: str, like: FileSet) -> FileSet:
        """List a checkpoint's files and folders as they are now. `folder` holds its members."""
        found = FileSet(like.name, like.members, like.group, pointers=like.pointers)
        names = map(to_name, like.members)
        waiting = [(f"{folder}/{name.rpartition('/')[2]}", name) for name in names]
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
            except NOT_FOUND:
                pass
            except OSError as error:
                found.unreadable.append(unreadable(to_path(name), local, error))
        return found

    def _note_empty(self, prefix: str, names: FolderNames, found: list[FileSet]) -> None:
        empty = [each.name for each in found if not (each.files or each.unreadable)]
        if not names and self.layout.contains and _NAME_OF_A_STEP.search(prefix[:-1].lower()):
            empty.append(to_path(prefix[:-1]))
        self.empty_folders.extend(empty)

    def _candidates(self, local: str, prefix: str, names: FolderNames) -> dict[str, Stat]:
        """Return the entries that may belong to checkpoints."""
        layout, entries = self.layout, {}
        if layout.names:
            named: Iterable[str] = (n for n in names if self._named.match(f"{local}/{n}"))
        else:
            named = filter(set(_subfolders(local) if layout.contains else ()).__contains__, names)
        for name in named:
            path = f"{local}/{name}"
            if name == layout.pointer or self._not_named.match(path) or self._excluded.match(path):
                continue
            with suppress(OSError):
                status = os.lstat(path)
                mode = 0 if self._is_store(status) else status.st_mode
                if stat.S_ISDIR(mode) and (not layout.contains or self._holds_a_save(path)):
                    entries[name] = Stat.of(status)
                elif stat.S_ISREG(mode) and self._marks_folders:
                    # Only a folder can hold a marker. Otherwise step-5.log would pass for the
                    # newest checkpoint.
                    self.unmarkable = to_path(prefix + name)
                elif stat.S_ISREG(mode):
                    entries[name] = Stat.of(status)
        if _any_match(entries, layout.preferred[:1]):
            return {n: entry for n, entry in entries.items() if _any_match([n], layout.preferred)}
        return entries

    def _holds_a_save(self, folder: str) -> bool:
        """Tell whether a folder holds a file of `contains`, or is a step whose folders do."""
        is_a_step = _NAME_OF_A_STEP.search(os.path.basename(folder).lower())
        pieces = [n for n in _subfolders(folder) if not re.search(r"\d", n)] if is_a_step else []
        return any(
            _any_match(os.listdir(f"{folder}/{piece}"), self.layout.contains)
            for piece in ("", *pieces)
        )

    def _saves(
        self, local: str, prefix: str, names: FolderNames, entries: dict[str, Stat]
    ) -> list[FileSet]:
        """List the saves that these entries make, each with its pointers."""
        found, contains = [], self.layout.contains
        for name, members, key in saves_among(entries, self.layout):
            if key is None or not contains or _any_match(members, contains):
                paths = [to_path(prefix + member) for member in members]
                group = "" if key is None else to_path(f"{prefix}*{key}*")
                found.append(self.list_files(local, FileSet(to_path(prefix + name), paths, group)))
        if begun := [each for each in found if each.files]:
            beside = names.without(_names_of(found, prefix))
            add_pointers(local, prefix, beside, begun, self.layout.pointer)
        return found


def _names_of(sets: list[FileSet], prefix: str) -> set[str]:
    return {to_name(path)[len(prefix) :] for found in sets for path in found.members}


def _subfolders(local: str) -> list[str]:
    with os.scandir(local or "/") as entries:
        return [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]


def _any_match(names: Iterable[str], globs: Sequence[str]) -> bool:
    return any(fnmatchcase(name, glob) for name in names for glob in globs)
