"""Turns the bytes that a source reads into pieces to store, and drops bytes that are repeated."""

from collections.abc import Awaitable, Callable

from jobtape_archive.format.logs import stamps
from jobtape_archive.format.logs.links import END, START, Link, Position
from jobtape_archive.format.logs.segments import Piece
from jobtape_monitors.logs.continuity import PROVED, ROTATED, Continuity, StartProof

_UNCONFIRMED = Continuity("seam", "unconfirmed")
_TAIL_BYTES = 16 << 20
_NODE_ERROR_BYTES = 4096  # the kubelet may append an error to an unfinished line

OnData = Callable[[], Awaitable[None]]
"""What a source calls after each feed. It takes full pieces away, and waits for room."""


class LogAssembler:
    """Buffers one log's bytes and cuts them into pieces. It does no I/O.

    Bytes pass through three steps. A source *feeds* them. It *confirms* them once it knows that
    they came from the node's current log file. They are then *sealed* into pieces, each of which
    becomes one segment. Bytes that are sealed without being confirmed are *loose*: they may belong
    to the node's next file.
    """

    def __init__(
        self, start_proof: StartProof, *, tail: int | None = None, segment_bytes: int = 1 << 20
    ) -> None:
        self.start_proof = start_proof
        self.file: str | None = None
        self.stored: list[Link] = []  # what earlier writers have proved, and need not be stored
        self.delay_reason = ""  # why reading was delayed; it becomes the reason of a later gap
        self.on_new_bytes: Callable[[bytes], None] | None = None  # called with each byte only once
        self._furthest = 0  # the highest offset that has been fed
        self._tail = tail
        self._segment_bytes = segment_bytes
        self._buffer = bytearray()
        self._offset = 0  # of the buffer's first byte in the file
        self._confirmed = 0
        self.is_loose = False
        # The timestamp of the first line, if the buffer begins in the middle of that line.
        self._open_line: str | None = None
        self._at = START  # where the last link ended
        started = start_proof.started
        self._stamp = stamps.stamp_at(int(started * 1e9)) if started else None
        # How the next bytes follow the last link. If it is None, `start_proof` decides.
        self._continuity: Continuity | None = None
        self._line_was_cut = False
        self._links: list[Link] = []
        self._pieces: list[Piece] = []

    @property
    def end(self) -> int:
        """The offset in the file up to which it has been read."""
        return self._offset + len(self._buffer)

    @property
    def unsealed(self) -> int:
        return len(self._buffer)

    @property
    def unconfirmed(self) -> int:
        return self.end - self._confirmed

    def unconfirmed_bytes(self) -> tuple[bytes, bool]:
        """Return what is not confirmed, and whether it begins in the middle of a line."""
        at = self._confirmed - self._offset
        mid_line = self._buffer[at - 1 : at] != b"\n" if at else self._open_line is not None
        return bytes(self._buffer[at:]), mid_line

    def is_stored(self, file: str) -> bool:
        """Tell whether earlier writers have stored all of a file."""
        known = self._stored_until(Position(file, 0))
        return known is not None and known.file > file

    def enter(self, file: str, continuity: Continuity | None) -> None:
        """Begin reading another of the node's log files, or the first one that we see."""
        if self.file is not None:
            self._seal_everything()
            self._line_was_cut = self._open_line is not None
        self.file, self._continuity = file, continuity
        self._offset = self._confirmed = self._furthest = 0
        self._open_line, self.is_loose = None, False

    def feed(self, offset: int, data: bytes) -> None:
        """Take bytes that were read at this offset of the file. Those seen before are dropped."""
        if offset > self.end:
            raise ValueError(f"Offset {offset} skips bytes; read from {self.end}.")
        self._buffer += memoryview(data)[self.end - offset :]
        if self.on_new_bytes and self.end > self._furthest:
            self.on_new_bytes(data[max(self._furthest - offset, 0) :])
            self._furthest = self.end

    def confirm(self, offset: int) -> None:
        """Record that the bytes before this offset came from the current file."""
        self._confirmed = max(self._confirmed, min(offset, self.end))

    def truncate(self, offset: int) -> None:
        del self._buffer[max(offset - self._offset, 0) :]
        self._confirmed = min(self._confirmed, self.end)

    def forget_unfinished_line(self) -> None:
        """Drop an unfinished last line, which will be read again.

        A broken reply may have appended an error message to that line.
        """
        self.truncate(self._offset + self._buffer.rfind(b"\n") + 1)

    def mark_loose(self) -> None:
        """Seal the confirmed bytes. Those that follow can no longer be tied to this file."""
        if not self.is_loose:
            self._seal(self._confirmed - self._offset)
            self.is_loose = True

    def finish(self, continuity: Continuity) -> None:
        """Seal all that was read, and link it to the log's end."""
        self._seal_everything()
        self._link(END, continuity, None)
        self.stop()

    def stop(self) -> None:
        """Seal all that was read, and leave the log's end to another writer."""
        self._seal_everything()
        if self._pieces:
            self._pieces[-1].links.extend(self._links)
        elif self._links:
            self._pieces.append(Piece(self._at, b"", self._links))
        self._links = []

    def take(self, *, partial: bool = False) -> list[Piece]:
        """Return the full pieces. With `partial`, also seal the remaining confirmed lines."""
        if self._tail is not None:
            if len(self._buffer) > _TAIL_BYTES + self._segment_bytes:
                # Lines are counted only once, at the end, since that takes a loop over them.
                self._drop_before(self._buffer.rfind(b"\n", 0, -_TAIL_BYTES) + 1)
        else:
            while self._confirmed - self._offset > self._segment_bytes + _NODE_ERROR_BYTES:
                self._seal(self._full_piece())
            if partial:
                self._seal(self._buffer.rfind(b"\n", 0, self._confirmed - self._offset) + 1)
        pieces, self._pieces = self._pieces, []
        return pieces

    def _seal_everything(self) -> None:
        if self._tail is not None:
            self._keep_tail()
        self.mark_loose()
        self._confirmed = self.end
        self._seal(len(self._buffer))

    def _seal(self, length: int) -> None:
        until = self._offset + length
        while self._offset < until:
            left = until - self._offset
            self._seal_piece(left if left <= self._segment_bytes else self._full_piece())

    def _full_piece(self) -> int:
        return self._buffer.rfind(b"\n", 0, self._segment_bytes) + 1 or self._segment_bytes

    def _seal_piece(self, length: int) -> None:
        until = self._offset + length
        if self._position() != self._at:
            self._link_to_buffer(length)
        start, open_line = self._position(), self._open_line
        first = open_line or self._buffer[: stamps.STAMP].decode()
        known = self._stored_until(start)
        if known is not None and known.file == start.file:
            until = min(until, known.offset)
        data = self._consume(until - self._offset)
        self._at, self._stamp = self._position(), stamps.last_stamp(data, open_line)
        if known is None:
            continuity = _UNCONFIRMED if self.is_loose else PROVED
            own = Link(start, self._at, continuity.kind, first, self._stamp, continuity.reason)
            self._pieces.append(Piece(start, data, [*self._links, own], open_line, self.is_loose))
            self._links = []

    def _link_to_buffer(self, length: int) -> None:
        continuity = self._continuity or self._judge_start(bytes(self._buffer[:length]))
        first = self._open_line or self._buffer[: stamps.STAMP].decode()
        if self._line_was_cut and continuity.kind != "gap":
            self._consume(stamps.PREFIX)  # the stamp that the node gave to the rest of that line
        self._link(self._position(), continuity, first)
        self._continuity, self._line_was_cut = None, False

    def _judge_start(self, first_bytes: bytes) -> Continuity:
        here = self._position()
        if any("" < link.end.file < here.file for link in self.stored):
            return ROTATED
        return self.start_proof.judge(first_bytes)

    def _link(self, end: Position, continuity: Continuity, until: str | None) -> None:
        is_first_gap = continuity.kind == "gap" and self._at == START and end != END
        if is_first_gap and any(link.start <= end <= link.end for link in self.stored):
            return  # whoever stored those bytes has said what comes before them
        known = self._stored_until(self._at)
        if known is None or known < end or end < self._at:
            kind, reason, detail = continuity
            if kind == "gap" and reason != "tail":
                reason = self.delay_reason or reason
            self._links.append(Link(self._at, end, kind, self._stamp, until, reason, detail))

    def _stored_until(self, position: Position) -> Position | None:
        return next((link.end for link in self.stored if link.start <= position < link.end), None)

    def _keep_tail(self) -> None:
        assert self._tail is not None
        first = len(self._buffer)
        for _ in range(self._tail):
            if first <= max(len(self._buffer) - _TAIL_BYTES, 0):
                break
            first = self._buffer.rfind(b"\n", 0, first - 1) + 1
        self._drop_before(first)

    def _drop_before(self, first: int) -> None:
        """Drop the lines before this offset of the buffer, and more if the rest is too large."""
        if len(self._buffer) - first > _TAIL_BYTES:  # cut into that line, clear of its stamp
            first += max(len(self._buffer) - first - _TAIL_BYTES, stamps.PREFIX)
        if first:
            self._consume(first)
            self._continuity = Continuity("gap", "tail")

    def _position(self) -> Position:
        return Position(self.file or "", self._offset)

    def _consume(self, length: int) -> bytes:
        data = bytes(memoryview(self._buffer)[:length])
        del self._buffer[:length]
        self._offset += length
        self._confirmed = max(self._confirmed, self._offset)
        ended = data.endswith(b"\n")
        self._open_line = None if ended else stamps.last_stamp(data, self._open_line)
        return data
