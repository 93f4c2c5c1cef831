"""Turns a CRI log file into exactly the stamped lines that the log API would give for it."""

import re
from collections.abc import Iterator
from itertools import compress, count
from operator import itemgetter

from jobtape_archive.format.logs import stamps
from jobtape_monitors.logs.api.text import STAMP_PATTERN, NodeError, utc_stamp

_HEADER = re.compile(STAMP_PATTERN + rb" std(?:out|err) ([^ \n:]*)[^ \n]* ")
_ZERO_ZONE = re.compile(rb"\+00:00(?<=\n.{35})")  # as CRI-O writes UTC
_STDOUT, _STDERR = b"Z stdout F ", b"Z stderr F "
_ZEROS = b"0000-00-00T00:00:00.000000000"
_STAMPED = len(b"\n" + _ZEROS)
_IS_NO_NEWLINE = bytes(byte != ord("\n") for byte in range(256))
_BLOCK = 28 << 10  # from 30,000 bytes up, split() prepares its search anew for each line


def first_stamp(head: bytes) -> str | None:
    """Return the stamp of a file's first record, or None if these first bytes hold none yet."""
    if header := _HEADER.match(head):
        return utc_stamp(*header.groups()[:3]).decode()
    if b"\n" in head or len(head) > 100:
        raise NodeError("The node's log files are not in the CRI format. Use --log-source api.")
    return None


class CriText:
    """Converts one file, in chunks. A record longer than `max_held` is passed on in parts."""

    def __init__(self, max_held: int = 64 << 10, block: int = _BLOCK) -> None:
        self._max_held, self._block_bytes = max_held, block
        self._held = b""  # the start of a record
        self._long_record: bytes | None = None  # the tag of one too long to hold
        self._mid_line = False

    def feed(self, chunk: bytes) -> bytes:
        size = self._block_bytes
        return b"".join(self._block(chunk[at : at + size]) for at in range(0, len(chunk), size))

    def end(self) -> bytes:
        """Return what there is of an unfinished record."""
        held, self._held = self._held, b""
        if not (header := _HEADER.match(held)):
            return b""
        self._long_record = header[4]
        return self._prefix(header) + held[header.end() :]

    def _block(self, chunk: bytes) -> bytes:
        parts = []
        if self._long_record is not None:
            rest, newline, chunk = chunk.partition(b"\n")
            parts.append(rest)
            if newline:
                parts.append(self._ending(self._long_record))
                self._long_record = None
        last = chunk.rfind(b"\n")
        if last < 0:
            self._held += chunk
        else:
            records = b"".join((b"\n", self._held, memoryview(chunk)[:last]))
            parts.append(self._records(records))
            self._held = chunk[last + 1 :]
        if len(self._held) > self._max_held:
            parts.append(self.end())
        return b"".join(parts)

    def _records(self, text: bytes) -> bytes:
        """Convert whole records, each of which has its newline before it."""
        if text[30:36] == b"+00:00":
            text = _ZERO_ZONE.sub(b"Z", text)
        if not self._mid_line and (lines := _whole_lines(text)) is not None:
            return lines
        parts = []
        for record in text.split(b"\n"):
            if header := _HEADER.match(record):  # the kubelet, too, passes over any other
                parts += [self._prefix(header), record[header.end() :], self._ending(header[4])]
        return b"".join(parts)

    def _prefix(self, header: re.Match[bytes]) -> bytes:
        return b"" if self._mid_line else utc_stamp(*header.groups()[:3]) + b" "

    def _ending(self, tag: bytes) -> bytes:
        self._mid_line = tag == b"P"
        return b"" if self._mid_line else b"\n"


def _whole_lines(text: bytes) -> bytes | None:
    """Convert, fast, records that are whole lines stamped in UTC. Returns None if some are not."""
    records = stamps.count_lines(text)
    parts = text.split(_STDOUT)
    if len(parts) <= records:
        parts = text.replace(_STDERR, _STDOUT).split(_STDOUT)
    if len(parts) != records + 1:
        return None
    # Each part but the last must end in a newline and a stamp, or a line's own text has misled us.
    for index in _lacking_a_full_stamp(parts[:-1]):
        # containerd drops a stamp's trailing zeros, so one line in ten comes through here.
        _, newline, stamp = parts[index].rpartition(b"\n")
        if not (newline and stamps.SECOND <= len(stamp) < len(_ZEROS)):
            return None
        parts[index] += _ZEROS[len(stamp) :]
    parts[0] = parts[0][1:]
    parts[-1] += b"\n"
    return b"Z ".join(parts)


def _lacking_a_full_stamp(parts: list[bytes]) -> Iterator[int]:
    """Yield the indexes of those that do not end in a newline and a stamp of nine digits."""
    try:
        marks = bytes(map(itemgetter(-_STAMPED), parts))
    except IndexError:
        marks = bytes(part.rjust(_STAMPED)[-_STAMPED] for part in parts)
    return compress(count(), marks.translate(_IS_NO_NEWLINE))
