"""Reads a log from the node's own files. It is the one source that can prove a rotation."""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from jobtape_archive.common.clock import timestamp
from jobtape_monitors.logs.api.text import NodeError
from jobtape_monitors.logs.assembler import LogAssembler, OnData
from jobtape_monitors.logs.continuity import PROVED, ROTATED, Continuity
from jobtape_monitors.logs.node.cri_text import CriText
from jobtape_monitors.logs.node.files import NodeFile, open_files

_LATE_WRITE_SECONDS = 2  # the runtime still writes to a file just after its rotation
_MAX_OPEN = 16


@dataclass
class _Queued:
    file: NodeFile
    continuity: Continuity | None
    found: float
    text: CriText = field(default_factory=CriText)
    entered: bool = False


class FileSource:
    """Holds each of an instance's files open, and reads them from the oldest on."""

    name = "files"
    chunk_bytes = 256 << 10

    def __init__(self, current: Path, log: LogAssembler, on_data: OnData) -> None:
        self._current, self._log, self._on_data = current, log, on_data
        self._queue: deque[_Queued] = deque()

    async def step(self) -> float:
        return 0 if await self._advance(exited=False) else 0.5

    async def confirm(self) -> None:
        """Do nothing: bytes from a file are confirmed as they are read."""

    async def catch_up(self) -> None:
        while await self._advance(exited=False):
            pass

    async def read_to_end(self, finished: float) -> None:
        while await self._advance(exited=True):
            pass
        last = self._queue[-1]
        await self._feed(last, last.text.end())
        if not (last.file.is_at(self._current) or last.file.was_deleted_as(self._current)):
            self._log.finish(ROTATED)
        else:
            self._log.finish(PROVED if last.entered else last.continuity or ROTATED)

    async def close(self) -> None:
        while self._queue:
            self._queue.popleft().file.close()

    async def _advance(self, *, exited: bool) -> bool:
        """Read a chunk, or go on to the next file. False if there is nothing to do."""
        try:
            self._look_for_files()
            oldest = self._queue[0]
            if (stamp := oldest.file.first_stamp()) and oldest.file.has_more():
                if self._log.file is None and len(self._queue) > 1 and self._log.is_stored(stamp):
                    self._leave(skipped=True)
                    return True
                # The file is local and seldom cold: a thread would cost more than the read.
                if chunk := oldest.file.read(self.chunk_bytes):
                    await self._feed(oldest, oldest.text.feed(chunk))
                    await asyncio.sleep(0)
                    return True
        except OSError as error:
            raise NodeError(
                f"Cannot read {error.filename or self._current}: {error.strerror}. The node's log "
                "files belong to root, so run the collector as root."
            ) from error
        if len(self._queue) == 1:
            return False
        quiet = timestamp() - self._queue[1].found >= _LATE_WRITE_SECONDS
        if not (exited or quiet or len(self._queue) > 2):
            return False
        await self._feed(oldest, oldest.text.end())
        self._leave(skipped=False)
        return True

    def _leave(self, *, skipped: bool) -> None:
        left = self._queue.popleft()
        left.file.close()
        if left.file.damage:
            self._queue[0].continuity = Continuity("gap", "unreadable", left.file.damage)
        elif not left.entered and self._queue[0].continuity == PROVED:
            self._queue[0].continuity = None if skipped else left.continuity

    async def _feed(self, queued: _Queued, data: bytes) -> None:
        if not data:
            return
        if not queued.entered:
            queued.entered = True
            self._log.enter(queued.file.first_stamp() or "", queued.continuity)
        self._log.feed(self._log.end, data)
        self._log.confirm(self._log.end)
        await self._on_data()

    def _look_for_files(self) -> None:
        newest = self._queue[-1].file if self._queue else None
        if len(self._queue) >= _MAX_OPEN or (newest and newest.is_at(self._current)):
            return
        files = open_files(self._current)
        new: list[NodeFile] = []
        try:
            new, continuity = self._successors(newest, files)
        finally:
            for file in files:
                if file not in new:
                    file.close()
        for file in new:
            self._queue.append(_Queued(file, continuity, timestamp()))
            continuity = PROVED  # the kubelet deletes the oldest first, so a listing has no holes

    def _successors(
        self, newest: NodeFile | None, files: list[NodeFile]
    ) -> tuple[list[NodeFile], Continuity | None]:
        if newest is None:
            if not files:
                raise NodeError(
                    f"The node has no file {self._current}. If the file never existed, mount the "
                    "node's /var/log/pods at --log-dir, and record only that node's pods."
                )
            return files, PROVED if files[0].path == self._current else None
        for index, file in enumerate(files):
            if newest.same_as(file):
                return files[index + 1 :], PROVED
        return files, ROTATED
