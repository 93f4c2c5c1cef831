"""One pass over the checkpoints: publish what is ready, then delete what is too old."""

from collections.abc import Awaitable, Callable

from jobtape_archive.common import clock
from jobtape_archive.model.pods import PodInfo
from jobtape_archive.store.client import Store
from jobtape_monitors.files.checkpoints.ledger import Ledger
from jobtape_monitors.files.checkpoints.publisher import Checkpoints
from jobtape_monitors.files.checkpoints.readiness import Rules
from jobtape_monitors.files.checkpoints.retention import AttemptPods, Retention
from jobtape_monitors.files.options import OutputOptions
from jobtape_monitors.files.scan import FileSet, Scan, Scanner
from jobtape_monitors.files.settling import Ending
from jobtape_monitors.files.uploader import Uploader

_FRESH_SECONDS = 1  # after an upload that took longer, a newer checkpoint may be there


class CheckpointPass:
    def __init__(
        self,
        store: Store,
        pod: PodInfo,
        options: OutputOptions,
        scanner: Scanner,
        uploader: Uploader,
        attempt_pods: AttemptPods,
    ) -> None:
        self.expected = pod.replica in options.writers
        self.wind_up = False  # stop after the upload that is under way
        self._leads = pod.replica == options.writers[0]
        rules = Rules(
            marker=options.marker,
            settle=options.settle_seconds,
            one_of_many=len(options.writers) > 1 or not self.expected,
            leads=self._leads,
        )
        self.ledger = Ledger(store, pod.folder, options.restores)
        self.checkpoints = Checkpoints(store, pod, options, rules, self.ledger, scanner, uploader)
        self._retention = Retention(store, options.keep, attempt_pods) if options.keep else None
        self._tidy_at: float | None = 0.0
        self._published_at = clock.monotonic()

    async def run(self, scan: Scan, ending: Ending, rescan: Callable[[], Awaitable[Scan]]) -> None:
        """Raises StoreError."""
        tried: set[str] = set()
        while True:
            await self.ledger.learn_of_restore(scan.sets)
            ready = self.checkpoints.plan(scan, ending)
            await self.checkpoints.vouch_for_shards(scan, ending)
            fresh_until = clock.monotonic() + _FRESH_SECONDS
            for found, basis in ready:
                if self.wind_up and ending == "running":
                    return
                if self._too_old(found):
                    del self.checkpoints.not_stored[found.name]
                elif found.name not in tried:
                    tried.add(found.name)
                    if await self.checkpoints.publish(scan, found, basis):
                        self._tidy_at = self._published_at = clock.monotonic()
                        await self._tidy(ending)
                    if ending == "running" and clock.monotonic() > fresh_until:
                        break
            else:
                break
            scan = await rescan()
        if self.ledger.summaries or scan.sets:
            await self.checkpoints.clear_litter()
            await self._tidy(ending)

    def blocks_a_newer_one(self, scan: Scan) -> bool:
        """When time is short, the upload under way gives way to a far smaller, newer one."""
        slow = self.checkpoints.uploading
        return slow is not None and any(
            found.files and found.mtime_ns > slow.mtime_ns and found.size < slow.size / 2
            for found in scan.sets
        )

    def _too_old(self, found: FileSet) -> bool:
        cutoff = self._retention.cutoff if self._retention else None
        return cutoff is not None and found.modified < cutoff

    async def _tidy(self, ending: Ending) -> None:
        """The first writer does it for all. At the end each does, as any may be the last."""
        retention, now = self._retention, clock.monotonic()
        if not retention or self._tidy_at is None:
            return
        if ending == "running" and not (self._leads and now >= self._tidy_at):
            return
        await retention.apply(self.ledger.remove)
        newest = max((s.modified for s in self.ledger.summaries.values()), default=None)
        whole = newest is None or (retention.newest_whole and retention.newest_whole >= newest)
        # While other replicas' parts are due, look again, each time after twice as long.
        self._tidy_at = None if whole else now + (now - self._published_at)
