"""Corrects file times for clock steps, so that they still show what was written first."""

from collections.abc import Iterable, Iterator

from jobtape_archive.common import clock
from jobtape_monitors.files.checkpoints.file_set import FileSet

SLACK_NS = 5 * 10**9  # a file server has a clock of its own
_SMALLEST_STEP_NS = 10**9


class SteadyClock:
    """Notices each step by comparing the time of day with the monotonic clock."""

    def __init__(self) -> None:
        self.shift_ns = 0  # the sum of all steps so far
        self._shift_when_written: dict[int, int] = {}  # by file time, for those before a step
        self._last_clocks = _read_clocks()

    def update(self, sets: Iterable[FileSet]) -> None:
        """Take the latest scan. If the clock has stepped, note which times are from before."""
        (was, was_monotonic), (now, monotonic) = self._last_clocks, _read_clocks()
        self._last_clocks, elapsed = (now, monotonic), monotonic - was_monotonic
        if abs(step := now - was - elapsed) < _SMALLEST_STEP_NS:
            return
        since_the_step = range(now - elapsed - _SMALLEST_STEP_NS, now + _SMALLEST_STEP_NS)
        self._shift_when_written = {
            time: self.shift_at(time)
            for time in _times(sets)
            if time in self._shift_when_written or time not in since_the_step
        }
        self.shift_ns += step

    def shift_at(self, time_ns: int) -> int:
        """Return how far the clock had stepped when a file got this time."""
        return self._shift_when_written.get(time_ns, self.shift_ns)

    def steady(self, time_ns: int) -> int:
        """Return the time that a file would have got if the clock had never stepped."""
        return time_ns - self.shift_at(time_ns)

    def is_ahead(self, time_ns: int) -> bool:
        """Tell whether a time is in the future, as it is after a clock step that we did not see."""
        return self.steady(time_ns) > clock.timestamp_ns() - self.shift_ns + SLACK_NS

    def last_write(self, found: FileSet) -> int:
        """Return the time, as on disk, of the file that was written last."""
        return max((file.mtime_ns for file in found.files.values()), key=self.steady)


def _read_clocks() -> tuple[int, int]:
    return clock.timestamp_ns(), int(clock.monotonic() * 1e9)


def _times(sets: Iterable[FileSet]) -> Iterator[int]:
    for found in sets:
        pointers = (pointer.status for pointer in found.pointers)
        for status in (*found.files.values(), *found.folders.values(), *pointers):
            yield from (status.mtime_ns, status.ctime_ns)
