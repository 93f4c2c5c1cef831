"""Reads the pointers beside checkpoints, and works out which checkpoint each names. It blocks."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from jobtape_archive.format.checkpoints.naming import counters, series
from jobtape_archive.format.files.paths import to_name, to_path
from jobtape_monitors.files.checkpoints.file_set import FileSet, Pointer
from jobtape_monitors.files.file_status import Stat

_USUAL_NAME = re.compile(r"(?:latest|last|newest|current)(?![a-z])|checkpoint$", re.IGNORECASE)
_LARGEST = 2**20  # bytes; TensorFlow's lists every checkpoint that it keeps
_LARGEST_UNDECLARED = 1024  # so that last_run.log is not taken for one


class _Mention(NamedTuple):
    start: int
    end: int
    found: FileSet


def add_pointers(
    local: str, prefix: str, names: Iterable[str], sets: list[FileSet], declared: str | None
) -> None:
    """Give each checkpoint in a folder the pointers that would lead the trainer to it."""
    for name in names:
        is_declared = name == declared
        if not (is_declared or _USUAL_NAME.match(name)):
            continue
        with suppress(OSError, UnicodeDecodeError):  # then it is no pointer that we can follow
            status = Stat.of(os.lstat(f"{local}/{name}"))
            largest = _LARGEST if is_declared or name == "checkpoint" else _LARGEST_UNDECLARED
            content = _read(f"{local}/{name}", status) if status.size <= largest else ""
            mention = min(_mentions(content, sets), key=_first_and_longest, default=None)
            for found in sets if mention else ():
                if mention and (text := _naming(found, content, mention, is_declared)):
                    is_exact = found is mention.found
                    path = to_path(prefix + name)
                    found.pointers.append(Pointer(path, status, text, is_exact, is_declared))


def _read(local: str, status: Stat) -> str:
    if stat.S_ISLNK(status.mode):
        folder = os.path.realpath(os.path.dirname(local))
        target = os.path.relpath(os.path.realpath(local), folder)
        return "" if target.startswith("..") else target
    if not stat.S_ISREG(status.mode):
        return ""
    with open(os.open(local, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        content = file.read(_LARGEST)
        # Read in the middle of a rewrite, its text would be given the time of the one before.
        return content.decode() if Stat.of(os.fstat(file.fileno())) == status else ""


def _mentions(content: str, sets: list[FileSet]) -> Iterator[_Mention]:
    """Yield where a text names a checkpoint: by its name, or by nothing but its step."""
    step = re.fullmatch(r"\s*([0-9]{1,30})\s*", content)
    for found in sets:
        if step and counters(found.name)[-1:] == (int(step[1]),):
            yield _Mention(*step.span(1), found)
        for name in filter(content.__contains__, _spellings(found)):
            if named := re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", content):
                yield _Mention(*named.span(), found)


def _first_and_longest(mention: _Mention) -> tuple[int, int]:
    return mention.start, -mention.end


def _naming(found: FileSet, content: str, mention: _Mention, is_declared: bool) -> str | None:
    """Return a pointer's content as it would be if it named this checkpoint."""
    if found is mention.found:
        return content
    named = content[mention.start : mention.end]
    alike = [name for name in _spellings(found) if series(name) == series(named)]
    if named.isdigit() and not alike:
        alike = [str(number).zfill(len(named) * (named[0] == "0")) for number in _step(found)]
    if not is_declared and series(found.name) != series(mention.found.name):
        return None
    name = (alike or _spellings(found))[0]
    return content[: mention.start] + name + content[mention.end :]


def _step(found: FileSet) -> tuple[int, ...]:
    return counters(found.name)[-1:]


def _spellings(found: FileSet) -> list[str]:
    paths = dict.fromkeys([found.name, *found.members])
    return [to_name(path).rpartition("/")[2] for path in paths]
