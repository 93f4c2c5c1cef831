"""One pass over the checkpoints: publish what is ready, then delete what is too old."""

import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from jobtape_archive.common import clock
from jobtape_archive.format.checkpoints.naming import line_of
from jobtape_archive.format.checkpoints.parts import load_parts
from jobtape_archive.format.checkpoints.restored import Restored, load_restored, save_restored
from jobtape_archive.model.pods import PodInfo
from jobtape_monitors.files.checkpoints.ledger import Ledger
from jobtape_monitors.files.checkpoints.planner import Plan, Planner, Save
from jobtape_monitors.files.checkpoints.publisher import CheckpointPublisher
from jobtape_monitors.files.checkpoints.retention import AttemptPods, Retention
from jobtape_monitors.files.scan import Scan, Scanner
from jobtape_monitors.files.settling import Ending
from jobtape_monitors.files.uploader import Uploader

_FRESH_SECONDS = 1  # after an upload that took longer, scan again for a newer checkpoint


class CheckpointSync:
    """Runs the planner, the publisher and the retention in turn."""

    def __init__(
        self, pod: PodInfo, scanner: Scanner, uploader: Uploader, attempt_pods: AttemptPods
    ) -> None:
        store, options = uploader.store, uploader.options
        self.stopping = False  # stop after the upload that is under way
        self.ledger = Ledger(pod.folder)
        self.planner = Planner(pod, options, self.ledger)
        self._pod, self._store, self._uploader = pod, store, uploader
        self._attempt_pods = attempt_pods
        self._publisher = CheckpointPublisher(pod.folder, self.ledger, scanner, uploader)
        self._retention = Retention(store, options.keep, attempt_pods) if options.keep else None
        self._retention_due: float | None = 0.0
        self._published_at = clock.monotonic()
        self._versions_checked: set[str] = set()

    async def load(self) -> None:
        """Read what is stored. The first writer's saves must follow those of its earlier pods."""
        pods = await self._attempt_pods() if self.planner.rules.leads else [self._pod.folder]
        for part in await load_parts(self._store, pods, damaged=[]):
            if part.summary.replica == self._pod.replica:
                self.planner.learn(part)
            if part.pod == self._pod.folder:
                self.ledger.add(part)

    async def plan(self, scan: Scan, ending: Ending) -> Plan:
        """Decide what is ready. It needs no store, and leaves the rest in `planner.not_stored`."""
        return await self.planner.plan(scan, ending, self._uploader.in_thread)

    async def run(self, scan: Scan, ending: Ending, rescan: Callable[[], Awaitable[Scan]]) -> None:
        """Publish each ready checkpoint, and scan again after a slow one. Raises StoreError."""
        tried: set[str] = set()
        while True:
            await self._follow_the_restore(scan)
            plan = await self.plan(scan, ending)
            for save in plan.stored:
                if await self._publisher.renew(save, is_last=ending != "running"):
                    self._retention_due = clock.monotonic()
            fresh_until = clock.monotonic() + _FRESH_SECONDS
            for save in plan.ready:
                if self.stopping and ending == "running":
                    return
                if self._too_old(save):  # since it was planned
                    del self.planner.not_stored[save.found.name]
                elif save.found.id not in tried:
                    tried.add(save.found.id)
                    await self._publish(scan, save, ending)
                    if ending == "running" and clock.monotonic() > fresh_until:
                        break
            else:
                break
            scan = await rescan()
        if self.ledger.summaries or scan.sets:
            await self._publisher.delete_orphans()
            await self._apply_retention(ending)

    def blocks_a_newer_one(self, scan: Scan) -> bool:
        """Tell whether the upload under way holds up a far smaller, newer checkpoint."""
        slow = self._publisher.uploading
        return slow is not None and any(
            found.files and found.mtime_ns > slow.mtime_ns and found.size < slow.size / 2
            for found in scan.sets
        )

    async def _publish(self, scan: Scan, save: Save, ending: Ending) -> None:
        if failure := await self._publisher.publish(scan, save):
            self.planner.not_stored[save.found.name] = failure
        else:
            del self.planner.not_stored[save.found.name]
            self._retention_due = self._published_at = clock.monotonic()
            await self._apply_retention(ending)

    async def _follow_the_restore(self, scan: Scan) -> None:
        """Read what --restore put in place, and note when the job has opened it."""
        versions = {found.version for found in scan.sets if found.files}
        # A native sidecar starts before the restore, so it asks again at each new checkpoint.
        is_unknown = self._uploader.options.restores and not self.ledger.restored
        if is_unknown and versions - self._versions_checked:
            if note := await load_restored(self._store, self._pod.folder):
                self.ledger.add_restored(note)
                self.planner.learn_restored(note)
            self._versions_checked = versions
        restored = self.ledger.restored
        if restored and self._retention and self.planner.rules.leads:
            for each in (each for each in restored.all if not each.was_read):
                each.was_read = await self._uploader.in_thread(partial(_was_read, each, scan))
                if each.was_read:
                    await save_restored(self._store, self._pod.folder, restored)

    def _too_old(self, save: Save) -> bool:
        limit = self.planner.limits.get(line_of(save.found.name))
        return limit is not None and save.summary.order < limit

    async def _apply_retention(self, ending: Ending) -> None:
        """Delete old checkpoints. Only the first writer does, until the last pass, when all do."""
        retention, now = self._retention, clock.monotonic()
        if not retention or self._retention_due is None:
            return
        if ending == "running" and not (self.planner.rules.leads and now >= self._retention_due):
            return
        await retention.apply(self.ledger.remove)
        self.planner.limits = retention.limits_of(self._pod.replica)
        newest = self.ledger.newest
        is_whole = newest is None or newest.generation in retention.whole_generations
        # While other replicas' parts are missing, check again, and double the wait each time.
        self._retention_due = None if is_whole else now + (now - self._published_at)


def _was_read(restored: Restored, scan: Scan) -> bool:
    """Tell whether the job has read the restored checkpoint.

    Without atimes, this is always False.
    """
    with suppress(OSError):
        if entry := restored.largest_file:
            found = os.stat(scan.local(entry.path))
            # Once the file is rewritten, our own upload changes its atime.
            return found.st_mtime_ns == entry.mtime_ns and found.st_atime_ns > restored.accessed_ns
    return False
