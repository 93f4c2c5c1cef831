"""Works on chunks of timestamped lines. A stamp is a fixed-width timestamp that sorts as text."""

import re
from datetime import UTC, datetime
from itertools import pairwise

STAMP = len("2026-01-02T03:04:05.000000006Z")
PREFIX = STAMP + 1  # and its space
SECOND = len("2026-01-02T03:04:05")

# One match for each run of lines that share a second, so that the loop over lines stays in C.
_SAME_SECOND = re.compile(rb"\n(.{%d})(?:.*+\n\1)*+" % SECOND)


def stamp_at(nanoseconds: int) -> str:
    seconds, rest = divmod(nanoseconds, 10**9)
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}.{rest:09d}Z"


def epoch(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def count_lines(data: bytes) -> int:
    """Count the newlines. replace() finds them with memchr, three times as fast as count()."""
    return len(data) - len(data.replace(b"\n", b""))


def last_stamp(data: bytes | bytearray, open_line: str | None) -> str:
    """Return the last line's stamp. If `data` begins mid-line, `open_line` is that line's stamp."""
    start = data.rfind(b"\n", 0, -1) + 1
    return open_line if open_line and not start else data[start : start + STAMP].decode()


def seconds_in(data: bytes, open_line: str | None) -> list[str]:
    """Return each second that a line is stamped with, at least once."""
    first = open_line or data[:STAMP].decode()
    return [first[:SECOND], *(second.decode() for second in _SAME_SECOND.findall(data))]


def spans_of_seconds(data: bytes, start: int) -> list[tuple[int, int]]:
    """Return where each run of lines that share a second begins and ends, from a line's start."""
    starts = [start + run.start() for run in _SAME_SECOND.finditer(b"\n" + data[start:])]
    return list(pairwise([*starts, len(data)]))


def first_line_from(data: bytes, stamp: str, *, mid_line: bool) -> int | None:
    """Return where the first line begins whose stamp is not before this one."""
    wanted = stamp.encode()
    text = data if mid_line else b"\n" + data
    for run in _SAME_SECOND.finditer(text):
        if run[1] < wanted[:SECOND]:
            continue
        at = run.start()
        while 0 <= at < run.end():
            if text[at + 1 : at + 1 + STAMP] >= wanted:
                return at + mid_line
            at = text.find(b"\n", at + 1)
    return None
