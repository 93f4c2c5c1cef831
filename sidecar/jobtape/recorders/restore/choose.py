"""Chooses the checkpoint that a new pod resumes from, and has it put in place."""

import logging
from functools import partial

from msgspec.structs import replace

from jobtape.recorders.monitors import writers_of
from jobtape.recorders.restore.leftovers import Leftovers
from jobtape.recorders.restore.note import leave_note
from jobtape.recorders.restore.place import DamagedCheckpointError, Placement, scanner_for
from jobtape.recorders.restore.sources import SourceAttempt, sources
from jobtape.settings import SidecarConfig
from jobtape_archive.common import clock
from jobtape_archive.common.backoff import Backoff
from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import JobtapeError
from jobtape_archive.format.checkpoints.naming import counters, is_a_best, save_key
from jobtape_archive.format.checkpoints.parts import Part, load_parts
from jobtape_archive.format.checkpoints.restored import Restored
from jobtape_archive.format.checkpoints.sets import Checkpoint, assemble, lines_among
from jobtape_archive.format.files.summary import RestoreSummary
from jobtape_archive.model.pods import PodInfo
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, StoreError, UnreachableError
from jobtape_reader.query.files.checkpoints import lost_parts
from jobtape_reader.query.pods import PodRecord
from jobtape_reader.transfer.pull import guess_note

log = logging.getLogger("jobtape.record.restore")

_BACKOFF = Backoff(1, 30, jitter=True)
_TRIES_IN_AN_OUTAGE = 7  # for each of --max-retries; with its default, about six minutes in all
_CANNOT = "Cannot restore a checkpoint: {} To start without one, leave out --restore."


class _ReplacedError(StoreError):
    def __init__(self) -> None:
        super().__init__(
            "Each checkpoint was replaced by a newer one before its download finished."
        )


async def restore(
    config: SidecarConfig, store: Store, pod: PodInfo, backoff: Backoff = _BACKOFF
) -> None:
    """Put the pod's newest whole checkpoint in place, if the settings ask for that.

    Raises JobtapeError if there may be a checkpoint and it cannot be had.
    """
    if not (config.restore or config.restore_from):
        return
    failures = 0

    def should_retry(error: Exception) -> bool:
        nonlocal failures
        failures += 1
        is_outage = isinstance(error, UnreachableError) and config.max_retries > 1
        if is_outage and failures == 1:
            log.warning("%s The restore will be retried for a few minutes.", error)
        return is_outage or (isinstance(error, StoreError) and failures < config.max_retries)

    try:
        tries = config.max_retries * _TRIES_IN_AN_OUTAGE
        await backoff.retry(partial(_restore, config, store, pod), should_retry, tries)
    except StoreError as error:
        raise JobtapeError(
            f"Cannot restore a checkpoint, so the job is not started. {error} To start without "
            "one, leave out --restore."
        ) from error


async def _restore(config: SidecarConfig, store: Store, pod: PodInfo) -> None:
    search = _Search(config, store, pod)
    async for source in sources(config, store, pod):
        if await search.restore_from(source):
            return
    if search.damage:
        raise JobtapeError(_CANNOT.format(search.damage[0]))
    # No stored checkpoint confirms that the flags are right, so trust only a known trainer's.
    if config.trainer and writers_of(config, pod.replica) == [pod.replica]:
        await Leftovers(
            scanner_for(config), None, shared=config.outputs_shared
        ).set_aside_unusable()
    if search.unfinished:
        note = Restored(name="", source="", files=[], foreign=[], unfinished=search.unfinished)
        await leave_note(store, pod, note)
    if search.skipped:
        log.warning(
            "WARNING: no checkpoint is whole, so the job starts from the beginning. Found only %s.",
            _listed(search.skipped),
        )
    else:
        log.info("No checkpoint to restore was found. The job starts from the beginning.")


