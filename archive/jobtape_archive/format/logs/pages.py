"""Pages of a log's lines, before or after any line. It keeps no state between two pages."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import NamedTuple

from jobtape_archive.errors import UsageError
from jobtape_archive.format.logs import stamps
from jobtape_archive.format.logs.chains import TailSize
from jobtape_archive.format.logs.cursor import LogCursor
from jobtape_archive.format.logs.links import END, Link, Position
from jobtape_archive.format.logs.listing import StoredLog
from jobtape_archive.store.errors import DamagedObjectError

LONGEST_LINE = 2**16  # bytes; of a longer one, a page has both ends
PAGE_BYTES = 2**18  # a page ends with the line that brings it to this size

_LONGEST_HELD = 4 * 2**20  # of a line that spans segments
_CUT = b" [...] "
_WIDENING = 4
_STAMP = r"[0-9T:.-]{29}Z"
_BOOKMARK = re.compile(rf"({_STAMP}|~)_(-1|[0-9]{{1,18}})_({_STAMP}|)")

Problem = Link | DamagedObjectError


class Bookmark(NamedTuple):
    """A place in a log, which does not depend on its writer or its packs.

    A line's bookmark is at the end of that line.
    """

    end: Position
    stamp: str  # which tells where to look for it; empty if no time is known

    def just_before(self) -> "Bookmark":
        """Return the place after which this line is the first."""
        return self._replace(end=Position(self.end.file, self.end.offset - 1))

    @property
    def time(self) -> datetime | None:
        with suppress(ValueError):
            return datetime.fromisoformat(self.stamp).astimezone(UTC)
        return None

    def __str__(self) -> str:
        return f"{self.end.file}_{self.end.offset}_{self.stamp}"

    @classmethod
    def parse(cls, text: str) -> "Bookmark":
        if found := _BOOKMARK.fullmatch(text):
            bookmark = cls(Position(found[1], int(found[2])), found[3])
            if bookmark.time or not bookmark.stamp:
                return bookmark
        raise UsageError(
            f"{text[:100]!r} is not a valid position in a log. Copy the whole link again."
        )


LOG_END = Bookmark(END, "")


class Line(NamedTuple):
    """A line, with the seams, gaps and damage that come right before it.

    Those that follow a log's last line have one more line, with no data.
    """

    bookmark: Bookmark
    data: bytes  # as it is stored, with its stamp
    problems: tuple[Problem, ...] = ()


class Stretch(NamedTuple):
    """Consecutive whole lines, with the problems that come right before them."""

    data: bytes
    end: Position
    problems: tuple[Problem, ...] = ()

    def line_at(self, index: int) -> Line:
        """Return the line that has this byte of the data."""
        start, stop = self.span_at(index)
        end = Position(self.end.file, self.end.offset - (len(self.data) - stop))
        data = self.data[start:stop]
        stamp = data[: stamps.STAMP].decode(errors="replace") if data else _stamp_of(self.problems)
        return Line(
            Bookmark(end, stamp), _both_ends(data, LONGEST_LINE), () if start else self.problems
        )

    def span_at(self, index: int) -> tuple[int, int]:
        """Return where the line that has this byte begins and ends."""
        start = self.data.rfind(b"\n", 0, index) + 1
        return start, self.data.find(b"\n", index) + 1 or len(self.data)

    @property
    def bookmark(self) -> Bookmark:
        return self.line_at(max(len(self.data) - 1, 0)).bookmark

    def lines(self) -> Iterator[Line]:
        start = 0
        while True:
            yield self.line_at(start)
            if (start := self.span_at(start)[1]) >= len(self.data):
                return

    def lines_backwards(self) -> Iterator[Line]:
        last = max(len(self.data) - 1, 0)
        while last >= 0:
            yield self.line_at(last)
            last = self.span_at(last)[0] - 1

    def part(self, start: int, stop: int | None = None) -> "Stretch":
        """Return the lines between two indexes, each of which is at a line's start."""
        left_out = 0 if stop is None else len(self.data) - stop
        end = Position(self.end.file, self.end.offset - left_out)
        return Stretch(self.data[start:stop], end, () if start else self.problems)

    def slices(self, size: int) -> Iterator["Stretch"]:
        """Yield it in parts of about so many bytes."""
        start = 0
        while (stop := self.span_at(start + size)[1]) < len(self.data):
            yield self.part(start, stop)
            start = stop
        yield self.part(start)

    def split_index(self, place: Position) -> int:
        """Return the index of the first line that ends after a place, which is before `end`."""
        index = len(self.data) - (self.end.offset - place.offset)
        return self.span_at(index)[0] if place.file == self.end.file and index > 0 else 0


