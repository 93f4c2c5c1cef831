"""Splits a stored log into the items that readers get: batches of lines, and problems."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from jobtape_archive.format.logs.links import END, START, Link
from jobtape_archive.format.logs.stamps import PREFIX
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.pods import PodRecord

LONGEST_LINE = 4 * 2**20  # a longer one travels in parts, so that memory stays bounded
without_stamp = itemgetter(slice(PREFIX, None))  # so that a map over lines stays in C
_BATCH_BYTES = 2**16  # small enough for the processor's cache, and for a merge of many logs


@dataclass(frozen=True, eq=False)
class LogOrigin:
    """The container instance that printed a log."""

    pod: PodRecord
    container: str
    instance: int
    label: str  # its prefix in the merged view
    retry: bool  # an earlier pod had the same label


class Lines(NamedTuple):
    """A batch of lines from one log."""

    origin: LogOrigin
    data: bytes  # stamped lines; the last has no newline if it is a part or the log's end
    continued: bool = False  # the first is a later part of a long line, stamped again
    breaks: tuple[int, ...] = ()  # with context: the indexes of the lines that begin a new group


class LogProblem(NamedTuple):
    """A gap, a seam or a damaged segment, at its place among the lines."""

    origin: LogOrigin
    cause: Link | DamagedObjectError

    def __str__(self) -> str:
        return describe(self.cause) if isinstance(self.cause, Link) else str(self.cause)


LogItem = Lines | LogProblem


def describe(hole: Link) -> str:
    """Return a gap or a seam in words."""
    cause = ": ".join(filter(None, (hole.reason, hole.detail)))
    since = "the start" if hole.start == START else hole.since or "an unknown time"
    until = "the end" if hole.end == END else hole.until or "an unknown time"
    meaning = (
        "lines may be missing"
        if hole.kind == "gap"
        else "no loss is known, but a line could be missing"
    )
    return f"{hole.kind}{f' ({cause})' if cause else ''}: {meaning} from {since} to {until}"


def without_damage(
    items: Iterable[LogItem], damaged: list[DamagedObjectError]
) -> Iterator[LogItem]:
    """Yield the items, but move those about damage to a list, to be reported at the end."""
    for item in items:
        if isinstance(item, LogProblem) and isinstance(item.cause, DamagedObjectError):
            damaged.append(item.cause)
        else:
            yield item


class LineSplitter:
    """Turns one log's chunks, which may end anywhere, into Lines."""

    def __init__(
        self, origin: LogOrigin, longest_line: int = LONGEST_LINE, batch: int = _BATCH_BYTES
    ) -> None:
        self._origin, self._longest_line, self._batch = origin, longest_line, batch
        self._open_line = bytearray()
        self._continued = False

    def split(self, stored: Iterable[bytes | Link | DamagedObjectError]) -> Iterator[LogItem]:
        for each in stored:
            if isinstance(each, bytes):
                yield from self._feed(each)
            else:
                yield LogProblem(self._origin, each)

    def flush(self) -> Iterator[Lines]:
        """Yield the last line, which has no newline."""
        if len(self._open_line) > PREFIX:
            yield self._lines(bytes(self._open_line))
        self._open_line.clear()
        self._continued = False

    def _feed(self, chunk: bytes) -> Iterator[Lines]:
        view, start = memoryview(chunk), 0
        while start < len(chunk):
            limit = start + self._batch
            if end := chunk.rfind(b"\n", start, limit) + 1:
                yield self._lines(b"".join((self._open_line, view[start:end])))
                self._open_line.clear()
                start = end
            else:
                self._open_line += view[start:limit]
                start = limit
                if len(self._open_line) > PREFIX + self._longest_line:
                    yield self._part()

    def _part(self) -> Lines:
        end = PREFIX + self._longest_line
        # Not inside a character, whose later bytes are 10xxxxxx.
        end = next((i for i in range(end, end - 4, -1) if self._open_line[i] >> 6 != 2), end)
        part = self._lines(bytes(self._open_line[:end]))
        del self._open_line[PREFIX:end]
        self._continued = True
        return part

    def _lines(self, data: bytes) -> Lines:
        lines = Lines(self._origin, data, self._continued)
        self._continued = False
        return lines
