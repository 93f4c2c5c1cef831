"""The file monitor of one pod: checkpoints as whole sets, and a mirror of the other files."""

import asyncio
import logging
import os
from collections.abc import Awaitable
from itertools import chain, count, filterfalse, islice

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import start, stop
from jobtape_archive.format.files.summary import NotStored, OutputsSummary
from jobtape_archive.model.pods import PodInfo
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, StoreError, UnreachableError
from jobtape_monitors.files.checkpoints.retention import AttemptPods
from jobtape_monitors.files.checkpoints.sync import CheckpointSync
from jobtape_monitors.files.mirror.sync import Mirror
from jobtape_monitors.files.options import OutputOptions
from jobtape_monitors.files.scan import Scan, Scanner
from jobtape_monitors.files.settling import Ending
from jobtape_monitors.files.uploader import Uploader
from jobtape_monitors.monitor import Monitor, Summary

log = logging.getLogger("jobtape_monitors.outputs.monitor")

_LISTED = 20  # the most paths, and the most checkpoints, that a summary lists
_LAST_TRIES = 5
_LAST_TRIES_SECONDS = 10


class FileMonitor(Monitor):
    """Uploads a pod's outputs. It raises no StoreError: see `problems` and `summary`."""

    has_uploads = True

    def __init__(
        self, store: Store, pod: PodInfo, options: OutputOptions, attempt_pods: AttemptPods
    ) -> None:
        self._pod, self.options, self.attempt_pods = pod, options, attempt_pods
        folders = store.local_folders(pod.namespace)
        self._scanner = scanner = Scanner(options.paths, options.exclude, options.layout, folders)
        self._uploader = uploader = Uploader(store, options)
        self._mirror = Mirror(pod.folder, scanner, uploader)
        self._checkpoints = CheckpointSync(pod, scanner, uploader, attempt_pods)
        self._ledger, self._planner = self._checkpoints.ledger, self._checkpoints.planner
        self._loaded = self._finished = False
        self._one_pass = asyncio.Lock()
        self._copying: asyncio.Task[None] | None = None
        self._publishing: asyncio.Task[None] | None = None
        self._failures: list[StoreError] = []  # those of the most recent pass
        self._logged: set[str] = set()
        self._lookalike: str | None = None  # a warning that the flags do not fit the trainer

    @property
    def summary(self) -> OutputsSummary:
        files = self._mirror.manifest.files
        missing = iter(self._not_stored())
        listed = list(islice(missing, _LISTED))
        ledger = self._ledger
        parts = sorted(ledger.summaries.values(), key=lambda part: part.generation)
        return OutputsSummary(
            complete=self._finished and not (listed or self._mirror.unlisted or self._failures),
            shared=self.options.shared,
            files=len(files),
            size=files.size,
            missing=listed,
            missing_count=len(listed) + sum(1 for _ in missing) + self._mirror.unlisted,
            checkpoints=parts[-_LISTED:],
            checkpoint_count=len(parts),
            keep=self.options.keep or 0,
            restore=ledger.restored.summary if ledger.restored else None,
        )

    @property
    def problems(self) -> list[str]:
        stuck = (
            each.detail if each.reason == "refused" else f"{each}."
            for each in self._not_stored()
            if each.reason in ("refused", "unreadable", "too-many")
            or each.path in self._planner.overdue
            or (self._finished and each.reason != "waiting")
        )
        found = [*map(str, self._failures), *self._flag_problems(), *islice(stuck, _LISTED)]
        return list(dict.fromkeys(found))

    def summarize(self, summary: Summary) -> None:
        summary.outputs = self.summary

    async def upload(self) -> None:
        """Make one pass. While a large file goes up, it keeps looking for new checkpoints."""
        async with self._one_pass:
            if self._checkpoints.stopping:
                return
            failures: list[StoreError] = []
            if scan := await self._scan_and_plan("running", failures):
                await self._copy_and_publish(scan, failures)
            self._report(failures)

    async def finish_uploads(self, failed: bool | None) -> None:
        """Make the last pass, which takes over from one under way."""
        ending: Ending = "unknown" if failed is None else "failed" if failed else "succeeded"
        self._checkpoints.stopping = True
        if self._copying:
            await stop(self._copying)
        publishing = self._publishing
        if publishing and self._checkpoints.blocks_a_newer_one(await self._scan()):
            await stop(publishing)
        async with self._one_pass:
            deadline = None
            for tries in count(1):
                failures = await self._last_pass(ending)
                down = any(isinstance(failure, UnreachableError) for failure in failures)
                changing = any(each.reason == "changing" for each in self._not_stored())
                deadline = deadline or clock.monotonic() + _LAST_TRIES_SECONDS
                if not (down or changing) or tries == _LAST_TRIES or clock.monotonic() > deadline:
                    break
                await asyncio.sleep(self.options.backoff.pause(tries) if down else 0)
                if changing and not down:  # something still writes, whatever the exit code was
                    ending = "unknown" if ending == "succeeded" else ending
            self._finished = True
            self._report(failures)
            await self._uploader.in_thread(self._log_unmatched_flags)

    def _log_unmatched_flags(self) -> None:
        for path in filterfalse(os.path.exists, self._scanner.roots.given):
            log.warning("--outputs %s does not exist. Check where the job writes.", path)
        matched = self._planner.has_seen_any or self._scanner.checkpoints.unmarkable
        if self.options.layout.finds_checkpoints and self._planner.is_writer and not matched:
            log.info("Nothing in the outputs matched --checkpoints or --trainer.")

    async def _last_pass(self, ending: Ending) -> list[StoreError]:
        failures: list[StoreError] = []
        if scan := await self._scan_and_plan(ending, failures):
            await _catching_into(failures, self._checkpoints.run(scan, ending, self._scan))
            await _catching_into(failures, self._mirror.apply())
        self._failures = failures
        return failures

    async def _copy_and_publish(self, scan: Scan, failures: list[StoreError]) -> None:
        self._copying = copying = start(_catching_into(failures, self._mirror.apply()))
        tasks = [copying]
        try:
            while self.options.layout.finds_checkpoints and not self._checkpoints.stopping:
                work = self._checkpoints.run(scan, "running", self._scan)
                self._publishing = start(_catching_into(failures, work))
                tasks = [copying, self._publishing]
                while not (await asyncio.wait(tasks[1:], timeout=self.options.interval))[0]:
                    if copying.done() and not self._checkpoints.stopping:
                        copying.result()
                        copy_again = _catching_into(failures, self._copy_again())
                        self._copying = tasks[0] = copying = start(copy_again)
                await asyncio.wait([copying], timeout=self.options.interval)
                if copying.done() or self._publishing.cancelled() or self._publishing.exception():
                    break
                scan = await self._scan()
            await asyncio.wait([copying])
            for task in tasks:
                if not task.cancelled():
                    task.result()
        finally:
            self._copying = self._publishing = None
            await stop(*tasks)

    async def _copy_again(self) -> None:
        """Make a pass of the mirror alone, so that a large checkpoint does not hold it up."""
        await self._mirror.scan_and_plan("running")
        await self._mirror.apply()

    async def _scan_and_plan(self, ending: Ending, failures: list[StoreError]) -> Scan | None:
        """Scan the disk even if the store is down, so that what is not stored can be named."""
        if not self._loaded:
            await _catching_into(failures, self._load())
        scan = await self._mirror.scan_and_plan(ending)
        self._lookalike = self._scanner.checkpoints.lookalikes.warning(scan.sets)
        if self._loaded and not (self._checkpoints.stopping and ending == "running"):
            return scan
        await self._checkpoints.plan(scan, ending)
        return None

    async def _load(self) -> None:
        try:
            await self._mirror.load()
        except DamagedObjectError as error:
            log.warning(
                "%s The output files that this manifest no longer lists are uploaded again.", error
            )
        if self.options.layout.finds_checkpoints:
            await self._checkpoints.load()
        self._loaded = True

    async def _scan(self) -> Scan:
        return await self._uploader.in_scan_thread(self._scanner.scan)

    def _not_stored(self) -> chain[NotStored]:
        return chain(self._planner.not_stored.values(), self._mirror.not_stored())

    def _flag_problems(self) -> list[str]:
        if (file := self._scanner.checkpoints.unmarkable) and not self._planner.has_seen_any:
            return [
                f"{file} is not treated as a checkpoint, because it is a file, and only a folder "
                "can contain a marker. If your checkpoints are single files, leave out "
                "--checkpoint-marker."
            ]
        if self._lookalike:
            return [self._lookalike]
        if warning := self._ledger.started_over:
            return [warning]
        if self._planner.is_writer or not self._ledger.summaries:
            return []
        return [
            f"WARNING: {self._pod.replica} writes checkpoints, but only those of "
            f"{self.options.writers[0]} are counted and restored. If each replica saves its own "
            "shard, a restored checkpoint will be missing this replica's shard. In that case, use "
            "--checkpoint-writers all."
        ]

    def _report(self, failures: list[StoreError]) -> None:
        self._failures = failures
        problems = self.problems
        for problem in problems:
            if problem not in self._logged:
                log.warning("%s", _escaped(problem))
        self._logged = set(problems)


async def _catching_into(failures: list[StoreError], work: Awaitable[None]) -> None:
    try:
        await work
    except StoreError as error:
        failures.append(error.with_traceback(None))


def _escaped(text: str) -> str:
    """Escape control characters. `printable` drops them, and would misname a file that has one."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
