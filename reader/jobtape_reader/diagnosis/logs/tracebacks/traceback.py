"""A traceback, whatever its language."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from jobtape_reader.diagnosis.logs.lines import Line


class Frame(NamedTuple):
    place: str  # such as train.py:12
    function: str
    is_user_code: bool  # not a library's, nor the runtime's
    code: str = ""


@dataclass
class Error:
    """One exception or panic."""

    message: list[Line] = field(default_factory=list)  # the first names its type
    frames: list[Frame] = field(default_factory=list)  # the innermost last
    below: list[Line] = field(default_factory=list)  # may be more of the message, or may not
    is_separate: bool = False  # it came up while the one before was handled, and does not wrap it


class Fate(IntEnum):
    """What a traceback's own form says of the process that printed it."""

    IGNORED = 0  # the runtime says so
    CAUGHT = 1  # the program printed it, or only one of its threads ended
    LIKELY_FATAL = 2  # though a handler at the program's top would print the same
    FATAL = 3


@dataclass
class Traceback:
    """A chain of errors, with all the lines that it takes up."""

    language: str
    errors: list[Error]  # the root first
    lines: list[Line]
    fate: Fate


Parsed = tuple[Traceback | None, int]  # and the index of the line to go on from
