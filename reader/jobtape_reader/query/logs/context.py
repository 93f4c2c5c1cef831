"""Keeps the lines that match with those around them, as `grep -A`, `-B` and `-C` do."""

import sys
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import pairwise

from jobtape_archive.format.logs.links import Link
from jobtape_reader.query.logs.items import Lines, LogItem, LogOrigin, LogProblem
from jobtape_reader.query.logs.query import Context, Query


class ContextFilter:
    """Filters one log by a query with context. A later call goes on where the last one ended.

    The times are applied first, so context never lies outside them. Nor does it cross a gap.
    """

    def __init__(self, query: Query, context: Context) -> None:
        self._query = query
        self._after = context.after
        self._held: deque[bytes] = deque(maxlen=min(context.before, sys.maxsize))
        self._skipped = 0  # lines since the last that was kept; the latest of them are held
        self._after_left = 0  # lines that are still to be kept after the last match
        self._in_line = False  # the last that was kept is a part of a long line

    def filtered(self, items: Iterable[LogItem]) -> Iterator[LogItem]:
        """Yield the items, cut down to the matches and their context."""
        for item in items:
            if isinstance(item, LogProblem):
                if not isinstance(item.cause, Link) or item.cause.kind == "gap":
                    self._held.clear()
                    self._after_left, self._in_line = 0, False
                yield item
            else:
                kept, breaks = self._choose(self._query.in_time(BytesIO(item.data).readlines()))
                if kept:
                    yield from self._batches(item.origin, kept, breaks)

    def _choose(self, lines: list[bytes]) -> tuple[list[bytes], list[int]]:
        """Return the lines to keep, and the indexes of those that follow some that are left out."""
        breaks: list[int] = []
        end = self._after_left  # of the present group, which may lie in a later batch
        kept = lines[:end]
        for match in self._query.matches(lines):
            if match >= end:
                self._skip(lines[end:match])
                if self._skipped > len(self._held):
                    breaks.append(len(kept))
                kept += self._held
                self._held.clear()
                self._skipped, end = 0, match
            kept += lines[end : match + 1 + self._after]
            end = match + 1 + self._after
        self._skip(lines[end:])
        self._after_left = max(0, end - len(lines))
        return kept, breaks

    def _skip(self, lines: list[bytes]) -> None:
        self._held.extend(lines)
        self._skipped += len(lines)

    def _batches(self, origin: LogOrigin, kept: list[bytes], breaks: list[int]) -> Iterator[Lines]:
        """Join the lines. One with no newline, such as a part of a long line, ends its batch."""
        cuts = [index for index, line in enumerate(kept[:-1], 1) if not line.endswith(b"\n")]
        for start, end in pairwise([0, *cuts, len(kept)]):
            inside = breaks[bisect_left(breaks, start) : bisect_left(breaks, end)]
            its_breaks = tuple(index - start for index in inside)
            continued = self._in_line and 0 not in its_breaks
            self._in_line = not kept[end - 1].endswith(b"\n")
            yield Lines(origin, b"".join(kept[start:end]), continued, its_breaks)
