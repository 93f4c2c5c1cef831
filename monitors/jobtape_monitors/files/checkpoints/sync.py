"""One pass over the checkpoints: publish what is ready, then delete what is too old."""

from collections.abc import Awaitable, Callable

from jobtape_archive.common import clock
from jobtape_monitors.files.checkpoints.publisher import CheckpointPublisher
from jobtape_monitors.files.checkpoints.retention import Retention
from jobtape_monitors.files.scan import FileSet, Scan
from jobtape_monitors.files.settling import Ending

_FRESH_SECONDS = 1  # after an upload that took longer, a newer checkpoint may be there


class CheckpointSync:
    def __init__(self, publisher: CheckpointPublisher, retention: Retention | None) -> None:
        self.stopping = False  # stop after the upload that is under way
        self._publisher, self._ledger, self._retention = publisher, publisher.ledger, retention
        self._retention_due: float | None = 0.0
        self._published_at = clock.monotonic()

    async def run(self, scan: Scan, ending: Ending, rescan: Callable[[], Awaitable[Scan]]) -> None:
        """Raises StoreError."""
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
        """When time is short, the upload under way gives way to a far smaller, newer one."""
        slow = self._publisher.uploading
        return slow is not None and any(
            found.files and found.mtime_ns > slow.mtime_ns and found.size < slow.size / 2
            for found in scan.sets
        )

    def _too_old(self, found: FileSet) -> bool:
        cutoff = self._retention.cutoff if self._retention else None
        return cutoff is not None and found.modified < cutoff

    async def _apply_retention(self, ending: Ending) -> None:
        """The first writer does it for all. At the end each does, as any may be the last."""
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
