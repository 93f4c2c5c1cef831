"""Reads one instance of a container: all of it, its last lines, or what is new."""

from collections.abc import Iterable, Iterator
from itertools import chain

from jobtape_archive.common.tasks import one_ahead
from jobtape_archive.format.logs.links import END, Link
from jobtape_archive.format.logs.splice import LogCursor, StoredLog
from jobtape_archive.store.client import Store
from jobtape_reader.query.logs.pieces import Cutter, Lines, Note, Piece, Source
from jobtape_reader.query.logs.query import Query
from jobtape_reader.query.times import from_stamp

_KEPT_BYTES = 4 * 2**20  # a larger tail is counted first, and then read again
_WIDENING = 16


class InstanceReader:
    def __init__(self, store: Store, source: Source, query: Query) -> None:
        self._store = store
        self._source = source
        self._query = query
        self._rewind(tail=None)

    def read(
        self, log: StoredLog, links: list[Link], *, recording: bool, last: bool
    ) -> Iterator[Piece]:
        """What earlier calls have not given. `last`: no call follows, so hold nothing back."""
        # Checksums and decompression need no GIL, so they run beside the work on lines.
        pieces = self._cutter.cut(one_ahead(self._cursor.read(log, links, recording=recording)))
        if last or any(link.end == END for link in links):
            pieces = chain(pieces, self._cutter.flush())
        return self._query.filtered(self._counted(pieces))

    def read_tail(
        self, count: int, log: StoredLog, links: list[Link], *, recording: bool, last: bool
    ) -> tuple[Iterator[Piece], int]:
        """In place of the first read: the last lines that the query wants, and how many."""

        def read_last(lines: int) -> Iterator[Piece]:
            self._rewind(lines)
            return self.read(log, links, recording=recording, last=last)

        reach = count
        while True:
            kept, found = _keep(read_last(reach))
            # One line more than is wanted, since the first may have begun in an earlier segment.
            if found > count or count == 0 or self._lines_read <= reach:
                break
            reach *= _WIDENING  # the filters left too few
        pieces = read_last(reach) if kept is None else kept
        return _skip(pieces, found - count), min(found, count)

    def _rewind(self, tail: int | None) -> None:
        since, until = self._query.since, self._query.until
        self._cursor = LogCursor(
            self._store,
            since=from_stamp(since) if since else None,
            until=from_stamp(until) if until else None,
            tail=tail,
        )
        self._cutter = Cutter(self._source)
        self._counting = tail is not None
        self._lines_read = 0

    def _counted(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        for piece in pieces:
            if self._counting:
                self._lines_read += count_lines(piece)
            yield piece


def count_lines(piece: Piece) -> int:
    """How many lines begin in it."""
    if isinstance(piece, Note):
        return 0
    return piece.data.count(b"\n") + (not piece.data.endswith(b"\n")) - piece.continued


def _keep(pieces: Iterable[Piece]) -> tuple[list[Piece] | None, int]:
    """The pieces, unless they are too large to hold, and the number of their lines."""
    kept, size, lines = [], 0, 0
    for piece in pieces:
        lines += count_lines(piece)
        size += len(piece.data) if isinstance(piece, Lines) else 0
        if size <= _KEPT_BYTES:
            kept.append(piece)
    return (kept if size <= _KEPT_BYTES else None), lines


def _skip(pieces: Iterable[Piece], lines: int) -> Iterator[Piece]:
    """All but the first lines. A gap that lies among those is left out with them."""
    skipping = lines > 0
    for piece in pieces:
        if not skipping:
            yield piece
        elif isinstance(piece, Note):
            if lines == 0 or not isinstance(piece.problem, Link):
                yield piece
        elif (held := count_lines(piece)) <= lines:
            lines -= held
        else:
            skipping = False
            yield Lines(piece.source, piece.data.split(b"\n", lines + piece.continued)[-1])
