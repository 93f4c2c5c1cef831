"""Reads a container's log from the store, fetching only the segments that are wanted."""

from collections.abc import Iterator
from datetime import datetime

from jobtape_archive.format.logs.chains import ChainReader, TailSize
from jobtape_archive.format.logs.links import Link, Position
from jobtape_archive.format.logs.listing import ChainListing, StoredLog
from jobtape_archive.format.logs.merge import LogMerger, in_log_order
from jobtape_archive.format.logs.segments import Segment, open_segment
from jobtape_archive.store.errors import DamagedObjectError

Item = bytes | Link | DamagedObjectError


class LogCursor:
    """Reads a log as it grows: each read gives what the ones before it did not.

    `since`, `until` and `tail` only choose the segments, so more may come than was asked for.
    """

    def __init__(
        self,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        tail: TailSize | None = None,
    ) -> None:
        self.skipped_the_start = False  # for a tail; known once the read has begun
        self._since = since and since.replace(microsecond=0)
        self._until = until
        self._tail = tail
        self._merge = LogMerger()
        self._chains: dict[str, ChainReader] = {}
        self._damaged: list[DamagedObjectError] = []

    @property
    def position(self) -> Position:
        """The position just after the last bytes that were yielded."""
        return self._merge.position

    def read(self, log: StoredLog, links: list[Link], *, recording: bool) -> Iterator[Item]:
        """Yield stamped bytes, each once, and the seams, gaps and damaged segments in place.

        `links` are those of the writers' summaries. While `recording`, a missing end is no gap.
        """
        self._merge.learn(links)
        chains = list(map(self._reader_of, log.chains))
        tail, self._tail = self._tail, None
        skipped = [chain.skip_to_tail(tail) for chain in chains] if tail else []
        before_the_tail = any(skipped)
        self.skipped_the_start |= before_the_tail
        for item in self._merged(chains, recording):
            before_the_tail = before_the_tail and not isinstance(item, bytes)
            if not isinstance(item, Link) or (self._in_time(item) and not before_the_tail):
                yield item

    def _reader_of(self, listing: ChainListing) -> ChainReader:
        if listing.writer not in self._chains:
            self._chains[listing.writer] = ChainReader(listing, self._since, self._until)
        self._chains[listing.writer].listing = listing
        return self._chains[listing.writer]

    def _merged(self, chains: list[ChainReader], recording: bool) -> Iterator[Item]:
        for segment in in_log_order([self._segments(chain, recording) for chain in chains]):
            yield from self._take_damage()
            yield from self._merge.add(segment)
        yield from self._take_damage()
        yield from self._merge.end(recording=recording, all_read=self._until is None)

    def _in_time(self, hole: Link) -> bool:
        if self._since and hole.until and datetime.fromisoformat(hole.until) < self._since:
            return False
        return not (self._until and hole.since and datetime.fromisoformat(hole.since) > self._until)

    def _segments(self, chain: ChainReader, recording: bool) -> Iterator[Segment]:
        for stored in chain.read(growing=recording):
            try:
                if isinstance(stored, DamagedObjectError):
                    raise stored
                yield open_segment(stored.name, stored.blob)
            except DamagedObjectError as error:
                self._damaged.append(error)

    def _take_damage(self) -> list[DamagedObjectError]:
        damaged, self._damaged = self._damaged, []
        return damaged
