"""Reads one instance of a container: all of it, its last lines, or what is new."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain

from jobtape_archive.common.tasks import one_ahead
from jobtape_archive.format.logs.chains import TailSize
from jobtape_archive.format.logs.cursor import LogCursor
from jobtape_archive.format.logs.links import END, Link
from jobtape_archive.format.logs.listing import StoredLog
from jobtape_reader.query.logs.context import ContextFilter
from jobtape_reader.query.logs.items import Lines, LineSplitter, LogItem, LogOrigin, LogProblem
from jobtape_reader.query.logs.query import Context, Query

_KEPT_BYTES = 4 * 2**20  # a larger tail is counted first, and then read again
_WIDENING = 16


class StoredLogReader:
    """Reads the stored log of one container instance, and remembers how far it has come."""

    def __init__(self, origin: LogOrigin, query: Query) -> None:
        self._origin = origin
        self._query = query
        self._rewind(tail=None)

    def read(
        self, log: StoredLog, links: list[Link], *, recording: bool, last: bool
    ) -> Iterator[LogItem]:
        """Return the items that are new since the last call. With `last`, hold nothing back."""
        # Checksums and decompression need no GIL, so they run beside the work on lines.
        items = self._splitter.split(one_ahead(self._cursor.read(log, links, recording=recording)))
        if last or any(link.end == END for link in links):
            items = chain(items, self._splitter.flush())
        return self._filter.filtered(self._counted(items))

    def read_tail(
        self, count: int, log: StoredLog, links: list[Link], *, recording: bool, last: bool
    ) -> tuple[Iterator[LogItem], int]:
        """Return the last matching lines and their count. Call it instead of the first `read`."""

        def read_last(lines: int) -> Iterator[LogItem]:
            self._rewind(lines)
            return self.read(log, links, recording=recording, last=last)

        before, after = self._query.context or Context(0, 0)
        reach = count + before + after
        while True:
            kept, found = _keep(read_last(reach))
            # One line more than is wanted, since the first may have begun in an earlier segment.
            # More with context, since the first few may follow a match in an earlier segment.
            if found > count + after or count == 0 or self._lines_read <= reach:
                break
            reach *= _WIDENING  # the filters left too few
        items = read_last(reach) if kept is None else kept
        return _skip(items, found - count), min(found, count)

    def _rewind(self, tail: int | None) -> None:
        since, until = self._query.since, self._query.until
        self._cursor = LogCursor(
            since=datetime.fromisoformat(since) if since else None,
            until=datetime.fromisoformat(until) if until else None,
            tail=None if tail is None else TailSize(tail),
        )
        self._splitter = LineSplitter(self._origin)
        context = self._query.context
        self._filter = ContextFilter(self._query, context) if context else self._query
        self._counting = tail is not None
        self._lines_read = 0

    def _counted(self, items: Iterable[LogItem]) -> Iterator[LogItem]:
        for item in items:
            if self._counting:
                self._lines_read += _lines_in(item)
            yield item


def _lines_in(item: LogItem) -> int:
    """Return how many lines begin in the item."""
    if isinstance(item, LogProblem):
        return 0
    return item.data.count(b"\n") + (not item.data.endswith(b"\n")) - item.continued


def _keep(items: Iterable[LogItem]) -> tuple[list[LogItem] | None, int]:
    """Return the items, unless they are too large to hold, and the number of their lines."""
    kept, size, lines = [], 0, 0
    for item in items:
        lines += _lines_in(item)
        size += len(item.data) if isinstance(item, Lines) else 0
        if size <= _KEPT_BYTES:
            kept.append(item)
    return (kept if size <= _KEPT_BYTES else None), lines


def _skip(items: Iterable[LogItem], lines: int) -> Iterator[LogItem]:
    """Yield all but the first lines. A gap that lies among those is left out with them."""
    skipping = lines > 0
    for item in items:
        if not skipping:
            yield item
        elif isinstance(item, LogProblem):
            if lines == 0 or not isinstance(item.cause, Link):
                yield item
        elif (held := _lines_in(item)) <= lines:
            lines -= held
        else:
            skipping = False
            first = lines + item.continued
            breaks = tuple(index - first for index in item.breaks if index > first)
            yield Lines(item.origin, item.data.split(b"\n", first)[-1], breaks=breaks)
