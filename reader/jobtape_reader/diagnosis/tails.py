"""Fetches the end of a log, in bounded time and memory however long it and its lines are."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from jobtape_archive.common.printable import printable
from jobtape_archive.format.logs.chains import TailSize
from jobtape_archive.format.logs.cursor import LogCursor
from jobtape_archive.format.logs.links import Link
from jobtape_archive.format.logs.listing import StoredLog, list_logs
from jobtape_archive.format.logs.stamps import PREFIX, STAMP, epoch
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.diagnosis.logs.lines import Printed, shortened
from jobtape_reader.query.catalog import PodRecord

_BYTES_FOR_EACH_LINE = 400
_KEPT_AT_EACH_END = 2**15  # bytes of a long line: enough for a traceback in a JSON record
_LINES_SHOWN = 20


class Reach(NamedTuple):
    """How far back a log is read. Each segment costs a request."""

    lines: int
    segments: int


class Tail(NamedTuple):
    """The last lines of one log, and what is known of its end."""

    lines: list[Printed]
    is_cut_off: bool = False  # the log's real end may be missing
    damaged: tuple[DamagedObjectError, ...] = ()
    has_more: bool = False  # earlier lines may have been left unread

    def only_the_end(self) -> "Tail":
        """Keep the few lines that are shown, and make them fit for a terminal."""
        ends = self.lines[-10 * _LINES_SHOWN :]
        shown = (Printed(time, shortened(printable(text).rstrip())) for time, text in ends)
        return self._replace(lines=[line for line in shown if line.text][-_LINES_SHOWN:])


def find_log(
    store: Store, pod: PodRecord, container: str | None, instance: int | None
) -> StoredLog | None:
    """Return a pod's log: by default that of its first container, and of the newest instance."""
    logs = wait(list_logs(store, pod.info.folder, pod.summaries))
    container = container or next((log.container for log in logs), None)
    logs = [log for log in logs if log.container == container and instance in (None, log.instance)]
    return max(logs, key=lambda log: log.instance, default=None)


def read_tail(pod: PodRecord, log: StoredLog, reach: Reach) -> Tail:
    """Read the end of a log."""
    most_bytes = reach.lines * _BYTES_FOR_EACH_LINE
    cursor = LogCursor(tail=TailSize(reach.lines, most_bytes, reach.segments))
    items = cursor.read(log, pod.links(log.container, log.instance), recording=pod.recording)
    tail = tail_of(items, reach.lines)
    return tail._replace(has_more=cursor.skipped_the_start or len(tail.lines) == reach.lines)


def tail_of(items: Iterable[bytes | Link | DamagedObjectError], most_lines: int) -> Tail:
    """Return the last of the stamped lines, which come in chunks that may end anywhere."""
    lines: deque[bytes] = deque(maxlen=most_lines)
    open_line, is_cut_off, damaged = b"", False, []
    for item in items:
        if isinstance(item, bytes):
            *whole, rest = (open_line + item).rsplit(b"\n", most_lines + 1)
            lines.extend(map(_both_ends, whole))
            open_line, is_cut_off = _both_ends(rest), False
        elif isinstance(item, DamagedObjectError):
            damaged.append(item)
            is_cut_off = True
        elif item.kind == "gap":
            is_cut_off = True
    if open_line[PREFIX:]:
        lines.append(open_line)
    return Tail(_decoded(lines), is_cut_off, tuple(damaged))


def _both_ends(line: bytes) -> bytes:
    """Cut the middle out of a long line. A message's start matters, and a progress bar's end."""
    if len(line) <= 3 * _KEPT_AT_EACH_END:
        return line
    return line[:_KEPT_AT_EACH_END] + b" [...] " + line[-_KEPT_AT_EACH_END:]


def _decoded(lines: Iterable[bytes]) -> list[Printed]:
    printed, time = [], 0.0
    for line in lines:
        with suppress(ValueError):  # after a gap, a line may lack its start
            time = epoch(line[:STAMP].decode())
        printed.append(Printed(time, line[PREFIX:].decode(errors="replace")))
    return printed
