"""Checks the text that the log API sends, and brings its stamps to UTC."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from jobtape_archive.errors import JobtapeError

STAMP_PATTERN = rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)"

_LONGEST_PREFIX = len("2026-01-02T03:04:05.000000006+01:00 ")
_PREFIX = re.compile(STAMP_PATTERN + b" ")
_UNUSUAL_LINE = re.compile(rb"\n(?!.{10}T.{8}\..{9}Z |\Z)")


class NodeError(JobtapeError):
    """The node gave something other than the log."""


def utc_stamp(second: bytes, fraction: bytes | None, zone: bytes) -> bytes:
    if zone != b"Z":
        second = _in_utc(second + zone)
    return b"%s.%sZ" % (second, (fraction or b"").ljust(9, b"0"))


@lru_cache(maxsize=16)
def _in_utc(second: bytes) -> bytes:
    return f"{datetime.fromisoformat(second.decode()).astimezone(UTC):%Y-%m-%dT%H:%M:%S}".encode()


class ApiText:
    """Gives stamped lines, never cut within a stamp. The kubelet's errors go to `error`."""

    def __init__(self) -> None:
        self.error = b""  # all from the first line with no stamp
        self._held = b"\n"  # a newline, and the start of the next line; empty in mid-line

    def feed(self, chunk: bytes) -> bytes:
        if self.error:
            self.error += chunk
            return b""
        at_line_start = bool(self._held)
        text, self._held = self._held + chunk, b""
        last = text.rfind(b"\n", -_LONGEST_PREFIX)
        if last >= 0 and not _PREFIX.match(text, last + 1):
            text, self._held = text[: last + 1], text[last:]
        if _UNUSUAL_LINE.search(text):
            text = self._normalized(text)
        return text[1:] if at_line_start else text

    def end(self) -> None:
        self.error += self._held[1:]

    def _normalized(self, text: bytes) -> bytes:
        parts, done = [], 0
        for line in _UNUSUAL_LINE.finditer(text):
            parts.append(text[done : line.end()])
            if not (prefix := _PREFIX.match(text, line.end())):
                self.error, self._held = text[line.end() :] + self._held[1:], b"\n"
                return b"".join(parts)
            parts.append(utc_stamp(*prefix.groups()))
            done = prefix.end() - 1
        return b"".join([*parts, text[done:]])
