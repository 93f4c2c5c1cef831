"""Reads a log by asking the API, again and again, for its last lines."""

from typing import Protocol

from jobtape_archive.common.clock import timestamp
from jobtape_archive.format.logs import stamps
from jobtape_monitors.logs.api.handover import find_handover
from jobtape_monitors.logs.api.stream import Anchor, Reply, Stream
from jobtape_monitors.logs.api.text import NodeError
from jobtape_monitors.logs.assembler import LogAssembler, OnData
from jobtape_monitors.logs.continuity import PROVED, ROTATED, Continuity

EMPTY_CHECK_SECONDS = 2.0  # between looks at a log that is still empty, which prove its start
_SPARE_LINES = 20
_MARGIN = 1.5  # a poll asks for this many times the lines that the last one found
_MAX_FINAL_READS = 5


class LogApi(Protocol):
    """The log API, for one container instance."""

    async def open(
        self, *, follow: bool = False, tail_lines: int | None = None, limit_bytes: int | None = None
    ) -> Reply: ...

    async def check_instance(self, known_file: str | None) -> None:
        """Raise if the last request may have reached another instance."""


class PollSource:
    """Reads a log from requests that end at once. To it, a rotation is always a gap."""

    def __init__(self, api: LogApi, log: LogAssembler, on_data: OnData, interval: float) -> None:
        self._api, self._log, self._on_data, self._interval = api, log, on_data, interval
        self._anchor: Anchor | None = None  # always within the confirmed bytes
        self._recent_lines = 0

    @property
    def name(self) -> str:
        return "poll"

    async def step(self) -> float:
        began = timestamp()
        await self._poll()
        interval = self._interval if self._log.file else min(self._interval, EMPTY_CHECK_SECONDS)
        return max(interval - (timestamp() - began), 0.1)

    async def confirm(self) -> None:
        """Do nothing: a reply that does not follow stays in one file, and is confirmed at once."""

    async def catch_up(self) -> None:
        await self._poll()

    async def read_to_end(self, finished: float) -> None:
        # A reply can be cut and still end cleanly. Two that end at one place are believed.
        before = await self._poll(finished)
        for _ in range(_MAX_FINAL_READS):
            self._recent_lines = 0  # the container prints no more
            end = await self._poll(finished)
            if end == before and end in (None, self._log.end):
                break
            before = end
        else:
            raise NodeError("The node's replies do not agree on where the log ends.")
        if end is not None:
            self._log.finish(PROVED)
            return
        await self._api.check_instance(self._log.file)
        if self._log.file is None:
            self._log.finish(self._log.start_proof.judge_empty(finished))
        else:
            self._log.finish(self._end_after_rotation(finished))

    async def close(self) -> None:
        """Do nothing: no reply is kept open."""

    def _end_after_rotation(self, finished: float) -> Continuity:
        """Judge the end of a log whose last file, after a rotation, stayed empty."""
        return ROTATED

    async def _poll(self, finished: float | None = None) -> int | None:
        """Read to the end of the current file, and return that offset. None if it is empty."""
        asked, lines, file = timestamp(), 0, self._log.file
        stream = await self._open(follow=False)
        try:
            if await stream.first_stamp() is None:
                self._saw_empty(min(asked, finished or asked))
                return None
            await self._identify(stream)
            while stream.head or await stream.more():
                offset, data = stream.take()
                lines += data.count(b"\n", max(self._log.end - offset, 0))
                self._log.feed(offset, data)
                self._log.confirm(stream.offset)
                self._anchor = stream.anchor
                await self._on_data()
            return stream.offset
        finally:
            if stream.file and stream.file != file:  # these lines took the file's whole life
                age = asked - stamps.epoch(stream.file)
                lines = int(lines * self._interval / age) if age > self._interval else lines
            self._recent_lines = max(lines, self._recent_lines // 2)
            stream.close()

    async def _open(self, *, follow: bool, resuming: bool = True) -> Stream:
        """Open a stream that begins at the anchor if that can be found, else at its file's start.

        sinceTime would cost the node a scan of the whole file, and hide lines whose stamps step
        back. tailLines does neither.
        """
        if resuming and self._log.file and self._anchor and self._anchor.offset:
            needed = self._anchor.lines + int(_MARGIN * self._recent_lines) + _SPARE_LINES
            for lines in (needed, 32 * needed):
                stream = Stream(await self._api.open(follow=follow, tail_lines=lines))
                try:
                    if await stream.find(self._log.file, self._anchor, lines):
                        return stream
                except BaseException:
                    stream.close()
                    raise
                stream.close()
        return Stream(await self._api.open(follow=follow))

    async def _identify(self, stream: Stream) -> None:
        """Bring the assembler to the file of a new stream, which has its first bytes."""
        log = self._log
        if stream.file == log.file:
            log.forget_unfinished_line()
            log.confirm(log.end)
            return
        await self._api.check_instance(log.file)
        if log.unconfirmed:
            await stream.peek_two_lines()
            followed, mid_line = log.unconfirmed_bytes()
            handover = find_handover(followed, stream.head, mid_line=mid_line)
            log.truncate(log.end - len(followed) + handover.length)
        self._enter(stream, None if log.file is None else ROTATED)

    def _enter(self, stream: Stream, continuity: Continuity | None) -> None:
        assert stream.file is not None
        self._log.enter(stream.file, continuity)
        self._anchor = None

    def _saw_empty(self, when: float) -> None:
        if self._log.file is None:
            self._log.start_proof.saw_empty(when)
