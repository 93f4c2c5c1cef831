"""Runs the mirror's copies, deletions and joins side by side, so that no kind holds up another."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection, Coroutine
from typing import Any, NamedTuple

from jobtape_archive.common.tasks import AT_ONCE, in_parallel
from jobtape_archive.format.files.paths import parents
from jobtape_archive.format.files.summary import NotStored
from jobtape_archive.store.errors import StoreError, UnreachableError
from jobtape_monitors.files.file_reader import ChangedError
from jobtape_monitors.files.file_status import unreadable
from jobtape_monitors.files.mirror.copier import Copier
from jobtape_monitors.files.mirror.ledger import MirrorLedger
from jobtape_monitors.files.mirror.planning import LARGE, Copy
from jobtape_monitors.files.mirror.stamps import NEEDS_WORK
from jobtape_monitors.files.scan import Scan

_LARGE_AT_ONCE = 4
_HANDFUL_BYTES = 2**20
_HANDFUL_SECONDS = 0.5
_Task = asyncio.Task[None]


class _Lane(NamedTuple):
    """A class of copies that share a concurrency limit. Other lanes do not wait for them."""

    is_large: bool
    grows: bool
    appends: bool

    @property
    def width(self) -> int:
        return _LARGE_AT_ONCE if self.is_large else AT_ONCE


class Transfers:
    """The running transfer tasks, and the state of the paths that are not stored yet."""

    def __init__(self, ledger: MirrorLedger, copier: Copier) -> None:
        self.tasks: set[_Task] = set()
        # The paths that a task is working on, which no other task may touch.
        self.busy: dict[str, _Task | None] = {}
        self.waiting: set[str] = set()  # planned, and not yet stored
        self.changing: set[str] = set()
        self.gone: set[str] = set()
        self.unlisted = 0  # how many files are not stored, and are in none of these sets
        self.done = 0
        self._ledger, self._copier = ledger, copier
        self._local: Callable[[str], str] = str
        self._is_last_pass = self._may_delete = False
        self._turns: dict[_Lane, asyncio.Semaphore] = {}
        self._deleting: _Task | None = None

    def begin_again(self, scan: Scan, *, is_last_pass: bool) -> None:
        """Start over with a new scan, which has found again whatever the last one left undone."""
        self._local, self._is_last_pass = scan.local, is_last_pass
        self.waiting.intersection_update(self.busy)
        self.changing, self.unlisted, self._may_delete = set(), 0, True

    async def wait(self, timeout: float | None) -> StoreError | None:
        """Wait for a task to end, and return its failure."""
        done, _ = await asyncio.wait(self.tasks, timeout=timeout, return_when="FIRST_COMPLETED")
        self.tasks -= done
        errors = [error for task in done if (error := task.exception())]
        for error in errors:
            if not isinstance(error, StoreError):
                raise error
        return next((error for error in errors if isinstance(error, StoreError)), None)

    def start_copies(self, copies: list[Copy]) -> None:
        lanes: dict[_Lane, list[Copy]] = defaultdict(list)
        for copy in sorted(copies, key=lambda copy: copy.found.size):
            lane = _Lane(copy.found.size > LARGE, copy.state == "partial", copy.may_append)
            lanes[lane].append(copy)
        small: list[_Task] = []
        for lane, own in sorted(lanes.items()):
            # Small files go before large ones, as time may be short.
            after = small if lane.is_large and not (lane.grows or lane.appends) else []
            task = self._start(self._copy_all(lane, own, after), [copy.path for copy in own])
            small += [] if lane.is_large else [task]

    def start_deletions(self) -> None:
        """Delete what is gone, once the copies under way are stored: they may replace it."""
        if self.gone and self._may_delete and self._deleting not in self.tasks:
            self._may_delete = False  # what is left of `gone` waits for the next scan
            self._deleting = self._start(self._delete_after(list(self.tasks), set(self.gone)), ())

    def start_joins(self, paths: list[str]) -> None:
        if paths := [path for path in paths if path not in self.busy]:
            self._start(self._join_all(paths), paths)

    def _start(self, work: Coroutine[Any, Any, None], paths: Collection[str]) -> _Task:
        def release(_: object) -> None:
            for path in paths:
                if self.busy.get(path) is task:
                    del self.busy[path]

        task = asyncio.create_task(work, name="mirror")  # `wait` takes its error
        task.add_done_callback(release)
        self.tasks.add(task)
        self.busy.update(dict.fromkeys(paths, task))
        return task

    async def _copy_all(self, lane: _Lane, copies: list[Copy], after: list[_Task]) -> None:
        turns = self._turns.setdefault(lane, asyncio.Semaphore(lane.width))

        async def in_turn(copy: Copy) -> None:
            async with turns:
                await self._copy(copy)
            saves_now = lane.is_large and not self._ledger.must_wait_to_save
            await (self._ledger.save() if saves_now else self._ledger.save_if_due())

        # List them all as pending with one save. A copy that only adds a piece need not be listed.
        paths = {c.path for c in copies if not (c.may_append and self._is_in_pieces(c))}
        delay = _HANDFUL_SECONDS if self._is_last_handful(copies) else 0
        async with self._ledger.announced(paths, delay):
            await in_parallel(self._delete, _conflicting(self.gone, paths))
            if after:
                await asyncio.wait(after)
            await in_parallel(in_turn, copies, lane.width)
        if lane.grows or lane.appends or len(self.tasks) > 1:
            await self._ledger.save()

    def _is_last_handful(self, copies: list[Copy]) -> bool:
        """Tell whether the last pass can store these files, all new, as quickly as announce them.

        They are announced only if they prove slow, as some stores would delay the next save by 1 s.
        """
        return (
            self._is_last_pass
            and len(copies) <= AT_ONCE
            and sum(copy.found.size for copy in copies) <= _HANDFUL_BYTES
            and not any(self._ledger.latest(copy.path) for copy in copies)
        )

    def _is_in_pieces(self, copy: Copy) -> bool:
        return copy.found.size > LARGE or copy.path in self._ledger.in_pieces

    async def _copy(self, copy: Copy) -> None:
        ledger, path, local = self._ledger, copy.path, self._local(copy.path)
        problem = None
        try:
            await self._copier.copy(local, copy, is_last_pass=self._is_last_pass)
            self.done += 1
        except (ChangedError, FileNotFoundError):
            self.changing.add(path)
        except UnreachableError:
            raise
        except StoreError as error:
            problem = NotStored(path=path, reason="refused", detail=str(error))
        except OSError as error:
            problem = unreadable(path, local, error)
            # No retry is needed until a chmod or chown changes the stamp.
            if isinstance(error, PermissionError):
                ledger.stamps.set(path, copy.found.stamp)
        if problem and not ledger.skip(problem):
            ledger.stamps.set(path, NEEDS_WORK)
            self.unlisted += 1
        self.waiting.discard(path)
        del self.busy[path]

    async def _delete_after(self, copies: list[_Task], paths: set[str]) -> None:
        if copies:
            await asyncio.wait(copies)
        if any(task.cancelled() or task.exception() for task in copies):
            return
        await self._ledger.save()  # save first, in case the store refuses deletes
        async with self._ledger.announced(paths & self.gone):
            await in_parallel(self._delete, paths)

    async def _delete(self, path: str) -> None:
        if path not in self.gone or path in self.busy:  # it has come back, or is being dealt with
            return
        self.busy[path] = None
        try:
            if self._ledger.latest(path) or path in self._ledger.uncertain:
                await self._copier.delete(path)
                self._ledger.manifest.note_deleted(path)
            self._ledger.unskip(path)
            self._ledger.stamps.remove(path)
            self.gone.discard(path)
            self.done += 1
        finally:
            del self.busy[path]

    async def _join_all(self, paths: list[str]) -> None:
        refusals: list[StoreError] = []

        async def join(path: str) -> None:
            try:
                await self._copier.pieces.join(path, self._local(path))
            except UnreachableError:
                raise
            except StoreError as error:
                refusals.append(error)

        sizes = {path: entry.joined.size for path in paths if (entry := self._ledger.latest(path))}
        small = [path for path, size in sizes.items() if size <= LARGE]
        async with self._ledger.announced(small):
            await in_parallel(join, small)
        large = sorted(sizes.keys() - small, key=sizes.__getitem__)
        await in_parallel(join, large, _LARGE_AT_ONCE)
        if refusals:
            raise refusals[0]


def _conflicting(gone: set[str], new: set[str]) -> list[str]:
    """Return the deleted files that are now folders, and the reverse.

    Some stores cannot hold both.
    """
    new_folders = {folder for path in new for folder in parents(path)} if gone else set()
    return [path for path in gone if path in new_folders or not new.isdisjoint(parents(path))]
