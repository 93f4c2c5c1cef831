"""Holds a mirror's entries compressed, at about 70 bytes each."""

import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import zstandard

from jobtape_archive.format.compressed import decompress_frame
from jobtape_archive.format.files.entry import FileEntry

_BUCKETS = 8192
_decode = msgspec.json.Decoder(list[FileEntry]).decode


@dataclass(frozen=True)
class Snapshot:
    """A table's entries as they were at one time. Any thread may read it."""

    buckets: list[bytes]

    def __iter__(self) -> Iterator[FileEntry]:
        for text in self.texts():
            yield from _decode(b"[%b]" % text)

    def texts(self) -> Iterator[bytes]:
        """Yield a few entries at a time, as JSON objects with commas between them."""
        return map(decompress_frame, self.buckets)


class EntryTable:
    """Entries by path. They lie in buckets, and only the last one used is not compressed."""

    def __init__(self) -> None:
        self.size = 0  # of the files
        self.memory = 0  # the bytes that the compressed buckets take
        self._count = 0
        self._buckets: dict[int, bytes] = {}
        # Those of each bucket's paths, so that a new path is looked up without opening one.
        self._codes: dict[int, array[int]] = defaultdict(lambda: array("I"))
        self._open: dict[str, FileEntry] = {}
        self._open_number = -1
        self._open_has_changed = False
        self._compress = zstandard.ZstdCompressor(level=1).compress

    def __len__(self) -> int:
        return self._count

    def get(self, path: str) -> FileEntry | None:
        code = _code(path)
        return self._bucket(code).get(path) if code in self._codes[code % _BUCKETS] else None

    def put(self, entry: FileEntry) -> None:
        self.pop(entry.path)
        code = _code(entry.path)
        self._bucket(code)[entry.path] = entry
        self._codes[code % _BUCKETS].append(code)
        self._changed(entry, 1)

    def pop(self, path: str) -> FileEntry | None:
        if entry := self.get(path):
            code = _code(path)
            del self._open[path]
            self._codes[code % _BUCKETS].remove(code)
            self._changed(entry, -1)
        return entry

    def snapshot(self) -> Snapshot:
        self._close()
        return Snapshot(list(self._buckets.values()))

    def _changed(self, entry: FileEntry, sign: int) -> None:
        self._open_has_changed = True
        self._count += sign
        self.size += sign * entry.joined.size

    def _bucket(self, code: int) -> dict[str, FileEntry]:
        number = code % _BUCKETS
        if number != self._open_number:
            self._close()
            packed = self._buckets.get(number)
            entries = _decode(b"[%b]" % decompress_frame(packed)) if packed else []
            self._open, self._open_number = {entry.path: entry for entry in entries}, number
        return self._open

    def _close(self) -> None:
        if not self._open_has_changed:
            return
        self._open_has_changed = False
        self.memory -= len(self._buckets.pop(self._open_number, b""))
        if self._open:
            packed = self._compress(msgspec.json.encode(list(self._open.values()))[1:-1])
            # A copy, since zstandard's result keeps the room for its worst case.
            self._buckets[self._open_number] = bytes(memoryview(packed))
            self.memory += len(packed)


def _code(path: str) -> int:
    # The same in every process, so that a base, written bucket by bucket, loads quickly.
    return zlib.crc32(path.encode())
