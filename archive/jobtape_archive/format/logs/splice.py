"""Reads a container's log from the store, fetching only the segments that are wanted."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import dropwhile, groupby
from math import inf
from typing import NamedTuple

from jobtape_archive.format import layout
from jobtape_archive.format.logs.links import Link
from jobtape_archive.format.logs.merge import LogMerger, in_log_order
from jobtape_archive.format.logs.segments import Segment, SegmentName, open_segment, parse_name
from jobtape_archive.store import blocking
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError

_READ_AHEAD = 4
_KEPT_FOR_TAIL = 16

Item = bytes | Link | DamagedObjectError


class StoredLog(NamedTuple):
    container: str
    instance: int
    segments: list[SegmentName]  # by writer, then in order


async def list_logs(store: Store, pod_folder: str) -> list[StoredLog]:
    folder = layout.logs_folder(pod_folder)
    names = [name for entry in await store.walk(folder) if (name := parse_name(folder, entry.key))]
    names.sort(key=lambda name: (name.container, name.instance, name.writer, name.seq))
    by_log = groupby(names, key=lambda name: (name.container, name.instance))
    return [StoredLog(*log, list(segments)) for log, segments in by_log]


class LogCursor:
    """Reads a log as it grows: each read gives what the ones before it did not.

    `since`, `until` and `tail` only choose the segments, so more may come than was asked for.
    `tail_bytes` and `tail_segments` cut a tail short, where its lines are long or came slowly.
    """

    def __init__(
        self,
        store: Store,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        tail: int | None = None,
        tail_bytes: float = inf,
        tail_segments: float = inf,
    ) -> None:
        self.skipped_the_start = False  # for a tail; known once the read has begun
        self._store = store
        self._since = since and since.replace(microsecond=0)
        self._until = until
        self._tail, self._tail_bytes, self._tail_segments = tail, tail_bytes, tail_segments
        self._merge = LogMerger()
        self._listed: dict[str, int] = {}  # for each writer, the first segment not yet seen
        self._damaged: list[DamagedObjectError] = []
        self._fetched: dict[str, bytes] = {}

    def read(self, log: StoredLog, links: list[Link], *, recording: bool) -> Iterator[Item]:
        """Yield stamped bytes, each once, and the seams, gaps and damaged segments in place.

        `links` are those of the writers' summaries. While `recording`, a missing end is no gap.
        """
        self._merge.learn(links)
        new = [name for name in log.segments if name.seq >= self._listed.get(name.writer, 0)]
        chains = [self._wanted(list(c)) for _, c in groupby(new, key=lambda name: name.writer)]
        before_the_tail = self._tail is not None and sum(map(len, chains)) < len(new)
        self.skipped_the_start |= before_the_tail
        self._tail = None
        self._listed.update((name.writer, name.seq + 1) for name in new)
        for item in self._merged(chains, recording):
            before_the_tail = before_the_tail and not isinstance(item, bytes)
            if not isinstance(item, Link) or (self._in_time(item) and not before_the_tail):
                yield item

    def _merged(self, chains: list[list[SegmentName]], recording: bool) -> Iterator[Item]:
        for segment in in_log_order([self._segments(chain) for chain in chains]):
            yield from self._take_damage()
            yield from self._merge.add(segment)
        yield from self._take_damage()
        yield from self._merge.end(recording=recording, all_read=self._until is None)

    def _in_time(self, hole: Link) -> bool:
        if self._since and hole.until and datetime.fromisoformat(hole.until) < self._since:
            return False
        return not (self._until and hole.since and datetime.fromisoformat(hole.since) > self._until)

    def _wanted(self, chain: list[SegmentName]) -> list[SegmentName]:
        """Return the one stretch of the chain that holds all that is asked for."""
        since, until = self._since, self._until
        chain = list(dropwhile(lambda name: since and name.latest < since, chain))
        while until and chain and chain[-1].earliest > until:
            chain.pop()
        return chain if self._tail is None else self._last_lines(chain, self._tail)

    def _last_lines(self, chain: list[SegmentName], wanted: int) -> list[SegmentName]:
        first, lines, size = len(chain), 0, 0
        floor = max(len(chain) - self._tail_segments, 0)
        while first > floor and lines <= wanted and size < self._tail_bytes:
            first -= 1
            name = chain[first]
            with suppress(DamagedObjectError):  # it is named when its turn comes
                blob = blocking.wait(self._fetch(name.key))
                if len(self._fetched) < _KEPT_FOR_TAIL:
                    self._fetched[name.key] = blob
                if not self._until or name.latest + timedelta(seconds=1) <= self._until:
                    header = open_segment(name.key, blob).header
                    lines, size = lines + header.lines, size + header.size
        return chain[first:]

    def _segments(self, chain: list[SegmentName]) -> Iterator[Segment]:
        blobs = blocking.in_order((self._fetch(name.key) for name in chain), _READ_AHEAD)
        for before, name, blob in zip([None, *chain], chain, blobs, strict=False):
            if before and name.seq != before.seq + 1:
                self._damaged.append(DamagedObjectError(name.key, "the one before it is missing"))
            try:
                yield open_segment(name.key, blob)
            except DamagedObjectError as error:
                self._damaged.append(error)

    async def _fetch(self, key: str) -> bytes:
        try:
            return self._fetched.pop(key, None) or await self._store.get(key)
        except MissingObjectError:
            return b""

    def _take_damage(self) -> list[DamagedObjectError]:
        damaged, self._damaged = self._damaged, []
        return damaged
