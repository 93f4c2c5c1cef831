"""Applies --keep-checkpoints, the only thing that deletes a whole checkpoint."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial

from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format.checkpoints import parts
from jobtape_archive.format.checkpoints.naming import is_further
from jobtape_archive.format.checkpoints.restored import Restored, load_restored
from jobtape_archive.format.checkpoints.sets import Checkpoint, assemble
from jobtape_archive.store.client import Store

AttemptPods = Callable[[], Awaitable[list[str]]]
"""Finds the folders of all pods in this pod's attempt."""


class Retention:
    """Deletes all that was saved before the newest `keep` whole checkpoints of the attempt."""

    def __init__(self, store: Store, keep: int, attempt_pods: AttemptPods) -> None:
        self.limits: dict[str, datetime] = {}  # by replica: what is older would be deleted again
        self.whole_generations: set[str] = set()
        self._store, self._keep, self._attempt_pods = store, keep, attempt_pods
        self._swept: set[str] = set()
        self._restores: dict[str, Restored | None] = {}  # by pod

    async def apply(self, withdrawn: Callable[[parts.Part], None]) -> None:
        pods = await self._attempt_pods()
        stored = await parts.load_parts(self._store, pods, damaged=[])
        whole = [checkpoint for checkpoint in assemble(stored) if checkpoint.whole]
        self.whole_generations = _generations(whole)
        if len(whole) < self._keep:
            return
        surplus, kept = whole[: -self._keep], whole[-self._keep :]
        restores = await self._load_restores(pods, stored) if surplus else []
        needed = _generations([*kept, *(c for c in surplus if _is_owed(c, whole, restores))])
        # A slow replica's part of a newer checkpoint is later than its own part of this one.
        self.limits = {part.summary.replica: part.summary.order for part in kept[0].parts}
        earliest = min(self.limits.values())
        old = [
            part
            for part in stored
            if part.summary.generation not in needed
            and (
                part.summary.generation in self.whole_generations
                or part.summary.order <= self.limits.get(part.summary.replica, earliest)
            )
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

    async def _load_restores(self, pods: list[str], stored: list[parts.Part]) -> list[Restored]:
        """Return what the pods were restored from. A pod that has published is past its restore."""
        unknown = [pod for pod in pods if pod not in self._restores]
        notes = await in_parallel(partial(load_restored, self._store), unknown)
        found = self._restores | dict(zip(unknown, notes, strict=True))
        settled = {part.pod for part in stored} | self._restores.keys()
        self._restores = {pod: note for pod, note in found.items() if pod in settled}
        return [note for note in found.values() if note]


def _is_owed(checkpoint: Checkpoint, whole: list[Checkpoint], restores: list[Restored]) -> bool:
    """Tell whether a pod was restored from it, and the job may not have resumed from it."""
    own = _generations([checkpoint])
    uses = [note for note in restores if not own.isdisjoint(note.generations)]
    later = [other for other in whole if other.order > checkpoint.order]
    if not uses or any(_has_passed(other, checkpoint) for other in later):
        return False
    # Names that are saved again show no progress. Then a job is taken to have resumed if it read
    # the checkpoint, and what it went on to save has itself been restored.
    is_superseded = any(
        not _generations([other]).isdisjoint(note.generations)
        for other in later
        for note in restores
        if not is_further(checkpoint.name, other.name)
    )
    return not (is_superseded and any(note.was_read for note in uses))


def _has_passed(later: Checkpoint, checkpoint: Checkpoint) -> bool:
    rewrites = any(part.summary.rewrites for part in (*later.parts, *checkpoint.parts))
    return is_further(later.name, checkpoint.name) and not rewrites


def _generations(checkpoints: list[Checkpoint]) -> set[str]:
    return {part.summary.generation for checkpoint in checkpoints for part in checkpoint.parts}
