"""When a file or a checkpoint can be taken for finished. No I/O; time is passed in."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Ending = Literal["running", "succeeded", "failed", "unknown"]
"""How the job stands. It is `unknown` when the job has ended and its exit code was not seen."""

LONG_SETTLE_SECONDS = 30.0  # for what looks as if it had been cut short


class _Observation(NamedTuple):
    stamp: int
    size: int
    unchanged_since: float  # when this stamp was first seen
    first_seen: float  # when it was first seen to need work
    grew: bool  # from the stamp before


class ChangeTracker:
    """Remembers how long each file or checkpoint has stayed unchanged."""

    def __init__(self) -> None:
        self._seen: dict[str, _Observation] = {}

    def observe(self, path: str, stamp: int, size: int, now: float) -> _Observation:
        before = self._seen.get(path)
        if before is None:
            self._seen[path] = _Observation(stamp, size, now, now, grew=False)
        elif before.stamp != stamp:
            self._seen[path] = _Observation(stamp, size, now, before.first_seen, size > before.size)
        return self._seen[path]

    def quiet_seconds(self, path: str, stamp: int, size: int, mtime_ns: int, now: float) -> float:
        """Return the time since it changed, by its mtime or, if that is ahead, by our own looks."""
        if (age := now - mtime_ns / 1e9) >= LONG_SETTLE_SECONDS:
            return age
        return max(age, now - self.observe(path, stamp, size, now).unchanged_since)

    def forget(self, path: str) -> None:
        self._seen.pop(path, None)

    def keep_only(self, paths: Iterable[str]) -> None:
        self._seen = {path: self._seen[path] for path in paths if path in self._seen}