class _Search:
    """Tries checkpoints from the newest back, and remembers what was wrong with them."""

    def __init__(self, config: SidecarConfig, store: Store, pod: PodInfo) -> None:
        self.skipped: list[Checkpoint] = []
        self.damage: list[str] = []
        self.unfinished: dict[str, list[str]] = {}  # the job may save these names again
        self._config, self._store, self._pod = config, store, pod
        self._note: Restored | None = None
        self._records: list[PodRecord] = []  # of every source so far

    async def restore_from(self, source: SourceAttempt) -> bool:
        """Restore from one attempt, and return whether it had a usable checkpoint."""
        self._records += source.records
        unread: list[DamagedObjectError] = []
        parts = await load_parts(self._store, source.folders, unread)
        found = assemble(parts)
        for problem in [*unread, *(f"{text}." for text in _lost(source, parts, found))]:
            self._note_damage(problem)
        for part in (p.summary for each in found if not each.whole for p in each.parts):
            if len(part.writers) > 1:
                self.unfinished.setdefault(part.id, []).append(part.generation)
        lines = lines_among([checkpoint for checkpoint in found if checkpoint.whole])
        lines.sort(key=lambda line: is_a_best(line[0].name))  # the first is the one on record
        placed = [await self._restore_line(source, line) for line in lines]
        needed = [c for c, line in zip(placed, lines, strict=True) if not is_a_best(line[0].name)]
        if None in needed and any(placed):
            raise JobtapeError(_CANNOT.format(self.damage[0]))
        self.skipped += (
            checkpoint
            for checkpoint in reversed(found)
            if not checkpoint.whole and not any(c and c.order > checkpoint.order for c in placed)
        )
        if any(placed) and self.skipped:
            log.warning("Skipped checkpoints that are not whole: %s.", _listed(self.skipped))
        return any(placed)

    async def _restore_line(
        self, source: SourceAttempt, line: list[Checkpoint]
    ) -> Checkpoint | None:
        """Restore the newest undamaged checkpoint of one line of saves, and return it."""
        for checkpoint in reversed(line):
            try:
                for each in (checkpoint, *_stored_apart(checkpoint, line)):
                    placement = Placement(self._config, self._store, self._pod, each)
                    if await placement.run(self._summary(each, source), self._take_note):
                        name = one_line(each.name)
                        log.info("Restored %s from %s%s.", name, source.name, guess_note(each))
            except DamagedCheckpointError as error:
                if await self._was_replaced(checkpoint):
                    raise _ReplacedError() from error
                self._note_damage(error)
            else:
                return checkpoint
        return None

    async def _take_note(self, note: Restored) -> None:
        if self._note:
            later = set(self._note.older).symmetric_difference(note.older)
            self._note.older = [version for version in note.older if version not in later]
            self._note.others.append(replace(note, older=[]))
        else:
            self._note = replace(note, unfinished=self.unfinished, others=[])
        await leave_note(self._store, self._pod, self._note)

    def _note_damage(self, problem: object) -> None:
        self.damage.append(one_line(str(problem)))
        log.warning("%s", self.damage[-1])

    async def _was_replaced(self, checkpoint: Checkpoint) -> bool:
        """Tell whether retention deleted it during the download, as a newer one had come."""
        now = await load_parts(self._store, {part.pod for part in checkpoint.parts}, damaged=[])
        stored = {part.summary.generation for part in now}
        return any(part.summary.generation not in stored for part in checkpoint.parts)

    def _summary(self, checkpoint: Checkpoint, source: SourceAttempt) -> RestoreSummary:
        return RestoreSummary(
            name=checkpoint.name,
            source=source.name,
            time=clock.now(),
            modified=checkpoint.modified,
            lost_seconds=self._lost_seconds(checkpoint),
        )

    def _lost_seconds(self, checkpoint: Checkpoint) -> float | None:
        """Return how long this replica's previous pod ran on after the checkpoint."""
        pod = self._pod
        earlier = (
            record
            for record in self._records
            if (record.info.run, record.info.replica) == (pod.run, pod.replica)
        )
        last = max(earlier, key=lambda record: record.info.created, default=None)
        if not last:
            return None
        began = (last.state and last.state.started) or last.info.created
        lost = (last.ended or last.last_heard) - max(began, checkpoint.modified)
        return max(round(lost.total_seconds(), 3), 0)


def _stored_apart(checkpoint: Checkpoint, line: list[Checkpoint]) -> list[Checkpoint]:
    """Return the other files of a save, if each was stored as a checkpoint of its own."""

    def key(each: Checkpoint) -> tuple[str, str, str] | None:
        part, (folder, _, name) = each.parts[0], each.name.rpartition("/")
        is_a_lone_file = not part.summary.saved and [e.path for e in part.files] == [each.name]
        return (part.pod, folder, save_key(name)) if is_a_lone_file and counters(name) else None

    same = {each.name: each for each in line if key(checkpoint) and key(each) == key(checkpoint)}
    return [each for name, each in same.items() if name != checkpoint.name]


def _lost(source: SourceAttempt, parts: list[Part], found: list[Checkpoint]) -> list[str]:
    """Describe the parts that were published but are missing from the store.

    Pods that are still recording are skipped, as their last heartbeat may be out of date.
    """
    ended = (record for record in source.records if not record.recording)
    return [text for record in ended for text in lost_parts(record, parts, found)]


def _listed(checkpoints: list[Checkpoint]) -> str:
    return one_line("; ".join(map(str, checkpoints[:5])))
