"""Reads one writer's segments in order: from the start, from a time, or from near the end.

An hour may be packed at any moment. A pack is stored before its segments are deleted, so a segment
that a listing missed, or that has gone since, is found by listing again.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import chain, dropwhile
from math import inf
from typing import NamedTuple, TypeVar

from jobtape_archive.format.logs.blocks import Block, BlockFetcher, StoredSegment
from jobtape_archive.format.logs.listing import ChainListing
from jobtape_archive.format.logs.names import LogObject, hour_of
from jobtape_archive.format.logs.segments import Header, leading_document
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError

Timed = TypeVar("Timed", LogObject, Block, StoredSegment)

_OBJECTS_PAST_UNTIL = 400  # an hour's segments, in case the clock was set back
_MOST_UNCOUNTED = 100  # segments since a heartbeat: six, unless the log grows very fast
_TRIES = 3  # a pack can itself be replaced by a larger one


class MissingSegmentsError(DamagedObjectError):
    """The segments before this object are not in the store."""

    def __init__(self, key: str) -> None:
        super().__init__(key, "the segment before it is missing")


class TailSize(NamedTuple):
    """How much of a chain's end to read. The first limit that is reached applies."""

    lines: int
    bytes: float = inf
    segments: float = inf


class ChainReader:
    """Reads one chain. Each read continues where the one before it stopped."""

    def __init__(
        self, listing: ChainListing, since: datetime | None = None, until: datetime | None = None
    ) -> None:
        self.listing = listing  # a later read needs a newer one
        self._since, self._until = since, until
        self._fetcher = BlockFetcher(listing.store)
        self._seq = None if since else 0  # None until the segment for `since` is found
        self._hour = hour_of(since) if since else ""  # that segment is in this one, or a later
        self._last_key = ""

    def skip_to_tail(self, size: TailSize) -> bool:
        """Skip to the last segments that hold this much. Returns whether any was skipped."""
        for tries_left in reversed(range(_TRIES)):
            with suppress(MissingObjectError):
                return self._skip_to_tail(size, may_retry=tries_left > 0)
            self.listing.forget()
        return False

    def read(self, *, growing: bool = False) -> Iterator[StoredSegment | DamagedObjectError]:
        """Yield the new segments. `growing`: a later read will find what this one may miss."""
        if self._seq is None:
            self._seq = self._first_since()
            self._include_the_uncounted()
        after = self._last_key if growing else ""
        tries: Counter[int] = Counter()
        while self._seq is not None:
            blocks = self._blocks(after or self.listing.start_of(self._hour), self._seq)
            for block, fetched in self._fetcher.in_order(blocks):
                if isinstance(fetched, MissingObjectError) and tries[self._seq] < _TRIES - 1:
                    break
                yield from self._take(block, fetched)
            else:
                return
            tries[self._seq] += 1
            after = ""
            self.listing.forget()

    def _take(
        self, block: Block, fetched: list[StoredSegment] | Exception
    ) -> Iterator[StoredSegment | DamagedObjectError]:
        assert self._seq is not None
        key, seq = block.stored.key, self._seq
        if block.first > seq:
            yield MissingSegmentsError(key)
        self._seq, self._hour = block.last + 1, block.stored.hour
        self._last_key = key if block.last == block.stored.last else ""
        if isinstance(fetched, list):
            new = (segment for segment in fetched if segment.seq >= seq)
            for segment in dropwhile(self._is_early, new):
                self._since = None  # all that follows is wanted, whatever its stamps
                yield segment
        elif isinstance(fetched, DamagedObjectError):
            yield fetched
        else:
            yield DamagedObjectError(key, "it is no longer in the store")

    def _is_early(self, part: Timed) -> bool:
        return self._since is not None and part.latest < self._since

    def _blocks(self, after: str, seq: int) -> Iterator[Block]:
        objects = _up_to(self._until, self._objects(after, seq))
        blocks = chain.from_iterable(map(self._fetcher.blocks_of, objects))
        for block in _up_to(self._until, blocks):
            if block.last >= seq:
                seq = block.last + 1
                yield block

    def _objects(self, after: str, seq: int) -> Iterator[LogObject]:
        """Yield the objects that hold the segments from this number on."""
        hour, relisted_for = self._hour, None
        while True:
            for stored in self.listing.after(after):
                if stored.first > seq and relisted_for != seq:
                    break
                if stored.last >= seq:
                    seq, hour = stored.last + 1, stored.hour
                    yield stored
            else:
                if seq >= self.listing.expected or relisted_for == seq:
                    return
            after, relisted_for = self.listing.start_of(hour), seq
            self.listing.forget()

    def _first_since(self) -> int | None:
        """Return the number of the first segment that may be wanted, if there is one yet."""
        firsts: list[int] = []
        for _ in range(2):
            seq = None
            for stored in self.listing.after(self.listing.start_of(self._hour)):
                blocks = [] if self._is_early(stored) else self._fetcher.blocks_of(stored)
                if block := next(dropwhile(self._is_early, blocks), None):
                    begins_the_hour = stored.is_pack and stored.hour == self._hour
                    if block.first in (0, seq) or begins_the_hour:
                        return min([block.first, *firsts])
                    firsts.append(block.first)  # the listing may have missed those before it
                    break
                seq = stored.last + 1
            else:
                firsts += [] if seq is None else [seq]
            self.listing.forget()
        return min(firsts, default=None)

    def _include_the_uncounted(self) -> None:
        """Move back to the first segment that the writer's file does not count yet.

        Only those segments' own headers have their links, so skipping them would show a gap.
        """
        counted = self.listing.expected
        if self._seq and counted < self._seq <= counted + _MOST_UNCOUNTED:
            self._seq, self._since = counted, None
            self._hour = min(self._hour, self.listing.last_hour()) if counted else ""

    def _skip_to_tail(self, size: TailSize, *, may_retry: bool) -> bool:
        lines = total = 0
        for count, (block, segment) in enumerate(self._backwards(may_retry), 1):
            is_late = self._until and segment.latest + timedelta(seconds=1) > self._until
            if not (is_late or self._is_early(segment)):
                with suppress(DamagedObjectError):  # `read` reports the damage later
                    header, _ = leading_document(segment.name, segment.blob, Header)
                    lines, total = lines + header.lines, total + header.size
            if lines > size.lines or total >= size.bytes or count >= size.segments:
                self._seq, self._hour = segment.seq, block.stored.hour
                return segment.seq > 0
        return False

    def _backwards(self, may_retry: bool) -> Iterator[tuple[Block, StoredSegment]]:
        seq = inf  # the last that was given
        for stored in self._objects_backwards():
            blocks = self._fetcher.blocks_of(stored) if stored.first < seq else []
            for block in reversed(list(_up_to(self._until if seq == inf else None, blocks))):
                fetched = self._fetcher.fetch_and_keep(block)
                if isinstance(fetched, MissingObjectError) and may_retry:
                    raise fetched
                for segment in reversed(fetched) if isinstance(fetched, list) else ():
                    if segment.seq < seq:
                        seq = segment.seq
                        yield block, segment

    def _objects_backwards(self) -> Iterator[LogObject]:
        listing, hour = self.listing, self.listing.last_hour()
        hour = min(hour, hour_of(self._until)) if self._until else hour
        last = list(_up_to(self._until, listing.after(listing.start_of(hour))))
        for stored in chain(reversed(last), listing.before(hour)):
            if stored.hour < self._hour:
                return
            if not self._is_early(stored):
                yield stored


def _up_to(until: datetime | None, parts: Iterable[Timed]) -> Iterator[Timed]:
    """Yield the parts up to the last one that has a timestamp no later than `until`."""
    later: list[Timed] = []
    for part in parts:
        later.append(part)
        if not until or part.earliest <= until:
            yield from later
            later.clear()
        elif len(later) > _OBJECTS_PAST_UNTIL:
            return
