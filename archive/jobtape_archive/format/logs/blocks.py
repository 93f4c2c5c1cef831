"""Fetches segments in blocks. A block is one request: a whole object, or part of a pack."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from jobtape_archive.format.logs.names import LogObject
from jobtape_archive.format.logs.packs import LARGEST_TABLE, Place, places_in
from jobtape_archive.store import blocking
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError

_BLOCK_BYTES = 2 * 2**20
_BYTES_AHEAD = 2**20
_FEWEST_AHEAD, _MOST_AHEAD = 2, 16
_ENOUGH_FOR_A_PAGE = 2**18  # so a reader may well stop within a first block of this size
_KEPT_BYTES = 4 * 2**20


class Block(NamedTuple):
    stored: LogObject
    first: int  # the numbers of its segments
    last: int
    size: int
    earliest: datetime
    latest: datetime
    places: tuple[Place, ...] = ()  # none for a whole object


class StoredSegment(NamedTuple):
    """A segment's bytes, not yet checked."""

    name: str  # for a message
    seq: int
    earliest: datetime
    latest: datetime
    blob: bytes


Fetched = list[StoredSegment] | DamagedObjectError | MissingObjectError


class BlockFetcher:
    """Fetches blocks, and keeps a few that will be wanted again."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: dict[Block, Fetched] = {}
        self._kept_bytes = 0

    def blocks_of(self, stored: LogObject) -> list[Block]:
        """Cut a large pack into blocks, which takes a request for its table."""
        whole = Block(stored, stored.first, stored.last, stored.size, *_times([stored]))
        if not stored.is_pack or stored.size <= _BLOCK_BYTES:
            return [whole]
        try:
            head = blocking.wait(self._store.get(stored.key, 0, LARGEST_TABLE))
            places = list(places_in(stored, head))
        except (DamagedObjectError, MissingObjectError):
            return [whole]  # fetching the block will report the error
        groups = (tuple(x) for _, x in groupby(places, lambda place: place.start // _BLOCK_BYTES))
        return [
            Block(stored, x[0].seq, x[-1].seq, x[-1].end - x[0].start, *_times(x), x)
            for x in groups
        ]

    def fetch_and_keep(self, block: Block) -> Fetched:
        fetched = blocking.wait(self._fetch(block))
        if isinstance(fetched, list) and self._kept_bytes + block.size <= _KEPT_BYTES:
            self._kept[block] = fetched
            self._kept_bytes += block.size
        return fetched

    def in_order(self, blocks: Iterable[Block]) -> Iterator[tuple[Block, Fetched]]:
        """Yield each block's segments. It prefetches more blocks the longer the caller reads."""
        started: deque[tuple[Block, Future[Fetched]]] = deque()
        for count, block in enumerate(blocks):
            if not count and block.size > _ENOUGH_FOR_A_PAGE:
                yield block, blocking.wait(self._fetch(block))
                continue
            started.append((block, blocking.submit(self._fetch(block))))
            most = min(max(count // 2, _FEWEST_AHEAD), _MOST_AHEAD)
            while len(started) >= _FEWEST_AHEAD and (
                len(started) >= most or sum(each.size for each, _ in started) > _BYTES_AHEAD
            ):
                yield started[0][0], started.popleft()[1].result()
        while started:
            yield started[0][0], started.popleft()[1].result()

    async def _fetch(self, block: Block) -> Fetched:
        if kept := self._kept.pop(block, None):
            return kept
        stored, places = block.stored, block.places
        start, end = (places[0].start, places[-1].end) if places else (0, None)
        try:
            data = await self._store.get(stored.key, start, end)
            return [
                StoredSegment(
                    f"Segment {place.seq} in {stored.key}" if stored.is_pack else stored.key,
                    place.seq,
                    place.earliest,
                    place.latest,
                    data[place.start - start : place.end - start],
                )
                for place in places or places_in(stored, data)
            ]
        except (DamagedObjectError, MissingObjectError) as error:
            return error


def _times(parts: Iterable[Place] | Iterable[LogObject]) -> tuple[datetime, datetime]:
    return min(part.earliest for part in parts), max(part.latest for part in parts)
