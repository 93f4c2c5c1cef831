"""Turns log items into text, JSON lines or the container's own bytes."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from itertools import chain, islice
from operator import itemgetter
from typing import AnyStr, TypeVar

import orjson

from jobtape_archive.common.printable import one_line, printable
from jobtape_archive.common.tasks import in_threads
from jobtape_archive.format.logs.links import Link
from jobtape_archive.format.logs.stamps import PREFIX, STAMP
from jobtape_reader.query.logs.items import Lines, LogItem, LogOrigin, LogProblem, without_stamp
from jobtape_reader.query.logs.merge import Stamped, merge

log = logging.getLogger("jobtape.read.logs.printing")

T = TypeVar("T")

Logs = Iterable[Iterator[LogItem]]  # the items of each container

_STAMPS = re.compile(rf"\n(.{{{STAMP}}}) ", re.DOTALL)
_HARMLESS = bytes(range(0x20, 0x7F)) + b"\n\t"
_ASCII_CONTROLS = bytes(range(0x80)).translate(None, _HARMLESS)
_COLOURED_LINE = re.compile("\x1b.*")
_PALETTE = ("36", "32", "35", "34", "33", "96", "92", "95", "94", "93")  # red is for gaps
_RESET = "\x1b[0m"
_stamp_of = itemgetter(slice(STAMP))


def warn(problem: LogProblem) -> None:
    """Log a gap or a damaged segment, for an output that has no place for it."""
    origin = problem.origin
    restart = f", restart {origin.instance}" if origin.instance else ""
    log.warning("%s", one_line(f"{origin.pod.info.name}/{origin.container}{restart}: {problem}"))


def split_lines(lines: Lines) -> Stamped[str, str]:
    """Return the stamps, and the text of each line without its newline."""
    fields = _STAMPS.split("\n" + lines.data.decode(errors="replace"))
    fields[-1] = fields[-1].removesuffix("\n")
    return fields[1::2], fields[2::2]


def split_printable(lines: Lines, *, colours: bool = False) -> Stamped[bytes, bytes]:
    """Return the stamps, and each line's UTF-8 text with terminal control codes made harmless."""
    data = lines.data if lines.data.endswith(b"\n") else lines.data + b"\n"
    stamped = BytesIO(data).readlines()  # twice as fast as split()
    texts = list(map(without_stamp, stamped))
    if not data.isascii() or any(map(data.__contains__, _ASCII_CONTROLS)):
        text = b"".join(texts).decode(errors="replace")
        unusual = data.translate(None, _HARMLESS).decode(errors="replace")
        if printable(unusual) != unusual:
            text = printable(text, colours=colours)
        if colours and "\x1b" in text:  # or a colour would run on into another replica's line
            text = _COLOURED_LINE.sub(rf"\g<0>{_RESET}", text)
        texts = BytesIO(text.encode()).readlines()
    return list(map(_stamp_of, stamped)), texts


def merge_logs(logs: Logs, render: Callable[[LogItem], Stamped[AnyStr, T]]) -> Iterator[list[T]]:
    """Render the items of each log, and yield the results in order of time."""
    # The merge needs each log's first item, so fetch those in parallel.
    begun = in_threads(lambda log: chain(list(islice(log, 1)), log), logs)
    return filter(None, merge(map(render, log) for log in begun))


def problem_stamp(problem: LogProblem) -> str:
    """Return the stamp to merge a problem by. An empty one puts it after the line before it."""
    hole = problem.cause
    return (hole.since or hole.until or "") if isinstance(hole, Link) else ""


def heading(origin: LogOrigin) -> str:
    """Return what to say before a log that follows another under the same label."""
    if origin.instance:
        return f"restart {origin.instance}"
    return f"next pod: {origin.pod.info.name}" if origin.retry else ""


