"""What is known of a log, as links between positions, and what they add up to."""

from collections.abc import Iterable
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


def proved_stretches(links: Iterable[Link]) -> list[Link]:
    """Return the proved links, with those that touch or overlap made one."""
    return _united(link for link in links if link.kind == "proved")


def compacted(links: list[Link]) -> list[Link]:
    """Return the fewest links that say the same."""
    others = dict.fromkeys(link for link in links if link.kind != "proved")
    return [*proved_stretches(links), *others]


def holes_in(links: list[Link]) -> list[Link]:
    """Return the seams and gaps, in the order of the log. A missing end is one of them."""
    holes = [_explained(hole, links) for hole in _uncovered(proved_stretches(links))]
    # A clock that went back can put a file before its predecessor, where others hide its link.
    holes += [link for link in links if link.kind != "proved" and link.end < link.start]
    return sorted(holes, key=lambda hole: hole.start)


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


def _explained(hole: Link, links: list[Link]) -> Link:
    near = [link for link in links if link.start < hole.end and hole.start < link.end]
    for seam in _united(link for link in near if link.kind == "seam"):
        # A seam takes two files for neighbours. It is wrong if someone knows a file between them.
        neighbours = (seam.start.file, seam.end.file) == (hole.start.file, hole.end.file)
        if neighbours and seam.start <= hole.start and hole.end <= seam.end:
            return replace(seam, start=hole.start, end=hole.end)
    gaps = [link for link in near if link.kind == "gap"]
    if not gaps:
        return replace(hole, reason="recorder-stopped" if hole.end == END else "not-stored")
    gap = max(gaps, key=lambda link: link.start)
    return replace(
        hole,
        since=hole.since or gap.since,
        until=hole.until or gap.until,
        reason=gap.reason,
        detail=gap.detail,
    )
