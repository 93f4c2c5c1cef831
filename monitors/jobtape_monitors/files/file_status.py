"""What the file system says of a file: enough to notice a change, or why it cannot be read."""

import os
from contextlib import suppress
from typing import NamedTuple

from jobtape_archive.format.files.summary import NotStored

NOT_FOUND = (FileNotFoundError, NotADirectoryError)


class Stat(NamedTuple):
    """The fields of `os.stat` that show a change."""

    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int
    mode: int

    @classmethod
    def of(cls, found: os.stat_result) -> "Stat":
        return cls(found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino, found.st_mode)

    @property
    def stamp(self) -> int:
        """A hash of the size, mtime and ctime. It changes with any write, and with a chmod."""
        return hash(self[:3])


def unreadable(path: str, local: str, error: OSError) -> NotStored:
    detail = f"it cannot be read ({error.strerror})"
    if isinstance(error, PermissionError):
        with suppress(OSError):
            owner = os.lstat(local).st_uid
            detail = (
                f"it is unreadable to user {os.getuid()}, and belongs to user {owner}. Set "
                f"securityContext.runAsUser on the job's container, or inject with "
                f"--run-as-user {owner}"
            )
    return NotStored(path=path, reason="unreadable", detail=detail)
