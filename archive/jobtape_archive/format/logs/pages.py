"""Pages of a log's lines, before or after any line. It keeps no state between two pages."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from io import BytesIO
from typing import NamedTuple

from jobtape_archive.errors import UsageError
from jobtape_archive.format.logs.chains import TailSize
from jobtape_archive.format.logs.cursor import LogCursor
from jobtape_archive.format.logs.links import END, START, Link, Position
from jobtape_archive.format.logs.listing import StoredLog
from jobtape_archive.format.logs.stamps import STAMP
from jobtape_archive.store.errors import DamagedObjectError

LONGEST_LINE = 2**16  # bytes; the rest of a longer one is left out

_WIDENING = 4
_BOOKMARK = re.compile(r"([0-9T:.-]{29}Z)_([0-9]{1,18})_([0-9T:.-]{29}Z)")


class Bookmark(NamedTuple):
    """Names a line for good: whoever stored it, and however it is packed."""

    end: Position
    stamp: str  # which tells where to look for it

    def __str__(self) -> str:
        return f"{self.end.file}_{self.end.offset}_{self.stamp}"

    @classmethod
    def parse(cls, text: str) -> "Bookmark":
        with suppress(ValueError):
            if (found := _BOOKMARK.fullmatch(text)) and datetime.fromisoformat(found[3]):
                return cls(Position(found[1], int(found[2])), found[3])
        raise UsageError(f"{text[:100]!r} names no line of a log. Copy the whole link again.")


class Line(NamedTuple):
    bookmark: Bookmark
    data: bytes  # as it is stored, with its stamp


Row = Line | Link | DamagedObjectError


class LogPages:
    """Gives `count` lines at a time, with the seams, gaps and damage among them.

    A page goes no further than its last line, so each gap is on one page only.
    """

    def __init__(self, log: StoredLog, links: list[Link], *, recording: bool) -> None:
        self._log, self._links, self._recording = log, links, recording

    def after(self, start: Bookmark | datetime | None, count: int) -> list[Row]:
        """Return the lines that follow a line, those from a time on, or the first ones."""
        if isinstance(start, Bookmark):
            rows = self._rows(LogCursor(since=datetime.fromisoformat(start.stamp)))
            rows = _from_first(rows, lambda line: line.bookmark.end > start.end, start.end)
        else:
            rows = self._rows(LogCursor(since=start))
            rows = _from_first(rows, lambda line: not start or _time_of(line) >= start, START)
        page: list[Row] = []
        for row in rows:
            page.append(row)
            count -= isinstance(row, Line)
            if count <= 0:
                break
        return page

    def before(self, end: Bookmark | None, count: int) -> list[Row]:
        """Return the lines that come before a line, or the last ones."""
        until, reach = end and datetime.fromisoformat(end.stamp), count
        while True:
            cursor, page, lines = LogCursor(until=until, tail=TailSize(reach)), deque[Row](), 0
            for row in self._rows(cursor):
                if end and isinstance(row, Line) and row.bookmark.end >= end.end:
                    break
                page.append(row)
                lines += isinstance(row, Line)
                while lines > count + 1:
                    lines -= isinstance(page.popleft(), Line)
            # One more than is wanted, since the first may lack its start.
            if lines > count or not cursor.skipped_the_start:
                starts = [at for at, row in enumerate(page) if isinstance(row, Line)][-count:]
                return list(page)[starts[0] if starts else 0 :]
            reach = (reach + 1) * _WIDENING

    def _rows(self, cursor: LogCursor) -> Iterator[Row]:
        line = b""
        for item in cursor.read(self._log, self._links, recording=self._recording):
            if not isinstance(item, bytes):
                yield item
                continue
            file, offset = cursor.position.file, cursor.position.offset - len(item)
            for part in BytesIO(item):
                line, offset = line + part[: LONGEST_LINE - len(line)], offset + len(part)
                if part.endswith(b"\n"):
                    yield _line(line, Position(file, offset))
                    line = b""
        if line and (not self._recording or any(link.end == END for link in self._links)):
            yield _line(line, cursor.position)


def _line(data: bytes, end: Position) -> Line:
    return Line(Bookmark(end, data[:STAMP].decode(errors="replace")), data)


def _time_of(line: Line) -> datetime:
    return datetime.fromisoformat(line.bookmark.stamp)


def _from_first(
    rows: Iterator[Row], is_wanted: Callable[[Line], bool], position: Position
) -> Iterator[Row]:
    """Skip the lines before the first that is wanted, and the holes before this position."""
    for row in rows:
        if isinstance(row, Line) and is_wanted(row):
            yield row
            yield from rows
        elif isinstance(row, DamagedObjectError) or (isinstance(row, Link) and row.end > position):
            yield row
