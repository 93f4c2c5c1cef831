"""Parses Python tracebacks: plain, chained, nested, grouped, boxed by rich, or prefixed."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from jobtape_reader.diagnosis.logs.lines import Line
from jobtape_reader.diagnosis.logs.tracebacks.traceback import Error, Fate, Frame, Parsed, Traceback

HEADER = "Traceback (most recent call last)"
FRAME = re.compile(r'[ >\t]+File "?(?P<file>[^",]+)"?, line (?P<line>\d+)(?:,? in (?P<in>.+))?')
_RICH_FRAME = re.compile(r"  (?P<file>[^\s:]+):(?P<line>\d+) in (?P<in>\S+)")
_LIBRARY = re.compile(
    r"-packages/|/lib/python\d|^<(?!string|stdin)|/bin/[\w-]+$|\.(?:px[id]|pyx|zip/)"
)
_EXCEPTION = re.compile(r"(?:[\w<>]+\.)*+(?:_?[A-Z]\w*[a-z]\w*|(?<=\.)\w+)(?:\(\w+\))?(?::|$)")
_NAMED_AS_ERROR = re.compile(r"[\w.]*(?:Error|Exception)\b")
_CHAINED = re.compile(r"(?P<during>During handling of the above)|The above exception was the")
_GOES_ON = re.compile(
    r":$|^[\w.]+: \d+ validation error|sub-exceptions?\)$|stack trace below|Exception ranks:"
)
_IGNORED = re.compile(r"Exception ignored|Error in atexit|--- Logging error|never retrieved")
_IN_A_WORKER = re.compile(r"Exception in thread|Process [\w:-]+:$")
_DIGITS = str.maketrans("123456789", "0" * 9)

_MOST_STRAY_LINES = 10  # another process's, in the middle of the frames
_MOST_MESSAGE_LINES = 40
_ONE_WRITE = 0.05  # seconds
_REACH = 5  # lines from one exception to the words that chain it to the next


def parse_python(lines: Sequence[Line], start: int) -> Parsed:
    """Read the chain of tracebacks whose first header, or first frame, is at `start`."""
    parser = _Parser(lines, start)
    errors = parser.chain()
    if not errors:
        return None, max(parser.index, start + 1)
    fate = _fate(lines, start, parser.outermost)
    return Traceback("Python", errors, parser.taken, fate), parser.index


def frame_of(text: str) -> Frame | None:
    if not (found := FRAME.match(text) or _RICH_FRAME.match(text)):
        return None
    is_user_code = is_user_file(found["file"])
    return Frame(f"{found['file']}:{found['line']}", found["in"] or "", is_user_code)


def is_user_file(path: str) -> bool:
    return not _LIBRARY.search(path)


class _Parser:
    def __init__(self, lines: Sequence[Line], start: int) -> None:
        self.index = start
        self.taken: list[Line] = []
        self.outermost = Error()
        self._lines = lines
        # Some loggers put their head before each line of a traceback, and only its digits change.
        self._head = lines[start].text.partition(HEADER)[0].translate(_DIGITS)
        self._head = self._head if HEADER in lines[start].text and self._head.strip() else ""

    def chain(self) -> list[Error]:
        """Read errors for as long as they are chained, and return them with the root first."""
        errors: list[Error] = []
        was_handling = False
        while error := self._error():
            error.is_separate = was_handling and not _rewords(error, errors[-1])
            self.outermost = error
            errors += [*self._nested(error), error]
            if not (chained := self._chaining_words()):
                break
            was_handling = bool(chained["during"])
        return errors

    def _peek(self, ahead: int = 0) -> Line | None:
        if self.index + ahead >= len(self._lines):
            return None
        line, width = self._lines[self.index + ahead], len(self._head)
        if width and line.text[:width].translate(_DIGITS).rstrip() == self._head.rstrip():
            return line._replace(text=line.text[width:], level="")
        return line

    def _take(self, count: int = 1) -> None:
        self.taken += self._lines[self.index : self.index + count]
        self.index += count

    def _error(self, *, any_message: bool = False) -> Error | None:
        """Read frames up to the exception's line, and then the rest of its message."""
        error, margin, stray, has_header = Error(), 0, 0, False
        while (line := self._peek()) and stray <= _MOST_STRAY_LINES:
            text = line.text.lstrip()
            depth = len(line.text) - len(text)
            if frame := frame_of(line.text):
                margin = margin if error.frames else max(depth - 2, 0)
                error.frames.append(frame)
            elif HEADER in text:
                has_header = True
            elif depth > margin or not text:
                _add_code(error, text)
            elif any_message or _is_exception(text, has_header):
                self._take()
                error.message = [line._replace(text=text)]
                self._rest_of_message(error, margin)
                return error
            else:
                stray += 1
                self.index += 1
                continue
            self._take()
        return None

    def _rest_of_message(self, error: Error, margin: int) -> None:
        head = error.message[0].text
        if "ChildFailedError" in head:  # torchrun's summary follows, which is read apart
            return
        is_open, following = bool(_GOES_ON.search(head)), self._printed_along()
        for line in following:
            if not (is_open or line.text[: margin + 1].isspace()):
                error.below = [line, *islice(following, _REACH)]
                return
            self._take()
            if line.text.strip():
                error.message.append(line)

    def _printed_along(self) -> Iterator[Line]:
        """Return the lines that directly follow the last one taken, and have no log level."""
        last = self.taken[-1].time
        pause = max(_ONE_WRITE, 3 * (last - self.taken[-2:][0].time))
        lines = []
        for line in filter(None, map(self._peek, range(_MOST_MESSAGE_LINES))):
            if line.level or line.time - last > pause or _begins_another(line.text):
                break
            lines.append(line)
            last = line.time
        return iter(lines)

    def _nested(self, wrapper: Error) -> list[Error]:
        """Read the tracebacks that a worker sent to its parent, or that a group holds."""
        head, errors = wrapper.message[0].text, list[Error]()
        is_group = "sub-exception" in head
        while line := self._peek(blank := self._blank_lines()):
            is_announced = _GOES_ON.search(head) and "ChildFailedError" not in head
            if "Original Traceback" in line.text or (is_announced and HEADER in line.text):
                self._take(blank)
                inner = self._error()
            elif FRAME.match(line.text) and not errors:  # Ray and TensorFlow leave the header out
                self._take(blank)
                inner = self._error(any_message=True)
            else:
                break
            errors += [inner] if inner else []
            if not (inner and is_group and self._blank_lines()):
                break
        return errors

    def _blank_lines(self) -> int:
        return next((n for n in range(_REACH) if (x := self._peek(n)) and x.text.strip()), 0)

    def _chaining_words(self) -> re.Match[str] | None:
        for ahead in range(_REACH):
            line = self._peek(ahead)
            if not line or HEADER in line.text:
                break
            if chained := _CHAINED.search(line.text):
                self._take(ahead + 1)
                return chained
        return None


