"""Reads one container instance's log to its end, and retries after errors.

Two things decide how it reads: whether the container has exited, and whether the recorder is
stopping or the pod is gone. `TRANSITIONS` combines them, in whichever order they come. No state
leads back to an earlier one.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from enum import Enum, auto
from typing import Literal, Protocol

from jobtape_archive.common import clock
from jobtape_archive.common.backoff import Backoff
from jobtape_archive.common.tasks import ChangeSignal
from jobtape_archive.errors import JobtapeError
from jobtape_archive.format.logs.links import Link, judge
from jobtape_archive.format.logs.segments import Chain
from jobtape_monitors.kube.errors import KubeError, NotFoundError, pause_asked_by
from jobtape_monitors.logs.api.instance import OutOfReachError, ReplacedError
from jobtape_monitors.logs.assembler import LogAssembler
from jobtape_monitors.logs.continuity import POD_GONE, PROVED, Continuity
from jobtape_monitors.logs.instances import CURRENT, Instance
from jobtape_monitors.logs.spool import Spool

log = logging.getLogger(__name__)

_SPOOL_BLAME_SECONDS = 30  # a gap this soon after a wait for the spool is blamed on the spool
_RETRY = Backoff(0.25, 8, factor=3)
_STOPPING_RETRY_AFTER = 1  # the pod's grace period does not allow for a longer wait


class State(Enum):
    RUNNING = auto()  # it keeps reading, and retries after any error
    EXITED = auto()  # it reads to the end, and retries after an error that may be temporary
    STOPPING = auto()  # it reads what there is, in a few tries, and leaves the end open
    EXITED_STOPPING = auto()  # it reads to the end, in a few tries
    GONE = auto()  # the pod was deleted: it reads what there is, in one try, and declares a gap
    EXITED_GONE = auto()  # it reads to the end, in one try


Event = Literal["exit", "stop", "gone"]

TRANSITIONS: dict[State, dict[Event, State]] = {
    State.RUNNING: {"exit": State.EXITED, "stop": State.STOPPING, "gone": State.GONE},
    State.EXITED: {"stop": State.EXITED_STOPPING, "gone": State.EXITED_GONE},
    State.STOPPING: {"exit": State.EXITED_STOPPING, "gone": State.GONE},
    State.EXITED_STOPPING: {"gone": State.EXITED_GONE},
    State.GONE: {"exit": State.EXITED_GONE},
    State.EXITED_GONE: {},
}
_EXITED = State.EXITED, State.EXITED_STOPPING, State.EXITED_GONE
_GONE = State.GONE, State.EXITED_GONE


def next_state(state: State, event: Event) -> State:
    """Return the state after an event. An event that the table does not list changes nothing."""
    return TRANSITIONS[state].get(event, state)


def gap_after(state: State, error: JobtapeError, *, retries_left: int) -> Continuity | None:
    """Return the gap to declare after a read that failed, or None to try again."""
    if isinstance(error, OutOfReachError):
        return Continuity("gap", "restarted")
    if state in _GONE or (state in _EXITED and isinstance(error, NotFoundError)):
        return POD_GONE
    # The log will still be there after an outage, an expired token or a missing permission, so keep
    # retrying for as long as the state allows.
    may_pass = isinstance(error, KubeError) and error.status != 400
    if state is State.RUNNING or (state is State.EXITED and may_pass):
        return None
    outage = isinstance(error, KubeError) and error.is_transient
    give_up = (may_pass and not outage) or retries_left + outage < 0
    return Continuity("gap", "unreadable", str(error)) if give_up else None


def _pause_after(state: State, error: JobtapeError, failures: int) -> float:
    """Return the seconds until a read that failed is tried again."""
    asked = pause_asked_by(error)
    if state not in (State.RUNNING, State.EXITED):
        asked = min(asked, _STOPPING_RETRY_AFTER)
    return asked + _RETRY.pause(failures)


class LogSource(Protocol):
    """Reads one instance into an assembler. After an error, any method may be tried again."""

    @property
    def name(self) -> str: ...

    async def step(self) -> float:
        """Read some of what is there. Returns the seconds until the next step is due."""

    async def confirm(self) -> None:
        """Confirm what was read, so that it can be stored. Another method may be running."""

    async def catch_up(self) -> None:
        """Read all that there is now."""

    async def read_to_end(self, finished: float) -> None:
        """Read the rest of a container that exited at that time, and finish the log."""

    async def close(self) -> None: ...


class InstanceReader:
    """Drives a source, and moves what it reads from the assembler to the spool."""

    source: LogSource

    def __init__(
        self,
        pod: str,
        instance: Instance,
        assembler: LogAssembler,
        chain: Chain,
        spool: Spool,
        load_stored: Callable[[], Awaitable[list[Link]]],
        max_retries: int,
    ) -> None:
        self.instance, self.assembler, self.chain = instance, assembler, chain
        self.state = State.EXITED if instance.exited else State.RUNNING
        self.problem = ""
        self._label = f"{pod}/{instance.container}"
        self._spool, self._load_stored, self._max_retries = spool, load_stored, max_retries
        self._changes = ChangeSignal()
        self._has_loaded = False
        self._blame_spool_until = 0.0

    def update(self, instance: Instance) -> None:
        """Take what a version of the pod says of this instance."""
        self.instance = self.instance.updated(instance)
        if self.instance.exited:
            self.on("exit")

    def on(self, event: Event) -> None:
        """Apply an event to the state, and end any pause that began in another state."""
        self.state = next_state(self.state, event)
        self._changes.announce()

    async def on_data(self) -> None:
        """Spool the full pieces, and wait until the spool has room for more."""
        await self._load_stored_once()
        self.seal()
        if await self._spool.wait_for_room():
            self._blame_spool_until = clock.monotonic() + _SPOOL_BLAME_SECONDS
        was_held_up = clock.monotonic() < self._blame_spool_until
        self.assembler.delay_reason = "spool-full" if was_held_up else ""

    def seal(self, *, partial: bool = False) -> None:
        """Spool the full pieces, and with `partial` all the whole lines that are confirmed."""
        for piece in self.assembler.take(partial=partial):
            self._spool.add(self.chain, piece, self.source.name)

    async def run(self) -> None:
        """Read until the log has an end or the reader is stopped, and spool all that was read."""
        try:
            if (
                self.state in _EXITED
                and judge(await self._load_stored_once(), recording=False).holes == []
            ):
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

    async def _load_stored_once(self) -> list[Link]:
        if not self._has_loaded:
            self.assembler.stored, self._has_loaded = await self._load_stored(), True
        return self.assembler.stored

    async def _read(self) -> None:
        failures = 0
        while True:
            before = self.state, self.instance
            try:
                pause = await self._attempt()
                failures, self.problem = 0, ""
            except ReplacedError:
                pause = 0.2 if self.instance.reach == CURRENT else 0
                must_end = self.state not in (State.RUNNING, State.EXITED)
                if must_end and (failures := failures + 1) > self._max_retries + 1:
                    return
            except JobtapeError as error:
                failures += 1
                self.assembler.start_proof.request_failed()
                if gap := gap_after(self.state, error, retries_left=self._max_retries - failures):
                    await self.source.close()
                    self.assembler.finish(gap)
                    self._report(error, loud=gap.reason == "unreadable")
                    return
                self._report(error, loud=failures > 1)
                pause = _pause_after(self.state, error, failures)
            if pause is None:
                return
            await (self._pause(pause, before) if pause else asyncio.sleep(0))

    async def _attempt(self) -> float | None:
        """Do the work of the current state. Returns the seconds to pause, or None when done."""
        if self.instance.never_ran:
            self.assembler.finish(PROVED)
        elif self.state is State.RUNNING:
            return await self.source.step()
        elif self.state in _EXITED:
            await self.source.read_to_end(self.instance.finished or clock.timestamp())
        else:
            await self.source.catch_up()
            if self.state in _GONE:
                self.assembler.finish(POD_GONE)
        return None

    def _report(self, error: JobtapeError, *, loud: bool) -> None:
        problem = f"Cannot read the log of {self._label}. {error}"
        if loud and problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem if loud else ""

    async def _pause(self, seconds: float, before: tuple[State, Instance]) -> None:
        await self._changes.until(lambda: (self.state, self.instance) != before, seconds)
