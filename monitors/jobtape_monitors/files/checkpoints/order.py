"""Puts the checkpoints on disk in the order of their saving. No I/O.

A file's mtime is not enough: clocks are stepped, and a job moves between nodes whose clocks differ.
So each save gets a place when it is first seen. The place is its mtime, unless that would put it
before an earlier save. Places are stored with the parts, so they outlast a sidecar and a pod.
"""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from jobtape_archive.common import clock
from jobtape_archive.common.names import natural_key
from jobtape_archive.format.checkpoints.naming import counters, is_further, series
from jobtape_monitors.files.checkpoints.file_set import FileSet
from jobtape_monitors.files.checkpoints.steady import SLACK_NS, SteadyClock

_NEXT = timedelta(microseconds=1)


class _Place(NamedTuple):
    order: datetime
    name: str
    listing: frozenset[tuple[str, int, int]] = frozenset()
    content: tuple[int, int] = (0, 0)  # its time and size, which a copy or a rename keeps


class SaveOrder:
    """Remembers the place of each checkpoint on disk."""

    def __init__(self, times: SteadyClock, process_started: float) -> None:
        # A stored part, or the restore, has listed the older saves on this disk.
        self.knows_this_disk = False
        self.found_at_first: set[str] = set()  # the versions in the first scan
        self._times, self._process_started_ns = times, process_started * 1e9
        self._newest = _Place(datetime.min.replace(tzinfo=UTC), "")
        self._places: dict[str, _Place] = {}  # by id
        self._stored: dict[str, datetime] = {}  # by version
        self._saved_before: dict[str, datetime] = {}  # by version: a place that it comes before
        self._last_scan_ns: int | None = None

    def learn(self, name: str, version: str, order: datetime, older: Iterable[str]) -> None:
        """Take note of a save that was stored or restored."""
        self._stored[version] = order
        self._places = {}  # the existing places were assigned without this save
        self._newest = max(self._newest, _Place(order, name), key=lambda place: place.order)
        for each in older:
            self._saved_before[each] = min(order, self._saved_before.get(each, order))

    def of(self, found: FileSet) -> datetime:
        return self._places[found.id].order

    def arrange(
        self, sets: list[FileSet], stored_as: Callable[[FileSet], datetime | None]
    ) -> list[FileSet]:
        """Give each new save its place, and return them all, the oldest first."""
        if self._last_scan_ns is None:
            self.found_at_first = {found.version for found in sets}
        before, self._places = self._places, {}
        copied = {place.content: place.order for place in before.values()}
        new = []
        for found in sets:
            was = before.get(found.id)
            order = stored_as(found) or self._stored.get(found.version)
            if not order and was and found.listing() <= was.listing:  # unchanged, or being deleted
                order = was.order
            if order := order or (None if was else copied.get((found.mtime_ns, found.size))):
                self._place(found, order)
            else:
                new.append(found)
        for found in self._sorted(new):
            self._place(found, self._new_order(found))
        self._last_scan_ns = self._now_ns()
        return sorted(sets, key=lambda found: (self.of(found), natural_key(found.name)))

    def _place(self, found: FileSet, order: datetime) -> None:
        place = _Place(order, found.name, frozenset(found.listing()), (found.mtime_ns, found.size))
        self._places[found.id] = place
        self._newest = max(place, self._newest, key=lambda place: place.order)

    def _new_order(self, found: FileSet) -> datetime:
        newest = self._newest
        if later := self._saved_before.get(found.version):
            return min(found.modified, later - _NEXT)
        if found.modified > newest.order:
            return found.modified
        # Its mtime says that it is old, but the clock that dated the newest save may be ahead.
        written = self._times.steady(self._times.last_write(found))
        is_of_this_job = self._process_started_ns <= written <= self._now_ns() + SLACK_NS
        has_appeared = found.version not in self.found_at_first and not is_further(
            newest.name, found.name
        )
        is_new = is_of_this_job or has_appeared or self.knows_this_disk
        return (
            newest.order + _NEXT
            if is_new or is_further(found.name, newest.name)
            else found.modified
        )

    def _now_ns(self) -> int:
        return clock.timestamp_ns() - self._times.shift_ns

    def _sorted(self, new: list[FileSet]) -> list[FileSet]:
        """Sort saves that were first seen together: by time, unless their times cannot be right."""
        times = self._times
        written = {found.id: times.steady(times.last_write(found)) for found in new}
        changed = {
            found.id: max(times.steady(file.ctime_ns) for file in found.files.values())
            for found in new
        }
        now, since = self._now_ns(), self._last_scan_ns
        is_plausible = all(
            (since or changed[key]) - SLACK_NS <= time <= now + SLACK_NS
            for key, time in written.items()
        )
        if is_plausible:
            return sorted(new, key=lambda found: (written[found.id], natural_key(found.name)))
        if len({series(found.name) for found in new}) == 1:
            return sorted(new, key=lambda found: (counters(found.name), written[found.id]))
        return sorted(
            new, key=lambda f: (written[f.id] if since is None else changed[f.id], f.name)
        )
