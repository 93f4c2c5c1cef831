"""One reply of the log API, as stamped bytes at known offsets of a file."""

from typing import NamedTuple, Protocol

from jobtape_archive.format.logs import stamps
from jobtape_monitors.logs.api.text import ApiText, NodeError

READ_SECONDS = 15  # the timeout for a reply that owes us bytes
PROBE_BYTES = 64
_MAX_PEEKED = 1 << 20


class Reply(Protocol):
    async def read(self, seconds: float) -> bytes | None:
        """Return some bytes; b"" at the end; None if none came in that time."""

    def close(self) -> None: ...


class Anchor(NamedTuple):
    """A line by which the same place is found in a later reply: the first with the last stamp."""

    offset: int
    text: bytes  # its stamp and first bytes
    lines: int  # from it to the end of what was read


class Stream:
    """Buffers a reply in `head`, so that it can be looked at before it is taken."""

    def __init__(self, reply: Reply) -> None:
        self.head = b""  # read, and not yet taken
        self.offset = 0  # of the head
        self.file: str | None = None
        self.anchor: Anchor | None = None
        self.ended = False
        self._reply = reply
        self._text = ApiText()
        self._mid_line = False

    async def fill(self, seconds: float) -> bool:
        """Add to the head. False if nothing came, or the reply has ended."""
        if self._text.error:
            words = self._text.error + (await self._reply.read(0.2) or b"")
            said = " ".join(words[:500].decode(errors="replace").split())
            raise NodeError(f"The node sent {said!r} in place of the log.")
        chunk = None if self.ended else await self._reply.read(seconds)
        if chunk:
            self.head += self._text.feed(chunk)
            if self.file is None and self.head:
                self.file = self.head[: stamps.STAMP].decode()
        elif chunk is not None:
            self._text.end()
            self.ended = not self._text.error
        return bool(chunk or self._text.error)

    async def fill_if_empty(self, seconds: float) -> None:
        """Fill the head until it has some bytes, or none come in that time."""
        while not self.head and await self.fill(seconds):
            pass

    async def more(self) -> bool:
        """Fill from a reply that owes us bytes or its end. Raises NodeError if neither comes."""
        if await self.fill(READ_SECONDS):
            return True
        if not self.ended:
            raise NodeError(f"The node sent nothing for {READ_SECONDS} s.")
        return False

    async def first_stamp(self) -> str | None:
        """Return the stamp that it begins with, or None if it is empty."""
        while self.file is None and await self.more():
            pass
        return self.file

    async def peek_two_lines(self) -> None:
        """Fill the head with two lines, or with as much of them as has come."""
        while self.head.count(b"\n") < 2 and len(self.head) < _MAX_PEEKED and await self.fill(0):
            pass

    async def find(self, file: str, anchor: Anchor, limit: int) -> bool:
        """Skip to the anchor, in a reply that holds a file's last lines."""
        first = await self.first_stamp()
        if first is None or first.encode() >= anchor.text[: stamps.STAMP]:
            return False  # it may begin among the lines that share the anchor's stamp
        while (at := self.head.find(b"\n" + anchor.text)) < 0:
            limit -= self.head.count(b"\n", len(anchor.text))
            self.head = self.head[-len(anchor.text) :]
            if limit < 0 or not await self.fill(2):
                return False
        self.file, self.offset, self.head = file, anchor.offset, self.head[at + 1 :]
        return True

    def take(self) -> tuple[int, bytes]:
        offset, data = self.offset, self.head
        if data:
            self._move_anchor(data)
            self.offset, self.head = offset + len(data), b""
            self._mid_line = not data.endswith(b"\n")
        return offset, data

    def close(self) -> None:
        self._reply.close()

    def _move_anchor(self, data: bytes) -> None:
        last = data.rfind(b"\n", 0, -1) + 1
        prefix = data[last : last + stamps.PREFIX]
        no_new_line = self._mid_line and not last
        if self.anchor and (no_new_line or self.anchor.text.startswith(prefix)):
            self.anchor = self.anchor._replace(lines=self.anchor.lines + data.count(b"\n"))
            return
        at_start = not self._mid_line and data.startswith(prefix)
        first = 0 if at_start else data.find(b"\n" + prefix) + 1
        text = data[first : first + 2 * stamps.PREFIX].partition(b"\n")[0]
        self.anchor = Anchor(self.offset + first, text, data.count(b"\n", first))


async def first_stamp_of(reply: Reply) -> str | None:
    """Return the stamp by which a file is known, from a reply that begins at its start."""
    stream = Stream(reply)
    try:
        if stamp := await stream.first_stamp():
            await reply.read(0.1)  # to its end, so that the connection serves again
        return stamp
    finally:
        stream.close()
