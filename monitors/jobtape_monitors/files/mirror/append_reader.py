"""Reads the end of a file that has grown, and proves that its start is as stored. It blocks."""

import zlib

from jobtape_archive.format.files.entry import FileEntry
from jobtape_monitors.files.file_reader import ChangedError, Checksums, FileReader
from jobtape_monitors.files.file_status import Stat


class RewrittenError(ChangedError):
    """The file does not begin with its stored copy."""


class AppendReader(FileReader):
    """Reads the bytes from `start` on. `start` is at most the stored copy's size.

    The job may change any byte while it appends, so the whole file is read again before the last
    bytes are returned. `known` holds earlier checksums, which save a slow SHA-256 of the start.
    """

    def __init__(
        self, local: str, scanned: Stat, stored: FileEntry, known: Checksums | None, start: int
    ) -> None:
        super().__init__(local, scanned, None, may_grow=True)
        self.size = scanned.size - start
        self._stored, self._start, self._offset = stored, start, start
        self._known = known if known and known.sha256 == stored.sha256 else None
        self._given_crc = 0

    def check_start(self, *, thoroughly: bool) -> None:
        """Check that the file begins with its stored copy. Call this first. Raises RewrittenError.

        Unless `thoroughly` is set, a file with known checksums is not checked until `read`.
        """
        if self._known:
            self.checksums = self._known.copy()
            if thoroughly and self._crc_of(0, self._stored.size) != self.checksums.crc:
                raise RewrittenError
            return
        for chunk in self._chunks(0, self._stored.size):
            self.checksums.update(chunk)
        if self.checksums.sha256 != self._stored.sha256:
            raise RewrittenError

    def read(self, count: int) -> bytes:
        end = self._scanned.size
        data = self._read_exactly(self._offset, min(count, end - self._offset))
        self.checksums.update(memoryview(data)[max(self._stored.size - self._offset, 0) :])
        self._given_crc = zlib.crc32(data, self._given_crc)
        self._offset += len(data)
        if self._offset == end:
            self.confirm()
        return data

    def confirm(self) -> None:
        """Raise ChangedError, unless the file holds the stored bytes plus those just read."""
        if not self._start:
            whole = given = self._given_crc
        else:
            whole, given = self._crc_of(0, self._start), 0
            for chunk in self._chunks(self._start, self._scanned.size):
                whole, given = zlib.crc32(chunk, whole), zlib.crc32(chunk, given)
        if (whole, given) != (self.checksums.crc, self._given_crc):
            raise RewrittenError
        if not self._start and self._scanned.size > self._stored.size:
            super().confirm()
        self.grew = self._status().st_size > self._scanned.size
