"""Follows a log through the API, across rotations, and polls where following fails.

The API does not announce a rotation, but a probe (a request for a few bytes) shows the current
file's first stamp. A probe that still shows our file confirms what came before it. One that shows
another opens a second follow at once, and the first is drained up to where the new file begins.
A step does the work of the present state, and only the table `TRANSITIONS` changes the state.
"""

import math
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from jobtape_archive.common.backoff import Backoff
from jobtape_archive.common.clock import timestamp
from jobtape_archive.errors import JobtapeError
from jobtape_archive.format.logs import stamps
from jobtape_monitors.kube.errors import ForbiddenError
from jobtape_monitors.logs.api.handover import find_handover
from jobtape_monitors.logs.api.last_follow import LastFollow
from jobtape_monitors.logs.api.poll import EMPTY_CHECK_SECONDS, LogApi, PollSource
from jobtape_monitors.logs.api.stream import PROBE_BYTES, READ_SECONDS, Stream, first_stamp_of
from jobtape_monitors.logs.api.text import NodeError
from jobtape_monitors.logs.assembler import LogAssembler, OnData
from jobtape_monitors.logs.continuity import ROTATED, SEAM, SHORTEST_FILE_SECONDS, Continuity

_IDLE_SECONDS = 30  # a silent stream may be dead, so it is replaced
_REPLACING_SECONDS = 6  # what that may take
_DRAINED_SECONDS = 2
_CLOSING_SECONDS = 0.5
_REFUSED_SECONDS = 2  # between looks at whether a lost right is back
_ROTATION_DUE_SECONDS = 12  # by default the kubelet looks for a full file every 10
_MAX_STREAMS = 3
_MAX_UNCONFIRMED = 2 << 20
_FAILURES_BEFORE_POLLING = 3
_REOPEN = Backoff(0.5, 2)
_POLLING_SPELL = Backoff(5, 320)


class State(Enum):
    CLOSED = auto()  # no follow is open, and the next step opens one
    OPENING = auto()  # a follow is open, and has not yet shown which file it reads
    WAITING = auto()  # the same, and a probe has found that file empty
    FOLLOWING = auto()  # one follow gives the lines of a known file
    HANDING_OVER = auto()  # it is being drained, while others hold the files after it
    POLLING = auto()  # follows keep failing, or no slot is free
    REFUSED = auto()  # new requests are forbidden, and the follow that was open is read on


Event = Literal["poll", "follow", "open", "empty", "data", "rotate", "switch", "refuse", "close"]

_WHILE_OPEN: dict[Event, State] = {"refuse": State.REFUSED, "close": State.CLOSED}
TRANSITIONS: dict[State, dict[Event, State]] = {
    State.CLOSED: {"poll": State.POLLING, "open": State.OPENING},
    State.OPENING: {"empty": State.WAITING, "data": State.FOLLOWING, **_WHILE_OPEN},
    State.WAITING: {"data": State.FOLLOWING, **_WHILE_OPEN},
    State.FOLLOWING: {"rotate": State.HANDING_OVER, **_WHILE_OPEN},
    State.HANDING_OVER: {"switch": State.FOLLOWING, **_WHILE_OPEN},
    State.POLLING: {"follow": State.CLOSED},
    State.REFUSED: {"close": State.CLOSED},
}


def next_state(state: State, event: Event) -> State:
    """Return the state after an event. One that the state's row lacks changes nothing."""
    return TRANSITIONS[state].get(event, state)


@dataclass
class FollowSlots:
    """Counts follows. Each costs the node an inotify instance, of which it has 128 by default."""

    free: int


@dataclass(eq=False)
class _Follow:
    stream: Stream
    opened: float
    last_data: float
    current_at: float  # when its file last had no successor with a line in it
    in_time: bool = False  # if its file was empty when it was opened, that is the log's first
    overdue_since: float | None = None  # when its file was seen to have lines that it has not given
    adjacent: bool = False  # no file can lie between the one before and this one


