"""One pass over the checkpoints: publish what is ready, then delete what is too old."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format.checkpoints import parts
from jobtape_archive.format.checkpoints.sets import assemble
from jobtape_archive.store.client import Store
from jobtape_monitors.files.checkpoints.file_set import FileSet
from jobtape_monitors.files.checkpoints.publisher import CheckpointPublisher
from jobtape_monitors.files.scan import Scan
from jobtape_monitors.files.settling import Ending

_FRESH_SECONDS = 1  # after an upload that took longer, a newer checkpoint may be there

AttemptPods = Callable[[], Awaitable[list[str]]]
"""Finds the folders of all pods in this pod's attempt."""


class Retention:
    """Applies --keep-checkpoints, the only thing that deletes a published checkpoint."""

    def __init__(self, store: Store, keep: int, attempt_pods: AttemptPods) -> None:
        self.cutoff: datetime | None = None  # what is older would only be deleted again
        self.newest_whole: datetime | None = None
        self._store, self._keep, self._attempt_pods = store, keep, attempt_pods
        self._swept: set[str] = set()

    async def apply(self, withdrawn: Callable[[parts.Part], None]) -> None:
        """Delete all that is older than the newest `keep` whole checkpoints of the attempt."""
        pods = await self._attempt_pods()
        stored = await parts.load_parts(self._store, pods, damaged=[])
        whole = [checkpoint for checkpoint in assemble(stored) if checkpoint.whole]
        self.newest_whole = whole[-1].modified if whole else None
        if len(whole) < self._keep:
            return
        kept = whole[-self._keep :]
        self.cutoff = kept[0].modified
        needed = {part.summary.generation for checkpoint in kept for part in checkpoint.parts}
        # A slow replica's part of a newer checkpoint is later than its own part of this one.
        limits = {part.summary.replica: part.summary.modified for part in kept[0].parts}
        earliest = min(limits.values())
        old = [
            part
            for part in stored
            if part.summary.generation not in needed
            and part.summary.modified <= limits.get(part.summary.replica, earliest)
        ]
        for part in old:
            await parts.withdraw(self._store, part)
            withdrawn(part)
            self._swept.discard(part.pod)
        gone = {part.summary.generation for part in old}
        left = {part.summary.generation for part in stored} - gone
        before = parts.generation_time(earliest)

        def should_delete(generation: str) -> bool:  # also what a cut-off upload left behind
            return generation in gone or (generation < before and generation not in left)

        sweep = partial(parts.delete_files, self._store, should_delete=should_delete)
        await in_parallel(sweep, set(pods) - self._swept, 4)
        self._swept = set(pods)


class CheckpointSync:
    """Runs the publisher and the retention in turn."""

    def __init__(self, publisher: CheckpointPublisher, retention: Retention | None) -> None:
        self.stopping = False  # stop after the upload that is under way
        self._publisher, self._ledger, self._retention = publisher, publisher.ledger, retention
        self._retention_due: float | None = 0.0
        self._published_at = clock.monotonic()

    async def run(self, scan: Scan, ending: Ending, rescan: Callable[[], Awaitable[Scan]]) -> None:
        """Publish each ready checkpoint, and scan again after a slow one. Raises StoreError."""
        tried: set[str] = set()
        while True:
            await self._ledger.load_restored(scan.sets)
            ready = self._publisher.plan(scan, ending)
            await self._publisher.reconfirm_shards(scan, ending)
            fresh_until = clock.monotonic() + _FRESH_SECONDS
            for found, basis in ready:
                if self.stopping and ending == "running":
                    return
                if self._too_old(found):
                    del self._publisher.not_stored[found.name]
                elif found.name not in tried:
                    tried.add(found.name)
                    if await self._publisher.publish(scan, found, basis):
                        self._retention_due = self._published_at = clock.monotonic()
                        await self._apply_retention(ending)
                    if ending == "running" and clock.monotonic() > fresh_until:
                        break
            else:
                break
            scan = await rescan()
        if self._ledger.summaries or scan.sets:
            await self._publisher.delete_orphans()
            await self._apply_retention(ending)

    def blocks_a_newer_one(self, scan: Scan) -> bool:
        """Tell whether the upload under way holds up a far smaller, newer checkpoint."""
        slow = self._publisher.uploading
        return slow is not None and any(
            found.files and found.mtime_ns > slow.mtime_ns and found.size < slow.size / 2
            for found in scan.sets
        )

    def _too_old(self, found: FileSet) -> bool:
        cutoff = self._retention.cutoff if self._retention else None
        return cutoff is not None and found.modified < cutoff

    async def _apply_retention(self, ending: Ending) -> None:
        """Delete old checkpoints. Only the first writer does, until the last pass, when all do."""
        retention, now = self._retention, clock.monotonic()
        if not retention or self._retention_due is None:
            return
        if ending == "running" and not (self._publisher.rules.leads and now >= self._retention_due):
            return
        await retention.apply(self._ledger.remove)
        newest = max((s.modified for s in self._ledger.summaries.values()), default=None)
        whole = newest is None or (retention.newest_whole and retention.newest_whole >= newest)
        # While other replicas' parts are due, look again, each time after twice as long.
        self._retention_due = None if whole else now + (now - self._published_at)
