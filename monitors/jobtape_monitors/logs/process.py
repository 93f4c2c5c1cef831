"""Records the output of a local process, with timestamps like a container runtime's."""

from jobtape_archive.common import clock
from jobtape_archive.format import layout
from jobtape_archive.format.logs import stamps
from jobtape_archive.format.logs.links import LogSummary
from jobtape_archive.format.logs.segments import Chain
from jobtape_monitors.logs.assembler import LogAssembler
from jobtape_monitors.logs.continuity import PROVED, Continuity, StartProof
from jobtape_monitors.logs.moments import LAST_BYTES
from jobtape_monitors.logs.spool import Spool, SpoolBudget
from jobtape_monitors.monitor import Destination, Monitor, Summary

CONTAINER = "main"
_LONGEST_HELD = 16 << 10
_SPOOL_FULL = Continuity("gap", "spool-full")
_RECORDER_STOPPED = Continuity("gap", "recorder-stopped")


class ProcessLogMonitor(Monitor):
    """Records a process's output. A full spool causes a gap, as the process must not wait."""

    def __init__(self, budget: SpoolBudget, destination: Destination) -> None:
        store, pod, writer = destination
        folder = layout.chain_folder(pod.folder, CONTAINER, 0, writer)
        self._chain = Chain(folder, LogSummary(container=CONTAINER, instance=0))
        self._spool = Spool(store, budget)
        self._assembler = LogAssembler(StartProof(clock.timestamp()))
        self._held: dict[int, bytes] = {}  # each stream's unfinished line, so that two do not mix
        # How the next bytes follow the last ones, if they begin a new stretch.
        self._continuity: Continuity | None = PROVED
        self._mid_line = False
        self._written_at = 0  # the time of the latest bytes, in nanoseconds

    @property
    def unstored_bytes(self) -> int:
        return self._spool.unstored + self._assembler.unsealed

    def summarize(self, summary: Summary) -> None:
        summary.logs.append(self._chain.summary)

    async def write(self, stream: int, chunk: bytes, time_ns: int | None = None) -> None:
        """Take bytes that the process wrote at that time, or just now."""
        self._written_at = time_ns or clock.timestamp_ns()
        self.observer.printed(CONTAINER, self._written_at / 1e9, chunk[-LAST_BYTES:])
        text = self._held.pop(stream, b"") + chunk
        whole = text.rfind(b"\n") + 1
        if len(text) - whole < _LONGEST_HELD:
            text, self._held[stream] = text[:whole], text[whole:]
        if await self._spool.has_room():
            self._record(text)
        elif text:
            self._continuity = _SPOOL_FULL

    def declare_gap(self) -> None:
        """Record that output was lost here, because the recorder did not read it in time."""
        self._record_held()
        self._continuity = _RECORDER_STOPPED

    async def flush(self, *, final: bool = False, timeout: float | None = None) -> None:
        """Store what was written. Raises StoreError, and then keeps it for the next try."""
        self._seal(partial=True)
        await self._spool.drain()

    async def drain(self, *, exited: bool = False) -> None:
        self._record_held()
        self._assembler.finish(self._continuity or PROVED)

    async def close(self) -> None:
        await self._spool.close()

    def _record_held(self) -> None:
        for text in self._held.values():
            self._record(text)
        self._held.clear()

    def _record(self, text: bytes) -> None:
        if not text:
            return
        stamp = stamps.stamp_at(self._written_at)
        if self._continuity:
            self._assembler.enter(stamp, self._continuity)
            self._continuity, self._mid_line = None, False
        prefix = f"{stamp} ".encode()
        lines = text[:-1].replace(b"\n", b"\n" + prefix) + text[-1:]
        self._assembler.feed(self._assembler.end, lines if self._mid_line else prefix + lines)
        self._assembler.confirm(self._assembler.end)
        self._mid_line = not text.endswith(b"\n")
        self._seal(partial=False)

    def _seal(self, *, partial: bool) -> None:
        for piece in self._assembler.take(partial=partial):
            self._spool.add(self._chain, piece, "process")
