"""Encodes and decodes segments, the immutable pieces of a log, and links them into a chain."""

import hashlib
import struct
from functools import cache
from typing import NamedTuple

import msgspec
import zstandard

from jobtape_archive.common import clock
from jobtape_archive.format.compressed import decompress_frame
from jobtape_archive.format.documents import D, decode, encode
from jobtape_archive.format.logs import stamps
from jobtape_archive.format.logs.links import Link, LinkSet, LogSummary, Position
from jobtape_archive.format.logs.names import file_name, hour_of
from jobtape_archive.model.document import Document
from jobtape_archive.store.errors import DamagedObjectError

_SKIPPABLE_FRAME = struct.Struct("<II")  # the magic number, then the length of what it holds
_MAGIC = 0x184D2A5A
_LARGEST = 64 << 20  # far above what a writer makes; it bounds a reader's memory


class Piece(NamedTuple):
    """What goes into one segment. It may have links and no data."""

    start: Position
    data: bytes
    links: list[Link]
    open_line: str | None = None
    loose: bool = False


class Header(Document, kw_only=True):
    source: str
    seq: int
    previous: str | None
    sha256: str
    start: Position
    size: int
    lines: int
    open_line: str | None
    loose: bool
    links: list[Link]
    stream: str | None = None


class Segment(NamedTuple):
    header: Header
    data: bytes
    sha256: str  # of the whole object, as the next one names it


class Sealed(NamedTuple):
    """A segment on its way to the store, without its bytes, which may wait on disk."""

    key: str
    header: Header
    sha256: str


class Chain:
    """One writer's segments of one container instance."""

    def __init__(self, folder: str, summary: LogSummary) -> None:
        self._counts, self._links = summary, LinkSet()
        self._folder = folder
        self._seq = 0
        self._previous: str | None = None
        self._latest = ""

    @property
    def summary(self) -> LogSummary:
        """A summary of the segments that have reached the store."""
        return msgspec.structs.replace(self._counts, links=list(self._links))

    def seal(self, piece: Piece, source: str) -> tuple[Sealed, bytes]:
        """Make the next segment, and its bytes."""
        frame = _compressor().compress(piece.data)
        header = Header(
            source=source,
            seq=self._seq,
            previous=self._previous,
            sha256=_sha256(frame),
            start=piece.start,
            size=len(piece.data),
            lines=stamps.count_lines(piece.data),
            open_line=piece.open_line,
            loose=piece.loose,
            links=piece.links,
        )
        blob = skippable_frame(header) + frame
        key = self._key(piece)
        self._seq += 1
        self._previous = _sha256(blob)
        return Sealed(key, header, self._previous), blob

    def stored(self, sealed: Sealed) -> None:
        """Count a segment that has reached the store. They must do so in order."""
        header = sealed.header
        self._links.add(header.links)
        self._counts = msgspec.structs.replace(
            self._counts,
            segments=header.seq + 1,
            lines=self._counts.lines + header.lines,
            bytes=self._counts.bytes + header.size,
            last_sha256=sealed.sha256,
        )

    def _key(self, piece: Piece) -> str:
        if piece.data:
            seconds = stamps.seconds_in(piece.data, piece.open_line)
        else:
            seconds = [self._latest or stamps.stamp_at(clock.timestamp_ns())[: stamps.SECOND]]
        self._latest = max(self._latest, *seconds)
        name = file_name(self._seq, min(seconds), max(seconds))
        return f"{self._folder}/{hour_of(self._latest)}/{name}"


def skippable_frame(document: Document) -> bytes:
    """Return the document in a frame that zstd decompressors skip."""
    text = encode(document)
    return _SKIPPABLE_FRAME.pack(_MAGIC, len(text)) + text


def leading_document(key: str, blob: bytes, kind: type[D]) -> tuple[D, int]:
    """Return the document of the frame that these bytes begin with, and where that frame ends."""
    lead = _SKIPPABLE_FRAME.size
    magic, length = _SKIPPABLE_FRAME.unpack_from(blob.ljust(lead))
    if magic != _MAGIC or len(blob) < lead + length:
        raise DamagedObjectError(key, "its header is missing or truncated")
    return decode(key, blob[lead : lead + length], kind), lead + length


def check_segment(key: str, blob: bytes) -> tuple[Header, bytes]:
    """Return a segment's header and its frame. Raises DamagedObjectError if it was altered."""
    header, end = leading_document(key, blob, Header)
    frame = blob[end:]
    if _sha256(frame) != header.sha256:
        raise DamagedObjectError(key, "it was truncated or altered: its checksum does not match")
    return header, frame


def open_segment(key: str, blob: bytes) -> Segment:
    """Check and decompress a segment. Raises DamagedObjectError if it was cut or altered."""
    header, frame = check_segment(key, blob)
    try:
        if not header.size == zstandard.frame_content_size(frame) <= _LARGEST:
            raise DamagedObjectError(key, "its size is not what its header says")
        return Segment(header, decompress_frame(frame), _sha256(blob))
    except zstandard.ZstdError as error:
        raise DamagedObjectError(key, str(error)) from error


@cache
def _compressor() -> zstandard.ZstdCompressor:
    """Return a compressor whose table is small: log lines resemble their neighbours."""
    tuned = zstandard.ZstdCompressionParameters.from_level(1, hash_log=12)
    return zstandard.ZstdCompressor(compression_params=tuned)


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
