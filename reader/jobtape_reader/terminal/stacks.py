"""Prints groups of stacks for a person to read."""

from collections.abc import Iterator, Sequence

from jobtape_archive.common.printable import one_line
from jobtape_archive.format.stalls import Frame
from jobtape_reader.diagnosis.instruments.stack_groups import Member, StackGroup

_NAMES_SHOWN = 8
_FRAMES_OF_OTHERS = 3


def as_text(heading: str, groups: Sequence[StackGroup], *, in_full: bool) -> str:
    """Unless `in_full`, helpers and launchers show only their innermost frames."""
    lines = [heading]
    for group in groups:
        lines += ["", _title(group), *_body(group, in_full)]
    return "\n".join(map(one_line, lines))


def _title(group: StackGroup) -> str:
    count = len(group.processes)
    names = ", ".join(map(_name, group.processes[:_NAMES_SHOWN]))
    more = f" and {count - _NAMES_SHOWN} more" if count > _NAMES_SHOWN else ""
    what = "The odd one out" if group.odd else f"{count} {group.role}{'s' * (count > 1)}"
    return f"{what}: {names}{more}"


def _name(member: Member) -> str:
    place = f"{member.replica}, pid {member.pid}"
    return place.replace(", ", " ") if member.rank is None else f"rank {member.rank} ({place})"


def _body(group: StackGroup, in_full: bool) -> Iterator[str]:
    if group.problem:
        yield f"  {group.problem}"
    is_whole = in_full or group.role == "worker"
    yield from _frames(group.frames if is_whole else group.frames[-_FRAMES_OF_OTHERS:], "  ")
    for thread in group.other_threads if in_full or group.odd else ():
        yield f"  Thread {thread.name}"
        yield from _frames(thread.frames if in_full else thread.frames[-_FRAMES_OF_OTHERS:], "    ")


def _frames(frames: Sequence[Frame], indent: str) -> Iterator[str]:
    for frame in frames:
        code = f": {frame.code}" if frame.code else ""
        yield f"{indent}{frame.file}:{frame.line}, in {frame.function}{code}"
