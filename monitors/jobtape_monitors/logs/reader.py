"""Keeps one container instance's source going, through errors, until its log has an end."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from jobtape_archive.common import clock
from jobtape_archive.errors import JobtapeError
from jobtape_archive.format.logs.links import Link, judge
from jobtape_archive.format.logs.segments import Chain
from jobtape_monitors.kube.errors import KubeError, NotFoundError
from jobtape_monitors.logs.api.instance import OutOfReachError, ReplacedError
from jobtape_monitors.logs.assembler import LogAssembler
from jobtape_monitors.logs.continuity import PROVED, Continuity
from jobtape_monitors.logs.instances import CURRENT, Instance
from jobtape_monitors.logs.source import LogSource
from jobtape_monitors.logs.spool import Spool

log = logging.getLogger(__name__)

_SPOOL_BLAME_SECONDS = 30  # how long after a wait for the spool a loss is put down to it
_LONGEST_PAUSE_SECONDS = 8


class InstanceReader:
    source: LogSource

    def __init__(
        self,
        pod: str,
        instance: Instance,
        assembler: LogAssembler,
        chain: Chain,
        spool: Spool,
        stored: Callable[[], Awaitable[list[Link]]],
        max_retries: int,
    ) -> None:
        self.instance, self.assembler, self.chain = instance, assembler, chain
        self.problem = ""
        self._label = f"{pod}/{instance.container}"
        self._spool, self._stored, self._max_retries = spool, stored, max_retries
        self._wake = asyncio.Event()
        self._stopping = self._gone = self._resumed = False
        self._held_up = 0.0

    def update(self, instance: Instance) -> None:
        before, self.instance = self.instance, self.instance.updated(instance)
        if self.instance != before:
            self._wake.set()

    def stop(self, *, gone: bool = False) -> None:
        """Read what there is, and end."""
        self._stopping = True
        self._gone |= gone
        self._wake.set()

    async def on_data(self) -> None:
        await self._resume()
        self.seal()
        if await self._spool.wait_for_room():
            self._held_up = clock.monotonic()
        recently = self._held_up and clock.monotonic() - self._held_up < _SPOOL_BLAME_SECONDS
        self.assembler.delay_reason = "spool-full" if recently else ""

    def seal(self, *, partial: bool = False) -> None:
        for piece in self.assembler.take(partial=partial):
            self._spool.add(self.chain, piece, self.source.name)

    async def run(self) -> None:
        try:
            if self.instance.exited and judge(await self._resume(), recording=False).holes == []:
                return
            await self._read()
        except Exception as error:
            log.exception("The log of %s is no longer recorded.", self._label)
            self.problem = f"The log of {self._label} is no longer recorded: {error!r}."
        finally:
            try:
                await self.source.close()
            finally:
                self.assembler.stop()
                self.seal()

    async def _resume(self) -> list[Link]:
        if not self._resumed:
            self.assembler.stored, self._resumed = await self._stored(), True
        return self.assembler.stored

    async def _read(self) -> None:
        failures = 0
        while True:
            self._wake.clear()
            try:
                if (pause := await self._attempt()) is None:
                    self.problem = ""
                    return
                failures, self.problem = 0, ""
            except ReplacedError:
                pause = 0.2 if self.instance.reach == CURRENT else 0
                if self._stopping and (failures := failures + 1) > self._max_retries + 1:
                    return
            except JobtapeError as error:
                failures += 1
                if loss := self._loss(error, failures):
                    await self.source.close()
                    self.assembler.finish(loss)
                    self._report(error, loud=loss.reason == "unreadable")
                    return
                self._report(error, loud=failures > 1)
                pause = min(0.25 * 3 ** min(failures - 1, 5), _LONGEST_PAUSE_SECONDS)
            await self._sleep(pause)

    async def _attempt(self) -> float | None:
        """The seconds until the next one, or None if this was the last."""
        if self.instance.never_ran:
            self.assembler.finish(PROVED)
        elif self.instance.exited:
            await self.source.read_to_end(self.instance.finished or clock.timestamp())
        elif self._stopping:
            await self.source.catch_up()
            if self._gone:
                self.assembler.finish(Continuity("gap", "pod-gone"))
        else:
            return await self.source.step()
        return None

    def _loss(self, error: JobtapeError, failures: int) -> Continuity | None:
        """The gap to declare if it is time to give up."""
        if isinstance(error, OutOfReachError):
            return Continuity("gap", "restarted")
        if self._gone or (isinstance(error, NotFoundError) and self.instance.exited):
            return Continuity("gap", "pod-gone")
        # The log outlasts an outage, a stale token or a missing right: wait while we may.
        may_pass = isinstance(error, KubeError) and error.status != 400
        if self._stopping or (self.instance.exited and not may_pass):
            outage = isinstance(error, KubeError) and error.passing
            refused = may_pass and not outage
            if refused or failures > self._max_retries + outage:
                return Continuity("gap", "unreadable", str(error))
        return None

    def _report(self, error: JobtapeError, *, loud: bool) -> None:
        problem = f"Cannot read the log of {self._label}. {error}"
        if loud and problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem if loud else ""

    async def _sleep(self, seconds: float) -> None:
        if not seconds:
            await asyncio.sleep(0)
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._wake.wait()
