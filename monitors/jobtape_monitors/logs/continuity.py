"""Decides whether one stretch of a log is proved to follow another, or to be the log's start."""

import math
from typing import NamedTuple

from jobtape_archive.common.clock import timestamp
from jobtape_archive.format.logs import stamps
from jobtape_archive.format.logs.links import LinkKind


class Continuity(NamedTuple):
    """The kind and the reason of a link whose two positions are not known yet."""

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

_STATUS_SECONDS = 2.5  # a start is given in whole seconds, and a status takes one more to arrive
# How long a log may go unwatched before its start is declared a gap. The time is measured from the
# container's start, or from a request that found the log empty. A recorder that started with the
# container gets longer for its first request.
_FROM_START_SECONDS = 5
_FROM_EMPTY_REPLY_SECONDS = 10
_SLOW_RECORDER_SECONDS = 30
_SAMPLE_BYTES = 256 << 10


class StartProof:
    """Judges whether the first log file that we see is the container's first.

    The API does not say. An empty file was either never written, or has just replaced a full one.
    So the start is proved only if the container was never unwatched for long enough to fill a file
    and have it rotated. Each request that finds the log empty before the deadline extends the
    deadline.
    """

    enough_to_rotate = 256 << 10

    def __init__(self, started: float, recording_since: float = math.inf) -> None:
        self.started = started
        self.first_file: str | None = None  # known to a follow that was open before its first line
        self.deadline = self._line_deadline = started + _FROM_START_SECONDS
        slow_deadline = started + _SLOW_RECORDER_SECONDS
        if recording_since <= started + _STATUS_SECONDS and timestamp() <= slow_deadline:
            self.deadline = slow_deadline
        self._empty_at = -math.inf

    def saw_empty(self, asked: float) -> None:
        """Record that a request sent at the time `asked` has just found the log empty."""
        if self._empty_at < asked <= self.deadline:
            self.deadline = asked + _FROM_EMPTY_REPLY_SECONDS
            self._line_deadline = min(timestamp(), self.deadline) + _FROM_EMPTY_REPLY_SECONDS
        self._empty_at = max(self._empty_at, asked)

    def request_failed(self) -> None:
        """Withdraw a slow recorder's extra time, if no request has found the log empty yet."""
        if self._empty_at == -math.inf:
            self.deadline = self.started + _FROM_START_SECONDS

    def judge_empty(self, finished: float) -> Continuity:
        """Judge a log that is empty after its container has exited, when nothing rotates it.

        A follow that ended with no bytes adds nothing: a reply can be cut and still end cleanly.
        """
        return PROVED if finished <= self.deadline else LATE_START

    def judge(self, first_bytes: bytes) -> Continuity:
        """Judge a file by when its first line came, and by how fast its lines then come."""
        head = first_bytes[:_SAMPLE_BYTES]
        if (file := head[: stamps.STAMP].decode()) == self.first_file:
            return PROVED
        first = stamps.epoch(file)
        last = stamps.epoch(stamps.last_stamp(head[: head.rfind(b"\n") + 1] or head, None))
        if -math.inf < self._empty_at < first + SHORTEST_FILE_SECONDS:
            unwatched, too_short = first - self._empty_at, float(SHORTEST_FILE_SECONDS)
            deadline = self._line_deadline
        else:
            unwatched, too_short = first - self.started, _STATUS_SECONDS
            deadline = self.started + _FROM_START_SECONDS
        bytes_per_second = len(head) / max(last - first, 0.25)
        if unwatched > too_short and unwatched * bytes_per_second >= self.enough_to_rotate:
            return ROTATED
        return PROVED if first <= deadline else LATE_START
