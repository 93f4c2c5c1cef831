"""A model of one container's log: the runtime's files, and the kubelet's API over them."""

import gzip
import shutil
from itertools import repeat
from typing import NamedTuple

import pytest

from jobtape_archive.common import clock
from jobtape_archive.format.logs.stamps import stamp_at
from jobtape_monitors.kube.errors import KubeError

STARTED = 1_767_268_800
SMALLEST_FILE = 100
RECORD_BYTES = 40  # the runtime splits a longer line
SOCKET_BYTES = 300  # how far a follower runs ahead of its client


class Record(NamedTuple):
    stamp: str
    text: bytes  # it ends with a newline unless it is partial

    def cri(self):
        stamp = self.stamp[:-1].rstrip("0").rstrip(".")
        tag = "F" if self.text.endswith(b"\n") else "P"
        return f"{stamp}Z stdout {tag} ".encode() + self.text.removesuffix(b"\n") + b"\n"


def as_api_text(records, mid_line=False):
    parts = []
    for stamp, text in records:
        parts.append(text if mid_line else f"{stamp} ".encode() + text)
        mid_line = not text.endswith(b"\n")
    return b"".join(parts)


class Node:
    def __init__(self, folder, files_kept=5):
        self.now = float(STARTED)
        self.files = [[]]
        self.finished = None
        self.plan = []  # (seconds from the start, action), in order; `wait` carries it out
        self.replies = []
        self.bytes_served = 0
        self.chunk_bytes = 1 << 16
        self.path = folder / "0.log"
        self.path.touch()
        self._files_kept = files_kept
        self._writes = 0
        self._first_write = self._created = self.now

    def time_ns(self):
        """With `monotonic`, this makes the node a clock for `clock.use`."""
        return round(self.now * 10**6) * 1000

    def monotonic(self):
        return self.now

    @property
    def truth(self):
        return as_api_text([record for file in self.files for record in file])

    def write(self, text, earlier=0.0, late=False):
        """One write: all its lines share a stamp. `late` puts it in the file just rotated."""
        self._writes += 1
        stamp = stamp_at(round((self.now - earlier) * 1000) * 10**6 + self._writes * 10)
        records = [
            Record(stamp, line[at : at + RECORD_BYTES])
            for line in text.splitlines(keepends=True)
            for at in range(0, len(line), RECORD_BYTES)
        ]
        if not self.files[-1]:
            self._first_write = self.now
        self.files[-1 - late] += records
        with (self._rotated()[-1] if late else self.path).open("ab") as file:
            file.write(b"".join(record.cri() for record in records))
        self._run_followers()

    def wait(self, seconds):
        until = self.now + seconds
        while self.plan and STARTED + self.plan[0][0] <= until:
            when, action = self.plan.pop(0)
            self.now = max(self.now, STARTED + when)
            action()
        self.now = until

    def may_rotate(self):
        age = 11 if len(self.files) == 1 else 2  # an earlier first rotation can go unseen
        old_enough = self.now - self._created >= 3 and self.now - self._first_write >= age
        return old_enough and len(as_api_text(self.files[-1])) >= SMALLEST_FILE

    def rotate(self):
        for path in self._rotated()[: -(self._files_kept - 2) or None]:
            path.unlink()
        for path in self._rotated():
            if path.suffix != ".gz":
                with path.open("rb") as plain, gzip.open(f"{path}.gz", "wb") as packed:
                    shutil.copyfileobj(plain, packed)
                path.unlink()
        self.path.rename(f"{self.path}.20260101-{len(self.files):06d}")
        self.path.touch()
        self.files.append([])
        self._created = self.now
        self._run_followers()

    def exit(self):
        self.finished = self.now
        self._run_followers()

    def _rotated(self):
        return sorted(self.path.parent.glob("0.log.*"))

    def _run_followers(self):
        self.replies = [reply for reply in self.replies if not reply.closed]
        for reply in self.replies:
            reply.run()


@pytest.fixture
def node(tmp_path):
    """A node whose time is the recorder's too."""
    with clock.use(model := Node(tmp_path, files_kept=3)):
        yield model


class Reply:
    def __init__(self, node, follow, tail_lines, limit_bytes):
        self.node, self.follow, self.limit = node, follow, limit_bytes
        self.file = len(node.files) - 1
        self.index = max(len(node.files[-1]) - tail_lines, 0) if tail_lines else 0
        self.socket, self.mid_line = b"", False
        self.done = self.closed = self.stalled = self.broken = False
        self.run()

    def run(self):
        while not self.done and not (self.follow and len(self.socket) >= SOCKET_BYTES):
            records = self.node.files[self.file]
            if self.index < len(records):
                self.socket += as_api_text([records[self.index]], self.mid_line)
                self.mid_line = not records[self.index].text.endswith(b"\n")
                self.index += 1
            elif self.follow and self.file < len(self.node.files) - 1:
                self.file, self.index = len(self.node.files) - 1, 0  # to the newest, not the next
            elif self.follow and not self.node.finished:
                return
            else:
                self.socket, self.done = self.socket[: self.limit], True

    def disturb(self, how, keep=0):
        if how == "stall":
            self.stalled = True
        elif how == "resume":
            self.stalled = False
        elif how == "error":
            self.socket += b"" if self.done else b"failed to create fsnotify watcher"
            self.done = True
        elif not self.done:
            self.socket, self.done, self.broken = self.socket[:keep], True, how == "break"

    async def read(self, seconds):
        if self.stalled or not (self.socket or self.done):
            self.node.wait(seconds)
            return None
        if self.broken and not self.socket:
            raise KubeError("The log stream broke.")
        size = self.node.chunk_bytes
        chunk, self.socket = self.socket[:size], self.socket[size:]
        self.node.bytes_served += len(chunk)
        self.run()
        return chunk

    def close(self):
        self.closed = True


class Api:
    """One client's way to the node."""

    def __init__(self, node):
        self.node, self.replies = node, []
        self.down = False
        self.delays = repeat((0, 0))  # for each request: before the node serves it, and after

    async def open(self, *, follow=False, tail_lines=None, limit_bytes=None):
        if self.down:
            raise KubeError("Cannot reach the API server.")
        before, after = next(self.delays)
        self.node.wait(before)
        reply = Reply(self.node, follow, tail_lines, limit_bytes)
        self.node.replies.append(reply)
        self.replies = [*(open_one for open_one in self.replies if not open_one.closed), reply]
        self.node.wait(after)
        return reply

    async def check_instance(self, known_file):
        """The model has one instance."""
