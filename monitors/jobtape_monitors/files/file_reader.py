"""Reads one file for an upload, and tells whether it changed meanwhile. Its methods block."""

import hashlib
import io
import os
import stat

from jobtape_archive.format.files.manifest import FileEntry
from jobtape_monitors.files.file_status import Stat

_CHUNK = 2**20


class ChangedError(Exception):
    """The file changed or vanished, so what was read must not be published."""


class FileReader:
    """Reads the file as it was scanned: that inode, and that many bytes."""

    def __init__(
        self, local: str, scanned: Stat, earlier: FileEntry | None, *, may_grow: bool = False
    ) -> None:
        self.size = scanned.size
        self.grew = False
        self.extends_earlier = bool(earlier and not earlier.size)
        self._local, self._scanned = local, scanned
        self._may_grow, self._earlier = may_grow, earlier
        self._file: io.FileIO | None = None
        self._hash = hashlib.sha256()
        self._offset = 0

    def open(self) -> int:
        """Open the scanned file, so that the job may delete it. Raises ChangedError if replaced."""
        if self._file is None:
            try:  # the job may have put a link or a pipe in its place
                descriptor = os.open(self._local, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            except OSError as error:
                if os.path.islink(self._local) or isinstance(
                    error, FileNotFoundError | NotADirectoryError
                ):
                    raise ChangedError from error
                raise
            found = os.fstat(descriptor)
            if found.st_ino != self._scanned.inode or not stat.S_ISREG(found.st_mode):
                os.close(descriptor)
                raise ChangedError
            self._file = io.FileIO(descriptor)
        return self._file.fileno()

    def close(self) -> None:
        if self._file:
            self._file.close()

    def read(self, count: int) -> bytes:
        """Return the next bytes. With the last of them, it has checked the file for changes."""
        wanted = min(count, self.size - self._offset)
        data = os.pread(self.open(), wanted, self._offset)
        while len(data) < wanted:  # a network file system may give less
            if not (more := os.pread(self.open(), wanted - len(data), self._offset + len(data))):
                raise ChangedError
            data += more
        self._digest(memoryview(data))
        if self._offset == self.size or not self._may_grow:
            self.confirm()
        return data

    def confirm(self) -> None:
        """Raise ChangedError, unless the file is as it was, or may grow and has only grown."""
        found = os.fstat(self.open())
        if (found.st_size, found.st_mtime_ns) == (self.size, self._scanned.mtime_ns):
            return
        if not (self._may_grow and found.st_size > self.size and self._reads_the_same()):
            raise ChangedError
        self.grew = True

    def entry(self, path: str) -> FileEntry:
        return FileEntry(
            path=path,
            size=self.size,
            sha256=self._hash.hexdigest(),
            mtime_ns=self._scanned.mtime_ns,
            executable=bool(self._scanned.mode & stat.S_IXUSR),
            stamp=self._scanned.stamp,
        )

    def _digest(self, data: memoryview) -> None:
        rest = self._earlier.size - self._offset if self._earlier else 0
        self._offset += len(data)
        if self._earlier and 0 < rest <= len(data):
            self._hash.update(data[:rest])
            self.extends_earlier = self._hash.hexdigest() == self._earlier.sha256
            data = data[rest:]
        self._hash.update(data)

    def _reads_the_same(self) -> bool:
        again = hashlib.sha256()
        for offset in range(0, self.size, _CHUNK):
            again.update(os.pread(self.open(), min(_CHUNK, self.size - offset), offset))
        return again.digest() == self._hash.digest()
