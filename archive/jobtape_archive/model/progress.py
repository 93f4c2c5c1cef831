"""What a recorder knows of a job's progress, and when a silence becomes a stall."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

Phase = Literal["announced", "resting"]


class _SilenceLimits(NamedTuple):
    """How long a run may be silent before it has stalled, in seconds; see docs/stalls.md."""

    in_a_loop: float
    times_the_longest_pause: float
    in_a_first_slow_phase: float
    before_any_loop: float

    def with_pauses(self, seconds: float, pod: "Progress") -> float:
        return max(seconds, self.times_the_longest_pause * pod.longest_pause)


_WHEN_IDLE = _SilenceLimits(240, 4, 900, 1800)
# These also apply when CPU use is unknown. They are not much longer, because a rank that hangs on a
# peer may busy-wait.
_WHEN_BUSY = _SilenceLimits(275, 4.5, 1800, 7200)

_IN_STEP_SECONDS = 60  # seconds within which the pods of a run reach the same point


class Stall(msgspec.Struct, kw_only=True, frozen=True):
    """A time in which the whole run made no progress."""

    since: datetime  # the last progress
    noticed: datetime
    limit: float  # the seconds of silence that were allowed
    ended: datetime | None = None  # the first progress after it; readers add the job's end
    # The job went on. Until that is certain, `ended` may be its final error output.
    resumed: bool = False


class Progress(msgspec.Struct, kw_only=True, frozen=True, omit_defaults=True):
    """One pod's progress, as its writer's file has it."""

    last: datetime  # its last output or change of a file; else when it started
    has_printed: bool = False
    has_loop: bool = False  # it has printed the same kind of line time after time
    longest_pause: float = 0
    phase: Phase | None = None  # what its last lines suggest about the silence that follows
    is_idle: bool = False  # its recent CPU use is known, and close to zero
    is_blind: bool = False  # its log cannot be read just now, or stall detection is off
    stalls: list[Stall] = []  # the latest ones, oldest first


class Silence(NamedTuple):
    """A run's present silence, and the seconds for which it may last."""

    since: datetime
    limit: float

    def is_stall(self, now: datetime) -> bool:
        return (now - self.since).total_seconds() >= self.limit


def silence_of(pods: Sequence[Progress], stall_after: float | None) -> Silence:
    """Judge the pods of a run together. With no `stall_after`, their own rhythm decides."""
    since = max(pod.last for pod in pods)
    if any(pod.is_blind for pod in pods):
        return Silence(since, math.inf)
    return Silence(since, stall_after or _limit_by_rhythm(pods, since))


def _limit_by_rhythm(pods: Sequence[Progress], since: datetime) -> float:
    def quiet_before(pod: Progress) -> float:
        return (since - pod.last).total_seconds()

    allowed = _WHEN_IDLE if all(pod.is_idle for pod in pods) else _WHEN_BUSY
    latest = [pod for pod in pods if quiet_before(pod) <= _IN_STEP_SECONDS]
    phases = {pod.phase for pod in latest}
    if "resting" in phases or not any(pod.has_printed for pod in latest):
        return math.inf
    paces = [(pod, allowed.with_pauses(allowed.in_a_loop, pod)) for pod in pods if pod.has_loop]
    # Ignore a pod whose loop fell silent long before the others did. It says nothing about their
    # pace.
    limits = [limit for pod, limit in paces if quiet_before(pod) <= limit]
    limit = min(limits or [allowed.with_pauses(allowed.before_any_loop, pod) for pod in latest])
    return max(limit, allowed.in_a_first_slow_phase) if "announced" in phases else limit
