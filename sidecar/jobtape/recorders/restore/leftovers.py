"""Handles checkpoints that an earlier pod left on a persistent volume. Nothing is deleted."""

import asyncio
import logging
import os
from contextlib import suppress
from pathlib import Path

from jobtape_archive.common import clock
from jobtape_archive.common.printable import one_line
from jobtape_archive.format.checkpoints.naming import counters, is_further, line_of, series
from jobtape_archive.format.checkpoints.sets import Checkpoint
from jobtape_archive.format.files.paths import to_name
from jobtape_archive.store.backends.base import TEMPORARY_SUFFIX
from jobtape_monitors.files.checkpoints import readiness
from jobtape_monitors.files.checkpoints.contents import file_state, zip_state
from jobtape_monitors.files.checkpoints.file_set import FileSet
from jobtape_monitors.files.checkpoints.inspection import inspect
from jobtape_monitors.files.checkpoints.readiness import Evidence, Rules, Totals
from jobtape_monitors.files.scan import Scanner
from jobtape_monitors.files.selection import local_path
from jobtape_monitors.files.settling import LONG_SETTLE_SECONDS

log = logging.getLogger("jobtape.record.restore_files")


class Leftovers:
    """Judges the checkpoints that are already on disk, beside the one to restore, if any."""

    def __init__(self, scanner: Scanner, restored: Checkpoint | None, *, shared: bool) -> None:
        self._scanner, self._restored, self._shared = scanner, restored, shared
        self._layout = scanner.checkpoints.layout
        self._sets = [found for found in scanner.scan().sets if found.files]

    @property
    def older_versions(self) -> list[str]:
        return [found.version for found in self._sets if not self._is_later(found)]

    async def is_ahead(self) -> bool:
        """Tell whether the disk has a later save of the same name, which must not be replaced."""
        if not (restored := self._restored):
            return False
        for found in self._sets:
            if found.id == restored.parts[0].summary.id and found.modified > restored.modified:
                is_usable = len(restored.parts) == 1 and self._is_finished(found)
                return is_usable or await self._is_being_written(found)
        return False

    async def set_aside_unusable(self) -> list[FileSet]:
        """Set aside newer saves that the job would fail to load, and return those that stay."""
        later = sorted(filter(self._is_later, self._sets), key=_progress)
        staying: list[FileSet] = []
        for found in reversed(later):
            is_overtaken = any(map(self._is_finished, staying))
            if is_overtaken or not self._is_unusable(found) or await self._is_being_written(found):
                staying.append(found)
                continue
            for path in found.members:
                set_aside(Path(self._local(path)), "is not known to be a whole checkpoint")
        await self._set_aside_empty_things()
        if self._restored and (doubtful := [f.name for f in staying if not self._is_finished(f)]):
            log.warning(
                "The outputs already hold %s, newer than what was restored. If it is unfinished, "
                "delete it, or the job may resume from it.",
                one_line(", ".join(doubtful[:5])),
            )
        return staying

    async def _set_aside_empty_things(self) -> None:
        """Set aside empty folders and pointers, which a job leaves if it is killed mid-save."""
        restored, pointer = self._restored, self._layout.pointer
        paths = [
            path
            for path in self._scanner.checkpoints.empty_folders
            if not restored or is_further(path, restored.name)
        ]
        if pointer and not restored:
            paths += {os.path.join(os.path.dirname(found.name), pointer) for found in self._sets}
        for path in map(Path, map(self._local, paths)):
            if self._shared and _is_empty(path):
                await self._wait_for_quiet(path.name, path.lstat().st_mtime_ns)
            if _is_empty(path):
                set_aside(path, "is empty")

    def _is_later(self, found: FileSet) -> bool:
        if not (restored := self._restored):
            return found is max(self._sets, key=_progress)
        is_older = any(found.version in part.older for part in restored.parts)
        is_older |= is_further(restored.name, found.name)
        is_beside = (
            len({(os.path.dirname(n), line_of(n)) for n in (found.name, restored.name)}) == 1
        )
        if is_older or not is_beside or found.id == restored.parts[0].summary.id:
            return False
        return found.modified > restored.modified or is_further(found.name, restored.name)

    def _is_finished(self, found: FileSet) -> bool:
        stored = self._restored.files() if self._restored else []
        evidence = Evidence(
            found,
            earlier={entry.path: entry for _, entry in stored},
            expected=self._expected(),
            inherited=True,
        )
        evidence = inspect(evidence, self._layout, self._local)
        rules = Rules(self._layout, settle=0, one_of_many=False, leads=True)
        return readiness.readiness_of(evidence, rules, "failed", has_marked=True) == "marker"

    def _is_unusable(self, found: FileSet) -> bool:
        layout, restored = self._layout, self._restored
        if restored and len(restored.parts) > 1:  # all replicas must resume from the same one
            return series(found.name) == series(restored.name)
        if self._is_finished(found):
            return False
        if readiness.is_marked_incomplete(found, layout) or zip_state(found, self._local) == "cut":
            return True
        if layout.markers:
            if not (marker := readiness.marker_of(found, layout)):
                return not readiness.has_marked_pieces(found, layout)
            is_empty = layout.marker_has_content and not found.files[marker].size
            return is_empty or file_state(self._local(marker)) == "cut"
        if layout.pointer:
            return bool(restored and restored.pointers())
        is_alike = restored is not None and series(found.name) == series(restored.name)
        return not found.size or (is_alike and readiness.is_smaller(found, self._expected()))

    def _expected(self) -> Totals | None:
        summary = self._restored.parts[0].summary if self._restored else None
        return Totals(summary.count, summary.size) if summary else None

    async def _is_being_written(self, found: FileSet) -> bool:
        """Tell whether another replica is still writing this save on a shared volume."""
        if not self._shared:
            return False
        await self._wait_for_quiet(found.name, found.mtime_ns)
        folder = os.path.dirname(self._local(found.members[0]))
        return self._scanner.checkpoints.list_files(folder, found).listing() != found.listing()

    async def _wait_for_quiet(self, name: str, mtime_ns: int) -> None:
        if (quiet := max(clock.timestamp() - mtime_ns / 1e9, 0)) < LONG_SETTLE_SECONDS:
            log.info("Waiting to see whether %s is still being written.", one_line(name))
            await asyncio.sleep(LONG_SETTLE_SECONDS - quiet)

    def _local(self, path: str) -> str:
        return local_path(self._scanner.roots.now(), to_name(path))


def _progress(found: FileSet) -> tuple[tuple[int, ...], int]:
    """Order saves by step first, as trainers do. Unlike a time, a step survives clock changes."""
    return counters(found.name), found.mtime_ns


def _is_empty(path: Path) -> bool:
    if path.is_dir():
        return not any(files for _, _, files in os.walk(path))
    return path.is_file() and not path.stat().st_size


def set_aside(path: Path, reason: str) -> None:
    """Rename something, if it is there, so that neither the job nor the sidecar sees it."""
    aside = path.with_name(f".replaced-{clock.timestamp_ns()}{TEMPORARY_SUFFIX}")
    with suppress(FileNotFoundError):
        path.rename(aside)
        log.warning("%s %s, so it was renamed to %s.", one_line(str(path)), reason, aside.name)
