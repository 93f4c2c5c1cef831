"""Removes terminal control sequences from a job's text, so that it is safe to print."""

import os
import re
from typing import IO, Any

_COLOUR = r"\x1b\[[0-9;:]*m"
_CONTROL = (
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # moves the cursor, erases, sets a mode
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # carries a string: a title, the clipboard
    r"|\x1b[ -/]*[0-~]"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"  # the last two reorder text
)
_CONTROLS = re.compile(_CONTROL)
_CONTROLS_BUT_COLOURS = re.compile(f"(?!{_COLOUR})(?:{_CONTROL})")
_SURROGATES = re.compile(r"[\ud800-\udfff]")


def printable(text: str | bytes, *, colours: bool = False) -> str:
    """Return the text without control sequences, but with newlines, tabs and colours if asked.

    Bytes that are not UTF-8 become U+FFFD. A line that redraws itself with carriage returns, as
    a progress bar does, is reduced to its last state.
    """
    if isinstance(text, bytes):
        text = text.decode(errors="replace")
    if text.isprintable():
        return text  # the fast path: most text is printable, and a table has thousands of cells
    text = _SURROGATES.sub("\ufffd", text)
    if "\r" in text:
        text = "\n".join(map(_last_drawn, text.split("\n")))
    return (_CONTROLS_BUT_COLOURS if colours else _CONTROLS).sub("", text)


def one_line(text: str | bytes) -> str:
    """Return printable text for a table's cell or a prefix."""
    return printable(text).replace("\n", " ").replace("\t", " ")


def wants_colour(stream: IO[Any]) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _last_drawn(line: str) -> str:
    return next((state for state in reversed(line.split("\r")) if _CONTROLS.sub("", state)), "")
