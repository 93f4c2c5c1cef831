"""The keys of a log's objects. A key tells which segments its object holds, and of what times."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from jobtape_archive.format.logs import stamps

_TIME = r"(\d{8}T\d{6}Z)"
_BELOW_A_CHAIN = re.compile(rf"(\d{{8}}T\d\d)(?:\.(\d{{1,18}}))?/(\d{{1,18}})-{_TIME}-{_TIME}\.zst")


class LogObject(NamedTuple):
    """A segment or a pack, as a listing shows it."""

    key: str
    size: int
    hour: str
    first: int  # the numbers of the segments that it holds
    last: int
    earliest: datetime  # both in whole seconds, rounded down
    latest: datetime
    is_pack: bool


def hour_of(moment: str | datetime) -> str:
    """Return the name of the folder for a stamp or a time."""
    return _compact(moment)[: len("20260102T03")]


def file_name(seq: int, earliest: str | datetime, latest: str | datetime) -> str:
    return f"{seq:08d}-{_compact(earliest)}Z-{_compact(latest)}Z.zst"


def pack_key(chain_folder: str, segments: list[LogObject]) -> str:
    """Return the key of the pack of these segments, which sorts before those that follow them.

    It has the form of a segment's, so that a reader of format 1 opens it, and asks for an upgrade.
    """
    earliest, latest = min(x.earliest for x in segments), max(x.latest for x in segments)
    folder = f"{segments[0].hour}.{segments[-1].last:08d}"
    return f"{chain_folder}/{folder}/{file_name(segments[0].first, earliest, latest)}"


def parse_key(chain_folder: str, key: str, size: int) -> LogObject | None:
    """Return None for any other key, such as one that a file manager left."""
    if not (match := _BELOW_A_CHAIN.fullmatch(key, len(chain_folder) + 1)):
        return None
    hour, last, first, *times = match.groups()
    try:
        earliest, latest = map(datetime.fromisoformat, times)
    except ValueError:
        return None
    return LogObject(key, size, hour, int(first), int(last or first), earliest, latest, bool(last))


def in_segment_order(objects: Iterable[LogObject]) -> list[LogObject]:
    """Put a pack before the segments that it holds, which are there until they are deleted."""
    return sorted(objects, key=lambda each: (each.first, -each.last))


def _compact(moment: str | datetime) -> str:
    stamp = moment if isinstance(moment, str) else moment.astimezone(UTC).isoformat()
    return stamp[: stamps.SECOND].replace("-", "").replace(":", "")
