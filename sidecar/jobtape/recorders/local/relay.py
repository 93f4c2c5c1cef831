"""A program of its own, which copies a command's output to where it belongs and to the recorder.

It needs nothing of the recorder's, so the command can write on when that is stopped or killed, and
so can children that outlive both. It imports only the standard library.

Arguments: the socket to the recorder, then READING:TARGET for each stream, all as descriptors. The
recorder gets frames of a HEADER and its bytes, and sends one byte when the command has exited.
"""

import errno
import fcntl
import os
import select
import struct
import sys
import termios
import threading
import time
from collections import deque
from contextlib import suppress

HEADER = struct.Struct("BQI")  # a stream or a mark; the time in nanoseconds; the size
DROPPED, END = 3, 4  # the marks

_BACKLOG_BYTES = 32 << 20
_FRAME_OVERHEAD = 64  # what Python needs to hold one
_WAIT_FOR_ROOM_SECONDS = 1
_LINGER_SECONDS = 0.2  # for a child that ends just after the command, such as a `tee`
_TERMINAL_BYTES = 128 << 10  # more than a terminal holds
_READER_GONE = (errno.EPIPE, errno.EIO, errno.ECONNRESET)


class Backlog:
    """Queues frames for the recorder. Waits for a slow recorder, but drops if it has stopped."""

    def __init__(self, recorder: int) -> None:
        self._recorder = recorder
        self._frames: deque[bytes] = deque()
        self._size = 0
        self._dropping = False
        self._changed = threading.Condition()

    def add(self, kind: int, data: bytes = b"") -> None:
        with self._changed:
            timeout = 0 if self._dropping else _WAIT_FOR_ROOM_SECONDS
            if kind == END or self._changed.wait_for(lambda: self._size < _BACKLOG_BYTES, timeout):
                self._dropping = False
            elif self._dropping:
                return
            else:
                self._dropping, kind, data = True, DROPPED, b""
            frame = HEADER.pack(kind, time.time_ns(), len(data)) + data  # noqa: TID251
            self._frames.append(frame)
            self._size += len(frame) + _FRAME_OVERHEAD
            self._changed.notify_all()

    def send(self, streams: int) -> None:
        """Send frames until each stream has ended. Those for a dead recorder are discarded."""
        while streams:
            with self._changed:
                self._changed.wait_for(lambda: self._frames)
                frame = self._frames.popleft()
                self._size -= len(frame) + _FRAME_OVERHEAD
                self._changed.notify_all()
            streams -= frame[0] == END
            with suppress(OSError):
                _write_all(self._recorder, frame)


class Stream:
    """Copies one pipe or terminal until its last writer, or the target's reader, has gone."""

    def __init__(self, reading: int, target: int, recorder: int, backlog: Backlog) -> None:
        self._reading, self._target, self._recorder = reading, target, recorder
        self._backlog: Backlog | None = backlog
        self._modes = termios.tcgetattr(reading) if os.isatty(reading) else None
        self._has_failed = False

    def copy(self) -> None:
        with suppress(EOFError):
            while self._recorder not in self._copy_next(self._recorder):
                pass
            self._copy_what_the_command_left()
            self._end_record()
            while True:
                self._copy_next()
        os.close(self._reading)  # so that a writer meets the closed reader too
        os.close(self._target)
        self._end_record()

    def _copy_what_the_command_left(self) -> None:
        deadline = time.monotonic() + _LINGER_SECONDS  # noqa: TID251
        while time.monotonic() < deadline:  # noqa: TID251
            self._copy_next()
        waiting = struct.unpack("i", fcntl.ioctl(self._reading, termios.FIONREAD, bytes(4)))[0]
        left = _TERMINAL_BYTES if self._modes else waiting
        while left > 0 and select.select([self._reading], [], [], 0)[0]:
            left -= self._copy_chunk()

    def _copy_next(self, *also: int) -> list[int]:
        """Wait a moment for output, copy it, and return the descriptors that were ready."""
        poll = select.poll()
        poll.register(self._target, 0)  # only for the news that its reader has gone
        for descriptor in (self._reading, *also):
            poll.register(descriptor, select.POLLIN)
        ready = [descriptor for descriptor, _ in poll.poll(100)]
        self._pass_on_modes()
        if self._reading in ready:
            self._copy_chunk()
        elif self._target in ready:
            raise EOFError
        return ready

    def _copy_chunk(self) -> int:
        chunk = b""
        with suppress(OSError):  # a terminal ends with an error
            chunk = os.read(self._reading, 1 << 16)
        if not chunk:
            raise EOFError
        if self._backlog:
            self._backlog.add(self._target, chunk)
        try:
            _write_all(self._target, chunk)
        except OSError as error:
            if error.errno in _READER_GONE:
                raise EOFError from error
            self._warn_once(f"Cannot pass on the command's output: {error.strerror}.")
        return len(chunk)

    def _pass_on_modes(self) -> None:
        """Set on the real terminal what the command has set on its own, as curses does."""
        with suppress(termios.error):
            if self._modes and (modes := termios.tcgetattr(self._reading)) != self._modes:
                self._modes, real = modes, list(modes)
                real[1] |= termios.tcgetattr(self._target)[1] & termios.OPOST
                termios.tcsetattr(self._target, termios.TCSANOW, real)

    def _warn_once(self, problem: str) -> None:
        if not self._has_failed:
            self._has_failed = True
            with suppress(OSError):
                os.write(2, f"jobtape: {problem} It is still recorded.\n".encode())

    def _end_record(self) -> None:
        if self._backlog:
            self._backlog.add(END)
            self._backlog = None


def _write_all(target: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(target, data) :]
        except BlockingIOError:
            select.select([], [target], [])


def main() -> None:
    recorder, pairs = int(sys.argv[1]), sys.argv[2:]
    backlog = Backlog(recorder)
    for pair in pairs:
        reading, target = map(int, pair.split(":"))
        threading.Thread(target=Stream(reading, target, recorder, backlog).copy).start()
    backlog.send(len(pairs))


if __name__ == "__main__":
    main()
