"""Links, which say what is known of a log between two positions, and the state that they imply."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

LogState = Literal["complete", "open", "unproved", "gaps"]
LinkKind = Literal["proved", "seam", "gap"]


class Position(NamedTuple):
    file: str  # the stamp of the first line of the node's file
    offset: int  # bytes of stamped lines in that file


START = Position("", 0)
END = Position("~", 0)


class Link(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is known of the log between two positions."""

    start: Position
    end: Position
    kind: LinkKind
    since: str | None = None  # stamps; None at the open start or end of the log
    until: str | None = None
    reason: str = ""
    detail: str = ""


class LogSummary(msgspec.Struct, kw_only=True):
    """What one writer has stored of one instance of a container."""

    container: str
    instance: int
    links: list[Link] = []
    segments: int = 0
    lines: int = 0
    bytes: int = 0
    last_sha256: str | None = None


class LogVerdict(NamedTuple):
    state: LogState
    holes: list[Link]  # the seams and gaps, in the order of the log


_start, _end = attrgetter("start"), attrgetter("end")


class LinkSet:
    """A set of links, in which proved links that touch or overlap are merged."""

    def __init__(self) -> None:
        self._stretches: list[Link] = []
        self._others: dict[Link, None] = {}

    def add(self, links: Iterable[Link]) -> None:
        for link in links:
            if link.kind != "proved":
                self._others[link] = None
            elif link.start <= link.end:
                first = bisect_left(self._stretches, link.start, key=_end)
                end = bisect_right(self._stretches, link.end, key=_start)
                self._stretches[first:end] = _united([*self._stretches[first:end], link])

    def __iter__(self) -> Iterator[Link]:
        return iter([*self._stretches, *self._others])


class Coverage:
    """Indexes a log's links, so that those near one position are found quickly."""

    def __init__(self, links: list[Link]) -> None:
        self._stretches = proved_stretches(links)
        self._uncovered = _uncovered(self._stretches)
        self._explanations = list(_explanations(self._uncovered, links))
        # A clock that went back can put a file before its predecessor, where others hide its link.
        self._backward = [x for x in links if x.kind != "proved" and x.end < x.start]

    def holes(self) -> list[Link]:
        holes = map(_explained, self._uncovered, self._explanations)
        return sorted([*holes, *self._backward], key=_start)

    def around(self, start: Position, end: Position) -> list[Link]:
        """Return links that give the same holes between two positions as all the links do."""
        start, end = sorted((start, end))
        first = max(bisect_right(self._stretches, start, key=_start) - 1, 0)
        links = self._stretches[first : bisect_left(self._stretches, end, key=_end) + 1]
        first = bisect_right(self._uncovered, start, key=_end)
        for each in self._explanations[first : bisect_left(self._uncovered, end, key=_start)]:
            links += each
        return links + self._backward


def proved_stretches(links: Iterable[Link]) -> list[Link]:
    """Return the proved links, with those that touch or overlap merged."""
    return _united(link for link in links if link.kind == "proved")


def compacted(links: list[Link]) -> list[Link]:
    """Return the links with the proved ones merged, and without duplicates."""
    others = dict.fromkeys(link for link in links if link.kind != "proved")
    return [*proved_stretches(links), *others]


def holes_in(links: list[Link]) -> list[Link]:
    """Return the seams and gaps, in the order of the log. A missing end is one of them."""
    return Coverage(links).holes()


def judge(links: list[Link], *, recording: bool) -> LogVerdict:
    """Judge a log by the links of all its writers. `recording`: one of them is still alive."""
    is_open = recording and not any(link.end == END for link in links)
    holes = [hole for hole in holes_in(links) if not (is_open and hole.end == END)]
    if any(hole.kind == "gap" for hole in holes):
        return LogVerdict("gaps", holes)
    if is_open:
        return LogVerdict("open", holes)
    return LogVerdict("unproved" if holes else "complete", holes)


def _united(links: Iterable[Link]) -> list[Link]:
    united: list[Link] = []
    for link in sorted(links, key=lambda link: (link.start, link.end)):
        if link.end < link.start:
            continue
        if not united or link.start > united[-1].end:
            united.append(link)
        elif link.end > united[-1].end:
            united[-1] = replace(united[-1], end=link.end, until=link.until)
    return united


def _uncovered(stretches: list[Link]) -> list[Link]:
    before = [Link(START, START, "proved"), *stretches]
    after = [*stretches, Link(END, END, "proved")]
    return [
        Link(left.end, right.start, "gap", left.until, right.since)
        for left, right in zip(before, after, strict=True)
        if left.end < right.start
    ]


def _explanations(holes: list[Link], links: list[Link]) -> Iterator[list[Link]]:
    """Yield for each hole the seams that overlap it, and the gap that begins last, in one pass."""
    ahead = deque(sorted((x for x in reversed(links) if x.kind != "proved"), key=_start))
    seams: list[Link] = []
    gaps: list[Link] = []
    for hole in holes:
        while ahead and ahead[0].start < hole.end:
            (seams if ahead[0].kind == "seam" else gaps).append(ahead.popleft())
        seams = [seam for seam in seams if hole.start < seam.end]
        while gaps and gaps[-1].end <= hole.start:
            gaps.pop()
        yield [*reversed(seams), *gaps[-1:]]


def _explained(hole: Link, near: list[Link]) -> Link:
    for seam in _united(link for link in near if link.kind == "seam"):
        # A seam assumes that two files are adjacent. It is wrong if a writer saw a file between
        # them.
        neighbours = (seam.start.file, seam.end.file) == (hole.start.file, hole.end.file)
        if neighbours and seam.start <= hole.start and hole.end <= seam.end:
            return replace(seam, start=hole.start, end=hole.end)
    if not (gap := next((link for link in near if link.kind == "gap"), None)):
        return replace(hole, reason="recorder-stopped" if hole.end == END else "not-stored")
    return replace(
        hole,
        since=hole.since or gap.since,
        until=hole.until or gap.until,
        reason=gap.reason,
        detail=gap.detail,
    )
