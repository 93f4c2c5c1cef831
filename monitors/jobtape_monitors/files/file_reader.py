"""Reads one file for an upload, and tells whether it changed meanwhile. Its methods block."""

import hashlib
import io
import os
import stat
import zlib
from collections.abc import Iterator

from jobtape_archive.format.files.entry import FileEntry
from jobtape_monitors.files.file_status import NOT_FOUND, Stat

_CHUNK = 2**20


class ChangedError(Exception):
    """The file changed or vanished, so what was read must not be published."""


class Checksums:
    """The checksums of a file's first `size` bytes, which can go on when it grows.

    The CRC is never stored. It shows whether the bytes have changed, several times faster.
    """

    def __init__(self, *, with_crc: bool) -> None:
        self.size = 0
        self.crc = 0 if with_crc else None
        self._hash = hashlib.sha256()

    @property
    def sha256(self) -> str:
        return self._hash.hexdigest()

    def update(self, data: bytes | memoryview) -> None:
        self.size += len(data)
        self._hash.update(data)
        if self.crc is not None:
            self.crc = zlib.crc32(data, self.crc)

    def copy(self) -> "Checksums":
        twin = Checksums(with_crc=False)
        twin.size, twin.crc, twin._hash = self.size, self.crc, self._hash.copy()
        return twin


class FileReader:
    """Reads the file as it was scanned: that inode, and that many bytes."""

    def __init__(
        self, local: str, scanned: Stat, earlier: FileEntry | None, *, may_grow: bool = False
    ) -> None:
        self.size = scanned.size
        self.grew = False
        self.checksums = Checksums(with_crc=may_grow)
        self.extends_earlier = bool(earlier and not earlier.size)
        self._local, self._scanned = local, scanned
        self._may_grow, self._earlier = may_grow, earlier
        self._file: io.FileIO | None = None
        self._offset = 0

    def open(self) -> int:
        """Open the scanned file, so that the job may delete it. Raises ChangedError if replaced."""
        if self._file is None:
            try:  # the job may have put a link or a pipe in its place
                descriptor = os.open(self._local, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            except OSError as error:
                if os.path.islink(self._local) or isinstance(error, NOT_FOUND):
                    raise ChangedError from error
                raise
            found = os.fstat(descriptor)
            if found.st_ino != self._scanned.inode or not stat.S_ISREG(found.st_mode):
                os.close(descriptor)
                raise ChangedError
            self._file = io.FileIO(descriptor)
        return self._file.fileno()

    @property
    def is_slow(self) -> bool:
        """Whether the file is so large that a read may occupy its thread for long."""
        return self._scanned.size > 8 * _CHUNK

    def close(self) -> None:
        if self._file:
            self._file.close()

    def read(self, count: int) -> bytes:
        """Return the next bytes. With the last of them, it has checked the file for changes."""
        data = self._read_exactly(self._offset, min(count, self.size - self._offset))
        self._digest(memoryview(data))
        if self._offset == self.size or not self._may_grow or self._status().st_size <= self.size:
            self.confirm()
        return data

    def confirm(self) -> None:
        """Raise ChangedError, unless the file is as it was, or may grow and has only grown."""
        found, size = self._status(), self._scanned.size
        if (found.st_size, found.st_mtime_ns) == (size, self._scanned.mtime_ns):
            return
        if not self._may_grow or found.st_size <= size:
            raise ChangedError
        if self._offset == size and self._crc_of(0, size) != self.checksums.crc:
            raise ChangedError
        self.grew = True

    def entry(self, path: str) -> FileEntry:
        return FileEntry(
            path=path,
            size=self._scanned.size,
            sha256=self.checksums.sha256,
            mtime_ns=self._scanned.mtime_ns,
            executable=bool(self._scanned.mode & stat.S_IXUSR),
            stamp=self._scanned.stamp,
        )

    def _digest(self, data: memoryview) -> None:
        rest = self._earlier.size - self._offset if self._earlier else 0
        self._offset += len(data)
        if self._earlier and 0 < rest <= len(data):
            self.checksums.update(data[:rest])
            self.extends_earlier = self.checksums.sha256 == self._earlier.sha256
            data = data[rest:]
        self.checksums.update(data)

    def _status(self) -> os.stat_result:
        return os.fstat(self.open())

    def _read_exactly(self, offset: int, count: int) -> bytes:
        data = os.pread(self.open(), count, offset)
        while len(data) < count:  # a network file system may give less
            if not (more := os.pread(self.open(), count - len(data), offset + len(data))):
                raise ChangedError
            data += more
        return data

    def _chunks(self, start: int, end: int) -> Iterator[bytes]:
        for offset in range(start, end, _CHUNK):
            yield self._read_exactly(offset, min(_CHUNK, end - offset))

    def _crc_of(self, start: int, end: int) -> int:
        crc = 0
        for chunk in self._chunks(start, end):
            crc = zlib.crc32(chunk, crc)
        return crc
