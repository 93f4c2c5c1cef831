"""Tells an observer when a log's lines were printed, once for each second and not each line."""

import re

from jobtape_archive.format.logs import stamps
from jobtape_monitors.monitor import Observer

LAST_BYTES = 1024  # how much of each second's output the observer gets

_STAMP = re.compile(rb"(?m)^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z) ")
_LARGE = 64 * 1024


def tell(observer: Observer, container: str, data: bytes) -> None:
    """Report timestamped bytes to the observer. They may begin and end within a line."""
    first, last = _STAMP.search(data), _STAMP.match(data, data.rfind(b"\n", 0, -1) + 1)
    if not first:
        # The runtime hands over a progress bar in parts, and only the first has a stamp.
        observer.printed(container, None, data[-LAST_BYTES:])
        return
    minute = stamps.SECOND - len(":05")
    if last and len(data) > _LARGE and first[1][:minute] == last[1][:minute]:
        spans = [(first.start(), min(first.start() + LAST_BYTES, len(data))), (0, len(data))]
    else:
        spans = stamps.spans_of_seconds(data, first.start())
    for start, end in spans:
        lines = data[max(start, end - LAST_BYTES) : end]
        if stamp := _STAMP.match(data, max(start, data.rfind(b"\n", start, end - 1) + 1)):
            whole = found.start() if (found := _STAMP.search(lines)) else 0
            text = _STAMP.sub(b"", lines[whole:])
            observer.printed(container, stamps.epoch(stamp[1].decode()), text)