class TextFormat:
    """Merges by time, and puts each line after its label. Gaps show where they fall."""

    def __init__(self, labels: list[str], *, timestamps: bool, colour: bool) -> None:
        self._timestamps = timestamps
        self._colour = colour
        self._width = max(map(len, labels), default=0)
        self._colours: dict[str, str] = {}
        self._begun: set[tuple[str, str, int]] = set()
        self._with_lines: set[tuple[str, str, int]] = set()
        for label in labels:
            self._colour_of(label)

    def __call__(self, logs: Logs) -> Iterator[bytes]:
        return map(b"".join, merge_logs(logs, self._render))

    def _render(self, item: LogItem) -> Stamped[bytes, bytes]:
        origin = item.origin
        key = (origin.pod.info.uid, origin.container, origin.instance)
        if isinstance(item, LogProblem):
            stamps, shown = (
                [problem_stamp(item).encode()],
                [self._own_line(origin, str(item), "31")],
            )
        else:
            stamps, texts = split_printable(item, colours=self._colour)
            prefix = self._prefix(origin, "|").encode()
            if self._timestamps:
                texts = list(map(b" ".join, zip(stamps, texts, strict=True)))
            shown = [prefix + text for text in texts]
            separator = self._own_line(origin, "--", "2") if item.breaks else b""
            for index in item.breaks:
                if index or key in self._with_lines:
                    shown[index] = separator + shown[index]
            self._with_lines.add(key)
        if shown and key not in self._begun and (text := heading(origin)):
            self._begun.add(key)
            shown[0] = self._own_line(origin, text, "2") + shown[0]
        return stamps, shown

    def _own_line(self, origin: LogOrigin, text: str, colour: str) -> bytes:
        """Return a message of jobtape's, marked with `*` so that no job's line can imitate it."""
        return f"{self._prefix(origin, '*')}{self._painted(one_line(text), colour)}\n".encode()

    def _prefix(self, origin: LogOrigin, mark: str) -> str:
        self._width = max(self._width, len(origin.label))
        text = f"{one_line(origin.label):{self._width}} {mark}"
        return self._painted(text, self._colour_of(origin.label)) + " "

    def _colour_of(self, label: str) -> str:
        unused = _PALETTE[len(self._colours) % len(_PALETTE)]
        return self._colours.setdefault(label.partition("/")[0], unused)

    def _painted(self, text: str, colour: str) -> str:
        return f"\x1b[{colour}m{text}{_RESET}" if self._colour else text


class JsonFormat:
    """Merges by time, and writes one JSON object for each line."""

    def __init__(self, on_problem: Callable[[LogProblem], None]) -> None:
        self._on_problem = on_problem

    def __call__(self, logs: Logs) -> Iterator[bytes]:
        return map(b"".join, merge_logs(logs, self._render))

    def _render(self, item: LogItem) -> Stamped[str, bytes]:
        if isinstance(item, LogProblem):
            self._on_problem(item)
            return [], []
        pod, container = item.origin.pod, item.origin.container
        fields = {
            "node": pod.state and pod.state.node,
            "pod": pod.info.name,
            "container": container,
        }
        stamps, texts = split_lines(item)
        return stamps, [
            orjson.dumps({"timestamp": stamp, **fields, "value": text}) + b"\n"
            for stamp, text in zip(stamps, texts, strict=True)
        ]


class RawFormat:
    """Writes the containers' own bytes, one log after another."""

    def __init__(self, on_problem: Callable[[LogProblem], None], *, timestamps: bool) -> None:
        self._on_problem = on_problem
        self._timestamps = timestamps
        self._in_line = False
        self._origin: LogOrigin | None = None

    def __call__(self, logs: Logs) -> Iterator[bytes]:
        for log in logs:
            for item in log:
                if isinstance(item, LogProblem):
                    self._on_problem(item)
                    continue
                goes_on = self._in_line and item.continued and item.origin is self._origin
                if self._in_line and not goes_on:
                    yield b"\n"  # never join lines of two logs, or from both sides of a gap
                if self._timestamps:
                    yield item.data[PREFIX:] if goes_on else item.data
                else:
                    yield b"".join(map(without_stamp, BytesIO(item.data).readlines()))
                self._origin, self._in_line = item.origin, not item.data.endswith(b"\n")
