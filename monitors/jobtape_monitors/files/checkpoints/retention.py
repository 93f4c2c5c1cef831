"""--keep-checkpoints: the only thing that deletes a published checkpoint."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial

from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format.checkpoints import parts
from jobtape_archive.format.checkpoints.sets import assemble
from jobtape_archive.store.client import Store

AttemptPods = Callable[[], Awaitable[list[str]]]
"""Finds the folders of all pods in this pod's attempt."""


class Retention:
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
