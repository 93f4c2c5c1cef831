"""The last lines of a log, in bounded memory however long they are."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from jobtape_archive.common.printable import printable
from jobtape_archive.format.logs.links import Link
from jobtape_archive.format.logs.splice import LogCursor, list_logs
from jobtape_archive.format.logs.stamps import PREFIX, STAMP
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.catalog import PodRecord

_LINES = 200
_KEPT_AT_EACH_END = 500  # bytes of a long line


class Tail(NamedTuple):
    """The last lines of one log, and what is known of its end."""

    lines: list[str]  # fit for a terminal
    last_time: datetime | None = None
    is_cut_off: bool = False  # the log's real end may be missing
    damaged: tuple[DamagedObjectError, ...] = ()


def read_tail(store: Store, pod: PodRecord, container: str | None, instance: int | None) -> Tail:
    """Read the end of a log: by default the pod's first container, and its newest instance."""
    logs = wait(list_logs(store, pod.info.folder))
    container = container or next((log.container for log in logs), None)
    logs = [log for log in logs if log.container == container and instance in (None, log.instance)]
    if not logs:
        return Tail([])
    log = max(logs, key=lambda log: log.instance)
    links = pod.links(log.container, log.instance)
    return tail_of(LogCursor(store, tail=_LINES).read(log, links, recording=pod.recording))


def tail_of(items: Iterable[bytes | Link | DamagedObjectError]) -> Tail:
    lines: deque[bytes] = deque(maxlen=_LINES)
    open_line, is_cut_off, damaged = b"", False, []
    for item in items:
        if isinstance(item, bytes):
            *whole, rest = (open_line + item).rsplit(b"\n", _LINES + 1)
            lines.extend(map(_shortened, whole))
            open_line, is_cut_off = _shortened(rest), False
        elif isinstance(item, DamagedObjectError):
            damaged.append(item)
            is_cut_off = True
        elif item.kind == "gap":
            is_cut_off = True
    if open_line[PREFIX:]:
        lines.append(open_line)
    last_time = None
    with suppress(IndexError, ValueError):
        last_time = datetime.fromisoformat(lines[-1][:STAMP].decode())
    texts = [printable(line[PREFIX:]).rstrip() for line in lines]
    return Tail(texts, last_time, is_cut_off, tuple(damaged))


def _shortened(line: bytes) -> bytes:
    """Both ends: a message's start says what it is, and a progress bar's end is its last state."""
    if len(line) <= 3 * _KEPT_AT_EACH_END:
        return line
    # The last state may begin in the middle, which is about to go.
    redrawn = line.rfind(b"\r", 0, len(line) - _KEPT_AT_EACH_END)
    start = max(redrawn + 1, PREFIX)
    if len(line) - start <= 2 * _KEPT_AT_EACH_END:
        return line[:PREFIX] + line[start:]
    head = line[:PREFIX] + line[start : start + _KEPT_AT_EACH_END]
    return head + b" [...] " + line[-_KEPT_AT_EACH_END:]
