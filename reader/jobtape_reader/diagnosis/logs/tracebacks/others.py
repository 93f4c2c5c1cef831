"""Parses the crash reports of Go, Rust, R and C++, and Python's report of a fatal signal."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from jobtape_reader.diagnosis.logs.lines import Line
from jobtape_reader.diagnosis.logs.tracebacks.python import frame_of
from jobtape_reader.diagnosis.logs.tracebacks.traceback import Error, Fate, Frame, Parsed, Traceback

Parser = Callable[[Sequence[Line], int], Parsed]

_GO_BODY = re.compile(r"$|\t|goroutine \d|\[signal |created by |runtime stack:|\S+\(.*\)$|\.\.\.")
_GO_PLACE = re.compile(r"\t(?P<place>\S+\.(?:go|s):\d+)")
_GO_LIBRARY = re.compile(r"/go[\w.-]*/src/|/pkg/mod/|^runtime/")
_RUST_PLACE = re.compile(r"(?:at|,) (?P<place>\S+\.rs:\d+)")
_RUST_BODY = re.compile(r"\s|stack backtrace:|note: ")
_R_REACH = 25
_FAULT_BODY = re.compile(r"$|\s|(?:Current thread|Thread|Stack|Extension modules|Python runtime)\b")


def _end_of(lines: Sequence[Line], start: int, body: re.Pattern[str]) -> int:
    def belongs(line: Line) -> bool:  # some loggers pad their level with a space
        return line.level not in ("info", "warning") and bool(body.match(line.text))

    return next((i for i in range(start, len(lines)) if not belongs(lines[i])), len(lines))


def _go_panic(lines: Sequence[Line], start: int) -> Parsed:
    end = _end_of(lines, start + 1, _GO_BODY)
    body = lines[start:end]
    frames: list[Frame] = []
    for above, line in pairwise(body):
        if frames and not above.text:  # the other goroutines were only bystanders
            break
        if found := _GO_PLACE.match(line.text):
            function, place = above.text.rpartition("(")[0], found["place"]
            frames.append(Frame(place, function, not _GO_LIBRARY.search(place)))
    if not frames and lines[start].text.startswith("fatal error"):  # other programs say so too
        return None, start + 1
    return Traceback("Go", [Error([lines[start]], frames[::-1])], [*body], Fate.FATAL), end


def _rust_panic(lines: Sequence[Line], start: int) -> Parsed:
    head = lines[start]
    message = [*lines[start : start + 1 + head.text.endswith(":")]]
    end = _end_of(lines, start + len(message), _RUST_BODY)
    places = _RUST_PLACE.findall(head.text)[-1:]
    frames = [Frame(x, "", not re.search(r"/rustc/|/\.cargo/|^library/", x)) for x in places]
    fate = Fate.FATAL if "'main'" in head.text else Fate.LIKELY_FATAL
    return Traceback("Rust", [Error(message, frames)], [*lines[start:end]], fate), end


def _r_or_anyhow_error(lines: Sequence[Line], start: int) -> Parsed:
    """Read what begins with "Error", if its end shows it to be R's or a Rust error's chain."""
    texts = [line.text for line in lines[start : start + _R_REACH]]
    if texts[1:3] == ["", "Caused by:"]:
        end = _end_of(lines, start + 3, re.compile(r"\s"))
        errors = [Error([line]) for line in reversed([lines[start], *lines[start + 3 : end]])]
        return Traceback("Rust", errors, [*lines[start:end]], Fate.FATAL), end
    length = texts.index("Execution halted") if "Execution halted" in texts else 0
    if not length or any(text.startswith("Error") for text in texts[1:length]):
        return None, start + 1
    body = [*lines[start : start + length + 1]]
    message = [
        line for line in body[:-1] if line.text.strip() and not line.text.startswith("Calls")
    ]
    # rlang marks each error of a chain so, and the last is the root.
    roots = [line for line in message if line.text.startswith("! ")]
    return Traceback("R", [Error(roots[-1:] or message)], body, Fate.FATAL), start + length + 1


def _cpp_exception(lines: Sequence[Line], start: int) -> Parsed:
    what = [line for line in lines[start + 1 : start + 2] if "what():" in line.text]
    body = [lines[start], *what]
    return Traceback("C++", [Error(what or body)], body, Fate.FATAL), start + len(body)


def _python_fault(lines: Sequence[Line], start: int) -> Parsed:
    end = _end_of(lines, start + 1, _FAULT_BODY)
    body = [*lines[start:end]]
    current = next((i for i, x in enumerate(body) if x.text.startswith("Current thread")), 0)
    frames: list[Frame] = []
    for line in body[current + 1 :]:
        if frame := frame_of(line.text):
            frames.append(frame)
        elif frames:
            break
    return Traceback("Python", [Error(body[:1], frames[::-1])], body, Fate.FATAL), end


PARSERS: dict[str, Parser] = {
    r"panic: |fatal error: |SIG[A-Z]+: [a-z]": _go_panic,
    r"thread '[^']*' (?:\(\d+\) )?panicked at": _rust_panic,
    r"Error(?: in |:)": _r_or_anyhow_error,
    r"terminate called after throwing": _cpp_exception,
    r"Fatal Python error: ": _python_fault,
}
"""Each parser, by what its first line begins with."""
