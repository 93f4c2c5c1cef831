"""When a file or a checkpoint can be taken for finished. No I/O; time is passed in."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Ending = Literal["running", "succeeded", "failed", "unknown"]
"""How the job stands. It is `unknown` when the job has ended and its exit code was not seen."""

PATIENCE = 30.0  # seconds of quiet, for what looks as if it had been cut short
_NOISE = 4096


def looks_cut(size: int, earlier: int) -> bool:
    """A rewrite in place passes through every smaller size. A small file is written at once."""
    return size < earlier - _NOISE or size == 0 < earlier


class Sighting(NamedTuple):
    stamp: int
    size: int
    since: float  # when this stamp was first seen
    first: float  # when it was first seen to need work
    grew: bool  # from the stamp before


class Watch:
    """Remembers how long each thing has looked the same."""

    def __init__(self) -> None:
        self._seen: dict[str, Sighting] = {}

    def see(self, path: str, stamp: int, size: int, now: float) -> Sighting:
        before = self._seen.get(path)
        if before is None:
            self._seen[path] = Sighting(stamp, size, now, now, grew=False)
        elif before.stamp != stamp:
            self._seen[path] = Sighting(stamp, size, now, before.first, size > before.size)
        return self._seen[path]

    def quiet(self, path: str, stamp: int, size: int, mtime_ns: int, now: float) -> float:
        """Seconds without a change, by its own time or, if that is in the future, by ours."""
        age = now - mtime_ns / 1e9
        return age if age >= PATIENCE else max(age, now - self.see(path, stamp, size, now).since)

    def forget(self, path: str) -> None:
        self._seen.pop(path, None)

    def keep_only(self, paths: Iterable[str]) -> None:
        self._seen = {path: self._seen[path] for path in paths if path in self._seen}
