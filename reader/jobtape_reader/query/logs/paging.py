"""Pages through several logs, merged by time. A `Cut` is the only state between two pages."""

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import tee
from typing import NamedTuple

from jobtape_archive.common.tasks import in_shared_threads
from jobtape_archive.format.logs.listing import StoredLog
from jobtape_archive.format.logs.pages import (
    LOG_END,
    Bookmark,
    Line,
    LogPages,
    is_full_page,
    one_page,
)
from jobtape_reader.query.logs.items import LogOrigin
from jobtape_reader.query.logs.places import Cut, LineId, LogId

_Lines = dict[LogId, list[Line]]


class RunLine(NamedTuple):
    origin: LogOrigin
    line: Line

    @property
    def id(self) -> LineId:
        return LineId(LogId.of(self.origin), self.line.bookmark)


class Page(NamedTuple):
    """Some lines, and the places before and after them."""

    lines: list[RunLine]
    start: Cut
    end: Cut
    has_earlier: bool
    has_later: bool  # as far as is stored now


def pages_of(origin: LogOrigin, log: StoredLog) -> LogPages:
    links = origin.pod.links(origin.container, origin.instance)
    return LogPages(log, links, recording=origin.pod.recording)


class MergedLogs:
    """Reads pages of merged logs. Each log keeps its order, and a late line appears once."""

    def __init__(self, logs: Sequence[tuple[LogOrigin, StoredLog]], count: int) -> None:
        self._origins = {LogId.of(origin): origin for origin, _ in logs}
        self._pages = {LogId.of(origin): pages_of(origin, log) for origin, log in logs}
        self._count = count

    def after(self, cut: Cut) -> Page:
        """Return the page that follows a cut. A log not in the cut is read from its start."""
        start = {log: cut.get(log) for log in self._pages}
        return self._forwards(start, self._following(start))

    def before(self, cut: Cut) -> Page:
        end = {log: cut.get(log) for log in self._pages}
        return self._backwards(end, self._preceding(end))

    def around(self, place: LineId | datetime | None) -> Page:
        """Return the lines on both sides of a line or a time, or else the last ones."""
        time = place.bookmark.time if isinstance(place, LineId) else place
        starts: dict[LogId, Bookmark | datetime | None] = dict.fromkeys(
            self._pages, time or LOG_END
        )
        if isinstance(place, LineId) and place.log in starts:
            starts[place.log] = place.bookmark.just_before()
        following = self._following(starts)
        cut: Cut = {
            log: lines[0].bookmark.just_before() if lines else LOG_END
            for log, lines in following.items()
        }
        preceding = self._preceding(cut)
        for log, lines in preceding.items():
            if cut[log] == LOG_END and not self._origins[log].pod.is_settled:  # it may grow
                cut[log] = lines[-1].bookmark if lines else None
        first, second = self._backwards(cut, preceding), self._forwards(cut, following)
        lines_around = first.lines + second.lines
        return Page(lines_around, first.start, second.end, first.has_earlier, second.has_later)

    def _following(self, starts: Mapping[LogId, Bookmark | datetime | None]) -> _Lines:
        return self._of_each(lambda log: self._pages[log].after(starts[log], self._count))

    def _preceding(self, cut: Cut) -> _Lines:
        return self._of_each(
            lambda log: self._pages[log].up_to(end, self._count) if (end := cut[log]) else []
        )

    def _of_each(self, read: Callable[[LogId], list[Line]]) -> _Lines:
        return dict(zip(self._pages, in_shared_threads(read, list(self._pages)), strict=True))

    def _forwards(self, start: Cut, following: _Lines) -> Page:
        lines, is_full = self._first_page(following.items(), reverse=False)
        end = start | {LogId.of(origin): line.bookmark for origin, line in lines}
        return Page(lines, start, end, has_earlier=any(start.values()), has_later=is_full)

    def _backwards(self, end: Cut, preceding: _Lines) -> Page:
        backwards = ((log, preceding[log][::-1]) for log in reversed(preceding))
        lines, is_full = self._first_page(backwards, reverse=True)
        start = end | {LogId.of(origin): line.bookmark.just_before() for origin, line in lines}
        start |= {log: None for log in preceding if not preceding[log]}
        return Page(lines[::-1], start, end, has_earlier=is_full, has_later=True)

    def _first_page(
        self, logs: Iterable[tuple[LogId, list[Line]]], *, reverse: bool
    ) -> tuple[list[RunLine], bool]:
        """Merge the lines. Returns a page of them, and whether it is full, so more may follow.

        Each log has given a full page or all that it has, so none ends early within this one.
        """
        lists = [[RunLine(self._origins[log], line) for line in lines] for log, lines in logs]
        merged = heapq.merge(*lists, key=lambda each: each.line.bookmark.stamp, reverse=reverse)
        taken, rest = tee(merged)
        page = one_page((each.line for each in taken), self._count)
        return [next(rest) for _ in page], is_full_page(page, self._count)
