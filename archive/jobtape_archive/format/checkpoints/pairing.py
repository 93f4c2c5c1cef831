"""Decides whether two replicas' parts of a checkpoint belong to the same save. No I/O.

Recorders do not talk to each other, so the rules compare timestamps. A name can be saved twice,
and a replica can be lost before it has uploaded. So a part must show that it was finished, and
that it was on its disk at the same time as the other parts were on theirs.
"""

from datetime import timedelta

from jobtape_archive.format.checkpoints.naming import counters
from jobtape_archive.format.files.summary import PartSummary

_CLOCK_SKEW = timedelta(seconds=0.1)
_QUIET = timedelta(seconds=2)


def stands_alone(part: PartSummary) -> bool:
    """Tell whether a part needs no other replica's marker."""
    return part.basis in ("marker", "settled")


def is_finished(part: PartSummary, marked: PartSummary, marks_its_own: bool) -> bool:
    """Tell whether a part was finished, given the part that has the marker."""
    if stands_alone(part):
        return True
    if part.basis == "doubtful" or marks_its_own:
        return False
    if part.basis == "exit" or part.followed:
        return True
    # No recorder saw when the marked part's save ended.
    if marked.basis == "settled" and marked.followed:
        return False
    if is_after_marker(part, marked):
        return part.seen >= part.modified + _QUIET
    return _was_seen_after(part, marked, slack=timedelta())


def is_after_marker(part: PartSummary, marked: PartSummary) -> bool:
    """Tell whether a shard was written after the marker, so that the marker proves nothing."""
    is_later = part.modified > marked.modified + _CLOCK_SKEW
    is_later_steadily = part.steady_modified > marked.steady_modified + _CLOCK_SKEW
    return part.basis in ("shard", "exit") and is_later and is_later_steadily


def is_same_save(part: PartSummary, anchor: PartSummary, *, name_is_reused: bool) -> bool:
    """Tell whether two parts of one name may belong to the same save."""
    if not (part.saved and anchor.saved):
        return True  # an older recorder stored them without the timestamps that this needs
    pairs = (part, anchor), (anchor, part)
    if any(_is_of_an_earlier_pod(*pair) for pair in pairs):
        return False
    if not stands_alone(anchor):
        return True  # without a marker, the checkpoint cannot be whole anyway
    may_be_reused = name_is_reused or part.rewrites or anchor.rewrites or not counters(part.name)
    if is_after_marker(part, anchor):
        return not may_be_reused and (anchor.final or _was_seen_after(anchor, part))
    if may_be_reused:
        return all(one.final or _was_seen_after(one, other) for one, other in pairs)
    return True


def _is_of_an_earlier_pod(part: PartSummary, other: PartSummary) -> bool:
    """Tell whether `part` is from before a restart that `other` came after.

    A job that resumes saves the same steps again, but not with the same bytes.
    """
    if part.generation in other.after:
        return True
    if not (part.began and other.began) or part.final:
        return False
    return part.began <= part.steady_modified < other.began <= other.modified


def _was_seen_after(part: PartSummary, other: PartSummary, slack: timedelta = _CLOCK_SKEW) -> bool:
    """Tell whether `part` was seen unchanged after `other` was written.

    A clock that was stepped may have been wrong before the step or after it, so this must hold for
    both the raw and the corrected times.
    """
    return part.seen + slack >= other.modified and part.steady_seen + slack >= other.steady_modified
