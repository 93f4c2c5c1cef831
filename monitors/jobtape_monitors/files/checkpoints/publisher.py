"""Publishes this replica's part of each checkpoint, the newest first."""

from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.format.checkpoints import parts
from jobtape_archive.format.files.paths import checkpoint_key
from jobtape_archive.format.files.summary import Basis, NotStored, PartSummary, changing, waiting
from jobtape_archive.model.pods import PodInfo
from jobtape_archive.store.errors import DamagedObjectError, StoreError, UnreachableError
from jobtape_monitors.files.checkpoints.file_set import FileSet
from jobtape_monitors.files.checkpoints.ledger import Ledger
from jobtape_monitors.files.checkpoints.readiness import Evidence, Rules, Totals, readiness_of
from jobtape_monitors.files.checkpoints.upload import CheckpointUpload, UnstorableError
from jobtape_monitors.files.file_reader import ChangedError
from jobtape_monitors.files.scan import Scan, Scanner
from jobtape_monitors.files.settling import ChangeTracker, Ending
from jobtape_monitors.files.uploader import Uploader

_OVERDUE_SECONDS = 120
_LONGEST_WAIT_FOR_A_MARKER = timedelta(hours=1)
_CLOCK_SLACK = 0.1  # a file's time lags the clock by a tick
_JOB_HEAD_START_SECONDS = 10  # the job may have run before this process


