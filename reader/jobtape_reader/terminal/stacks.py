"""Prints groups of stacks for a person to read."""

from collections.abc import Iterator, Sequence

from jobtape_archive.common.printable import one_line
from jobtape_archive.format.stalls import Frame
from jobtape_reader.diagnosis.instruments.stack_groups import StackGroup, frame_text, title_of

_FRAMES_OF_OTHERS = 3


def as_text(heading: str, groups: Sequence[StackGroup], *, in_full: bool) -> str:
    """Format groups of stacks. Without `in_full`, helpers and launchers show only a few frames."""
    lines = [heading]
    for group in groups:
        lines += ["", title_of(group), *_body(group, in_full)]
    return "\n".join(map(one_line, lines))


def _body(group: StackGroup, in_full: bool) -> Iterator[str]:
    if group.problem:
        yield f"  {group.problem}"
    is_whole = in_full or group.role == "worker"
    yield from _frames(group.frames if is_whole else group.frames[-_FRAMES_OF_OTHERS:], "  ")
    for thread in group.other_threads if in_full or group.odd else ():
        yield f"  Thread {thread.name}"
        yield from _frames(thread.frames if in_full else thread.frames[-_FRAMES_OF_OTHERS:], "    ")


def _frames(frames: Sequence[Frame], indent: str) -> Iterator[str]:
    return (indent + frame_text(frame) for frame in frames)