class LogPages:
    """Gives up to `count` lines at a time, or fewer where they are long."""

    def __init__(self, log: StoredLog, links: list[Link], *, recording: bool) -> None:
        self._log, self._links, self._recording = log, links, recording

    def after(self, start: Bookmark | datetime | None, count: int) -> list[Line]:
        """Return the lines that follow a place, those from a time on, or the first ones."""
        return one_page((line for each in self.stretches(start) for line in each.lines()), count)

    def up_to(self, place: Bookmark, count: int) -> list[Line]:
        """Return the last lines that end at a place or before it."""
        until, reach = None if place.end == END else place.time, count
        while True:
            tail = TailSize(reach, reach * (2 * PAGE_BYTES // count))
            cursor = LogCursor(until=until, tail=tail)
            kept = _last_stretches(_until(place.end, self._read(cursor)), count + 1)
            lines = (line for each in reversed(kept) for line in each.lines_backwards())
            page = one_page(lines, count)
            # One more than is wanted must be there, since the first may lack its start.
            if next(lines, None) or not cursor.skipped_the_start:
                return page[::-1]
            reach = (reach + 1) * _WIDENING

    def stretches(self, start: Bookmark | datetime | None) -> Iterator[Stretch]:
        """Yield all that follows a place, all from a time on, or the whole log."""
        if isinstance(start, Bookmark) and start.end == END:
            return
        stretches = self._read(
            LogCursor(since=start.time if isinstance(start, Bookmark) else start)
        )
        for stretch in stretches:
            if (index := _first_wanted(stretch, start)) is not None:
                yield stretch.part(index)
                yield from stretches

    def _read(self, cursor: LogCursor) -> Iterator[Stretch]:
        held, problems = b"", list[Problem]()
        for item in cursor.read(self._log, self._links, recording=self._recording):
            if not isinstance(item, bytes):
                problems.append(item)
                continue
            if whole := item.rfind(b"\n") + 1:
                end = Position(cursor.position.file, cursor.position.offset - len(item) + whole)
                yield Stretch(held + item[:whole], end, tuple(problems))
                held, problems = b"", []
            held = _both_ends(held + item[whole:], _LONGEST_HELD)
        if self._recording and not any(link.end == END for link in self._links):
            return  # what is held goes with a line that has yet to end
        if held:
            yield Stretch(held, cursor.position)
        if problems:
            yield Stretch(b"", END, tuple(problems))


def one_page(lines: Iterable[Line], count: int) -> list[Line]:
    """Return the first lines that fit on a page. It consumes no others from `lines`."""
    page, size = [], 0
    for line in islice(lines, count):
        page.append(line)
        if (size := size + len(line.data)) >= PAGE_BYTES:
            break
    return page


def is_full_page(page: list[Line], count: int) -> bool:
    return len(page) >= count or sum(len(line.data) for line in page) >= PAGE_BYTES


def _first_wanted(stretch: Stretch, start: Bookmark | datetime | None) -> int | None:
    """Return where the stretch's first line after `start` begins, if it has one."""
    if start is None or not stretch.data:
        return 0
    if isinstance(start, Bookmark):
        return stretch.split_index(start.end) if stretch.end > start.end else None
    stamp = f"{start.astimezone(UTC).replace(tzinfo=None).isoformat(timespec='microseconds')}000Z"
    return stamps.first_line_from(stretch.data, stamp, mid_line=False)


def _until(place: Position, stretches: Iterable[Stretch]) -> Iterator[Stretch]:
    for stretch in stretches:
        if stretch.end > place:
            if index := stretch.split_index(place):
                yield stretch.part(0, index)
            return
        yield stretch


def _last_stretches(stretches: Iterable[Stretch], lines: int) -> list[Stretch]:
    """Return the last stretches, enough for this many lines or for a page of bytes."""
    kept: deque[tuple[Stretch, int]] = deque()
    count = size = 0  # of all but the first that is kept
    for stretch in stretches:
        kept.append((stretch, stamps.count_lines(stretch.data)))
        if len(kept) > 1:
            count, size = count + kept[-1][1], size + min(len(stretch.data), LONGEST_LINE)
        while len(kept) > 1 and (count >= lines or size > PAGE_BYTES + 2 * LONGEST_LINE):
            kept.popleft()
            count, size = count - kept[0][1], size - min(len(kept[0][0].data), LONGEST_LINE)
    return [stretch for stretch, _ in kept]


def _both_ends(line: bytes, most: int) -> bytes:
    """Shorten a long line by cutting out its middle.

    Both ends matter: a message's start says what it is, and a progress bar's end is its last state.
    """
    if len(line) <= most:
        return line
    return line[: most // 2] + _CUT + line[len(_CUT) - most // 2 :]


def _stamp_of(problems: Iterable[Problem]) -> str:
    holes = (problem for problem in problems if isinstance(problem, Link))
    return next(filter(None, (hole.since or hole.until for hole in holes)), "")