class CheckpointPublisher:
    """Finds the checkpoints that are ready, uploads them, and writes their manifests."""

    def __init__(self, pod: PodInfo, scanner: Scanner, uploader: Uploader) -> None:
        store, options = uploader.store, uploader.options
        self.ledger = Ledger(store, pod.folder, options.restores)
        self.is_writer = pod.replica in options.writers
        self.rules = Rules(
            marker=next(iter(options.layout.markers), None),
            settle=options.settle_seconds,
            one_of_many=len(options.writers) > 1 or not self.is_writer,
            leads=pod.replica == options.writers[0],
        )
        self.not_stored: dict[str, NotStored] = {}  # by name
        self.has_seen_any = False
        self.overdue: set[str] = set()  # long quiet, and still not ready: is the marker wrong?
        self.uploading: FileSet | None = None
        self._store, self._pod, self._options = store, pod, options
        self._new_upload = partial(CheckpointUpload, scanner, uploader)
        self._changes = ChangeTracker()
        self._uploads: dict[str, CheckpointUpload] = {}  # begun and not published, by generation
        self._has_orphans = True  # the store may hold files that no manifest names

    def plan(self, scan: Scan, ending: Ending) -> list[tuple[FileSet, Basis]]:
        """Return the checkpoints that are ready, the newest first."""
        names = {found.name for found in scan.sets}
        self.has_seen_any |= bool(names)
        self.ledger.keep_only(names)
        self._changes.keep_only(names)
        self.not_stored = {s.name: s.unreadable[0] for s in scan.sets if s.unreadable}
        sets = [self.ledger.own_files(found) for found in scan.sets if not found.unreadable]
        sets = sorted((found for found in sets if found.files), key=lambda found: found.mtime_ns)
        ready, self.overdue = [], set()
        for index, found in enumerate(sets):
            if self.ledger.has_stored(found):
                continue
            evidence = self._evidence(found, sets[index - 1] if index else None, sets[-1])
            verdict = readiness_of(evidence, self.rules, ending, self.ledger.has_marked)
            if not isinstance(verdict, NotStored):
                ready.append((found, verdict))
                verdict = waiting(found.name)
            elif evidence.quiet > _OVERDUE_SECONDS:
                self.overdue.add(found.name)
            self.not_stored[found.name] = verdict
        return ready[::-1]

    async def publish(self, scan: Scan, found: FileSet, basis: Basis) -> bool:
        """Store one; return False if it changed or was refused. Raises UnreachableError."""
        generation = parts.generation_of(found.modified, found.listing())
        upload = self._uploads.setdefault(generation, self._new_upload(scan, found))
        earlier = self.ledger.files(found.name)
        key = partial(checkpoint_key, self._pod.folder, found.name, generation)
        self.uploading = found
        try:
            files = await upload.run(key, earlier, marked=basis == "marker")
            summary = PartSummary(
                name=found.name,
                generation=generation,
                replica=self._pod.replica,
                writers=list(self._options.writers),
                basis=basis,
                modified=found.modified,
                seen=scan.started,
                size=sum(entry.size for entry in files),
                count=len(found.files),
            )
            part = parts.Part(self._pod.folder, summary, files)
            await parts.publish(self._store, part)
        except UnreachableError:
            raise
        except (ChangedError, UnstorableError, StoreError, OSError) as error:
            self.not_stored[found.name] = _failure(found, error)
            del self._uploads[generation]
            self._has_orphans = True
            return False
        finally:
            self.uploading = None
        del self._uploads[generation], self.not_stored[found.name]
        before = self.ledger.latest.get(found.name)
        self.ledger.add(part)
        if before and _taken_too_soon(before.summary, summary) and upload.extends(earlier):
            await parts.withdraw(self._store, before)
            self.ledger.remove(before)
            self._has_orphans = True
        return True

    async def reconfirm_shards(self, scan: Scan, ending: Ending) -> None:
        """Record that each shard is unchanged, as it counts only if seen after the marker.

        Each wait doubles the last, since the marker usually follows within moments.
        """
        for found in map(self.ledger.own_files, scan.sets):
            part = self.ledger.latest.get(found.name)
            if not part or part.summary.generation not in self.ledger.summaries:
                continue
            was = part.summary
            watched, age = was.seen - was.modified, scan.started - was.modified
            due = ending != "running" or age > 2 * watched
            if was.basis != "shard" or watched > _LONGEST_WAIT_FOR_A_MARKER or not due:
                continue
            if len(found.files) == was.count and self.ledger.has_stored(found):
                basis: Basis = "exit" if ending == "succeeded" else "shard"
                part = part._replace(summary=replace(was, seen=scan.started, basis=basis))
                await parts.publish(self._store, part)
                self.ledger.add(part)

    async def delete_orphans(self) -> None:
        """Delete stored files that no manifest names. Call it when no upload will be resumed."""
        if self._has_orphans or self._uploads:
            self._uploads.clear()
            self._has_orphans = True
            # By the store's word: a manifest can arrive although its request seemed to fail.
            damaged: list[DamagedObjectError] = []
            stored = await parts.load_parts(self._store, [self._pod.folder], damaged)
            published = {part.summary.generation for part in stored}
            if not damaged:
                await parts.delete_files(
                    self._store, self._pod.folder, lambda g: g not in published
                )
            self._has_orphans = False

    def _evidence(self, found: FileSet, before: FileSet | None, newest: FileSet) -> Evidence:
        stamp = hash((frozenset(found.listing()), frozenset(found.folders.values())))
        changed_ns = max([found.mtime_ns, *(f.mtime_ns for f in found.folders.values())])
        expected = self.ledger.expected_totals(found.name)
        return Evidence(
            found=found,
            quiet=self._changes.quiet_seconds(
                found.name, stamp, found.size, changed_ns, clock.timestamp()
            ),
            earlier=self.ledger.files(found.name),
            expected=expected or (Totals(len(before.files), before.size) if before else None),
            followed=min(file.mtime_ns for file in newest.files.values()) > found.mtime_ns,
            inherited=_is_inherited(
                found, self._pod.created.timestamp(), self._options.process_started
            ),
        )


def _is_inherited(found: FileSet, created: float, process_started: float) -> bool:
    """Tell whether an earlier job wrote it. A copy may keep its mtime; fsGroup renews a ctime."""
    written = found.mtime_ns / 1e9 + _CLOCK_SLACK
    touched = max(file.ctime_ns for file in found.files.values()) / 1e9 + _CLOCK_SLACK
    # A pod is created while the one that it replaces may still be writing.
    began = max(created, process_started - _JOB_HEAD_START_SECONDS)
    return written < began and touched < max(created, process_started)


def _taken_too_soon(before: PartSummary, now: PartSummary) -> bool:
    differ = before.generation != now.generation
    return differ and before.basis != "marker" and now.basis != "doubtful"


def _failure(found: FileSet, error: Exception) -> NotStored:
    if isinstance(error, ChangedError):
        return changing(found.name)
    reason = "refused" if isinstance(error, StoreError) else "unreadable"
    return NotStored(path=found.name, reason=reason, detail=str(error))
