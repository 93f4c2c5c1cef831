"""Tracks how long a file or a checkpoint has been unchanged, to tell if it is finished. No I/O."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from jobtape_archive.common import clock

Ending = Literal["running", "succeeded", "failed", "unknown"]
"""The job's state. It is `unknown` when the job has ended and its exit code was not seen."""

LONG_SETTLE_SECONDS = 30.0  # the wait for a file that looks truncated
_JITTER_SECONDS = 0.1  # between the readings of two clocks


class Observation(NamedTuple):
    """How a file stood when its stamp was last seen to change."""

    stamp: int
    size: int
    unchanged_since: float  # by the monotonic clock
    grew: bool  # it is larger than at the previous stamp
    is_first: bool  # no stamp was seen before


class ChangeTracker:
    """Remembers how long each file or checkpoint has stayed unchanged, whatever the clock does."""

    def __init__(self) -> None:
        self._seen: dict[str, Observation] = {}
        self._least_offset = _clock_offset()

    def observe(self, path: str, stamp: int, size: int) -> Observation:
        before = self._seen.get(path)
        if before is None or before.stamp != stamp:
            grew = before is not None and size > before.size
            self._seen[path] = Observation(stamp, size, clock.monotonic(), grew, before is None)
        return self._seen[path]

    def quiet_seconds(self, path: str, stamp: int, size: int, mtime_ns: int, now: float) -> float:
        """Return the seconds since a file changed, by its mtime or, if longer, by our scans."""
        if (age := now - self._stepped_forward() - mtime_ns / 1e9) >= LONG_SETTLE_SECONDS:
            return age
        return max(age, clock.monotonic() - self.observe(path, stamp, size).unchanged_since)

    def forget(self, path: str) -> None:
        self._seen.pop(path, None)

    def keep_only(self, paths: Iterable[str]) -> None:
        self._stepped_forward()
        self._seen = {path: self._seen[path] for path in paths if path in self._seen}

    def _stepped_forward(self) -> float:
        """Return by how much the clock's steps may have made an mtime look older than it is."""
        offset = _clock_offset()
        self._least_offset = min(self._least_offset, offset)
        step = offset - self._least_offset
        return step if step > _JITTER_SECONDS else 0


def _clock_offset() -> float:
    return clock.timestamp() - clock.monotonic()
