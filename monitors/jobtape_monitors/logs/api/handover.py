"""Finds where a followed file ended. The kubelet runs on into the next one without a sign."""

from typing import NamedTuple

from jobtape_archive.format.logs import stamps


class Handover(NamedTuple):
    length: int  # of the bytes that belong to the old file
    crossed: bool  # the stream has reached a line of the next file
    exact: bool  # nothing but the next file's bytes lies beyond `length`


def find_handover(followed: bytes, next_head: bytes, *, mid_line: bool) -> Handover:
    """Find the old file's end in its stream's last bytes, given the start of the next file."""
    second_line = next_head.find(b"\n") + 1 or len(next_head)
    first_prefix = next_head[: stamps.PREFIX]
    second_prefix = next_head[second_line : second_line + stamps.PREFIX]
    earliest = min(first_prefix, second_prefix or first_prefix)[: stamps.STAMP].decode()
    cut = stamps.first_line_from(followed, earliest, mid_line=mid_line)
    if cut is None:
        length, exact = _without_rest_of_line(followed, next_head[:second_line], mid_line)
        return Handover(length, False, exact)
    old, beyond = followed[:cut], followed[cut:]
    at_first_line, at_second_line = (_agree(beyond, next_head[at:]) for at in (0, second_line))
    if at_first_line and not at_second_line:
        return Handover(cut, True, True)
    length, exact = _without_rest_of_line(old, next_head[:second_line], mid_line)
    return Handover(length, True, exact and (at_first_line or (at_second_line and length < cut)))


def _agree(one: bytes, other: bytes) -> bool:
    return bool(other) and one[: len(other)] == other[: len(one)]


def _without_rest_of_line(old: bytes, next_line: bytes, mid_line: bool) -> tuple[int, bool]:
    """Cut off the next file's first line, which has no stamp if the rotation split a line."""
    start = old.rfind(b"\n", 0, -1) + 1
    text_start = start if mid_line and not start else start + stamps.PREFIX
    text, rest = old[text_start:], next_line[stamps.PREFIX :]
    if rest.endswith(b"\n") and text.endswith(b"\n"):
        is_own_line = text == rest and text_start > start
        return len(old) - (len(rest) if text.endswith(rest) and not is_own_line else 0), True
    overlap = rest[:64]
    if overlap in text or any(text.endswith(overlap[:n]) for n in range(1, len(overlap))):
        return start, False  # some of it may be the next file's, and we cannot tell how much
    return len(old), True
