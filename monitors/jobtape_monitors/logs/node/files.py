"""The files that the kubelet keeps for one container instance: current, rotated and gzipped."""

import gzip
import os
import re
import zlib
from contextlib import suppress
from pathlib import Path

from jobtape_monitors.logs.api.text import NodeError
from jobtape_monitors.logs.node.cri_text import first_stamp

_MAX_LISTINGS = 5


class NodeFile:
    """An open log file, which can be read whatever the kubelet then does with its name."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.gzipped = path.suffix == ".gz"
        self.damage = ""
        self._raw = path.open("rb", buffering=0)
        self._text = gzip.GzipFile(fileobj=self._raw) if self.gzipped else self._raw
        self._inode = os.fstat(self._raw.fileno()).st_ino
        self._stamp: str | None = None

    def first_stamp(self) -> str | None:
        """Return the stamp by which it is known, if it has one yet. Call this before any read."""
        if self._stamp is None:
            self._stamp = first_stamp(self.read(128))
            self._text.seek(0)
        return self._stamp

    def has_more(self) -> bool:
        return self.gzipped or os.fstat(self._raw.fileno()).st_size > self._raw.tell()

    def read(self, size: int) -> bytes:
        """Return the next bytes. A damaged file ends where its damage begins."""
        try:
            return b"" if self.damage else self._text.read(size) or b""
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            self.damage = f"The node's file {self.path.name} is damaged: {error}."
            return b""

    def is_at(self, path: Path) -> bool:
        try:
            return path.stat().st_ino == self._inode
        except FileNotFoundError:
            return False

    def was_deleted_as(self, path: Path) -> bool:
        with suppress(OSError):
            return os.readlink(f"/proc/self/fd/{self._raw.fileno()}").endswith(
                f"/{path.name} (deleted)"
            )
        return False

    def same_as(self, other: "NodeFile") -> bool:
        stamp = self.first_stamp()
        return self._inode == other._inode or (stamp is not None and stamp == other.first_stamp())

    def close(self) -> None:
        self._text.close()
        self._raw.close()


def open_files(current: Path) -> list[NodeFile]:
    """Open all the files that the node has at one moment, the oldest first."""
    for _ in range(_MAX_LISTINGS):
        paths, files = _listing(current), []
        try:
            for path in paths:
                files.append(NodeFile(path))
            if paths == _listing(current):
                found, files = files, []
                return found
        except FileNotFoundError:
            continue  # the kubelet is rotating
        finally:
            for file in files:
                file.close()
    raise NodeError(f"The files in {current.parent} keep changing.")


def _listing(current: Path) -> list[Path]:
    try:
        names = set(os.listdir(current.parent))
    except FileNotFoundError:
        return []
    is_rotated = re.compile(re.escape(current.name) + r"\.\d{8}-\d{6}(\.gz)?").fullmatch
    rotated = sorted(name for name in names if is_rotated(name) and f"{name}.gz" not in names)
    return [current.with_name(name) for name in [*rotated, current.name] if name in names]
