"""Turns pieces into text, JSON lines or the container's own bytes."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import chain, islice
from operator import itemgetter
from typing import TypeVar

import orjson

from jobtape_archive.common.printable import one_line, printable
from jobtape_archive.common.tasks import AT_ONCE
from jobtape_archive.format.logs.links import Link
from jobtape_archive.format.logs.stamps import PREFIX, STAMP
from jobtape_reader.query.logs.merge import Batch, merge
from jobtape_reader.query.logs.pieces import Lines, Note, Piece, Source

log = logging.getLogger("jobtape.read.logs.printing")

T = TypeVar("T")

Logs = Iterable[Iterator[Piece]]  # the pieces of each container
Tell = Callable[[Note], None]  # for a note that has no place in the output

_STAMPS = re.compile(rf"\n(.{{{STAMP}}}) ", re.DOTALL)
_TEXT = itemgetter(slice(PREFIX, None))
_HARMLESS = bytes(range(0x20, 0x7F)) + b"\n\t"
_PALETTE = ("36", "32", "35", "34", "33", "96", "92", "95", "94", "93")  # red is for gaps
_RESET = "\x1b[0m"


def warn(note: Note) -> None:
    """Log a gap or a damaged segment, for an output that has no place for it."""
    source = note.source
    restart = f", restart {source.instance}" if source.instance else ""
    log.warning("%s", one_line(f"{source.pod.info.name}/{source.container}{restart}: {note}"))


def split(lines: Lines) -> Batch[str]:
    """The stamps, and the text of each line without its newline."""
    fields = _STAMPS.split("\n" + lines.data.decode(errors="replace"))
    fields[-1] = fields[-1].removesuffix("\n")
    return fields[1::2], fields[2::2]


def split_printable(lines: Lines, *, colours: bool = False) -> Batch[str]:
    stamps, texts = split(lines)
    unusual = lines.data.translate(None, _HARMLESS).decode(errors="replace")
    if printable(unusual) != unusual:
        texts = printable("\n".join(texts), colours=colours).split("\n")
        if colours:  # or a colour would run on into another replica's line
            texts = [text + _RESET if "\x1b" in text else text for text in texts]
    return stamps, texts


def merged(logs: Logs, render: Callable[[Piece], Batch[T]]) -> Iterator[list[T]]:
    with ThreadPoolExecutor(AT_ONCE) as pool:  # a merge needs the start of every log first
        begun = list(pool.map(lambda log: chain(list(islice(log, 1)), log), logs))
    return filter(None, merge(map(render, log) for log in begun))


def note_time(note: Note) -> str:
    """Where a note goes in a merge. An empty stamp puts it right after the line before it."""
    hole = note.problem
    return (hole.since or hole.until or "") if isinstance(hole, Link) else ""


def opening(source: Source) -> str:
    """What to say before the first line of a log that follows another under the same label."""
    if source.instance:
        return f"restart {source.instance}"
    return f"next pod: {source.pod.info.name}" if source.retry else ""


class TextFormat:
    """Merged by time, each line after its source's label. Gaps show where they fall."""

    def __init__(self, labels: list[str], *, timestamps: bool, colour: bool) -> None:
        self._timestamps = timestamps
        self._colour = colour
        self._width = max(map(len, labels), default=0)
        self._colours: dict[str, str] = {}
        self._begun: set[tuple[str, str, int]] = set()
        for label in labels:
            self._colour_of(label)

    def __call__(self, logs: Logs) -> Iterator[bytes]:
        for lines in merged(logs, self._render):
            lines.append("")
            yield "\n".join(lines).encode()

    def _render(self, piece: Piece) -> Batch[str]:
        source = piece.source
        if isinstance(piece, Note):
            stamps, shown = [note_time(piece)], [self._remark(source, str(piece), "31")]
        else:
            stamps, texts = split_printable(piece, colours=self._colour)
            prefix = self._prefix(source, "|")
            if self._timestamps:
                texts = list(map(" ".join, zip(stamps, texts, strict=True)))
            shown = [prefix + text for text in texts]
        key = (source.pod.info.uid, source.container, source.instance)
        if shown and key not in self._begun and (text := opening(source)):
            self._begun.add(key)
            shown[0] = f"{self._remark(source, text, '2')}\n{shown[0]}"
        return stamps, shown

    def _remark(self, source: Source, text: str, colour: str) -> str:
        """A line of jobtape's own. Its mark is one that a job's line cannot have."""
        return self._prefix(source, "*") + self._painted(one_line(text), colour)

    def _prefix(self, source: Source, mark: str) -> str:
        self._width = max(self._width, len(source.label))
        text = f"{one_line(source.label):{self._width}} {mark}"
        return self._painted(text, self._colour_of(source.label)) + " "

    def _colour_of(self, label: str) -> str:
        unused = _PALETTE[len(self._colours) % len(_PALETTE)]
        return self._colours.setdefault(label.partition("/")[0], unused)

    def _painted(self, text: str, colour: str) -> str:
        return f"\x1b[{colour}m{text}{_RESET}" if self._colour else text


class JsonFormat:
    """Merged by time, one object for each line."""

    def __init__(self, tell: Tell) -> None:
        self._tell = tell

    def __call__(self, logs: Logs) -> Iterator[bytes]:
        return map(b"".join, merged(logs, self._render))

    def _render(self, piece: Piece) -> Batch[bytes]:
        if isinstance(piece, Note):
            self._tell(piece)
            return [], []
        pod, container = piece.source.pod, piece.source.container
        origin = {
            "node": pod.state and pod.state.node,
            "pod": pod.info.name,
            "container": container,
        }
        stamps, texts = split(piece)
        return stamps, [
            orjson.dumps({"timestamp": stamp, **origin, "value": text}) + b"\n"
            for stamp, text in zip(stamps, texts, strict=True)
        ]


class RawFormat:
    """The containers' own bytes, one log after another."""

    def __init__(self, tell: Tell, *, timestamps: bool) -> None:
        self._tell = tell
        self._timestamps = timestamps
        self._in_line = False
        self._source: Source | None = None

    def __call__(self, logs: Logs) -> Iterator[bytes]:
        for log in logs:
            for piece in log:
                if isinstance(piece, Note):
                    self._tell(piece)
                    continue
                goes_on = self._in_line and piece.continued and piece.source is self._source
                if self._in_line and not goes_on:
                    yield b"\n"  # never join lines of two logs, or from both sides of a gap
                if self._timestamps:
                    yield piece.data[PREFIX:] if goes_on else piece.data
                else:
                    yield b"".join(map(_TEXT, BytesIO(piece.data).readlines()))
                self._source, self._in_line = piece.source, not piece.data.endswith(b"\n")