class FollowSource(PollSource):
    """Reads a log from requests that stay open. It polls to catch up, and to prove the end.

    One that `outlives_rights` keeps its follow when new requests are forbidden. That costs a
    request each time that an idle follow is replaced.
    """

    smallest_file = 64 << 10  # we assume that no kubelet rotates a smaller one

    def __init__(
        self,
        api: LogApi,
        log: LogAssembler,
        on_data: OnData,
        interval: float,
        slots: FollowSlots,
        *,
        outlives_rights: bool = False,
    ) -> None:
        super().__init__(api, log, on_data, interval)
        self.state = State.CLOSED
        self._slots = slots
        self._follows: deque[_Follow] = deque()
        self._probed = self._probe_until = self._poll_until = 0.0
        self._empty_until = 0.0  # how long the file after a followed one is known to be empty
        self._failures = 0
        self._outlives_rights = outlives_rights
        self._was_refused = False  # by a probe beside the steps
        self._last: LastFollow | None = None  # while REFUSED

    @property
    def follow_ended(self) -> float | None:
        """When the follow that outlived its right ended. Infinite while any is open."""
        return self._last.ended if self._last else math.inf if self._follows else None

    @property
    def name(self) -> str:
        return "poll" if self.state is State.POLLING else "api"

    async def step(self) -> float:
        if self.state in (State.CLOSED, State.POLLING) and self._slots.free <= 0:
            self._poll_until = timestamp() + self._interval
        self._on("poll" if timestamp() < self._poll_until else "follow")
        try:
            return await (super().step() if self.state is State.POLLING else self._open_step())
        except JobtapeError:
            if self.state is State.POLLING:  # so following was not the trouble
                self._failures, self._poll_until = _FAILURES_BEFORE_POLLING - 1, 0
            else:
                self._count_failure()
            await self.close()
            raise

    async def confirm(self) -> None:
        can_confirm = self.state is State.FOLLOWING and self._log.unconfirmed
        try:
            if can_confirm and await self._confirm_by_probe() != self._log.file:
                self._probe_until = timestamp() + _ROTATION_DUE_SECONDS  # the steps see to it
        except ForbiddenError:
            self._was_refused = True
            raise

    async def catch_up(self) -> None:
        if last := await self._check_right():
            await last.read(0)
        await self._drain_and_close()
        await super().catch_up()

    async def read_to_end(self, finished: float) -> None:
        if (last := await self._check_right()) and await last.finish(finished):
            return
        await self._drain_and_close()
        await super().read_to_end(finished)

    async def close(self) -> None:
        until = timestamp() + _CLOSING_SECONDS  # a log that still flows has no end to wait for
        try:
            with suppress(JobtapeError):  # what has arrived may be the last words of a deleted pod
                while self.state is State.FOLLOWING and self._log.unconfirmed < _MAX_UNCONFIRMED:
                    if not await self._read(0) or timestamp() > until:
                        break
        finally:
            self._on("close")
            self._last = None
            while self._follows:
                self._close_oldest()

    def _on(self, event: Event) -> None:
        self.state = next_state(self.state, event)

    def _start_rests_on_follow(self) -> bool:
        """Tell whether the open follow proves the log's start, and a new one might not."""
        too_late = timestamp() + _REPLACING_SECONDS > self._log.start_proof.deadline
        return self.state is State.WAITING and self._follows[0].in_time and too_late

    def _end_after_rotation(self, finished: float) -> Continuity:
        watched = finished < self._empty_until + SHORTEST_FILE_SECONDS
        return SEAM if watched and not self._log.unconfirmed else ROTATED

    def _saw_empty(self, when: float) -> None:
        super()._saw_empty(when)
        if 0 < when - self._empty_until < SHORTEST_FILE_SECONDS:
            self._empty_until = when

    async def _open_step(self) -> float:
        """Take a step with the follows, whether or not new requests are allowed."""
        if self._was_refused or (self._last and timestamp() - self._probed > _REFUSED_SECONDS):
            await self._check_right()
        if self._last:
            return 0 if await self._last.read(0) else 0.1
        try:
            return await self._follow_step()
        except ForbiddenError:
            if not self._keep_last_follow():
                raise
            return 0

    async def _check_right(self) -> LastFollow | None:
        """Return the follow to read on from, if a new request would be forbidden."""
        self._was_refused, self._probed = False, timestamp()
        if not (self._outlives_rights and self._follows):
            return None
        try:
            await self._current_file()
        except ForbiddenError:
            return self._keep_last_follow()
        except JobtapeError:
            return self._last
        if self._last:
            await self.close()
        return None

    def _keep_last_follow(self) -> LastFollow | None:
        if self._outlives_rights and self._follows and not self._last:
            oldest = self._follows[0]
            in_time = oldest.in_time and self.state is State.WAITING
            self._last = LastFollow(oldest.stream, self._log, self._on_data, in_time=in_time)
            self._on("refuse")
        return self._last

    async def _follow_step(self) -> float:
        if self.state is State.CLOSED:
            new = await self._open_follow(resuming=True)
            new.in_time = not self._log.file and new.opened <= self._log.start_proof.deadline
            self._on("open")
        follow, read = self._follows[0], 0
        if self.state in (State.OPENING, State.WAITING):
            await self._await_first_bytes(follow)
        if self.state in (State.FOLLOWING, State.HANDING_OVER):
            read = await self._read(0)
            await self._probe_if_due()
        if self.state is State.HANDING_OVER:
            await self._hand_over()
            return 0 if read else 0.05
        if read:
            return 0 if read >= 1 << 16 else 0.1
        now = timestamp()
        keep = now - follow.last_data < _IDLE_SECONDS or self._start_rests_on_follow()
        if keep and not follow.stream.ended:
            return 0.5
        if await self._check_right():
            return 0
        await (self._drain_and_close() if self._log.unconfirmed else self.close())
        if now - follow.opened >= READ_SECONDS:
            self._failures = 0
        else:
            self._count_failure()
        return _REOPEN.pause(self._failures)

    async def _await_first_bytes(self, follow: _Follow) -> None:
        """Learn a new follow's file from its first bytes, or ask why none have come."""
        stream = follow.stream
        await stream.fill_if_empty(0.3 if self.state is State.OPENING else 0)
        asked = timestamp()
        if stream.file:
            # An empty file is never rotated, so a follow that waited on one gives its first line.
            waited = follow.overdue_since and stamps.epoch(stream.file) > follow.opened
            if follow.in_time and (waited or self.state is State.WAITING):
                self._log.start_proof.first_file = stream.file
            await self._identify(stream)
            self._on("data")
        elif self.state is State.OPENING or asked - self._probed >= EMPTY_CHECK_SECONDS:
            self._probed = asked
            if await self._current_file() is None:
                self._saw_empty(asked)
                self._on("empty")
            elif follow.overdue_since is None:
                follow.overdue_since = asked
            elif asked - follow.overdue_since > READ_SECONDS:
                raise NodeError("The request that follows the log has stopped delivering lines.")

    async def _read(self, seconds: float) -> int:
        follow = self._follows[0]
        await follow.stream.fill_if_empty(seconds)
        offset, data = follow.stream.take()
        if data:
            self._log.feed(offset, data)
            await self._on_data()
            follow.last_data = timestamp()
        return len(data)

    async def _drain_and_close(self) -> None:
        """Take from the follows what a new request could not give, and close them."""
        try:
            if self._start_rests_on_follow():
                await self._follows[0].stream.fill_if_empty(_DRAINED_SECONDS)
            if self.state in (State.OPENING, State.WAITING):
                await self._await_first_bytes(self._follows[0])
            if self.state not in (State.FOLLOWING, State.HANDING_OVER):
                return
            current = await self._probe_for_rotation()
            while self.state is State.HANDING_OVER:
                await self._read(_DRAINED_SECONDS)
                await self._hand_over()
            while current is None and self._log.unconfirmed < _MAX_UNCONFIRMED:
                if not await self._read(_DRAINED_SECONDS):
                    await self._confirm_by_probe()
                    break
        finally:
            await self.close()

    async def _probe_if_due(self) -> None:
        now, unconfirmed = timestamp(), self._log.unconfirmed
        if unconfirmed >= self.smallest_file // 4 or self.state is State.HANDING_OVER:
            self._probe_until = now + _ROTATION_DUE_SECONDS
        due = now < self._probe_until and now - self._probed >= 1
        if (due or unconfirmed >= _MAX_UNCONFIRMED) and await self._probe_for_rotation() is None:
            self._probe_until = now + _ROTATION_DUE_SECONDS
        if self._log.unconfirmed >= 2 * _MAX_UNCONFIRMED:
            raise NodeError("The log was rotated while jobtape was far behind in reading it.")

    async def _probe_for_rotation(self) -> str | None:
        """Confirm what was read, or follow the next file. Returns the current one."""
        current, newest = await self._confirm_by_probe(), self._follows[-1]
        if current not in (None, newest.stream.file) and len(self._follows) < _MAX_STREAMS:
            follow = await self._open_follow(resuming=False)
            self._on("rotate")
            follow.adjacent = timestamp() - newest.current_at < SHORTEST_FILE_SECONDS
            if await follow.stream.first_stamp() in (None, newest.stream.file):
                raise NodeError("The kubelet's replies disagree about which log file is current.")
            await self._api.check_instance(newest.stream.file)
        return current

    async def _confirm_by_probe(self) -> str | None:
        """Return the current file. If no later one has a line yet, confirm what was read."""
        follows, end = list(self._follows), self._log.end
        anchor, newest = follows[0].stream.anchor, follows[-1]
        self._probed = asked = timestamp()
        current = await self._current_file()
        just_emptied = current is None and timestamp() - newest.current_at < SHORTEST_FILE_SECONDS
        if follows == list(self._follows) and (just_emptied or current == newest.stream.file):
            newest.current_at = asked
            if self.state is State.FOLLOWING:
                self._log.confirm(end)
                self._anchor = anchor
                self._empty_until = asked if just_emptied else 0
        return current

    async def _current_file(self) -> str | None:
        return await first_stamp_of(await self._api.open(limit_bytes=PROBE_BYTES))

    async def _hand_over(self) -> None:
        """Go on to the next follow, once the oldest has given all of its own file."""
        log, (old, new, *later) = self._log, self._follows
        await new.stream.peek_two_lines()
        followed, mid_line = log.unconfirmed_bytes()
        start = log.end - len(followed)
        handover = find_handover(followed, new.stream.head, mid_line=mid_line)
        met = handover.crossed and handover.exact
        silent = timestamp() - max(old.last_data, new.opened) >= _DRAINED_SECONDS
        done = handover.crossed or old.stream.ended or silent or len(followed) > _MAX_UNCONFIRMED
        # A follow that lags has a backlog. One without it cannot have passed a whole file by.
        if not new.adjacent and handover.length < self.smallest_file and not log.is_loose:
            if not done:
                return
            new.adjacent = met
        if not new.adjacent:
            log.mark_loose()
        if not done:
            log.confirm(start + followed.rfind(b"\n", 0, -1) + 1)
            return
        log.truncate(start + handover.length)
        log.confirm(log.end)
        self._enter(new.stream, SEAM if new.adjacent and met else ROTATED)
        self._close_oldest()
        self._on("rotate" if later else "switch")
        new.last_data = timestamp()

    async def _open_follow(self, *, resuming: bool) -> _Follow:
        asked = timestamp()
        self._slots.free -= 1  # before the wait, in which other pods would take it too
        try:
            stream = await self._open(follow=True, resuming=resuming)
        except BaseException:
            self._slots.free += 1
            raise
        self._follows.append(_Follow(stream, timestamp(), timestamp(), current_at=asked))
        return self._follows[-1]

    def _close_oldest(self) -> None:
        self._slots.free += 1
        self._follows.popleft().stream.close()

    def _count_failure(self) -> None:
        self._failures += 1
        if spell := _POLLING_SPELL.pause(self._failures + 1 - _FAILURES_BEFORE_POLLING):
            self._poll_until = timestamp() + spell
