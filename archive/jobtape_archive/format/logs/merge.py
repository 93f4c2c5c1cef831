"""Merges several writers' segments into one log, with each byte once and each gap in place."""

import heapq
from collections.abc import Iterable, Iterator

from jobtape_archive.format.logs import stamps
from jobtape_archive.format.logs.links import (
    END,
    START,
    Coverage,
    Link,
    LinkSet,
    Position,
    compacted,
    holes_in,
    judge,
)
from jobtape_archive.format.logs.segments import Segment


def in_log_order(chains: Iterable[Iterable[Segment]]) -> Iterator[Segment]:
    def place(segment: Segment) -> tuple[str, bool, int]:
        return segment.header.start.file, segment.header.loose, segment.header.start.offset

    return heapq.merge(*chains, key=place)


class LogMerger:
    """Takes segments in the order of the log, and gives bytes, seams and gaps.

    A segment costs the same however many came before it, as only the links near it are looked at.
    """

    def __init__(self) -> None:
        self._at = START
        self._taken: dict[str, int] = {}  # for each file, the offset up to which it was given out
        self._known = LinkSet()  # from the segments, and from the writers' summaries
        self._read = LinkSet()  # from the segments alone
        self._coverage = Coverage([])  # of what was known at the last `learn`
        self._recent: list[Link] = []  # read since then, and not yet left behind
        self._loose: list[Segment] = []
        self._reported: set[Position] = set()
        self._mid_line = False

    @property
    def position(self) -> Position:
        """The position just after the last bytes that were yielded."""
        return self._at

    def learn(self, links: list[Link]) -> None:
        self._known.add(links)
        self._coverage, self._recent = Coverage(list(self._known)), []

    def add(self, segment: Segment) -> Iterator[bytes | Link]:
        header = segment.header
        self._known.add(header.links)
        self._read.add(header.links)
        self._recent = _still_ahead(self._recent, self._at) + header.links
        if not segment.data:
            return
        if header.start.file < self._at.file:  # the clock went back, to what was left behind
            self.learn([])
        if self._loose and self._loose[0].header.start.file != header.start.file:
            yield from self._release_loose(segment)
        if header.loose:
            self._loose.append(segment)
        else:
            yield from self._take(header.start, segment.data, header.open_line)

    def end(self, *, recording: bool, all_read: bool) -> Iterator[bytes | Link]:
        """Yield what was held back, as no segment follows for now.

        `all_read` means that no segment was skipped at the log's end.
        """
        links, read = list(self._known), list(self._read)
        if all_read and read:
            # A summary also counts segments that the store has since lost.
            links = read + [link for link in links if link.kind != "proved"]
        if not recording or any(link.end == END for link in links):
            yield from self._release_loose(None)
        holes = judge(links, recording=recording).holes
        yield from self._report(h for h in holes if h.end > self._at or h.end < h.start)

    def _release_loose(self, following: Segment | None) -> Iterator[bytes | Link]:
        """Yield the held loose segments, whose bytes may run on into the node's next file."""
        if not self._loose:
            return
        chain, self._loose = _furthest_chain(self._loose), []
        until, first = following.header.start if following else END, chain[0].header
        if not (holes := self._holes_before(until)):
            return  # another writer has proved where this file ends
        data, mid_line = b"".join(segment.data for segment in chain), bool(first.open_line)
        if following and following.header.previous != chain[-1].sha256:
            data = _before_file(data, until.file, mid_line=mid_line)
        start, open_line = first.start, first.open_line
        if (known := self._taken.get(start.file, 0) - start.offset) > 0:
            skip = data.find(b"\n", known - 1) + 1 or len(data)
            start, data, open_line = Position(start.file, start.offset + skip), data[skip:], None
        if not data:
            return
        # An unseen rotation may hide anywhere in these bytes, so the gap is given on both sides.
        yield from self._report(h for h in holes if h.end <= start or h.reason != "pod-gone")
        self._reported.discard(holes[-1].end)
        if start != self._at:
            yield from self._end_line()
        self._at = start
        if open_line and not self._mid_line:
            yield f"{open_line} ".encode()
        yield from self._take(start, data, open_line)

    def _take(self, start: Position, data: bytes, open_line: str | None) -> Iterator[bytes | Link]:
        known = self._taken.get(start.file, 0) - start.offset
        if max(known, 0) >= len(data):
            return
        end = Position(start.file, start.offset + len(data))
        if known > 0:
            data = data[known:]
        elif start != self._at:
            yield from self._report(self._holes_before(start))
            if start.offset > stamps.PREFIX:
                yield from self._end_line()
            if open_line and not self._mid_line:
                data = f"{open_line} ".encode() + data
            elif self._mid_line and not open_line:
                data = data[stamps.PREFIX :]  # a rotation cut this line in two
        self._at, self._taken[end.file] = end, end.offset
        if data:
            self._mid_line = not data.endswith(b"\n")
            yield data

    def _holes_before(self, position: Position) -> list[Link]:
        holes = holes_in(compacted(self._coverage.around(self._at, position) + self._recent))
        return [hole for hole in holes if hole.start < position and self._at < hole.end]

    def _report(self, holes: Iterable[Link]) -> Iterator[bytes | Link]:
        for hole in holes:
            if hole.end not in self._reported:
                self._reported.add(hole.end)
                if hole.kind == "gap" and hole.end != END:
                    yield from self._end_line()
                yield hole

    def _end_line(self) -> Iterator[bytes]:
        """End a line whose rest is lost, so that it is not joined to another."""
        if self._mid_line:
            self._mid_line = False
            yield b"\n"


def _still_ahead(links: list[Link], at: Position) -> list[Link]:
    """Return the links from the last proved stretch that begins before this position."""
    links = compacted(links)
    ends = (min(link.end, at) for link in links if link.kind == "proved" and link.start <= at)
    floor = max(ends, default=START)
    return [link for link in links if max(link.start, link.end) >= floor]


def _furthest_chain(segments: list[Segment]) -> list[Segment]:
    """Return the loose segments of the writer that read furthest, as two writers may disagree."""
    by_sha256 = {segment.sha256: segment for segment in segments}
    chain = [max(segments, key=lambda segment: segment.header.start.offset + segment.header.size)]
    while before := by_sha256.get(chain[-1].header.previous or ""):
        chain.append(before)
    return chain[::-1]


def _before_file(data: bytes, file: str, *, mid_line: bool) -> bytes:
    cut = stamps.first_line_from(data, file, mid_line=mid_line)
    # The file may have begun within the last line.
    return data[: data.rfind(b"\n", 0, max((len(data) if cut is None else cut) - 1, 0)) + 1]
