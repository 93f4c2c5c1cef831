"""What flows from a stored log to its reader: batches of whole lines, and notes between them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from jobtape_archive.format.logs.links import END, START, Link
from jobtape_archive.format.logs.stamps import PREFIX
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.pods import PodRecord

LONGEST_LINE = 4 * 2**20  # a longer one travels in parts, so that memory stays bounded
_BATCH = 2**16  # small enough for the processor's cache, and for a merge of many logs


@dataclass(frozen=True, eq=False)
class Source:
    """One instance of one container."""

    pod: PodRecord
    container: str
    instance: int
    label: str  # its prefix in the merged view
    retry: bool  # an earlier pod had the same label


class Lines(NamedTuple):
    source: Source
    data: bytes  # stamped lines; the last has no newline if it is a part or the log's end
    continued: bool = False  # the first is a later part of a long line, stamped again


class Note(NamedTuple):
    source: Source
    problem: Link | DamagedObjectError

    def __str__(self) -> str:
        return describe(self.problem) if isinstance(self.problem, Link) else str(self.problem)


Piece = Lines | Note


def describe(hole: Link) -> str:
    """A gap or a seam, in words."""
    cause = ": ".join(filter(None, (hole.reason, hole.detail)))
    since = "the start" if hole.start == START else hole.since or "an unknown time"
    until = "the end" if hole.end == END else hole.until or "an unknown time"
    meaning = "lines may be missing" if hole.kind == "gap" else "a line could have slipped by"
    return f"{hole.kind}{f' ({cause})' if cause else ''}: {meaning} from {since} to {until}"


def without_damage(pieces: Iterable[Piece], damaged: list[DamagedObjectError]) -> Iterator[Piece]:
    """Moves the notes of damage to a list, so that they can be told at the end."""
    for piece in pieces:
        if isinstance(piece, Note) and isinstance(piece.problem, DamagedObjectError):
            damaged.append(piece.problem)
        else:
            yield piece


class Cutter:
    """Turns one log's chunks, which may end anywhere, into Lines."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._open_line = bytearray()
        self._continued = False

    def cut(self, items: Iterable[bytes | Link | DamagedObjectError]) -> Iterator[Piece]:
        for item in items:
            if isinstance(item, bytes):
                yield from self._feed(item)
            else:
                yield Note(self._source, item)

    def flush(self) -> Iterator[Lines]:
        """The last line, which has no newline."""
        if len(self._open_line) > PREFIX:
            yield self._lines(bytes(self._open_line))
        self._open_line.clear()
        self._continued = False

    def _feed(self, chunk: bytes) -> Iterator[Lines]:
        view, start = memoryview(chunk), 0
        while start < len(chunk):
            limit = start + _BATCH
            if end := chunk.rfind(b"\n", start, limit) + 1:
                yield self._lines(b"".join((self._open_line, view[start:end])))
                self._open_line.clear()
                start = end
            else:
                self._open_line += view[start:limit]
                start = limit
                if len(self._open_line) > PREFIX + LONGEST_LINE:
                    yield self._part()

    def _part(self) -> Lines:
        end = PREFIX + LONGEST_LINE
        # Not inside a character, whose later bytes are 10xxxxxx.
        end = next((i for i in range(end, end - 4, -1) if self._open_line[i] >> 6 != 2), end)
        part = self._lines(bytes(self._open_line[:end]))
        del self._open_line[PREFIX:end]
        self._continued = True
        return part

    def _lines(self, data: bytes) -> Lines:
        lines = Lines(self._source, data, self._continued)
        self._continued = False
        return lines
