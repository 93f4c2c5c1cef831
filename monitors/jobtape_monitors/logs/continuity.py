"""How sure we are that one stretch of a log follows another, or is its start."""

from typing import NamedTuple

from jobtape_archive.format.logs import stamps
from jobtape_archive.format.logs.links import LinkKind


class Continuity(NamedTuple):
    kind: LinkKind
    reason: str = ""
    detail: str = ""


PROVED = Continuity("proved")
SEAM = Continuity("seam", "rotated")
ROTATED = Continuity("gap", "rotated")
LATE_START = Continuity("gap", "late-start")
POD_GONE = Continuity("gap", "pod-gone")

# The kubelet looks for files to rotate no more often than this, however it is configured.
SHORTEST_FILE_SECONDS = 3

_BLIND_SECONDS = 2.5  # a start is given in whole seconds, and a status takes one more to arrive
_QUIET_START_SECONDS = 5
_QUIET_WATCHED_SECONDS = 10
EMPTY_CHECK_SECONDS = 2.0
_SAMPLE_BYTES = 256 << 10


class StartProof:
    """Judges whether the first file that we see is the container's first.

    The API does not say. It is taken to be if the container had next to no time, unwatched, in
    which to fill another one.
    """

    enough_to_rotate = 256 << 10

    def __init__(self, started: float) -> None:
        self.started = started
        self._empty_at: float | None = None
        self._so_far = PROVED

    def saw_empty(self, now: float) -> None:
        self._so_far = self._after_silence(now, bytes_per_second=0)
        self._empty_at = now

    def judge(self, first_bytes: bytes) -> Continuity:
        if not first_bytes:
            return self._so_far
        head = first_bytes[:_SAMPLE_BYTES]
        first = stamps.epoch(head[: stamps.STAMP].decode())
        last = stamps.epoch(stamps.last_stamp(head[: head.rfind(b"\n") + 1] or head, None))
        return self._after_silence(first, len(head) / max(last - first, 0.25))

    def _after_silence(self, until: float, bytes_per_second: float) -> Continuity:
        if self._empty_at is not None and self._empty_at < until + SHORTEST_FILE_SECONDS:
            silence = until - self._empty_at
            blind, quiet = float(SHORTEST_FILE_SECONDS), _QUIET_WATCHED_SECONDS
        else:
            silence, blind, quiet = until - self.started, _BLIND_SECONDS, _QUIET_START_SECONDS
        if silence > blind and silence * bytes_per_second >= self.enough_to_rotate:
            return ROTATED
        return self._so_far if silence <= quiet else LATE_START
