"""A pack is a table, and then the bytes of some segments of one hour, unchanged."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, ClassVar, NamedTuple

import msgspec

from jobtape_archive.format.logs.names import LogObject
from jobtape_archive.format.logs.segments import leading_document, skippable_frame
from jobtape_archive.model.document import Document
from jobtape_archive.store.errors import DamagedObjectError

LARGEST_PACK = 8 * 2**20  # a sidecar holds one in memory
MOST_SEGMENTS = 4000
LARGEST_TABLE = 64 * MOST_SEGMENTS + 1024

_Time = Annotated[datetime, msgspec.Meta(tz=True)]


class PackTable(Document, kw_only=True):
    newest_format: ClassVar[int] = 2
    format: int = 2
    first: int
    segments: list[tuple[Annotated[int, msgspec.Meta(gt=0)], _Time, _Time]]  # size, and times


class Place(NamedTuple):
    """Where one segment lies in its object."""

    seq: int
    start: int
    end: int
    earliest: datetime
    latest: datetime


def table_for(segments: list[LogObject]) -> bytes:
    rows = [(each.size, each.earliest, each.latest) for each in segments]
    return skippable_frame(PackTable(first=segments[0].first, segments=rows))


def places_in(stored: LogObject, head: bytes) -> Iterator[Place]:
    """Yield where an object's segments lie, given its first bytes. Raises DamagedObjectError."""
    if not stored.is_pack:
        yield Place(stored.first, 0, len(head), stored.earliest, stored.latest)
        return
    table, start = leading_document(stored.key, head, PackTable)
    if (table.first, table.first + len(table.segments) - 1) != (stored.first, stored.last):
        raise DamagedObjectError(stored.key, "the segments in it do not match its name")
    for seq, (size, earliest, latest) in enumerate(table.segments, table.first):
        yield Place(seq, start, start + size, earliest, latest)
        start += size
