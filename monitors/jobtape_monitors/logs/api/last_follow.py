"""Reads on from a follow that was open when the right to read the log was taken away.

The API server checks a right only when a request begins. `kubectl delete -f` removes a job's Role
just before the job's last words, and this follow is then the only way to them.
"""

import math

from jobtape_archive.common.clock import timestamp
from jobtape_monitors.logs.api.stream import Stream
from jobtape_monitors.logs.assembler import LogAssembler, OnData
from jobtape_monitors.logs.continuity import ROTATED, Continuity

_NO_RIGHTS = Continuity("seam", "no-rights")
_HOLD_SECONDS, _HOLD_BYTES = 10, 1 << 20  # in case the right comes back, and proves these bytes
_DRAINED_SECONDS = 2
_EXIT_LAG_SECONDS = 8  # by which the news of a container's exit may trail the end of its follow


class LastFollow:
    """Feeds the assembler with bytes that no probe can confirm. `ended` is infinite until then."""

    def __init__(
        self, stream: Stream, log: LogAssembler, on_data: OnData, *, in_time: bool
    ) -> None:
        self.ended = math.inf
        self._stream, self._log, self._on_data = stream, log, on_data
        self._in_time = in_time
        self._hold_until = timestamp() + _HOLD_SECONDS

    async def read(self, seconds: float) -> bool:
        """Take what comes within that time, and return whether anything did."""
        stream, log = self._stream, self._log
        await stream.fill_if_empty(seconds)
        if stream.file and stream.file != log.file:
            if self._in_time:
                log.start_proof.first_file = stream.file
            log.enter(stream.file, None if log.file is None else ROTATED)
        offset, data = stream.take()
        if data:
            log.feed(offset, data)
        if log.unconfirmed and (timestamp() > self._hold_until or log.unconfirmed > _HOLD_BYTES):
            log.mark_loose()
            log.confirm(log.end)
        if stream.ended:
            self.ended = min(self.ended, timestamp())
        await self._on_data()
        return bool(data)

    async def finish(self, finished: float) -> bool:
        """Read the rest of a container that has exited. Tell whether the follow lasted so long."""
        while await self.read(_DRAINED_SECONDS):
            pass
        if lasted := finished - _EXIT_LAG_SECONDS <= self.ended < math.inf:
            self._log.finish(_NO_RIGHTS)
        return lasted
