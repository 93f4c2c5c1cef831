"""Reads the pointers beside checkpoints, and works out which checkpoint each names. It blocks."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jobtape_archive.format.checkpoints.naming import counters, series
from jobtape_archive.format.files.paths import to_name, to_path
from jobtape_monitors.files.checkpoints.file_set import FileSet, Pointer
from jobtape_monitors.files.file_status import Stat

_USUAL_NAME = re.compile(r"(?:latest|last|newest|current)(?![a-z])|checkpoint$", re.IGNORECASE)
_BARE_STEP = re.compile(r"\s*([0-9]{1,30})\s*")
_LABELLED_STEP = re.compile(r"""(?:step|iter|iteration)["']?\s*[:=]\s*([0-9]{1,30})\b""")
_LARGEST = 2**20  # bytes; TensorFlow's lists every checkpoint that it keeps
_LARGEST_UNDECLARED = 1024  # so that last_run.log is not taken for one


class _Mention(NamedTuple):
    start: int
    end: int
    found: FileSet


def may_be_a_pointer(name: str, status: Stat) -> bool:
    """Tell whether a file that the flags do not name has the name and the size of a pointer."""
    largest = _LARGEST if name == "checkpoint" else _LARGEST_UNDECLARED
    return (
        bool(_USUAL_NAME.match(name)) and status.size <= largest and not stat.S_ISDIR(status.mode)
    )


def add_pointers(
    local: str, prefix: str, names: Iterable[str], sets: list[FileSet], declared: str | None
) -> None:
    """Give each checkpoint in a folder the pointers that would lead the trainer to it."""
    for name in names:
        is_declared = name == declared
        if not (is_declared or _USUAL_NAME.match(name)):
            continue
        try:
            status = Stat.of(os.lstat(f"{local}/{name}"))
            is_wanted = is_declared or may_be_a_pointer(name, status)
            content = _read(f"{local}/{name}", status) if is_wanted else ""
        except OSError:
            continue  # the mirror reports unreadable files
        if not (mention := _newest_mention(content, sets)):
            continue
        for found in sets:
            if text := _naming(found, content, mention, is_declared):
                is_exact, path = found is mention.found, to_path(prefix + name)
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
        # If it was rewritten during the read, the new text would be paired with the old mtime.
        return os.fsdecode(content) if Stat.of(os.fstat(file.fileno())) == status else ""


def _newest_mention(content: str, sets: list[FileSet]) -> _Mention | None:
    """Return the mention of the newest checkpoint in a pointer's text.

    TensorFlow lists the newest first. In any other list, the highest step wins.
    """
    mentions = _mentions(content, sets)
    if content.startswith("model_checkpoint_path:"):
        return min(mentions, key=lambda each: (each.start, -each.end), default=None)
    return max(mentions, key=lambda each: (counters(each.found.name), each.end), default=None)


def _mentions(content: str, sets: list[FileSet]) -> Iterator[_Mention]:
    """Yield where a text names a checkpoint: by its name, or else by its step."""
    by_name = [
        _Mention(*named.span(), found)
        for found in sets
        for name in filter(content.__contains__, _spellings(found))
        if (named := re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", content))
    ]
    yield from by_name
    if not by_name and (step := _BARE_STEP.fullmatch(content) or _LABELLED_STEP.search(content)):
        yield from (_Mention(*step.span(1), f) for f in sets if _step(f) == (int(step[1]),))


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
