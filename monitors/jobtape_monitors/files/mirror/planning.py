"""Decides whether and how a changed file is stored now. No I/O."""

import stat
from collections.abc import Iterable
from typing import NamedTuple

from jobtape_archive.common import clock
from jobtape_archive.format.files.entry import FileEntry, State
from jobtape_monitors.files.file_status import Stat
from jobtape_monitors.files.mirror.ledger import MirrorLedger
from jobtape_monitors.files.options import OutputOptions
from jobtape_monitors.files.settling import LONG_SETTLE_SECONDS, ChangeTracker, Ending

_SMALL_WRITE = 4096
LARGE = 8 * 2**20


class Copy(NamedTuple):
    """The plan for storing one file in one pass."""

    path: str
    found: Stat
    state: State
    may_append: bool = False  # if the stored copy proves to be its start
    may_send_whole: bool = True
    beside_whole: bool = False  # keep the earlier whole copy too, while this one may be unfinished
    trusted: bool = False  # doubtful, but more likely finished than truncated
    is_newly_seen: bool = False  # it is not yet known whether it grows


class _RateLimit:
    """Rate-limits the work on each file, to an average of `rate` bytes a second."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._last: dict[str, tuple[float, int]] = {}  # when, and for how many bytes

    def note(self, path: str, size: int, began: float) -> None:
        self._last[path] = began, size

    def allows(self, path: str, size: int) -> bool:
        began, last_size = self._last.get(path, (0, 0))
        return clock.monotonic() - began >= min(size, last_size) / self._rate

    def forget_expired(self) -> None:
        self._last = {p: last for p, last in self._last.items() if not self.allows(p, last[1])}


class Planner:
    """Plans each changed file, from how long it has been unchanged and when it was last sent."""

    def __init__(self, ledger: MirrorLedger, options: OutputOptions) -> None:
        self.tracker = ChangeTracker()
        self.rereading = _RateLimit(options.reread_rate)
        self.resending = _RateLimit(options.partial_rate)
        self._ledger, self._options = ledger, options

    def keep_only(self, paths: Iterable[str]) -> None:
        self.tracker.keep_only(paths)
        self.rereading.forget_expired()
        self.resending.forget_expired()

    def plan(self, path: str, found: Stat, ending: Ending) -> Copy | None:
        """Decide how to store a changed file, or return None to leave it for a later pass."""
        if not stat.S_ISREG(found.mode):
            return Copy(path, found, "whole")
        manifest = self._ledger.manifest
        stored = manifest.files.get(path)
        latest = manifest.unsettled.get(path) or stored
        whole = stored.joined if stored and stored.sha256 and stored.state == "whole" else None
        truncated = whole is not None and _looks_truncated(found.size, whole.size)
        appends = path not in self._ledger.uncertain and _may_extend(found, latest)
        if ending == "running" and appends and not self.rereading.allows(path, found.size):
            return None
        settle = LONG_SETTLE_SECONDS if truncated else self._options.settle_seconds
        if ending == "succeeded" or self._quiet_seconds(path, found) >= settle:
            return Copy(path, found, "whole", appends and latest is stored)
        if ending != "running":
            trusted = ending == "unknown" and not truncated
            return Copy(path, found, "doubtful", appends, True, bool(whole), trusted)
        seen = self.tracker.observe(path, found.stamp, found.size)
        appends = appends and latest is not None and found.size > latest.joined.size
        # A large file takes long to send, so it does not wait a pass to show that it grows.
        newly_seen = seen.is_first and not latest and found.size > LARGE
        is_new = not latest or latest.stamp != found.stamp
        sends = (seen.grew or newly_seen) and is_new and self.resending.allows(path, found.size)
        if not (appends or sends):
            return None
        return Copy(path, found, "partial", appends, sends, bool(whole), is_newly_seen=newly_seen)

    def _quiet_seconds(self, path: str, found: Stat) -> float:
        now = clock.timestamp()
        return self.tracker.quiet_seconds(path, found.stamp, found.size, found.mtime_ns, now)


def _may_extend(found: Stat, stored: FileEntry | None) -> bool:
    """Tell whether it is worth checking that a file begins with its stored copy."""
    if not stored or not stored.sha256:
        return False
    if found.size == stored.joined.size:  # it may have settled, or only been touched
        return bool(stored.grown) or stored.state != "whole" or found.size > LARGE
    return found.size > stored.joined.size


def _looks_truncated(size: int, earlier: int) -> bool:
    """Tell whether a rewrite may be under way. A small file is written at once, or is empty."""
    return size < earlier - _SMALL_WRITE or size == 0 < earlier
