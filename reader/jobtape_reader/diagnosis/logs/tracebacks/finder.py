"""Splits a log by process, and hands each traceback to its language's parser."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from jobtape_reader.diagnosis.logs.lines import Line
from jobtape_reader.diagnosis.logs.tracebacks import jvm_and_node, others, python
from jobtape_reader.diagnosis.logs.tracebacks.traceback import Parsed, Traceback

_PARSERS = list(others.PARSERS.values())
_FIRST_LINE = re.compile("|".join(f"({pattern})" for pattern in others.PARSERS))


def find_tracebacks(lines: Sequence[Line]) -> list[Traceback]:
    """Return the tracebacks in the order in which they begin. Ranks may print theirs at once."""
    streams: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        streams[line.stream].append(line)
    found = [traceback for stream in streams.values() for traceback in _in_stream(stream)]
    return sorted(found, key=lambda traceback: traceback.lines[0].number)


def _in_stream(lines: list[Line]) -> Iterator[Traceback]:
    index = floor = 0
    while index < len(lines):
        traceback, index = _parse(lines, index, floor)
        if traceback:
            floor = index
            yield traceback


def _parse(lines: list[Line], index: int, floor: int) -> Parsed:
    text = lines[index].text
    if python.HEADER in text or python.FRAME.match(text):
        return python.parse_python(lines, index)
    if jvm_and_node.FRAME.match(text):
        return jvm_and_node.parse_jvm_or_node(lines, index, floor)
    if (first := _FIRST_LINE.match(text)) and first.lastindex:
        return _PARSERS[first.lastindex - 1](lines, index)
    return None, index + 1
