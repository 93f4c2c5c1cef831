"""Writes log records straight into a store, for tests and benchmarks of the readers."""

from jobtape_archive.format import layout
from jobtape_archive.format.logs import stamps
from jobtape_archive.format.logs.links import END, START, Link, LogSummary, Position
from jobtape_archive.format.logs.segments import Chain, Piece
from jobtape_archive.store import blocking

NOON = 1_767_268_800  # 2026-01-01T12:00:00Z


def stamped(lines, start=NOON, step=1.0):
    """Lines (bytes, without their newlines) as they are stored, `step` seconds apart."""
    first, apart = round(start * 1e9), round(step * 1e9)
    return b"".join(
        b"%s %s\n" % (stamps.stamp_at(first + index * apart).encode(), line)
        for index, line in enumerate(lines)
    )


class LogRecord:
    """One writer's record of one container. Put `summary` in that writer's file afterwards.

    LogRecord(store, pod.folder).add(stamped([b"a"])).gap().add(stamped([b"z"], NOON + 9)).end()
    """

    def __init__(self, store, pod_folder, container="main", instance=0, writer="test"):
        folder = layout.chain_folder(pod_folder, container, instance, writer)
        self._store = store
        self._chain = Chain(folder, LogSummary(container=container, instance=instance))
        self._at, self._stamp, self._mid_line = START, None, False
        self._join = ("proved", "")

    @property
    def summary(self):
        return self._chain.summary

    def add(self, data):
        """Store stamped bytes as one segment. They may end in the middle of a line."""
        start, links = self._at, []
        if self._join:
            start, self._mid_line = Position(data[: stamps.STAMP].decode(), 0), False
            links.append(self._link(start, start.file))
        open_line = self._stamp if self._mid_line else None
        self._at = Position(start.file, start.offset + len(data))
        self._stamp, self._mid_line = stamps.last_stamp(data, open_line), data[-1:] != b"\n"
        first = open_line or data[: stamps.STAMP].decode()
        links.append(Link(start, self._at, "proved", first, self._stamp))
        return self._store_piece(Piece(start, data, links, open_line))

    def gap(self, reason="rotated"):
        """A gap comes before what is added next, or before the end."""
        self._join = ("gap", reason)
        return self

    def seam(self):
        self._join = ("seam", "rotated")
        return self

    def end(self):
        self._join = self._join or ("proved", "")
        return self._store_piece(Piece(self._at, b"", [self._link(END, None)]))

    def _link(self, end, until):
        (kind, reason), self._join = self._join, None
        return Link(self._at, end, kind, self._stamp, until, reason)

    def _store_piece(self, piece):
        sealed, blob = self._chain.seal(piece, "api")
        blocking.wait(self._store.put(sealed.key, blob))
        self._chain.stored(sealed)
        return self
