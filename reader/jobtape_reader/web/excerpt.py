"""Chooses the lines of one log that a report has room for, in one pass over it.

They are its start, its end, and the lines around the key line, each gap and each kind of error.
"""

import re
from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from jobtape_archive.format.logs import stamps
from jobtape_archive.format.logs.links import Link
from jobtape_archive.format.logs.pages import LOG_END, Bookmark, Line, LogPages, Stretch
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.logs.search import Pattern
from jobtape_reader.web.log_rows import ERROR_HINTS, looks_like_an_error

LONGEST_LINE = 1000
CONTEXT = 5  # lines on each side of a finding

_USUAL_LINE = 250  # a log whose lines are longer than this, on average, shows fewer
_START_SHARE, _FINDINGS_SHARE = 0.2, 0.4  # of the room; the end has what these leave
_SLICE_BYTES = 2**16
_MOST_RECENT_BYTES = 8 * 2**20
_COST_OF_A_REQUEST = 2**17  # in bytes that could be searched in that time
_MOST_KINDS = 10_000
_NUMBERS = re.compile(rb"0x[0-9a-f]+|\d+")


class Omission(NamedTuple):
    lines: int
    is_searched: bool  # if not, they were never read, and the count is from the writers' files


class Allowance(NamedTuple):
    """One log's share of a report."""

    lines: int
    searched_bytes: int


class _Budget:
    """A budget of lines and bytes. It is true while some of both is left."""

    def __init__(self, lines: float) -> None:
        self._lines, self._bytes = lines, lines * _USUAL_LINE

    def take(self, line: Line) -> None:
        self._lines -= 1
        self._bytes -= min(len(line.data) - stamps.PREFIX, LONGEST_LINE)

    def __bool__(self) -> bool:
        return self._lines >= 1 and self._bytes > 0


class LogExcerpt:
    """The chosen lines of one log. `parts` has them in order, with the omissions between."""

    def __init__(
        self, pages: LogPages, allowance: Allowance, key_line: Bookmark | None, stored_lines: int
    ) -> None:
        self.damaged: list[DamagedObjectError] = []
        self._unshown: set[int] = set()  # the findings that there was no room for
        self._allowance, self._key_line = allowance, key_line
        self._errors = Pattern(ERROR_HINTS, is_regex=True)
        self._start = _Budget(allowance.lines * _START_SHARE)
        self._around_findings = _Budget(allowance.lines * _FINDINGS_SHARE)
        self._kept: dict[int, Line] = {}  # by their numbers among the lines that were read
        self._wanted: set[int] = set()  # near a finding, and not yet kept
        self._kinds: set[bytes] = set()
        self._recent: deque[tuple[int, Stretch]] = deque()  # each with its first line's number
        self._recent_bytes = self._count = 0
        self._unread_before: int | None = None
        for stretch in self._as_much_as_allowed(pages):
            for part in stretch.slices(_SLICE_BYTES):
                self._read(part)
        self._keep_the_end()
        self.has_unshown_findings = not self._unshown <= self._kept.keys()
        self.parts = list(self._with_omissions(stored_lines))

    def _as_much_as_allowed(self, pages: LogPages) -> Iterator[Stretch]:
        """Yield the log until the search budget is used, then skip to the key line or the end."""
        stretches, left = pages.stretches(None), self._allowance.searched_bytes
        for stretch in stretches:
            yield stretch
            if (left := left - max(len(stretch.data), _COST_OF_A_REQUEST)) <= 0:
                break
        else:
            return
        ends = [pages.up_to(LOG_END, self._allowance.lines)]
        if self._key_line and self._key_line.end > stretch.end:
            ends.append(pages.up_to(self._key_line, CONTEXT + 1))
        resume = min((lines[0].bookmark for lines in ends if lines), default=None)
        if resume and resume.end > stretch.end:
            self._unread_before, self._wanted = self._count, set()
            self._start = _Budget(0)
            stretches = pages.stretches(resume.just_before())
        yield from stretches

    def _read(self, stretch: Stretch) -> None:
        first = self._count
        self._count += stamps.count_lines(stretch.data) + (not stretch.data.endswith(b"\n"))
        self._recent.append((first, stretch))
        self._recent_bytes += len(stretch.data)
        self.damaged += (each for each in stretch.problems if isinstance(each, DamagedObjectError))
        for number, line in zip(count(first), stretch.lines() if self._start else ()):
            if self._start:
                self._kept[number] = line
                self._start.take(line)
        self._keep_the_wanted()
        for index, is_key_line in self._findings(stretch):
            number = first + stretch.data.count(b"\n", 0, index)
            if is_key_line or self._around_findings:
                self._wanted.update(range(max(number - CONTEXT, 0), number + CONTEXT + 1))
                self._keep_the_wanted()
            else:
                self._unshown.add(number)
        self._forget_old_stretches()

    def _findings(self, stretch: Stretch) -> Iterator[tuple[int, bool]]:
        """Yield an index in each line to keep, and whether it is the key line."""
        if any(not isinstance(x, Link) or x.kind == "gap" for x in stretch.problems):
            yield 0, False
        key = self._key_line and self._key_line.end
        if key and key.file == stretch.end.file:
            index = len(stretch.data) - (stretch.end.offset - key.offset) - 1
            if 0 <= index < len(stretch.data):
                yield index, True
        for match in self._errors.matches(stretch.data) if len(self._kinds) < _MOST_KINDS else ():
            kind = _NUMBERS.sub(b"", match.text[:_USUAL_LINE])
            if kind not in self._kinds and looks_like_an_error(match.text.decode(errors="replace")):
                self._kinds.add(kind)
                yield match.start, False

    def _keep_the_wanted(self) -> None:
        due = {number for number in self._wanted if number < self._count}
        self._wanted -= due
        if not (due := due.difference(self._kept)):
            return
        for number, line in self._recent_lines_backwards():
            if number in due:
                self._kept[number] = line
                self._around_findings.take(line)
            if number <= min(due):
                return

    def _recent_lines_backwards(self) -> Iterator[tuple[int, Line]]:
        lines = (line for _, each in reversed(self._recent) for line in each.lines_backwards())
        return zip(count(self._count - 1, -1), lines)

    def _forget_old_stretches(self) -> None:
        """Drop old stretches, but keep enough lines to show in case the log ends here."""
        while len(self._recent) > CONTEXT and (
            self._count - self._recent[1][0] >= self._allowance.lines
            or self._recent_bytes > _MOST_RECENT_BYTES
        ):
            self._recent_bytes -= len(self._recent.popleft()[1].data)

    def _keep_the_end(self) -> None:
        room = _Budget(self._allowance.lines)
        for line in self._kept.values():
            room.take(line)
        for number, line in self._recent_lines_backwards():
            if not room and number < self._count - CONTEXT:
                return
            if number not in self._kept:
                self._kept[number] = line
                room.take(line)

    def _with_omissions(self, stored_lines: int) -> Iterator[Line | Omission]:
        following = 0
        for number in sorted(self._kept):
            if self._unread_before is not None and following <= self._unread_before <= number:
                unread, self._unread_before = max(stored_lines - self._count, 0), None
                if unread + number - following:
                    yield Omission(unread + number - following, is_searched=not unread)
            elif number > following:
                yield Omission(number - following, is_searched=True)
            yield self._kept[number]
            following = number + 1
