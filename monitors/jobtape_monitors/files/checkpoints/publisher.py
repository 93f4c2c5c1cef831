"""Stores this replica's part of each checkpoint, and keeps its manifest up to date."""

import hashlib
import os
import stat
from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from jobtape_archive.format.checkpoints import parts
from jobtape_archive.format.checkpoints.parts import Part
from jobtape_archive.format.files.entry import FileEntry
from jobtape_archive.format.files.paths import checkpoint_key, checkpoints_folder, to_path
from jobtape_archive.format.files.summary import NotStored, PartSummary, changing
from jobtape_archive.store.errors import DamagedObjectError, StoreError, UnreachableError
from jobtape_monitors.files.checkpoints.file_set import FileSet
from jobtape_monitors.files.checkpoints.ledger import Ledger
from jobtape_monitors.files.checkpoints.planner import Save
from jobtape_monitors.files.checkpoints.upload import CheckpointUpload, UnstorableError
from jobtape_monitors.files.file_reader import ChangedError
from jobtape_monitors.files.scan import Scan, Scanner
from jobtape_monitors.files.uploader import Uploader

_LONGEST_WAIT_FOR_OTHERS = timedelta(hours=1)


class CheckpointPublisher:
    """Uploads checkpoints, and writes their manifests."""

    def __init__(self, pod: str, ledger: Ledger, scanner: Scanner, uploader: Uploader) -> None:
        self.uploading: FileSet | None = None
        self._store, self._pod, self._ledger = uploader.store, pod, ledger
        self._may_delete = bool(uploader.options.keep)
        self._new_upload = partial(CheckpointUpload, scanner, uploader)
        self._uploads: dict[str, CheckpointUpload] = {}  # begun and not published, by generation
        self._has_orphans = True  # the store may hold files that no manifest names

    async def publish(self, scan: Scan, save: Save) -> NotStored | None:
        """Upload and publish a save.

        Return None, or why it was not stored. Raises UnreachableError.
        """
        found, generation = save.found, save.summary.generation
        upload = self._uploads.setdefault(generation, self._new_upload(scan, found))
        earlier = self._ledger.files(found)
        key = partial(checkpoint_key, self._pod, found.name, generation)
        self.uploading = found
        try:
            if self._may_delete:  # any replica's retention may have swept up an unfinished upload
                await upload.forget_deleted_files(checkpoints_folder(self._pod), key)
            files = await upload.run(key, earlier, marked=save.summary.basis == "marker")
            summary = replace(save.summary, size=sum(entry.size for entry in files))
            part = Part(self._pod, summary, files, older=self._older_versions(save))
            part = await self._with_pointers(part, found)
            await parts.publish(self._store, part)
        except UnreachableError:
            raise
        except (ChangedError, UnstorableError, StoreError, OSError) as error:
            del self._uploads[generation]
            self._has_orphans = True
            return _failure(found, error)
        finally:
            self.uploading = None
        del self._uploads[generation]
        before = self._ledger.latest.get(found.id)
        self._ledger.add(part)
        if before and _taken_too_soon(before.summary, summary) and upload.extends(before.files):
            await parts.withdraw(self._store, before)
            self._ledger.remove(before)
            self._has_orphans = True
        return None

    async def renew(self, save: Save, *, is_last: bool) -> bool:
        """Update a stored part's manifest with new evidence, and return whether there was any.

        The evidence may be a pointer that was written late. With several writers, it may also be
        that the part is still unchanged, which shows that it belongs with the other parts.
        """
        was, now = self._ledger.latest[save.found.id], save.summary
        if was.summary.generation not in self._ledger.summaries or now.count != was.summary.count:
            return False  # it is being deleted
        summary = was.summary
        if now.basis == "marker" and summary.basis != "marker":
            times = {"modified": now.modified, "modified_shift": now.modified_shift}
            summary = replace(summary, basis="marker", **times)
        is_shard = summary.basis == "shard"
        is_news = summary != was.summary or (is_shard and now.followed > summary.followed)
        if is_news or (len(summary.writers) > 1 and _is_due(summary, now, is_last)):
            summary = replace(summary, final=now.final)
            # After the clock is set back, the new time could undo what made the checkpoint whole.
            if now.seen >= summary.seen and now.steady_seen >= summary.steady_seen:
                summary = replace(summary, seen=now.seen, seen_shift=now.seen_shift)
            if is_shard:
                summary = replace(summary, basis=now.basis, followed=now.followed)
        part = await self._with_pointers(was._replace(summary=summary), save.found)
        if part != was:
            await parts.publish(self._store, part)
            self._ledger.add(part)
        return part != was

    async def delete_orphans(self) -> None:
        """Delete stored files that no manifest names. Call it when no upload will be resumed."""
        if self._has_orphans or self._uploads:
            self._uploads.clear()
            self._has_orphans = True
            # Ask the store, because a manifest can arrive although its request seemed to fail.
            damaged: list[DamagedObjectError] = []
            stored = await parts.load_parts(self._store, [self._pod], damaged)
            published = {part.summary.generation for part in stored}
            if not damaged:
                await parts.delete_files(self._store, self._pod, lambda _, g: g not in published)
            self._has_orphans = False

    def _older_versions(self, save: Save) -> list[str]:
        """List the saves on disk that are older than this one, for a restarted sidecar to know.

        Only the newest part needs the list.
        """
        newest = self._ledger.newest
        if newest and newest.order > save.summary.order:
            return []
        older = save.on_disk[: save.on_disk.index(save.found)]
        return [
            found.version
            for found in older
            if self._may_delete or not self._ledger.has_stored(found)
        ]

    async def _with_pointers(self, part: Part, found: FileSet) -> Part:
        """Store the pointers that a part lacks, and return it with them."""
        for pointer in found.pointers:
            if any(entry.path == pointer.path for entry in part.pointers):
                continue
            # A pointer that we rewrote must not look older than the save that it now names.
            mtime_ns = pointer.status.mtime_ns if pointer.is_exact else found.mtime_ns
            if stat.S_ISLNK(pointer.status.mode):
                entry = FileEntry(
                    path=pointer.path, link=to_path(pointer.content), mtime_ns=mtime_ns
                )
                part = part._replace(pointers=[*part.pointers, entry])
            else:
                data = os.fsencode(pointer.content)
                digest = hashlib.sha256(data).hexdigest()
                entry = FileEntry(
                    path=pointer.path, size=len(data), sha256=digest, mtime_ns=mtime_ns
                )
                part = part._replace(pointers=[*part.pointers, entry])
                await self._store.put(part.key(entry), data)
        return part


def _is_due(was: PartSummary, now: PartSummary, is_last: bool) -> bool:
    """Tell whether to publish again that a part is still unchanged.

    Each wait doubles the last, since the other replicas usually follow within moments.
    """
    watched = was.steady_seen - was.steady_modified
    age = now.steady_seen - was.steady_modified
    is_needed = was.basis != "doubtful" and watched <= _LONGEST_WAIT_FOR_OTHERS
    return is_needed and (is_last or age > 2 * watched)


def _taken_too_soon(before: PartSummary, now: PartSummary) -> bool:
    is_as_sure = before.basis != "marker" or (now.basis == "marker" and not now.rewrites)
    return before.generation != now.generation and is_as_sure and now.basis != "doubtful"


def _failure(found: FileSet, error: Exception) -> NotStored:
    if isinstance(error, ChangedError):
        return changing(found.name)
    reason = "refused" if isinstance(error, StoreError) else "unreadable"
    return NotStored(path=found.name, reason=reason, detail=str(error))
