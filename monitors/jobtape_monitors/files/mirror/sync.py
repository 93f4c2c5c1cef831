"""Keeps the store's copy of the ordinary files in step with the disk."""

from collections.abc import Iterator
from functools import partial

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import stop
from jobtape_archive.format.files.summary import NotStored, changing, waiting
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.files.mirror.changes import Batch, Changes
from jobtape_monitors.files.mirror.copier import Copier
from jobtape_monitors.files.mirror.ledger import MirrorLedger
from jobtape_monitors.files.mirror.planning import LARGE, Copy, Planner
from jobtape_monitors.files.mirror.stamps import NEEDS_WORK, Stamps
from jobtape_monitors.files.mirror.transfers import Transfers
from jobtape_monitors.files.scan import Scan, Scanner
from jobtape_monitors.files.settling import Ending
from jobtape_monitors.files.uploader import Uploader

_BATCHES_AT_ONCE = 4  # the most batches that are planned, or watched as they change
_PAUSE_AFTER_A_SCAN = 8  # the pause after a scan, as a multiple of the time that it took


class Mirror:
    """Copies the files outside checkpoints. Each pass is `scan_and_plan`, then `apply`."""

    def __init__(self, pod: str, scanner: Scanner, uploader: Uploader) -> None:
        self._scanner, self._uploader, self._options = scanner, uploader, uploader.options
        self._ledger = ledger = MirrorLedger(uploader.store, pod, uploader.options)
        self._planner = Planner(ledger, uploader.options)
        self._copier = Copier(pod, scanner, uploader, ledger, self._planner)
        self._transfers = Transfers(ledger, self._copier)
        self.manifest = ledger.manifest
        self._ending: Ending = "running"
        self._changes = Changes(Stamps(), 0, 1)
        self._planned: list[Copy] = []
        self._notes: set[str] = set()  # the paths in `skipped` that the last scan put there
        self._scan = Scan(clock.now(), [])
        self._watched: set[str] = set()  # they may be growing, so they do not wait for a scan
        self._skipped_a_busy_file = False  # a file was skipped because it was still being uploaded
        self._next_scan = self._next_recheck = 0.0

    async def load(self) -> None:
        """Load what an earlier recorder of this pod stored."""
        try:
            await self._ledger.load()
        finally:
            self._copier.pieces.may_have_strays = self.manifest.exists

    def not_stored(self) -> Iterator[NotStored]:
        yield from (skipped for skipped in self.manifest.skipped.values() if skipped.is_loss)
        yield from map(changing, self._transfers.changing)
        yield from map(waiting, self._transfers.waiting)

    @property
    def unlisted(self) -> int:
        """How many files are not stored, beyond those that `not_stored` names."""
        changes = self._changes
        return changes.backlog_count + max(changes.beyond_limit - 1, 0) + self._transfers.unlisted

    async def scan_and_plan(self, ending: Ending) -> Scan:
        """Scan the outputs, and plan what to store. This makes no request to the store."""
        ledger, transfers, began = self._ledger, self._transfers, clock.monotonic()
        self._changes.drop_backlog()
        changes = Changes(ledger.stamps, ledger.room, self._options.batch_size)
        scan = await self._uploader.in_scan_thread(partial(self._scanner.scan, changes))
        transfers.gone = await self._find_gone(changes, scan) if changes.unseen else set()
        if transfers.gone and changes.beyond_limit and ending != "running":
            changes.is_cut_short = True  # deleting makes room, and no other pass will follow
        self._note_what_the_scan_left_out(changes, scan)
        self._planner.keep_only([*transfers.changing, *transfers.waiting, *dict(changes.recent)])
        self._scan, self._changes, self._ending, self._planned = scan, changes, ending, []
        self._watched, self._skipped_a_busy_file = set(), False
        transfers.begin_again(scan, is_last_pass=ending != "running")
        self._plan(changes.recent)
        changes.recent = []
        rest = max(self._options.interval, (clock.monotonic() - began) * _PAUSE_AFTER_A_SCAN)
        self._next_scan = clock.monotonic() + rest
        self._next_recheck = clock.monotonic() + self._options.interval
        return scan

    async def apply(self) -> None:
        """Do what was planned. Raises StoreError if the store is down, and then loses nothing.

        While the job runs and a transfer lasts, it keeps looking for other files to store.
        """
        transfers = self._transfers
        try:
            while True:
                done_before = transfers.done
                failure = await self._work()
                if failure or not self._changes.is_cut_short or transfers.done == done_before:
                    break
                await self.scan_and_plan(self._ending)
            if self._ending != "running":
                transfers.start_joins(list(self._ledger.in_pieces))
                failure = await self._work() or failure
        finally:
            await stop(*transfers.tasks)
            transfers.tasks.clear()
        if failure:
            raise failure
        await self._ledger.save()
        await self._copier.pieces.sweep()

    async def _work(self) -> StoreError | None:
        """Start transfers as there is room for them, until none is left. Returns what failed."""
        transfers, failure, has_failed = self._transfers, None, False
        while True:
            if not has_failed:
                await self._start_more()
            if not transfers.tasks:
                return failure
            is_running = self._ending == "running"
            timeout = max(self._next_recheck - clock.monotonic(), 0) if is_running else None
            if error := await transfers.wait(timeout):
                failure, has_failed = error, True
            if is_running and transfers.tasks and clock.monotonic() >= self._next_recheck:
                is_due = clock.monotonic() >= self._next_scan
                await (self.scan_and_plan("running") if is_due else self._recheck_growing())
                has_failed = False
            elif is_running and self._skipped_a_busy_file and not (transfers.tasks or has_failed):
                await self._recheck_growing()  # so that it catches up at once

    async def _recheck_growing(self) -> None:
        """Plan for the files that may be growing, which costs far less than a scan."""
        self._watched |= self._ledger.in_pieces
        self._watched -= self._transfers.gone
        stat_again = partial(self._scan.stat_again, list(self._watched))
        found = await self._uploader.in_thread(stat_again)
        self._skipped_a_busy_file, self._next_recheck = (
            False,
            clock.monotonic() + self._options.interval,
        )
        self._plan(found)

    async def _start_more(self) -> None:
        transfers = self._transfers
        while True:
            transfers.start_copies(self._planned)
            self._planned = []
            if len(transfers.busy) > self._options.batch_size:
                return
            if not (batch := self._changes.next_batch()):
                break
            self._plan(await self._uploader.in_thread(partial(self._scan.stat_again, batch)))
        transfers.start_deletions()
        transfers.start_joins(self._copier.pieces.take_idle())

    def _plan(self, batch: Batch) -> None:
        transfers, stamps = self._transfers, self._ledger.stamps
        most = _BATCHES_AT_ONCE * self._options.batch_size
        for path, found in batch:
            if stamps.get(path) == found.stamp:  # it was stored since the scan
                continue
            if path in transfers.busy:
                if found.size > LARGE or path in self._ledger.in_pieces:
                    self._watched.add(path)
                    self._skipped_a_busy_file = True
                continue
            transfers.changing.discard(path)
            copy = self._planner.plan(path, found, self._ending)
            if len(self._watched) < most and not (copy and copy.state == "whole"):
                self._watched.add(path)
            if copy and (copy.state == "partial" or len(transfers.waiting) < most):
                stamps.set(path, NEEDS_WORK)
                transfers.waiting.add(path)
                self._planned.append(copy)
            elif not copy and len(transfers.changing) < most:
                transfers.changing.add(path)
            else:
                self._planner.tracker.forget(path)
                transfers.unlisted += 1

    async def _find_gone(self, changes: Changes, scan: Scan) -> set[str]:
        manifest = self.manifest
        hidden = tuple("" if each.path == "." else f"{each.path}/" for each in scan.unreadable)
        others = [*manifest.pending, *manifest.skipped, *self._transfers.busy]
        find = partial(changes.gone, manifest.files.snapshot(), others, hidden)
        gone = await self._uploader.in_scan_thread(find)
        if not changes.is_cut_short:
            self._ledger.stamps.remove_all(changes.unseen)
        changes.unseen = Stamps()
        return gone

    def _note_what_the_scan_left_out(self, changes: Changes, scan: Scan) -> None:
        notes = {folder.path: folder for folder in scan.unreadable}
        if count := changes.beyond_limit:
            detail = (
                "the outputs have more files than jobtape stores for one pod, which is at most "
                f"{self._options.most_files:,}. The number left out is {count:,}. Pack the files "
                "into tar or zip archives, or leave some out with --exclude"
            )
            path = changes.first_beyond_limit
            notes[path] = NotStored(path=path, reason="too-many", detail=detail)
        for path in self._notes.difference(notes):
            self._ledger.unskip(path)
        self._notes = {path for path, note in notes.items() if self._ledger.skip(note)}
        self._transfers.gone -= self._notes