def _is_exception(text: str, has_header: bool) -> bool:
    return bool(_NAMED_AS_ERROR.match(text) or (has_header and _EXCEPTION.match(text)))


def _begins_another(text: str) -> bool:
    return bool(HEADER in text or _CHAINED.search(text) or FRAME.match(text))


def _add_code(error: Error, text: str) -> None:
    """Give the last frame its line of source, which rich marks among its neighbours."""
    is_neighbour = text[:1].isdigit() or text[:1] in "│└^~"
    if error.frames and not error.frames[-1].code and not is_neighbour:
        error.frames[-1] = error.frames[-1]._replace(code=text.lstrip("❱│0123456789 "))


def _rewords(error: Error, handled: Error) -> bool:
    """Tell whether the `except` block raised this error on purpose, to wrap the handled one."""
    if not (error.frames and handled.frames):
        return True
    raiser = error.frames[-1]
    return raiser.function == handled.frames[0].function and raiser.code[:5] in ("raise", "")


def _fate(lines: Sequence[Line], start: int, outermost: Error) -> Fate:
    header = lines[start]
    above = lines[start - 1] if start else header._replace(text="", level="")
    if any(_IGNORED.search(line.text) for line in lines[max(start - 2, 0) : start]):
        return Fate.IGNORED
    top = outermost.frames[0].function if outermost.frames else "<module>"
    if top not in ("<module>", "_run_module_as_main") or _IN_A_WORKER.match(above.text):
        return Fate.CAUGHT
    # Only PyTorch's hook for uncaught exceptions writes this prefix.
    return Fate.FATAL if "[rank" in header.stream else Fate.LIKELY_FATAL
