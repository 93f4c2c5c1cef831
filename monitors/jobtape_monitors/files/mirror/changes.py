"""Collects what one scan finds different from the mirror, in little memory however much it is."""

import zlib
from collections.abc import Iterable
from itertools import chain

from jobtape_archive.format.files.entry import FileEntry
from jobtape_monitors.files.file_status import Stat
from jobtape_monitors.files.mirror.stamps import Stamps

Batch = list[tuple[str, Stat]]

_MOST_BACKLOG_BYTES = 12 * 2**20


class Changes:
    """The changed files.

    The newest are kept in `recent`, and the paths of the rest are compressed.
    """

    def __init__(self, known: Stamps, room: int, batch_size: int) -> None:
        self.recent: Batch = []
        self.backlog_count = 0
        self.beyond_limit = 0  # new files for which the mirror has no room
        self.first_beyond_limit = ""
        self.is_cut_short = False  # there is more to do, which takes another scan
        self.unseen = known.copy()  # the scan takes out what it sees
        self._room, self._batch_size = room, batch_size
        self._backlog: list[bytes] = []
        self._backlog_bytes = 0

    def add(self, path: str, found: Stat) -> None:
        """Add a file from the scan, unless its stamp shows that it is unchanged."""
        if self.unseen.remove_if(path, found.stamp):
            return
        if not self.unseen.remove(path):
            if self._room <= 0:
                self.beyond_limit += 1
                self.first_beyond_limit = self.first_beyond_limit or path
                return
            self._room -= 1
        self.recent.append((path, found))
        if len(self.recent) == 2 * self._batch_size:
            self._set_older_half_aside()

    def next_batch(self) -> list[str]:
        """Take a batch of paths from the backlog. It is empty if none is left."""
        batch = zlib.decompress(self._backlog.pop()).decode().split("\0") if self._backlog else []
        self.backlog_count -= len(batch)
        return batch

    def drop_backlog(self) -> None:
        """Free the backlog's memory for the next scan. `backlog_count` keeps its value."""
        self._backlog.clear()

    def gone(
        self, entries: Iterable[FileEntry], others: Iterable[str], hidden: tuple[str, ...]
    ) -> set[str]:
        """Return a batch of the paths that the scan did not see, except for those under `hidden`.

        Unless `is_cut_short` is set afterwards, the stamps left in `unseen` belong to no entry.
        """
        found: set[str] = set()
        for path in chain(others, (entry.path for entry in entries)):
            if not self.unseen:
                break
            if self.unseen.remove(path) and not path.startswith(hidden):
                if len(found) == 2 * self._batch_size:
                    self.is_cut_short = True
                    break
                found.add(path)
        return found

    def _set_older_half_aside(self) -> None:
        self.recent.sort(key=lambda file: file[1].mtime_ns)
        older, self.recent = self.recent[: self._batch_size], self.recent[self._batch_size :]
        self.backlog_count += len(older)
        if self._backlog_bytes > _MOST_BACKLOG_BYTES:
            self.is_cut_short = True
        else:
            paths = "\0".join(sorted(path for path, _ in older))
            self._backlog.append(zlib.compress(paths.encode(), 1))
            self._backlog_bytes += len(self._backlog[-1])
