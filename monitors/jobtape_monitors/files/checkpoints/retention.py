"""Applies --keep-checkpoints, the only thing that deletes a whole checkpoint."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial

from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format.checkpoints import parts
from jobtape_archive.format.checkpoints.naming import is_further, line_of
from jobtape_archive.format.checkpoints.restored import Restored, load_restored
from jobtape_archive.format.checkpoints.sets import Checkpoint, assemble, lines_among
from jobtape_archive.format.files.summary import PartSummary
from jobtape_archive.store.client import Store

AttemptPods = Callable[[], Awaitable[list[str]]]
"""Finds the folders of all pods in this pod's attempt."""


class Retention:
    """In each line of saves, deletes all that came before the newest `keep` whole ones."""

    def __init__(self, store: Store, keep: int, attempt_pods: AttemptPods) -> None:
        self.whole_generations: set[str] = set()
        self._store, self._keep, self._attempt_pods = store, keep, attempt_pods
        self._oldest_kept: dict[str, Checkpoint] = {}  # by line, once that is full
        self._swept: set[str] = set()
        self._restores: dict[str, Restored | None] = {}  # by pod

    def limits_of(self, replica: str) -> dict[str, datetime]:
        """Return, by line, the place in the order before which this replica's parts are deleted."""
        return {line: _limit(kept, replica) for line, kept in self._oldest_kept.items()}

    async def apply(self, withdrawn: Callable[[parts.Part], None]) -> None:
        pods = await self._attempt_pods()
        stored = await parts.load_parts(self._store, pods, damaged=[])
        whole = [checkpoint for checkpoint in assemble(stored) if checkpoint.whole]
        self.whole_generations = _generations(whole)
        lines = [line[-self._keep :] for line in lines_among(whole)]
        self._oldest_kept = {line_of(c[0].name): c[0] for c in lines if len(c) == self._keep}
        needed = _generations([checkpoint for line in lines for checkpoint in line])
        if surplus := [each for each in whole if needed.isdisjoint(_generations([each]))]:
            restores = await self._load_restores(pods, stored)
            needed |= _generations(
                [each for each in surplus if _may_be_needed_to_resume(each, whole, restores)]
            )
        old = [p for p in stored if p.summary.generation not in needed and self._is_old(p.summary)]
        for part in old:
            await parts.withdraw(self._store, part)
            withdrawn(part)
            self._swept.discard(part.pod)
        if old or self._oldest_kept:
            gone = {part.summary.generation for part in old}
            await self._sweep(pods, gone, {part.summary.generation for part in stored} - gone)

    def _is_old(self, part: PartSummary) -> bool:
        kept = self._oldest_kept.get(line_of(part.name))
        is_passed = kept is not None and part.order <= _limit(kept, part.replica)
        return is_passed or part.generation in self.whole_generations

    async def _sweep(self, pods: list[str], gone: set[str], left: set[str]) -> None:
        """Delete the files of the parts that are gone, and what cut-off uploads left behind."""

        def should_delete(name: str, generation: str) -> bool:
            kept = self._oldest_kept.get(line_of(name))
            is_passed = kept is not None and generation < parts.generation_time(_limit(kept))
            return generation in gone or (is_passed and generation not in left)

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
        return [each for note in found.values() if note for each in note.all]


def _limit(kept: Checkpoint, replica: str | None = None) -> datetime:
    """Return the place of a replica's part of the oldest kept checkpoint, or the earliest place.

    The limit is per replica, because each replica's saves are ordered by its own clock.
    """
    orders = {part.summary.replica: part.summary.order for part in kept.parts}
    return orders.get(replica or "", min(orders.values()))


def _may_be_needed_to_resume(
    checkpoint: Checkpoint, whole: list[Checkpoint], restores: list[Restored]
) -> bool:
    """Tell whether a pod restored this checkpoint, and its job may not have resumed from it."""
    own = _generations([checkpoint])
    uses = [note for note in restores if not own.isdisjoint(note.generations)]
    if not uses:
        return False
    line = line_of(checkpoint.name)
    later = [c for c in whole if c.order > checkpoint.order and line_of(c.name) == line]
    if any(_has_passed(other, checkpoint) for other in later):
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
