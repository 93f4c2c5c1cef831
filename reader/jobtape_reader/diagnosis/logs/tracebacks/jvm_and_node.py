"""The stack traces of the JVM and of Node: a message, frames that begin with `at`, then causes."""

import re
from collections.abc import Sequence

from jobtape_reader.diagnosis.logs.lines import Line
from jobtape_reader.diagnosis.logs.tracebacks.traceback import Error, Fate, Frame, Parsed, Traceback

FRAME = re.compile(
    r"\s+at (?:async |new )?(?=\S)(?:(?P<in>[^()]*)\((?P<place>.*)\)|(?P<bare>\S+:\d+))"
)
_EXCEPTION = re.compile(r"(?:Error|Exception|Throwable)(?: \[\w+\])?(?::|$)")
_CAUSE = re.compile(r"\s*(?:Caused by|\[cause\]): ")
_LIBRARY = re.compile(
    r"^(?:\w+//)?(?:javax?|jdk|sun|scala|kotlin|py4j|akka|reactor|io\.(?:netty|grpc)"
    r"|org\.(?:apache|springframework|postgresql|sparkproject)|software\.amazon"
    r"|com\.(?:sun|google|amazonaws|fasterxml|azure))\.|\bnode:|node_modules|^<anonymous>$"
)
_FATAL = re.compile(r'in thread "main"|^Unhandled [Ee]xception')  # the second is .NET's
_NODE_PLACE = re.compile(r"\.[cm]?[jt]s:\d|^node:")
_MOST_MESSAGE_LINES = 12


def parse_jvm_or_node(lines: Sequence[Line], start: int, floor: int) -> Parsed:
    """Read the trace whose first frame is at `start`. Its message is above, from `floor` on."""
    above = range(start - 1, max(floor, start - _MOST_MESSAGE_LINES) - 1, -1)
    first = next((i for i in above if _EXCEPTION.search(lines[i].text)), start - 1)
    if first < floor:
        return None, start + 1
    errors = [Error([line for line in lines[first:start] if line.text.strip()] or [lines[first]])]
    end, is_suppressed = start, False
    while end < len(lines):
        line, error = lines[end], errors[-1]
        is_suppressed = line.is_indented and (is_suppressed or "Suppressed: " in line.text)
        if is_suppressed:
            pass
        elif found := FRAME.match(line.text):
            error.frames.append(_frame(found))
        elif _CAUSE.match(line.text):
            errors.append(Error([line]))
        elif not error.frames and len(error.message) < _MOST_MESSAGE_LINES and not line.level:
            error.message.append(line)
        elif not (line.is_indented or line.text == "}"):
            break
        end += 1
    is_node = any(_NODE_PLACE.search(frame.place) for frame in errors[0].frames)
    for error in errors:
        error.frames.reverse()
    is_fatal = _FATAL.search(lines[first].text) or any(
        line.text.startswith("Node.js v") for line in lines[end : end + 2]
    )
    fate = Fate.FATAL if is_fatal else Fate.CAUGHT
    return Traceback("Node" if is_node else "JVM", errors[::-1], [*lines[first:end]], fate), end


def _frame(found: re.Match[str]) -> Frame:
    function, place = (found["in"] or "").strip(), found["place"] or found["bare"] or ""
    return Frame(place, function, not (_LIBRARY.search(function) or _LIBRARY.search(place)))
