"""Follows a log through the API, across rotations, and polls where following fails."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from jobtape_archive.common.clock import timestamp
from jobtape_archive.errors import JobtapeError
from jobtape_monitors.logs.api.handover import find_handover
from jobtape_monitors.logs.api.poll import LogApi, PollSource
from jobtape_monitors.logs.api.stream import (
    PROBE_BYTES,
    READ_TIMEOUT_SECONDS,
    Stream,
    first_stamp_of,
)
from jobtape_monitors.logs.api.text import NodeError
from jobtape_monitors.logs.assembler import LogAssembler
from jobtape_monitors.logs.continuity import (
    EMPTY_CHECK_SECONDS,
    ROTATED,
    SEAM,
    SHORTEST_FILE_SECONDS,
    Continuity,
)
from jobtape_monitors.logs.source import OnData

_IDLE_SECONDS = 30  # a silent stream may be dead, so it is replaced
_DRAINED_SECONDS = 2
_CLOSING_SECONDS = 0.5
_ROTATION_DUE_SECONDS = 12  # by default the kubelet looks for a full file every 10
_MAX_STREAMS = 3
_MAX_UNCONFIRMED_BYTES = 2 << 20
_FAILURES_BEFORE_POLLING = 3


@dataclass
class FollowSlots:
    """Each follow costs the node an inotify instance, of which it has 128 by default."""

    free: int


@dataclass(eq=False)
class _Follow:
    stream: Stream
    opened: float
    heard: float
    current_at: float  # when its file last had no successor with a line in it
    identified: bool = False
    first_continuity: Continuity | None = None  # set if its file was empty when it was opened
    overdue_since: float | None = None  # when its file was seen to have lines that it has not given
    adjacent: bool = False  # no file can lie between the one before and this one


class FollowSource(PollSource):
    """The API does not announce a rotation, but a probe shows the current file's first stamp.

    A probe that still shows our file confirms what came before it. One that shows another opens
    a follow on that file at once, and the old follow is drained up to where the new file begins.
    """

    smallest_file = 64 << 10  # we assume that no kubelet rotates a smaller one

    def __init__(
        self,
        api: LogApi,
        assembler: LogAssembler,
        on_data: OnData,
        interval: float,
        slots: FollowSlots,
        clock: Callable[[], float] = timestamp,
    ) -> None:
        super().__init__(api, assembler, on_data, interval, clock)
        self._slots = slots
        self._follows: deque[_Follow] = deque()
        self._probed = 0.0
        self._probe_until = 0.0
        self._empty_until = 0.0  # how long the file after a followed one is known to be empty
        self._failures = 0
        self._poll_until = 0.0

    @property
    def name(self) -> str:
        return "api" if self._clock() >= self._poll_until else "poll"

    async def step(self) -> float:
        if not self._follows and self._slots.free <= 0:
            self._poll_until = self._clock() + self._interval
        polling = not self._follows and self._clock() < self._poll_until
        try:
            return await (super().step() if polling else self._follow_step())
        except JobtapeError:
            if polling:  # so following was not the trouble
                self._failures, self._poll_until = _FAILURES_BEFORE_POLLING - 1, 0
            else:
                self._note_failure()
            await self.close()
            raise

    async def confirm(self) -> None:
        if (
            self._reading_one
            and self._assembler.unconfirmed
            and await self._confirm_by_probe() != self._assembler.file
        ):
            self._probe_until = self._clock() + _ROTATION_DUE_SECONDS  # the steps see to it

    async def catch_up(self) -> None:
        await self._wind_down()
        await super().catch_up()

    async def read_to_end(self, finished: float) -> None:
        await self._wind_down()
        await super().read_to_end(finished)

    async def close(self) -> None:
        until = self._clock() + _CLOSING_SECONDS  # a log that still flows has no end to wait for
        try:
            with suppress(JobtapeError):  # what has arrived may be the last words of a deleted pod
                while self._reading_one and self._assembler.unconfirmed < _MAX_UNCONFIRMED_BYTES:
                    if not await self._read(0) or self._clock() > until:
                        break
        finally:
            while self._follows:
                self._retire()

    @property
    def _reading_one(self) -> bool:
        return len(self._follows) == 1 and self._follows[0].identified

    def _last_continuity(self, finished: float) -> Continuity:
        watched = finished < self._empty_until + SHORTEST_FILE_SECONDS
        return SEAM if watched and not self._assembler.unconfirmed else ROTATED

    def _saw_empty(self, when: float) -> None:
        super()._saw_empty(when)
        if 0 < when - self._empty_until < SHORTEST_FILE_SECONDS:
            self._empty_until = when

    async def _follow_step(self) -> float:
        if not self._follows:
            await self._add(resuming=True)
        follow, read = self._follows[0], 0
        if follow.identified or await self._await_first_bytes(follow):
            read = await self._read(0)
            await self._probe_if_due()
        if len(self._follows) > 1:
            await self._hand_over()
            return 0 if read else 0.05
        if read:
            return 0 if read >= 1 << 16 else 0.1
        now = self._clock()
        if not follow.stream.ended and now - follow.heard < _IDLE_SECONDS:
            return 0.5
        await (self._wind_down() if self._assembler.unconfirmed else self.close())
        if now - follow.opened >= READ_TIMEOUT_SECONDS:
            self._failures = 0
            return 0
        self._note_failure()
        return min(0.5 * self._failures, 2)

    async def _await_first_bytes(self, follow: _Follow) -> bool:
        stream = follow.stream
        while not stream.head and await stream.fill(0 if follow.first_continuity else 0.3):
            pass
        asked = self._clock()
        if stream.head:
            await self._identify(stream, follow.first_continuity)
            follow.identified = True
        elif follow.first_continuity is None or asked - self._probed >= EMPTY_CHECK_SECONDS:
            self._probed = asked
            if await self._current_file() is None:
                self._saw_empty(asked)
                # An empty file is never rotated, so this stream will begin at its first line.
                follow.first_continuity = (
                    follow.first_continuity or self._assembler.start_proof.judge(b"")
                )
            elif follow.overdue_since is None:
                follow.overdue_since = asked
            elif asked - follow.overdue_since > READ_TIMEOUT_SECONDS:
                raise NodeError("A request to follow the log gives none of its lines.")
        return follow.identified

    async def _read(self, seconds: float) -> int:
        follow = self._follows[0]
        while not follow.stream.head and await follow.stream.fill(seconds):
            pass
        offset, data = follow.stream.take()
        if data:
            self._assembler.feed(offset, data)
            await self._on_data()
            follow.heard = self._clock()
        return len(data)

    async def _wind_down(self) -> None:
        """Take from the follows what a new request could not give, and close them."""
        try:
            if self._follows and not self._follows[0].identified:
                await self._await_first_bytes(self._follows[0])
            if not (self._follows and self._follows[0].identified):
                return
            current = await self._probe_for_rotation()
            while len(self._follows) > 1:
                await self._read(_DRAINED_SECONDS)
                await self._hand_over()
            while current is None and self._assembler.unconfirmed < _MAX_UNCONFIRMED_BYTES:
                if not await self._read(_DRAINED_SECONDS):
                    await self._confirm_by_probe()
                    break
        finally:
            await self.close()

    async def _probe_if_due(self) -> None:
        now, unconfirmed = self._clock(), self._assembler.unconfirmed
        if unconfirmed >= self.smallest_file // 4 or len(self._follows) > 1:
            self._probe_until = now + _ROTATION_DUE_SECONDS
        due = now < self._probe_until and now - self._probed >= 1
        if (
            due or unconfirmed >= _MAX_UNCONFIRMED_BYTES
        ) and await self._probe_for_rotation() is None:
            self._probe_until = now + _ROTATION_DUE_SECONDS
        if self._assembler.unconfirmed >= 2 * _MAX_UNCONFIRMED_BYTES:
            raise NodeError("The log was rotated while the follow lagged far behind.")

    async def _probe_for_rotation(self) -> str | None:
        """Confirm what was read, or follow the next file. Returns the current one."""
        current, newest = await self._confirm_by_probe(), self._follows[-1]
        if current not in (None, newest.stream.file) and len(self._follows) < _MAX_STREAMS:
            follow = await self._add(resuming=False)
            follow.adjacent = self._clock() - newest.current_at < SHORTEST_FILE_SECONDS
            if await follow.stream.first_stamp() in (None, newest.stream.file):
                raise NodeError("The node's replies do not agree on which file is current.")
            await self._api.check_instance(newest.stream.file)
            follow.identified = True
        return current

    async def _confirm_by_probe(self) -> str | None:
        follows, end = list(self._follows), self._assembler.end
        anchor, newest = follows[0].stream.anchor, follows[-1]
        self._probed = asked = self._clock()
        current = await self._current_file()
        just_emptied = current is None and self._clock() - newest.current_at < SHORTEST_FILE_SECONDS
        if follows == list(self._follows) and (just_emptied or current == newest.stream.file):
            newest.current_at = asked
            if len(follows) == 1:
                self._assembler.confirm(end)
                self._anchor = anchor
                self._empty_until = asked if just_emptied else 0
        return current

    async def _current_file(self) -> str | None:
        return await first_stamp_of(await self._api.open(limit_bytes=PROBE_BYTES))

    async def _hand_over(self) -> None:
        assembler, (old, new, *_) = self._assembler, self._follows
        await new.stream.peek_two_lines()
        followed, mid_line = assembler.unconfirmed_bytes()
        start = assembler.end - len(followed)
        handover = find_handover(followed, new.stream.head, mid_line=mid_line)
        met = handover.crossed and handover.exact
        silent = self._clock() - max(old.heard, new.opened) >= _DRAINED_SECONDS
        done = (
            handover.crossed or old.stream.ended or silent or len(followed) > _MAX_UNCONFIRMED_BYTES
        )
        # A follow that lags has a backlog. One without it cannot have passed a whole file by.
        if not new.adjacent and handover.length < self.smallest_file and not assembler.is_loose:
            if not done:
                return
            new.adjacent = met
        if not new.adjacent:
            assembler.mark_loose()
        if not done:
            assembler.confirm(start + followed.rfind(b"\n", 0, -1) + 1)
            return
        assembler.truncate(start + handover.length)
        assembler.confirm(assembler.end)
        assert new.stream.file is not None
        self._enter(new.stream.file, SEAM if new.adjacent and met else ROTATED)
        self._retire()
        new.heard = self._clock()

    async def _add(self, *, resuming: bool) -> _Follow:
        asked = self._clock()
        self._slots.free -= 1  # before the wait, in which other pods would take it too
        try:
            stream = await self._open(follow=True, resuming=resuming)
        except BaseException:
            self._slots.free += 1
            raise
        self._follows.append(_Follow(stream, self._clock(), self._clock(), current_at=asked))
        return self._follows[-1]

    def _retire(self) -> None:
        self._slots.free += 1
        self._follows.popleft().stream.close()

    def _note_failure(self) -> None:
        self._failures += 1
        if (excess := self._failures - _FAILURES_BEFORE_POLLING) >= 0:
            self._poll_until = self._clock() + 5 * 2 ** min(excess, 6)
