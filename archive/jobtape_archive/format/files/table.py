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
    """Maps paths to entries. Entries are kept in buckets, all compressed but the last one used."""

    def __init__(self) -> None:
        self.size = 0  # of the files
        self.memory = 0  # the bytes that the compressed buckets take
        self._count = 0
        self._buckets: dict[int, bytes] = {}
        # The path hashes in each bucket, so that looking up a new path decompresses nothing.
        self._hashes: dict[int, array[int]] = defaultdict(lambda: array("I"))
        self._open: dict[str, FileEntry] = {}
        self._open_number = -1
        self._open_has_changed = False
        self._compress = zstandard.ZstdCompressor(level=1).compress

    def __len__(self) -> int:
        return self._count

    def get(self, path: str) -> FileEntry | None:
        path_hash = _path_hash(path)
        return (
            self._bucket(path_hash).get(path)
            if path_hash in self._hashes[path_hash % _BUCKETS]
            else None
        )

    def put(self, entry: FileEntry) -> None:
        self.pop(entry.path)
        path_hash = _path_hash(entry.path)
        self._bucket(path_hash)[entry.path] = entry
        self._hashes[path_hash % _BUCKETS].append(path_hash)
        self._changed(entry, 1)

    def pop(self, path: str) -> FileEntry | None:
        if entry := self.get(path):
            path_hash = _path_hash(path)
            del self._open[path]
            self._hashes[path_hash % _BUCKETS].remove(path_hash)
            self._changed(entry, -1)
        return entry

    def snapshot(self) -> Snapshot:
        self._close()
        return Snapshot(list(self._buckets.values()))

    def _changed(self, entry: FileEntry, sign: int) -> None:
        self._open_has_changed = True
        self._count += sign
        self.size += sign * entry.joined.size

    def _bucket(self, path_hash: int) -> dict[str, FileEntry]:
        number = path_hash % _BUCKETS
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
            # Copy it, since zstandard's result keeps a buffer of the worst-case size.
            self._buckets[self._open_number] = bytes(memoryview(packed))
            self.memory += len(packed)


def _path_hash(path: str) -> int:
    # Unlike hash(), this is equal in every process. So a base, which is written bucket by bucket,
    # also loads bucket by bucket.
    return zlib.crc32(path.encode())
